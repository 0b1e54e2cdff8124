// The Changes view, edits as diffs, and the files of two tries. The runs are scripted, but for those of the real logs.
import { expect } from 'vitest'
import { changes } from '../../src/index.ts'
import { text, toolCall } from '../support/index.js'
import { bash, project, SUBTASK } from '../support/work.js'
import { demo, eventually, exportedPage, real, realTest, storeWith, test, view, visit } from './page.js'

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('')
const lines = (locator, side) => () => locator.locator(`.hunks ${side}`).allTextContents()
const fileNames = (page) => page.getByRole('group', { name: 'Changed files' }).getByRole('button').allInnerTexts()
const oneLine = (texts) => texts.map((one) => one.replace(/\s+/g, ' ').trim())

async function recorded() {
  const host = await project({ 'src/tax.js': numbered(40), 'old.txt': 'gone\n', 'logo.bin': '\0one' })
  host.script.subagent = ["echo 'by a helper' > helper.txt"]
  await host.record([
    'cat src/tax.js',
    "sed -i 's/^line 20$/line twenty/' src/tax.js",
    [['Write', { file_path: 'notes.md', content: '<img src=x onerror=alert(1)>\n' }], bash('rm old.txt')],
    [['Agent', { prompt: SUBTASK }]],
    "sed -i 's/^line 35$/line thirty-five/' src/tax.js; printf '\\0two' > logo.bin",
  ])
  return host
}

test("Changes has the run's files and each step's diff, also of what a shell command wrote", async () => {
  const { page, press, status, accessible } = await view(await (await recorded()).store(), 'session=work&view=changes')
  const diffs = page.getByRole('region', { name: 'Diffs' })
  await eventually(status).toBe('5 files in 4 steps')
  expect(oneLine(await fileNames(page))).toEqual([
    'A helper.txt +1',
    'M logo.bin',
    'A notes.md +1',
    'D old.txt −1',
    'M tax.js 2 steps · src/ +2 −2',
  ])
  await eventually(lines(diffs, 'ins')).toEqual([
    'line twenty',
    '<img src=x onerror=alert(1)>',
    'by a helper',
    'line thirty-five',
  ])
  expect(await diffs.getByRole('heading').allInnerTexts()).toEqual(['Step 1.2', 'Step 1.3', 'Step 1.4', 'Step 1.5'])
  expect(await diffs.locator('.added [data-number]').first().getAttribute('data-number')).toBe('20')
  expect(await diffs.innerText()).toContain('A binary file.')
  await accessible()

  await press(/^M tax\.js/)
  await eventually(() => diffs.getByRole('heading').allInnerTexts()).toEqual(['Step 1.2', 'Step 1.5'])
  await press('Start to end')
  await eventually(lines(diffs, 'del')).toEqual(['line 20', 'line 35'])
  expect(await diffs.locator('.file-diff').count()).toBe(1)
  await page.reload()
  await eventually(lines(diffs, 'del')).toEqual(['line 20', 'line 35'])
})

test('Changes and the trajectory lead to each other, also for a subagent', async () => {
  const store = await (await recorded()).store()
  const { page, row, press, selected } = await view(store, 'session=work&view=changes', {
    viewport: { width: 1500, height: 420 },
  })
  const [diffs, pane] = [page.getByRole('region', { name: 'Diffs' }), page.getByRole('tabpanel')]
  await press(/^Bash: sed -i 's\/\^line 20/)
  await eventually(selected).toContain('line twenty')
  await eventually(lines(pane, 'ins')).toEqual(['line twenty'])
  await page.goBack()
  await press('Step 1.3')
  await eventually(selected).toContain('Step 1.3')
  await eventually(() => pane.innerText()).toContain('Changed 2 files')

  await page.keyboard.press('n')
  await press('Open in Changes')
  const heading = diffs.getByRole('heading', { name: 'Step 1.4' })
  await eventually(async () => (await heading.boundingBox()).y - (await diffs.boundingBox()).y).toBeLessThan(20)
  await press(/^a subagent's Bash/)
  await eventually(selected).toContain('by a helper')
  await eventually(lines(pane, 'ins')).toEqual(['by a helper'])

  expect(await row('workspace/snapshot').count()).toBe(0)
  await press('Bookkeeping')
  await row('workspace/snapshot 1 file changed: helper.txt').waitFor()
  await page.keyboard.press('g')
  await page.keyboard.press('n')
  await row('cat src/tax.js').click()
  await eventually(() => pane.innerText()).toContain('line 40')
  expect(await page.getByRole('button', { name: 'Open in Changes' }).count()).toBe(0)
})

test('Changes follows renames, agrees with its counts in a large diff, and shows odd files for what they are', async () => {
  const host = await project({
    'mv.txt': numbered(30),
    'big.txt': numbered(30_000),
    'latin.txt': Buffer.from('caf\xe9\n', 'latin1'),
  })
  await host.record([
    'mv mv.txt moved.txt',
    'echo more >> moved.txt; echo a > brief.txt',
    'mv moved.txt last.txt; rm brief.txt',
    `sed -i '0~10s/$/x/' big.txt; printf 'caf\\xe8\\n' > latin.txt; printf 'a \\xe2\\x80\\xae b\\n' > $'evil\\xe2\\x80\\xaetxt.js'`,
  ])
  const { page, press } = await view(await host.store(), 'session=work&view=changes')
  const diffs = page.getByRole('region', { name: 'Diffs' })
  await eventually(async () => oneLine(await fileNames(page))).toEqual([
    'M big.txt +3,000 −3,000',
    'D brief.txt 2 steps · ends as it began',
    'A evil\\u202etxt.js +1',
    'R last.txt 3 steps +1',
    'M latin.txt +1 −1',
  ])
  await press(/^R last/)
  await eventually(lines(diffs, 'ins')).toEqual(['more'])
  expect(await diffs.getByRole('heading').allInnerTexts()).toEqual(['Step 1.1', 'Step 1.2', 'Step 1.3'])
  await press(/^A evil/)
  await eventually(lines(diffs, 'ins')).toEqual(['a \\u202e b'])
  await press(/^M latin/)
  await diffs.getByText('Its text is not UTF-8').waitFor()

  await press(/^M big/)
  await press(/^Show 2,000 more lines of 26,9\d\d/)
  await eventually(async () => (await lines(diffs, 'del')()).slice(0, 2)).toEqual(['line 10', 'line 20'])
  await page.keyboard.press('PageDown')
  await page.keyboard.press('PageDown')
  await page.keyboard.press('j')
  const top = () => diffs.evaluate((element) => element.scrollTop)
  // The keys scroll smoothly, so the position counts only once it has come to rest.
  let [before, left] = [undefined, await top()]
  while (left !== before) [before, left] = [left, await page.waitForTimeout(500).then(top)]
  expect(left).toBeGreaterThan(1500)
  await page.waitForFunction((to) => Math.abs(-history.state.changes.anchor.offset - to) < 60, left)
  await page.reload()
  await eventually(top).toBe(left)
})

test("a recorded subagent's Changes leads to those of its parent", async () => {
  const { page, status } = await view(await (await recorded()).store(), 'session=work-sub-1&view=changes')
  await page.getByRole('link', { name: 'changes of work' }).click()
  await eventually(status).toBe('5 files in 4 steps')
})

realTest('two real tries without a repository are compared by the files that their logs hold', async () => {
  const [store, codex, claude, edits] = await real('019a085e', '36d9e1bc', '019ddd6f')
  const { page, open } = await view(store, `session=${codex}&view=compare&with=${claude}&net=1`)
  const diffs = page.getByRole('region', { name: 'Diffs' })
  await eventually(async () => (await fileNames(page)).length).toBe(3)
  await diffs.locator('.hunks del').first().waitFor()
  await open(`session=${edits}&view=changes&net=1`)
  await diffs.getByText("these are the steps' edits in turn").first().waitFor()
  await diffs.locator('.hunks ins').first().waitFor()
})

test('a session that changed nothing says so', async () => {
  const { page } = await view(await storeWith((session) => session.startTurn('Hello')), 'session=s&view=changes')
  await page.getByText('The log shows no change to any file.').waitFor()
})

test("Compare shows how two tries' files differ", async () => {
  const host = await project({ 'tax.js': numbered(9) })
  await host.record(["sed -i 's/line 5/rounded/' tax.js"], { id: 'first' })
  host.sh('git checkout -q tax.js')
  await host.record(["sed -i 's/line 5/floored/' tax.js; echo more > extra.txt"], { id: 'second' })
  const { page, press, accessible } = await view(await host.store(), 'session=first&view=compare&with=second')
  await press('Files (2)')
  const diffs = page.getByRole('region', { name: 'Diffs' })
  await eventually(lines(diffs, 'ins')).toEqual(['more', 'floored'])
  expect(await lines(diffs, 'del')()).toEqual(['rounded'])
  await accessible()
  await press('Steps')
  await page.getByRole('tree', { name: 'Trajectory of second' }).waitFor()
})

const PATCH = `*** Begin Patch\n*** Update File: ${'/a/long/way/down'.repeat(8)}/price.js\n@@\n keep\n-const rate = 19\n+const rate = 20\n*** End Patch`

const CALLS = [
  ['MultiEdit', { file_path: 'a.js', edits: [{ old_string: 'one\ntwo', new_string: 'one\n"2"' }] }, 'Applied 1 edit'],
  ['edit', { path: 'b.js', edits: [{ oldText: 'x = 1\n', newText: 'x = 2\ny = 3\n' }] }, 'Replaced 1 block'],
  ['apply_patch', { input: PATCH }, JSON.stringify({ output: 'Success.\nM price.js\n', metadata: { exit_code: 0 } })],
  [
    'shell',
    { command: ['bash', '-lc', 'npm test'] },
    JSON.stringify({ output: '1 "failed"\nof 2\n', metadata: { exit_code: 1 } }),
  ],
  ['wait_agent', { targets: ['a'] }, JSON.stringify({ status: { a: { completed: 'First\nSecond' } } })],
]

const edited = () =>
  storeWith(async (session) => {
    session.startTurn('Edit.')
    for (const [index, [name, input, result]] of CALLS.entries()) {
      session.startStep()
      await session.runTool(session.reply([toolCall(`c${index}`, name, JSON.stringify(input))])[0], () => text(result))
      session.endStep()
    }
  })

test.each(['served', 'exported'])('an edit reads as a diff, and a result as text: %s', async (how) => {
  const store = await edited()
  const { page, row, pane } = await (how === 'served' ? view(store, 'session=s') : visit(exportedPage(store, 's')))
  const inspector = page.getByRole('tabpanel')
  for (const [name, removed, added] of [
    [/MultiEdit a\.js \+1 −1/, ['two'], ['"2"']],
    [/edit b\.js \+2 −1/, ['x = 1'], ['x = 2', 'y = 3']],
    [/apply_patch …\/down\/price\.js \+1 −1/, ['const rate = 19'], ['const rate = 20']],
  ]) {
    await row(name).click()
    await eventually(lines(inspector, 'ins')).toEqual(added)
    expect(await lines(inspector, 'del')()).toEqual(removed)
    expect(await pane()).not.toMatch(/\\[n"]/)
  }
  expect(await inspector.locator('.hunks b').allInnerTexts()).toEqual(['19', '20'])
  const name = row('apply_patch').locator('.text').first()
  expect(await name.evaluate((cell) => cell.scrollWidth - cell.clientWidth)).toBe(0)

  await row(/shell npm test ✕ exit 1 · 1 "failed" of 2/).click()
  await eventually(pane).toMatch(/Exit code 1\s+(Copy\s+)?1 "failed"\nof 2\n/)
  await page.getByText('As the model got it').click()
  await eventually(pane).toContain(CALLS[3][2])
  await row('wait_agent').click()
  await eventually(pane).toMatch(/status\.a\.completed\s+(Copy\s+)?First\nSecond/)
})

test('a hit that only the logged form of a result has opens that', async () => {
  const { page, search } = await view(await edited(), 'session=s')
  await search('metadata failed')
  await page.keyboard.press('Enter')
  await page.getByRole('tabpanel').locator('details mark', { hasText: 'metadata' }).waitFor()
})

test('the inspector is widened by its edge or with the keys, and stays so', async () => {
  const { page } = await view(await demo(), 'session=fix-login&node=2')
  const width = async () => (await page.getByRole('complementary').boundingBox()).width
  const edge = page.getByRole('separator')
  const [before, { x, y }] = [await width(), await edge.boundingBox()]
  await page.mouse.move(x + 3, y + 200)
  await page.mouse.down()
  await page.mouse.move(x - 297, y + 200, { steps: 3 })
  await page.mouse.up()
  await eventually(async () => Math.abs((await width()) - before - 300)).toBeLessThan(10)
  const dragged = await width()
  await edge.press('ArrowLeft')
  await eventually(width).toBeGreaterThan(dragged + 40)
  const widened = await width()
  await page.reload()
  expect(await width()).toBe(widened)
})

realTest("in real logs of each agent, every file's diff has the lines that dsl changes counts", async () => {
  const [store, ...ids] = await real('019a085e', '36d9e1bc', '019e44d4', 'cb947e5b')
  for (const id of ids) {
    const { page } = await view(store, `session=${id}&view=changes`)
    const { steps } = await changes(store, id, { cwd: store.dir, env: process.env })
    const files = steps.flatMap((step) => step.files)
    const drawn = await page.evaluate(async (session) => {
      const ask = async (method, ...args) => {
        const init = { method: 'POST', body: JSON.stringify(args), referrerPolicy: 'same-origin' }
        return (await (await fetch(`api/${method}`, init)).json()).value
      }
      const signs = []
      for (const { seq, files: listed } of (await ask('changes', session)).steps)
        for (const { path } of listed)
          signs.push(
            ...(await ask('hunks', { session, seq }, path)).flatMap((hunk) => hunk.lines.map(([sign]) => sign)),
          )
      return signs
    }, id)
    const sum = (side) => files.reduce((total, file) => total + (file[side] ?? 0), 0)
    expect(sum('added'), id).toBeGreaterThan(0)
    expect(
      drawn.filter((sign) => sign === '+'),
      id,
    ).toHaveLength(sum('added'))
    expect(
      drawn.filter((sign) => sign === '-'),
      id,
    ).toHaveLength(sum('removed'))
    await page.locator('.hunks ins').first().waitFor()
  }
})

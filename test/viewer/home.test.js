// The home page, Compare's picker, and how the page names and lists sessions.
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect } from 'vitest'
import { importFiles, openStore } from '../../src/index.ts'
import { costText } from '../../src/trajectory/cost.ts'
import { AGENTS, writeAgentLog } from '../bench/agent-logs.js'
import { hostileStore } from '../support/hostile.js'
import { BIN, dsl, parseLines, scriptedSession, segmentFiles, start, tempStore, toolCall } from '../support/index.js'
import { addTurns, demo, eventually, exportedPage, real, realTest, storeWith, test, view, visit } from './page.js'

const SESSIONS = 345

const yearDir = fs.mkdtempSync(join(tmpdir(), 'dsl-test-'))
afterAll(() => fs.rmSync(yearDir, { recursive: true, force: true }))

/** Scripted logs of three agents in seven projects. Task `n` ran `n` days into 2026, and the last one today. */
async function importYear() {
  const agents = Object.keys(AGENTS)
  const files = Array.from({ length: SESSIONS }, (_, index) => {
    const task = index + 1
    // The error comes too late in the prompt to be part of the title.
    const error = `${'Read the whole log. '.repeat(20)}It stops with EQUOKKA in the parser.`
    const firstPrompt = `Task ${task}. ${task % 100 === 0 ? error : 'Go on.'}`
    return writeAgentLog(agents[task % 3], (id) => join(yearDir, 'logs', `${id}.jsonl`), 0, task, { firstPrompt }).path
  })
  const dir = join(yearDir, '.dsl')
  await importFiles(await openStore(dir), files)
  return openStore(dir, { now: () => Date.UTC(2026, 11, 12, 0, 30) })
}
let year
const yearStore = () => (year ??= importYear())

const idOfTask = async (task) =>
  (await (await yearStore()).list()).find(({ title }) => title.startsWith(`Task ${task}.`)).id

async function home(store, hash = '', options) {
  const viewer = await view(store, hash, options)
  const { page } = viewer
  const main = page.getByRole('main')
  const lines = async () => (await main.getByRole('link').allInnerTexts()).map((text) => text.replace(/\s+/g, ' '))
  return {
    ...viewer,
    main,
    lines,
    tasks: async () => (await main.locator('.is-session b').allInnerTexts()).map((title) => Number(/\d+/.exec(title))),
    total: () => page.locator('[aria-label=Cost][aria-busy=false] .total').innerText(),
    find: (words) => page.getByLabel('Search all sessions').fill(words),
    choose: (label, option) => page.getByLabel(label, { exact: true }).selectOption({ label: option }),
    address: () => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1))),
    focused: () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.innerText),
    sidebar: () => page.locator('.sessions').getByRole('link').allInnerTexts(),
  }
}

const statsRows = (store, ...args) => parseLines(dsl(store, ['stats', '--json', '--by', 'day', ...args]).stdout)
const statsTotal = (store, ...args) => costText(statsRows(store, ...args).at(-1))

function damage(file) {
  const lines = fs.readFileSync(file, 'utf8').split('\n')
  const at = Math.min(3, lines.length - 2)
  fs.writeFileSync(file, lines.with(at, lines[at].replace('":', '" :')).join('\n'))
}

test('dsl view opens the home page, a session leads back to it, and an export opens on its session', async () => {
  const store = await demo()
  const { output } = start([BIN, 'view', '--store', store.dir])
  await eventually(() => output.stdout).toContain('\n')
  const { page, row } = await visit(output.stdout.trim())
  await page
    .getByRole('main')
    .getByRole('link', { name: /Login fails on capitals.*1 subagent/ })
    .click()
  await row('Does signup').waitFor()
  await page.getByRole('link', { name: 'All sessions' }).click()
  await page.getByRole('heading', { name: 'All sessions' }).waitFor()
  const exported = await visit(exportedPage(store, 'fix-login'))
  await exported.row('Does signup').waitFor()
  expect(exported.page.url()).toMatch(/#session=fix-login$/)
  expect(await exported.page.getByRole('link', { name: 'All sessions' }).count()).toBe(0)
})

test('345 sessions are listed newest first, with project and agent, and the total of dsl stats', async () => {
  const store = await yearStore()
  const { lines, tasks, status, total, sidebar, accessible } = await home(store)
  await eventually(status).toBe('345 sessions')
  expect((await tasks()).slice(0, 3)).toEqual([345, 344, 343])
  expect((await tasks()).length).toBeLessThan(60)
  expect(await total()).toBe(statsTotal(store))
  expect((await lines())[0]).toMatch(/app-2 claude-code 2026-12-1\d \d\d:\d\d ~\$\d/)
  expect((await sidebar())[0]).toMatch(/^Task 345.*\napp-2 · claude-code/)
  await accessible()
})

test('the filters live in the address, and the list and the total are those of ls and stats', async () => {
  const store = await yearStore()
  const { page, press, tasks, status, total, choose, address } = await home(store)
  await choose('Period', 'Last 30 days')
  await choose('Project', 'app-2')
  await eventually(tasks).toEqual([345, 338, 331, 324, 317])
  await choose('Agent', 'codex')
  await eventually(tasks).toEqual([331])
  expect(address()).toEqual({ since: '30d', project: '/projects/app-2', agent: 'codex' })
  await page.goBack()
  await page.reload()
  await eventually(status).toBe('5 sessions')
  const since = await page.getByLabel('From').inputValue()
  expect(await total()).toBe(statsTotal(store, '--since', since, '--project', '/projects/app-2'))

  await press('Clear filters')
  await page.getByLabel('From').fill('2026-03-01')
  await page.getByLabel('To', { exact: true }).fill('2026-03-10')
  const march = ['--since', '2026-03-01', '--until', '2026-03-10']
  await eventually(status).toBe('10 sessions')
  expect(parseLines(dsl(store, ['ls', '--json', ...march]).stdout)).toHaveLength(10)
  expect(await total()).toBe(statsTotal(store, ...march))
})

test('a day in the address that is none, or days in the wrong order, get a message', async () => {
  const { alert, open, press, status } = await home(await demo(), 'since=2026-02-30')
  await eventually(alert).toMatch(/"2026-02-30" is no day/)
  await open('since=2026-02-03&until=2026-02-01')
  await eventually(alert).toMatch(/the last day, 2026-02-01, is before the first/)
  await press('Clear filters')
  await eventually(status).toBe('2 sessions and 1 subagent')
})

test("each bar has its day's cost in dsl stats, and narrows the page to that day", async () => {
  const store = await yearStore()
  const { page, tasks, total, address } = await home(store, 'since=7d')
  await total()
  const days = statsRows(store, '--since', await page.getByLabel('From').inputValue()).slice(0, -1)
  const peak = Math.max(...days.map(({ cost }) => cost))
  const chart = page.getByRole('slider', { name: 'Cost by day' })
  const heights = await chart.locator('i').evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.height)))
  expect(heights).toEqual(days.map(({ cost }) => expect.closeTo((100 * cost) / peak, 2)))
  await chart.focus()
  for (const day of days.toReversed()) {
    await eventually(() => chart.getAttribute('aria-valuetext')).toContain(`${day.name}: ${costText(day)}`)
    await page.keyboard.press('ArrowLeft')
  }
  await page.keyboard.press('Enter')
  await eventually(tasks).toEqual([338])
  await page.goBack()
  await eventually(() => chart.locator('.day').count()).toBe(days.length)
  await chart.locator('.day').nth(2).click()
  expect(address()).toEqual({ since: days[2].name, until: days[2].name })
  await eventually(total).toBe(costText(days[2]))
})

test('the models without a price are named, until prices.json has them', async () => {
  const store = await demo()
  const { page, total, lines } = await home(store)
  expect(await total()).toBe('No price')
  expect(await page.getByRole('region', { name: 'Cost' }).innerText()).toContain('No price is known for script-1')
  expect(await lines()).toEqual(Array(2).fill(expect.stringMatching(/no price$/)))
  fs.writeFileSync(join(store.dir, 'prices.json'), JSON.stringify({ 'script-1': { input: 30, output: 150 } }))
  await page.reload()
  expect(await total()).toBe(statsTotal(store))
  expect(await page.getByRole('region', { name: 'Cost' }).innerText()).not.toContain('No price')
  expect((await lines()).find((line) => line.includes('subagent'))).toContain(statsTotal(store, 'fix-login'))
})

test('a search of all text leads to the row, and Back returns to the hits', async () => {
  const { page, main, find, tasks, status, selected, address, choose, accessible } = await home(await yearStore())
  await find('"equokka in" PARSER')
  await eventually(status).toBe('Found in 3 of 345 sessions')
  expect(await tasks()).toEqual([300, 200, 100])
  await accessible()
  await main.locator('.is-hit').nth(1).click()
  await eventually(selected).toContain('EQUOKKA')
  expect(address()).toMatchObject({ node: expect.stringMatching(/^\d+/), q: '"equokka in" PARSER' })
  expect(await page.getByRole('heading', { level: 1 }).innerText()).toContain('Task 200')
  await page.goBack()
  await eventually(tasks).toEqual([300, 200, 100])
  await choose('Agent', 'pi')
  await eventually(status).toBe('Found in 1 of 115 sessions')
})

test('hits show newest first while the search goes on, and other words cancel it', async () => {
  const { page, find, tasks, status } = await home(await yearStore())
  const task250 = await idOfTask(250)
  const asked = []
  let release
  const released = new Promise((resolve) => (release = resolve))
  await page.route(/api\/searchSessions/, async (route) => {
    const [ranges, words] = route.request().postDataJSON()
    asked.push(words.join())
    // No request gets beyond 30 sessions, and one is held between task 300 and task 200.
    if (words.join() === 'equokka' && !ranges.some(({ id }) => id === task250)) await released
    await route.continue({ postData: JSON.stringify([ranges.slice(0, 30), words]) })
  })
  await find('equokka')
  await eventually(tasks).toEqual([300])
  expect(await status()).toMatch(/^Searching… 1 found, \d+ to go/)
  await find('"task 7."')
  await eventually(() => asked.at(-1)).toBe('task 7.')
  release()
  await eventually(status).toBe('Found in 1 of 345 sessions')
  expect(await tasks()).toEqual([7])
  expect(asked.lastIndexOf('equokka')).toBeLessThan(asked.indexOf('task 7.'))
})

test('a long session is searched in short requests, from its end', async () => {
  const store = await storeWith((session) => addTurns(session, 1, 40), { segmentBytes: 4096 })
  const { disk } = store.context.volume
  // Each segment takes longer to read than a slice lasts.
  const slowRead = (path, into) => {
    if (path.includes('segments')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 40)
    return disk.read(path, into)
  }
  const slow = await openStore(store.dir, { segmentBytes: 4096, disk: { ...disk, read: slowRead } })
  const { page, find, lines, status, total } = await home(slow)
  await total()
  const ends = []
  page.on(
    'request',
    (request) => request.url().endsWith('searchSessions') && ends.push(request.postDataJSON()[0][0].to),
  )
  await find('"answer 1."')
  await eventually(status).toBe('Found in 1 of 1 session')
  expect((await lines())[1]).toBe('ASSISTANT answer 1.')
  expect(ends).toHaveLength(segmentFiles(store, 's').length)
  await find('answer')
  await eventually(async () => (await lines()).slice(1)).toEqual([
    'ASSISTANT answer 40.',
    'ASSISTANT answer 39.',
    'ASSISTANT answer 38.',
    'All matches in this session',
  ])
})

test('a search keeps up with a session that grows, and leads to the part of an answer that holds the words', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  addTurns(session, 1, 1)
  const { main, status, selected } = await home(await openStore(store.dir), 'q=quokka')
  await session.flush()
  await eventually(status).toBe('Found in 0 of 1 session')
  session.startTurn('Look')
  session.startStep()
  session.reply([{ type: 'text', text: 'Looking.' }, toolCall('c', 'grep', '{"pattern":"quokka"}')])
  await session.flush()
  await main.getByRole('link', { name: /^tool/i }).click()
  await eventually(selected).toMatch(/grep.*quokka/)
})

realTest('in real logs, every hit leads to a row that the search of its session finds too', async () => {
  const [store] = await real('019e44d4', '614b8d50', '019d7d08', '019d7e3d', 'cb947e5b')
  for (const words of ['error', 'git status', 'token_count']) {
    const { page, main, status, open } = await home(store, `q=${words}`, { viewport: { width: 1500, height: 3000 } })
    await eventually(status).toMatch(/^Found in [1-9]/)
    const links = await main.locator('.is-hit').evaluateAll((all) => all.map((link) => link.hash.slice(1)))
    for (const link of links.slice(0, 6)) {
      await open(link)
      await page.getByRole('treeitem', { selected: true }).waitFor()
      await eventually(status).toMatch(/^[\d,]+ of [\d,]+/)
    }
  }
})

test('the keys reach the search and every line, and Back restores the place in the list', async () => {
  const { page, status, total, focused, tasks, address, row } = await home(await yearStore())
  await total()
  await eventually(status).toBe('345 sessions')
  for (const [key, name] of [
    ['/', 'Search all sessions'],
    ['ArrowDown', 'Task 345.'],
    ['j', 'Task 344.'],
    ['PageDown', 'Task 334.'],
    ['Home', 'Task 345.'],
    ['Shift+Tab', 'Cost by day'],
    ['Tab', 'Task 345.'],
    ['End', 'Task 1.'],
    ['k', 'Task 2.'],
  ]) {
    await page.keyboard.press(key)
    await eventually(focused).toContain(name)
  }
  await page.keyboard.press('Enter')
  await row('Task 2.').waitFor()
  await page.goBack()
  await eventually(tasks).toContain(2)
  await page.keyboard.press('/')
  await page.keyboard.type('equokka')
  await eventually(status).toMatch(/^Found in 3/)
  await page.keyboard.press('Escape')
  await eventually(status).toBe('345 sessions')
  expect(address()).toEqual({})
})

test("Compare's picker searches titles and text, by keyboard too", async () => {
  const store = await yearStore()
  const [own, other] = [await idOfTask(300), await idOfTask(100)]
  const { page, press, focused, address, accessible } = await home(store, `session=${own}&view=compare`)
  await press('Compare with…')
  const dialog = page.getByRole('dialog')
  await eventually(focused).toBe('Search all sessions')
  await page.keyboard.type('equokka')
  await eventually(() => dialog.getByRole('status').innerText()).toBe('Found in 2 of 344 sessions')
  await accessible()
  await page.keyboard.press('Enter')
  await eventually(focused).toContain('Task 200.')
  await page.keyboard.press('End')
  await eventually(focused).toContain('EQUOKKA')
  await page.keyboard.press('Enter')
  await page.getByRole('tree', { name: `Trajectory of ${other}` }).waitFor()
  expect(address()).toEqual({ session: own, view: 'compare', with: other })
  expect(await focused()).toContain('Compared with: Task 100.')
})

test('an old session that is resumed or forked moves to the top of the sidebar', async () => {
  let clock = Date.UTC(2026, 0, 1)
  const store = await tempStore({ now: () => (clock += 1000) })
  for (const id of ['resumed', 'forked', 'idle']) await scriptedSession(store, id, [id])
  const resumed = await store.open('resumed')
  addTurns(resumed, 2, 2)
  await resumed.close()
  await (await store.fork('forked', undefined, 'retry')).close()
  const { sidebar } = await home(store)
  await eventually(async () => (await sidebar()).map((text) => /resumed|forked|idle|retry/.exec(text)[0])).toEqual([
    'forked',
    'retry',
    'resumed',
    'idle',
  ])
})

test('forks that nobody named can be told apart, in the part of their lines that shows', async () => {
  const store = await tempStore()
  const id = '019d7d08-46c9-7f73-affe-4e6ca9852d56'
  await scriptedSession(store, id)
  for (const boundary of [undefined, undefined, 0])
    await (await store.fork(id, boundary, undefined, { midTurn: 'close' })).close()
  const { page, lines } = await home(store)
  const headings = page.locator('.sessions .child .line:first-child')
  await eventually(() => headings.allInnerTexts()).toEqual(
    ['fork-1 at seq \\d\\d', 'fork-2 at seq \\d\\d', 'fork-3 at seq 0'].map((name) => expect.stringMatching(name)),
  )
  expect(await headings.evaluateAll((all) => all.filter((line) => line.scrollWidth > line.clientWidth).length)).toBe(0)
  await eventually(async () => (await lines()).map((line) => /^fork-\d/.exec(line)?.[0]).toSorted()).toEqual([
    'fork-1',
    'fork-2',
    'fork-3',
    undefined,
  ])
})

test('the address takes the start of an id, and says if it starts several or none', async () => {
  const store = await tempStore()
  for (const id of ['ffae836b', 'ffb01', 'ffb012']) await scriptedSession(store, id, [`in ${id}.`])
  const { page, row, open, alert, address, accessible } = await home(store, 'session=ffae&q=contents')
  await row('contents for in ffae836b.').waitFor()
  expect(address()).toEqual({ session: 'ffae836b', q: 'contents' })
  await open('session=ffb01')
  await row('in ffb01.').first().waitFor()
  await open('session=ffb01&view=compare&with=ffa')
  await page.getByRole('tree', { name: 'Trajectory of ffae836b' }).waitFor()
  await open('session=zz/..')
  await eventually(alert).toBe('No session in this store has an id that starts with "zz/..".')
  await open('session=ff')
  await eventually(alert).toMatch(/^"ff" starts the ids of 3 sessions/)
  await accessible()
  await page.getByRole('link', { name: 'ffb012', exact: true }).click()
  await row('in ffb012.').first().waitFor()
  const exported = await visit(`${exportedPage(store, 'ffae836b')}#session=ff`)
  await exported.row('in ffae836b.').first().waitFor()
})

/** Waits until the page has asked twice more for the open session's rows, and so has drawn the first answer. */
async function nextPolls(page, id) {
  const isPoll = (response) => response.url().endsWith('api/nodes') && response.request().postDataJSON()[0] === id
  for (let count = 0; count < 2; count++) await page.waitForResponse(isPoll)
}

realTest('a damaged subagent that only its time places stays in its parent, and in the lists', async () => {
  const [store, parent, child] = await real('019d7d08', '019d7e3d')
  await store.list()
  for (const file of segmentFiles(store, child)) damage(file)
  const { page, row, sidebar, lines, status, open } = await home(store, `session=${parent}&kind=subagent`)
  await eventually(async () => (await sidebar()).filter((text) => text.includes('damaged'))).toHaveLength(1)
  await nextPolls(page, parent)
  expect(await row(child).count()).toBe(1)
  expect(await page.locator('.sessions .child', { hasText: 'damaged' }).count()).toBe(1)
  await eventually(() => page.getByRole('alert').innerText()).toMatch(`dsl repair ${store.dir}/${child}`)
  await open('')
  await eventually(lines).toContainEqual(expect.stringContaining('1 subagent, 1 damaged'))
  expect(await page.getByRole('region', { name: 'Cost' }).innerText()).toContain('leaves out 1 damaged session')
  await open('q=overview')
  await eventually(status).toContain('1 damaged session could not be searched in full')
})

test.each([
  ['its segment', (store) => damage(segmentFiles(store, 'check-signup')[0])],
  ['its manifest', (store) => fs.writeFileSync(join(store.dir, 'check-signup/manifest.jsonl'), 'x\n')],
  ["its parent's last line", (store) => fs.appendFileSync(segmentFiles(store, 'fix-login')[0], 'x\n')],
])('a subagent is not called missing when %s is damaged', async (_, spoil) => {
  const store = await demo()
  spoil(store)
  const { page, row, alert } = await home(store, 'session=fix-login&kind=subagent')
  await eventually(alert).toContain('dsl repair')
  await page.locator('.sessions .child', { hasText: /check-signup|Check src/ }).waitFor()
  await nextPolls(page, 'fix-login')
  expect(await row('check-signup').innerText()).not.toContain('missing')
})

test('a damaged fork keeps the subagent that it inherits', async () => {
  const store = await demo()
  const fork = await store.fork('fix-login', undefined, 'late')
  addTurns(fork, 1, 1)
  await fork.close()
  damage(segmentFiles(store, 'late')[0])
  const { row } = await home(store, 'session=late&kind=subagent')
  await eventually(() => row('check-signup').getAttribute('aria-expanded')).toBe('false')
})

test('subagents that could not be asked for at first come once the server answers', async () => {
  const { page, row, alert } = await home(await demo())
  await page.route(/api\/subagents/, (route) => route.abort())
  await page
    .getByRole('main')
    .getByRole('link', { name: /1 subagent/ })
    .click()
  await eventually(alert).toContain('not answering')
  await page.unroute(/api\/subagents/)
  await eventually(() => page.getByRole('alert').count()).toBe(0)
  expect(await row('check-signup').getAttribute('aria-expanded')).toBe('false')
})

test('logged text stays text on the home page', async () => {
  const { page, lines, total, find } = await home(await hostileStore())
  await total()
  await find('onerror')
  await eventually(lines).toContainEqual(expect.stringContaining('<img src=x onerror'))
  expect(await page.locator('main img, main script').count()).toBe(0)
})

test('an empty store says how to fill it, and a server that is gone says so', async () => {
  const { page, main, alert } = await home(await tempStore())
  await main.getByText('No sessions yet').waitFor()
  await page.route(/api/, (route) => route.abort())
  await eventually(alert).toContain('not answering')
})

realTest(
  'the page says that no total counts what a session copied from a parent that is not in the store',
  async () => {
    const [store] = await real('ffae836b', '019d7d08', '019d7e3d')
    const { page, main, total } = await home(store)
    expect(await total()).toBe(statsTotal(store))
    expect(await page.getByRole('region', { name: 'Cost' }).innerText()).toMatch(
      /leaves out the calls that 1 session copied from a parent that is not in this store: ffae836b \(~\$42\.60\)/,
    )
    const line = main.locator('.is-session', { hasText: 'not counted' })
    expect(await line.innerText()).toContain('~$42.60 of copied calls not counted')
    await line.click()
    await eventually(() => page.locator('.heading').innerText()).toMatch(
      /No total counts the 56\.\dM tokens \(~\$42\.60\) that it copied from a parent that is not in this store: d97339c6/,
    )
  },
)

test("nested arguments and Codex's results are found, and shown, without their escapes", async () => {
  const code = 'if name == "" {\n\treturn quokka\n}'
  const store = await storeWith(async (session) => {
    session.startTurn('Go')
    session.startStep()
    const [call] = session.reply([toolCall('c', 'shell', JSON.stringify({ edits: [{ newText: code }] }))])
    await session.runTool(call, () => JSON.stringify({ output: code, metadata: { exit_code: 0 } }))
  })
  const { main, find, lines, rows } = await home(store)
  await find('"name == "" { return"')
  const readable = expect.stringContaining('name == "" { return quokka }')
  await eventually(async () => (await lines()).slice(1)).toEqual([readable, readable])
  await main.locator('.is-hit').first().click()
  await eventually(rows).toContainEqual(readable)
})

test('after Back from a hit, j goes on from that hit', async () => {
  const { page, main, status, selected, focused } = await home(await yearStore(), 'q=equokka')
  await eventually(status).toMatch(/^Found in 3/)
  await main.locator('.is-hit').nth(1).click()
  await eventually(selected).toContain('EQUOKKA')
  await page.goBack()
  await eventually(status).toMatch(/^Found in 3/)
  await page.keyboard.press('j')
  await eventually(focused).toContain('Task 100.')
})

test('sessions with the same title show the names that they were given, and no made-up id', async () => {
  const store = await tempStore()
  for (const id of ['small', 'large', '019d7d08-46c9-7f73-affe-4e6ca9852d56']) await scriptedSession(store, id, ['Go.'])
  const { lines, sidebar } = await home(store)
  for (const read of [lines, sidebar])
    await eventually(async () => (await read()).map((text) => text.split('Go.')[0].trim()).toSorted()).toEqual([
      '',
      'large',
      'small',
    ])
})

test('the home page names its store, also an empty one', async () => {
  const store = await tempStore()
  const { main } = await home(store)
  await eventually(() => main.locator('.top').innerText()).toContain(store.dir)
})

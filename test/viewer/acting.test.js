// Forking, comparing, copying and exporting, with the mouse and without.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { test as anyTest, expect } from 'vitest'
import { importFiles } from '../../src/index.ts'
import { FIREFOX, openInFirefox } from '../support/firefox.js'
import {
  BIN,
  errorsOf,
  messagesOf,
  run,
  segmentFiles,
  start,
  tempDir,
  tempStore,
  text,
  texts,
  toolCall,
  writeLines,
} from '../support/index.js'
import { pi } from '../support/other-logs.js'
import { addTurns, demo, eventually, exportedPage, serve, storeWith, test, view, visit } from './page.js'

const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.innerText)

test('a fork is before or after the row, shows what it keeps, and ends with a command that works', async () => {
  const store = await demo()
  const { page, row, press, dialog, copied } = await view(store)
  await row('The comparison is').click()
  await press('Fork from here')
  await eventually(dialog).toMatch(/last message that is kept.*\s+ASSISTANT The comparison is[^]*gets an error: 1 call/)
  await page.getByLabel('Before this').check()
  await eventually(dialog).toMatch(/last message that is kept.*\s+TOOL No such file/)
  await press('Fork')
  await press('Copy the command')
  expect(texts(await messagesOf(store, 'fix-login-fork-1')).at(-1)).toBe('No such file: src/users.js')
  await eventually(copied).toMatch(/^dsl continue /)
  const pasted = run('sh', ['-c', `${(await copied()).replace('dsl', `node ${BIN}`)} --dry-run`], {
    cwd: tempDir(),
    env: { ...process.env, HOME: tempDir() },
  })
  expect(pasted.stdout).toMatch(/^Would fork fix-login-fork-1 /)
})

test('the undo of a rewind is in sight, and says that it is one', async () => {
  const store = await demo()
  const before = await messagesOf(store, 'fix-login')
  const { page, row, press, dialog } = await view(store)
  await row('Step 1.2').click()
  for (const name of ['Resume from here', 'Resume', 'Close', 'Undo the rewind']) await press(name)
  await eventually(dialog).toMatch(/^Undo the rewind\?[^]*No. Signup already/)
  await press('Undo')
  await eventually(dialog).toContain('The rewind is undone')
  await press('Close')
  await row('undoes the rewind').waitFor()
  expect([await messagesOf(store, 'fix-login'), await page.getByText('Undo the rewind').count()]).toEqual([before, 0])
})

test('after two resumes and one undo, the first resume can still be undone', async () => {
  const store = await demo()
  const before = await messagesOf(store, 'fix-login')
  const { page, row, press } = await view(store)
  const bar = page.getByText('was rewound')
  const targets = []
  for (const step of ['Step 1.4', 'Step 1.2']) {
    await row(step).click()
    for (const name of ['Resume from here', 'Resume', 'Close']) await press(name)
    await eventually(() => bar.innerText()).not.toBe(targets.at(-1))
    targets.push(await bar.innerText())
  }
  for (const name of ['Undo the rewind', 'Undo', 'Close']) await press(name)
  await eventually(() => bar.innerText()).toBe(targets[0])
  for (const name of ['Undo the rewind', 'Undo', 'Close']) await press(name)
  await bar.waitFor({ state: 'detached' })
  expect(await messagesOf(store, 'fix-login')).toEqual(before)
})

test.each([
  ['fork', 'Fork', 'Cancel'],
  ['fork', 'Fork', 'Escape'],
  ['rewind', 'Resume', 'Cancel'],
])('a slow %s that is cancelled leaves nothing changed: %s, then %s', async (method, verb, cancel) => {
  const store = await demo()
  const [ids, messages] = [store.ids(), await messagesOf(store, 'fix-login')]
  const { page, row, press } = await view(store)
  let release
  const released = new Promise((resolve) => (release = resolve))
  await page.route(`**/api/${method}`, (route) => released.then(() => route.continue()))
  await row('Step 1.2').click()
  for (const name of [`${verb} from here`, verb]) await press(name)
  await (cancel === 'Cancel' ? press(cancel) : page.keyboard.press(cancel))
  await page.getByRole('dialog').waitFor({ state: 'detached' })
  const answered = page.waitForResponse(`**/api/${method}`)
  release()
  expect((await answered).status()).toBe(200)
  await eventually(() => store.ids()).toEqual(ids)
  await eventually(() => messagesOf(store, 'fix-login')).toEqual(messages)
})

test('Compare counts what a fork inherits, whether it was made here or imported, and says so', async () => {
  const [dir, store] = [tempDir(), await tempStore()]
  const first = [pi.user('a', null, 'one'), pi.says('b', 'a', 'first')]
  const parent = writeLines(join(dir, 'parent.jsonl'), [pi.header('parent'), ...first])
  const second = [pi.user('c', 'b', 'two'), pi.says('d', 'c', 'second')]
  const header = pi.header('imported', { parentSession: parent })
  await importFiles(store, [parent, writeLines(join(dir, 'fork.jsonl'), [header, ...first, ...second])])
  const made = await store.fork('parent', undefined, 'made')
  made.startTurn('two')
  made.startStep()
  made.reply('another', { usage: { inputTokens: 10, cacheReadTokens: 100, outputTokens: 5 } })
  await made.close()
  const { page } = await view(store, 'session=made&view=compare&with=imported')
  const tokens = async () => (await page.locator('.sides h2').allInnerTexts()).map((one) => /\S+ tokens/.exec(one)[0])
  await eventually(tokens).toEqual(['230 tokens', '230 tokens'])
  await page.getByText('with all that a fork inherits').waitFor()
})

test('a resume inside a subagent names it, and can be undone', async () => {
  const { page, row, press, dialog } = await view(await demo(), 'session=fix-login&node=check-signup:2')
  await row('Check src/signup.js for').click()
  await press('Resume from here')
  expect(await dialog()).toContain('check-signup')
  for (const name of ['Resume', 'Close']) await press(name)
  await page.getByText('check-signup was rewound').waitFor()
})

test('Compare shows a text diff, and its trees fold', async () => {
  const write = (colour, result) => async (session) => {
    session.startTurn(`line one\nthe sky is ${colour} today\nline three`)
    session.startStep()
    await session.runTool(session.reply([toolCall('c')])[0], result)
    await session.close()
  }
  const store = await storeWith(write('blue', () => 'same'))
  await write('grey', () => Promise.reject(new Error('same')))(await store.create('t'))
  const { page, rows, accessible } = await view(store, 'session=s&view=compare&with=t')
  const changes = page.getByRole('region', { name: 'Changes' })
  await eventually(() => changes.locator('del b, ins b').allInnerTexts()).toEqual(['blue', 'grey'])
  const shown = await changes.innerText()
  expect(shown).toMatch(
    /Message 1, user[^]*line one\nthe sky is blue today\nthe sky is grey today\nline three[^]*Message 3, tool result[^]*\(an error\)/,
  )
  expect(shown).not.toMatch(/\[|\\n|isError/)
  await accessible()
  const count = (await rows()).length
  await page.locator('.is-turn .twist').first().click()
  await eventually(async () => (await rows()).length).toBe(count - 3)
})

test('any content can be copied, and a request expands at once', async () => {
  const store = await demo()
  const { page, row, press, pane, copied } = await view(store)
  await row('Fixed: the lookup').click()
  await press('Copy')
  await eventually(copied).toMatch(/^Fixed: the lookup now \*\*ignores case\*\*/)
  await page.keyboard.press('2')
  await press('Copy as JSON')
  await eventually(async () => JSON.parse(await copied()).messages).toEqual(await messagesOf(store, 'fix-login', '1.5'))
  await press('Expand all')
  await eventually(pane).toMatch(/"temperature": 0.2[^]*You are a careful[^]*"name": "delegate"[^]*\/\/ needle/)
  await press('Collapse all')
  await eventually(pane).not.toContain('You are a careful')
})

test('a chart of many steps has a scale, figures on hover, targets that can be hit, and keys', async () => {
  const { page, selected, status } = await view(await storeWith((session) => addTurns(session, 1, 900)), 'session=s')
  const chart = page.getByRole('slider', { name: 'Context size' })
  await eventually(status).toBe('3,600 rows')
  expect(await page.getByRole('figure').last().innerText()).toMatch(/90K\s+0\s+Step 1.1[^]*Step 900.1/)
  const bar = chart.locator('.bar').last()
  expect((await bar.boundingBox()).width).toBeGreaterThanOrEqual(8)
  await bar.hover()
  expect(await page.getByRole('tooltip').innerText()).toBe('Step 900.1: 90,000 tokens')
  for (const [key, step] of [
    ['End', 900],
    ['ArrowLeft', 899],
    ['Home', 1],
    ['ArrowRight', 2],
  ]) {
    await chart.press(key)
    await eventually(selected).toContain(`Step ${step}.1 `)
  }
})

test('a shared bar has the height, the label and the link of one step, and its marker those of another', async () => {
  const store = await storeWith(async (session) => {
    for (let turn = 1; turn <= 900; turn++) {
      session.startTurn(`prompt ${turn}.`)
      if (turn === 2) session.compact('A summary.', { keep: 1 })
      session.startStep()
      session.reply('answer', { usage: { inputTokens: turn === 1 ? 184_915 : 28_617, outputTokens: 5 } })
      session.endTurn()
    }
  })
  const { page, selected, status } = await view(store, 'session=s')
  await eventually(status).toBe('3,601 rows')
  const slice = page.getByRole('slider', { name: 'Context size' }).locator('.slice').first()
  for (const [part, step, label] of [
    ['.bar', 'Step 1.1', '184,915 tokens'],
    ['.marker', 'Step 2.1', '28,617 tokens · after a compaction'],
  ]) {
    await slice.locator(part).hover()
    expect(await page.getByRole('tooltip').innerText()).toBe(`${step}: ${label}`)
    await slice.locator(part).click()
    await eventually(selected).toContain(`${step} `)
  }
})

test.each([1024, 700])('at %d px the inspector covers nothing of the tree', async (width) => {
  const { page, row } = await view(await demo(), 'session=fix-login', { viewport: { width, height: 768 } })
  await row('Step 1.1').click()
  const [tree, inspector] = [
    await page.getByRole('tree').boundingBox(),
    await page.getByRole('complementary').boundingBox(),
  ]
  expect(Math.max(inspector.x - tree.x - tree.width, inspector.y - tree.y - tree.height)).toBeGreaterThan(-1)
  expect([tree.width > 500, tree.height > 180]).toEqual([true, true])
})

test('the list of sessions is one stop for Tab, Esc closes a menu, and a dialog gives the focus back', async () => {
  const store = await demo()
  const { page, row, press, pane, dialog } = await view(store)
  await page.getByRole('link', { name: 'try-index' }).waitFor()
  await page.getByLabel('Find a session').focus()
  for (const [key, name] of [
    ['Tab', 'Login fails'],
    ['ArrowDown', 'try-index'],
    ['ArrowUp', 'Login fails'],
    ['Tab', 'Conversation'],
  ]) {
    await page.keyboard.press(key)
    expect(await focused(page)).toContain(name)
  }
  await row('Step 1.1').click()
  await press('Export')
  await page.keyboard.press('Escape')
  expect([await page.getByRole('button', { name: 'Markdown' }).count(), await pane()]).toEqual([
    0,
    expect.stringContaining('step/start'),
  ])
  await press('Fork from here')
  await page.keyboard.press('Enter')
  await eventually(dialog).toContain('Forked as')
  expect(await focused(page)).toBe('Copy the command')
  await press('Close')
  await eventually(() => focused(page)).toBe('Fork from here')
})

test('the theme is kept for the next run of the viewer, and in an exported file', async () => {
  const store = await demo()
  const served = [await view(store), `${(await serve(store)).url}/`]
  const url = exportedPage(store, 'fix-login')
  for (const [{ page, own, press }, next] of [served, [await visit(url), url]]) {
    await press('Switch between light and dark')
    own.push(next)
    await page.goto('about:blank')
    await page.goto(next)
    expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe('dark')
  }
})

test('other requests are answered while a large export is being made', async () => {
  const store = await storeWith((session) => {
    for (let n = 0; n < 3000; n++) session.inject(text(`word${n} `.repeat(1000)), 'user')
  })
  const { url } = await serve(store)
  let isExported = false
  const exporting = fetch(`${url}/export/s/json`).finally(() => (isExported = true))
  let answered = 0
  for (; !isExported; answered++)
    await (await fetch(`${url}/api/details`, { method: 'POST', body: '["s",[0]]' })).json()
  expect([answered > 3, (await (await exporting).json()).sessions[0].events.length]).toEqual([true, 3000])
})

test('every link and control of an exported file leads somewhere', async () => {
  const store = await demo()
  await (await store.fork('fix-login', undefined, 'late')).close()
  await store.remove('check-signup')
  const { page, row } = await visit(exportedPage(store, 'late'))
  await row('missing').click()
  expect(await page.getByRole('link').evaluateAll((links) => links.map(({ hash }) => hash))).toEqual(['#session=late'])
  expect(await page.getByRole('button', { name: /Compare|Export|Follow|Fork|Resume/ }).count()).toBe(0)
})

anyTest.skipIf(!FIREFOX && !process.env.CI)(
  'in Firefox, an exported file shows its image and finds a word',
  async () => {
    const evaluate = await openInFirefox(`${exportedPage(await demo(), 'fix-login')}#session=fix-login&node=3&q=needle`)
    await eventually(() => evaluate("document.querySelector('.pane img').naturalWidth")).toBe(1)
    await eventually(() => evaluate("document.querySelector('.row mark').textContent")).toBe('needle')
  },
)

test('the repair command on the page works from any directory', async () => {
  const store = await demo()
  const [file] = segmentFiles(store, 'try-index')
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('an index', 'an indez'))
  const server = start([BIN, 'view'], { cwd: dirname(store.dir) })
  await server.started
  const { alert } = await visit(`${server.output.stdout.trim()}#session=try-index`)
  await eventually(alert).toContain('dsl repair')
  const [, args] = /"dsl (repair [^"]*)"/.exec(await alert())
  server.child.kill('SIGINT')
  const pasted = run('sh', ['-c', `node ${BIN} ${args}`], { cwd: tempDir() })
  expect(pasted.stderr).not.toContain('error')
  expect(await errorsOf(store)).toEqual([])
})

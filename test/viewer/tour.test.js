// Each part of the viewer, on a scripted session.
import fs from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { expect } from 'vitest'
import { openStore } from '../../src/index.ts'
import { hostileStore } from '../support/hostile.js'
import { dsl, findingsOf, messagesOf, segmentFiles, tempDir, tempStore, texts } from '../support/index.js'
import { demo, eventually, exportedPage, test, view, visit } from './page.js'

test('the sessions form a tree, and the trajectory shows every kind of node, with subagents in place', async () => {
  const { page, row, rows, press, accessible } = await view(await demo(), '')
  await eventually(() => page.locator('.sessions').getByRole('link').allInnerTexts()).toEqual([
    expect.stringMatching(/Login fails on capitals\nscript-1\n2026-01-0\d · completed · [\d.]+K tokens/),
    expect.stringMatching(/^fork\s*Would an index be faster\?\ntry-index at seq \d+\n/),
    expect.stringMatching(/^subagent\s*Check src\/signup.js/),
  ])
  await page.getByRole('navigation').getByRole('link', { name: 'Login fails on capitals' }).click()
  await row('Does signup').waitFor()
  const all = (await rows()).join('|')
  for (const part of [
    'SYSTEM request/header',
    'USER Login',
    'CONTEXT workspace',
    'REASONING script-1',
    'grep findUser → src/login.js',
    '✕ No such file',
    'COMPACTION',
    'shadowed',
  ])
    expect(all).toContain(part)
  await row('check-signup').dblclick()
  expect(await row('src/signup.js → const email').getAttribute('aria-level')).toBe('6')
  await accessible()
  await press('Fold all')
  await eventually(async () => (await rows()).length).toBe(4)
  await page.getByRole('link', { name: 'try-index' }).click()
  await row('Would an index').waitFor()
  expect([await row('Login fails for').innerText(), await row('Would an index').innerText()]).toEqual([
    expect.stringContaining('inherited'),
    expect.not.stringContaining('inherited'),
  ])
})

test('the conversation renders Markdown, and a reply opens just its own steps', async () => {
  const { page, rows, press, accessible } = await view(await demo(), 'session=fix-login&view=conversation', {
    colorScheme: 'dark',
  })
  expect(await page.locator('article strong').innerText()).toBe('ignores case')
  await accessible()
  await press(/Trajectory 2 steps/)
  await eventually(async () => (await rows()).join().match(/Step \S+/g)).toEqual(['Step 2.1', 'Step 2.2'])
  await accessible()
})

test('the inspector has the whole content, images, facts, the raw row and what the model saw; a link restores it', async () => {
  const { page, row, pane, accessible } = await view(await demo())
  await row('Login fails for').click()
  await eventually(() =>
    page
      .getByRole('tabpanel')
      .getByRole('img')
      .evaluate((image) => image.naturalWidth),
  ).toBe(1)
  await row('src/login.js → import').click()
  await eventually(pane).toMatch(/Duration\s+150 ms[^]*db.js'\n{500}[^]*needle/)
  await page.getByRole('tab', { name: 'Raw' }).click()
  await eventually(pane).toMatch(
    /fix-login\/segments\/0+-\w+\.jsonl:\d+\s+Copy\s+\{"seq":\d+,"type":"assistant\/message".*"sum"/,
  )
  await row('Step 2.1').click()
  await page.getByRole('tab', { name: 'What the model saw' }).click()
  await page.reload()
  await page.getByText('System prompt, 31').click()
  await eventually(pane).toMatch(
    /step 2.1 is exact[^]*Since step 1.5[^]*prefix broke at messages\[0\][^]*You are a careful[^]*Tools \(5\)[^]*Messages \(2\)/,
  )
  await accessible()
})

test('charts jump, search reads the whole log, and filters narrow it', async () => {
  const { page, rows, press, selected } = await view(await demo())
  await page.getByRole('slider', { name: 'Time' }).click({ position: { x: 3, y: 10 } })
  await eventually(selected).toContain('Step 1.1')
  await page.locator('.marker.compactions').click()
  await eventually(selected).toContain('Step 2.1')
  const leaves = async () => (await rows()).filter((text) => !/Turn|Step/.test(text))
  await page.getByLabel('Search', { exact: true }).fill('NEEDLE const')
  await eventually(leaves).toEqual([expect.stringMatching(/src\/login.js.*const user/)])
  await page.getByLabel('Search', { exact: true }).fill('')
  await page.getByLabel('Tool', { exact: true }).selectOption('read')
  await eventually(async () => (await leaves()).filter((row) => row.includes('TOOL read'))).toHaveLength(3)
  await press('Errors')
  await eventually(leaves).toEqual([expect.stringContaining('No such file')])
  await page.goto(page.url().replace(/#.*/, '#session=fix-login'))
  await page.getByLabel('Type').selectOption('user')
  await eventually(() => page.getByRole('status').innerText()).toBe('3 found')
})

test('a long log mounts few rows, and search finds what is not mounted', async () => {
  const store = await tempStore()
  const session = await store.create('long')
  for (let n = 0; n < 6000; n++) session.inject(`message number${n}x`, 'user')
  await session.close()
  const { page, row, rows } = await view(store, 'session=long')
  await page.getByText('6,000 rows').waitFor()
  await page.keyboard.press('G')
  await row('number5999x').waitFor()
  expect((await rows()).length).toBeLessThan(200)
  await page.keyboard.press('/')
  await page.keyboard.type('number3000x')
  await eventually(rows).toEqual([expect.stringContaining('number3000x')])
})

test('fork, resume and the way back; a session that is being written offers a fork instead', async () => {
  const store = await demo()
  const { page, row, press, dialog, accessible } = await view(store)
  await row('Step 1.1').click()
  await press('Fork from here')
  await page.getByLabel('Name').fill('from-page')
  await eventually(dialog).toContain('inside a turn, which is closed')
  await accessible()
  await press('Fork')
  await eventually(dialog).toMatch(/Forked as from-page[^]*store.open\('from-page'\)/)
  await press('Close')
  expect(await messagesOf(store, 'from-page')).toHaveLength(4)
  const before = await messagesOf(store, 'fix-login')
  await row('Turn 1').click()
  await press('Resume from here')
  expect([await dialog(), await messagesOf(store, 'fix-login')]).toEqual([
    expect.stringContaining('Nothing is deleted'),
    before,
  ])
  await press('Resume')
  await eventually(dialog).toMatch(/dsl continue \/\S+\/fix-login --in claude/)
  await press('Close')
  await eventually(() => row('Does signup').innerText()).toContain('deprecated')
  expect(texts(await messagesOf(store, 'fix-login')).at(-1)).toContain('Fixed:')
  await row('session/rewind').click()
  for (const name of ['Undo this rewind', 'Undo', 'Close']) await press(name)
  expect(await messagesOf(store, 'fix-login')).toEqual(before)
  const writer = await store.open('fix-login')
  for (const name of ['Resume from here', 'Resume']) await press(name)
  await eventually(dialog).toContain('being written')
  for (const name of ['Fork instead', 'Fork']) await press(name)
  await page.getByRole('link', { name: 'Open the fork' }).click()
  await eventually(() => page.url()).toContain('fix-login-fork-1')
  await writer.close()
  expect(await findingsOf(store)).toEqual([])
})

test('replay shows text chunk by chunk, and can be paused, sought and sped up', async () => {
  const { page, row, press, accessible } = await view(await demo())
  await row('The comparison is').click()
  await page.evaluate(() => {
    window.seen = new Set()
    new MutationObserver(() => window.seen.add(document.querySelector('[role=log]')?.textContent)).observe(
      document.body,
      { subtree: true, characterData: true, childList: true },
    )
  })
  await press('Replay from here')
  await press('0.5×')
  await row('The comparison is').waitFor()
  await press('Pause')
  expect(
    (await page.evaluate(() => [...window.seen])).filter((text) => text?.startsWith('The comparison')).length,
  ).toBeGreaterThan(4)
  await page.getByRole('slider', { name: 'Position' }).fill('3')
  await eventually(() => page.getByRole('treeitem').count()).toBe(4)
  await accessible()
  for (const name of ['1×', '2×', '5×', 'Play']) await press(name)
  await row('No. Signup already').waitFor()
  await press('Stop')
})

test('a live session is followed, with its stream', async () => {
  const store = await tempStore()
  const session = await store.create('live')
  session.startTurn('first')
  await session.flush()
  const { page, row, press } = await view(await openStore(store.dir), 'session=live')
  await row('first').waitFor()
  await eventually(() => page.getByRole('button', { name: 'Follow' }).getAttribute('aria-pressed')).toBe('true')
  for (let n = 0; n < 100; n++) session.inject(`later ${n}`, 'user')
  session.startStep()
  session.chunk({ type: 'text-delta', index: 0, text: 'half an ans' })
  await eventually(() => page.getByRole('log').innerText()).toBe('half an ans')
  session.reply('half an answer, then the rest')
  await row('then the rest').waitFor()
  await press('Follow')
  expect(await page.getByRole('log').count()).toBe(0)
})

test('two sessions stand side by side from their first divergence', async () => {
  const { page, accessible } = await view(await demo(), 'session=try-index&view=compare')
  await page.getByText('First divergence: step 2.1').waitFor()
  const sides = await page.getByRole('tree').allInnerTexts()
  expect(sides).toEqual([expect.stringContaining('Would an index'), expect.stringContaining('Does signup')])
  expect(sides.join()).not.toContain('Step 1.4')
  await accessible()
})

test('the keyboard, its sheet, the theme and a narrow window', async () => {
  const { page, row, press, selected, dialog, accessible } = await view(await demo(), 'session=fix-login', {
    viewport: { width: 400, height: 800 },
  })
  await row('Turn 1').waitFor()
  for (const [key, expected] of [
    ['n', 'Step 1.1'],
    ['j', 'REASONING'],
    ['h', 'Step 1.1'],
    ['h', '2 rows'],
    ['ArrowDown', 'Step 1.2'],
    ['g', 'SYSTEM'],
  ]) {
    await page.keyboard.press(key)
    await eventually(selected).toContain(expected)
  }
  await page.keyboard.press('Escape')
  await page.keyboard.press('?')
  expect(await dialog()).toContain('Fold and unfold')
  await accessible()
  await press('Close')
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor)
  const light = await background()
  await press('Switch between light and dark')
  expect([await background(), await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([
    expect.not.stringContaining(light),
    400,
  ])
  await press('☰ Sessions')
  await page.getByRole('link', { name: 'try-index' }).waitFor()
  await accessible()
})

test('the page exports, and the HTML file is this viewer, offline and read-only', async () => {
  const store = await demo()
  const { page } = await view(store)
  const files = {}
  for (const format of ['JSON', 'Markdown', 'HTML']) {
    await page.getByText('Export', { exact: true }).click()
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: format }).click(),
    ])
    await download.saveAs((files[format] = join(tempDir(), download.suggestedFilename())))
  }
  for (const format of ['JSON', 'Markdown'])
    expect(fs.readFileSync(files[format], 'utf8')).toBe(
      dsl(store, ['export', 'fix-login', '--format', format.toLowerCase()]).stdout,
    )
  const offline = await visit(pathToFileURL(files.HTML).href, { offline: true })
  await offline.row('check-signup').dblclick()
  await offline.row('Step 1.2').first().click()
  await eventually(offline.pane).toContain('step 1.2 is exact')
  await offline.row('Check src/signup.js for').waitFor()
  expect(await offline.page.getByRole('button', { name: /Fork|Resume/ }).count()).toBe(0)
  await offline.accessible()
})

test('markup, scripts and remote images in logged text stay inert, served or exported', async () => {
  const store = await hostileStore()
  const url = exportedPage(store, 's')
  expect(fs.readFileSync(fileURLToPath(url), 'utf8')).toMatch(
    /id="licences">[^]*\nmarkdown-it\n[^]*\npreact\n\nThe MIT License/,
  )
  for (const { page, row, search } of [await view(store, 'session=s'), await visit(url)]) {
    const live = () =>
      page.evaluate(() => [
        window.owned,
        document.querySelectorAll('#app :is(img, script, a[href^=javascript])').length,
      ])
    await search('img src')
    await row('ASSISTANT').click()
    await page.locator('.markdown mark').first().waitFor()
    expect(await live()).toEqual([undefined, 0])
    await page.keyboard.press('c')
    await eventually(() => page.locator('article .blocks').allInnerTexts()).toEqual(
      Array(2).fill(expect.stringContaining('<img src=x')),
    )
    expect(await live()).toEqual([undefined, 0])
  }
})

test('a damaged session shows its finding, and the others still open', async () => {
  const store = await demo()
  const [file] = segmentFiles(store, 'try-index')
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('an index', 'an indez'))
  const { page, row, accessible } = await view(store, 'session=try-index')
  await eventually(() => page.getByRole('alert').innerText()).toMatch(
    /jsonl:2 \(seq \d+\): the line does not match its sum.*dsl repair \S*try-index/,
  )
  await row('Login fails for').waitFor()
  await accessible()
  await page.getByRole('link', { name: 'Login fails on capitals' }).click()
  await row('Does signup').waitFor()
})

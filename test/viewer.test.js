import { once } from 'node:events'
import fs from 'node:fs'
import { request as httpRequest } from 'node:http'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import axe from 'axe-core'
import MarkdownIt from 'markdown-it'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { writeDemo } from '../fixtures/demo.js'
import { importFiles, openStore } from '../src/index.ts'
import { serveViewer } from '../src/viewer/server.ts'
import { CHROMIUM, launchChromium } from './support/chromium.js'
import {
  BIN,
  dsl,
  eventsOf,
  findingsOf,
  messagesOf,
  segmentFiles,
  start,
  tempDir,
  tempStore,
  texts,
  toolCall,
} from './support/index.js'

const demo = () => writeDemo(openStore, join(tempDir(), '.dsl'))
const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 30 })

const HOSTILE =
  '</script><script>window.owned=1</script><img src=x onerror="window.owned=1"> ![pixel](http://127.0.0.1:1/p.png) [go](javascript:window.owned=1)\n```\n<b>out</b>\n````'

async function hostileStore() {
  const store = await tempStore()
  const session = await store.create('s')
  session.configure({ config: { model: HOSTILE }, system: HOSTILE })
  session.append('session/title', { title: HOSTILE })
  session.startTurn(HOSTILE)
  session.inject(HOSTILE, HOSTILE)
  session.checkpoint(HOSTILE)
  session.startStep()
  await session.runTool(session.reply([{ type: 'text', text: HOSTILE }, toolCall('c', HOSTILE)])[0], () => HOSTILE)
  session.endTurn(HOSTILE)
  await session.close()
  return store
}

describe.skipIf(!CHROMIUM && !process.env.CI)('in Chromium', () => {
  let browser
  beforeAll(async () => void (browser = await launchChromium()))
  afterAll(() => browser?.close())

  /** A page that fails the test if it throws, or asks for anything outside its own address. */
  async function visit(url, options) {
    const page = await browser.newPage({ viewport: { width: 1500, height: 1000 }, ...options })
    const faults = []
    page.setDefaultTimeout(20_000)
    page.on('pageerror', (error) => faults.push(error.message))
    page.on('request', (request) => request.url().startsWith(url.split('#')[0]) || faults.push(request.url()))
    onTestFinished(() => page.close().then(() => expect(faults).toEqual([])))
    await page.goto(url)
    const ui = {
      page,
      row: (name) => page.getByRole('treeitem', { name }),
      rows: () => page.getByRole('treeitem').allInnerTexts(),
      press: (name) => page.getByRole('button', { name, exact: typeof name === 'string' }).click(),
      selected: () => page.getByRole('treeitem', { selected: true }).innerText(),
      pane: () => page.getByRole('tabpanel').innerText(),
      dialog: () => page.getByRole('dialog').innerText(),
      async accessible() {
        await page.evaluate(axe.source)
        const { violations } = await page.evaluate(() => window.axe.run())
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
        expect(serious.map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary])).toEqual([])
      },
    }
    return ui
  }

  async function view(store, hash = 'session=fix-login', options) {
    const server = await serveViewer(store, 0)
    onTestFinished(server.close)
    return visit(`${server.url}/#${hash}`, options)
  }

  test('the sessions form a tree, and the trajectory shows every kind of node, with subagents in place', async () => {
    const { page, row, rows, press, accessible } = await view(await demo(), '')
    await eventually(() => page.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual([
      expect.stringMatching(/Login fails on capitals\ncompleted · [\d.]+K tok · script-1/),
      expect.stringMatching(/^fork\s*try-index/),
      expect.stringMatching(/^subagent\s*Check src\/signup.js/),
    ])
    await page.getByRole('link', { name: 'Login fails on capitals' }).click()
    await row('Does signup').waitFor()
    const all = (await rows()).join('|').replaceAll('\n', ' ')
    for (const part of [
      'SYSTEM request/header',
      'USER user Login',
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
    await eventually(pane).toMatch(
      /Duration\s+150 ms\s+Model\s+scripted \/ script-1\s+Settings\s+temperature 0.2\s+Tokens\s+[\d,]+ in[^]*db.js'\n{500}.*needle/,
    )
    await page.getByRole('tab', { name: 'Raw' }).click()
    await eventually(pane).toMatch(
      /fix-login\/segments\/0+-\w+\.jsonl:\d+\s+\{"seq":\d+,"type":"assistant\/message".*"sum"/,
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
    await page.getByRole('img', { name: 'Timeline' }).click({ position: { x: 3, y: 10 } })
    await eventually(selected).toContain('Step 1.1')
    const plot = page.getByRole('img', { name: 'Context size' })
    await plot.click({ position: { x: (await plot.boundingBox()).width - 3, y: 10 } })
    await eventually(selected).toContain('Step 2.2')
    expect((await page.locator('path.compactions').getAttribute('d')).match(/M/g)).toHaveLength(1)
    const leaves = async () => (await rows()).filter((text) => !/Turn|Step/.test(text))
    await page.getByLabel('Search', { exact: true }).fill('NEEDLE const')
    await eventually(leaves).toEqual([expect.stringContaining('src/login.js')])
    await page.getByLabel('Search', { exact: true }).fill('')
    await page.getByLabel('Tool', { exact: true }).selectOption('read')
    await eventually(leaves).toHaveLength(2)
    await press('Errors')
    await eventually(leaves).toEqual([expect.stringContaining('No such file')])
    await page.goto(page.url().replace(/#.*/, '#session=fix-login'))
    await page.getByLabel('Type').selectOption('user')
    await eventually(leaves).toHaveLength(2)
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
    await accessible()
    await press('Fork')
    await eventually(dialog).toMatch(/Forked as from-page[^]*turn was closed[^]*store.open\('from-page'\)/)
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
    await eventually(dialog).toMatch(/dsl continue \/\S+\/fix-login --in claude[^]*way back/)
    await press('Close')
    await eventually(() => row('Does signup').innerText()).toContain('deprecated')
    expect(texts(await messagesOf(store, 'fix-login')).at(-1)).toContain('Fixed:')
    await row('session/rewind').click()
    for (const name of ['Undo this rewind', 'Resume', 'Close']) await press(name)
    expect(await messagesOf(store, 'fix-login')).toEqual(before)
    const writer = await store.open('fix-login')
    for (const name of ['Resume from here', 'Resume']) await press(name)
    await eventually(dialog).toContain('being written')
    for (const name of ['Fork instead', 'Fork', 'Open the fork']) await press(name)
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
    await page.getByRole('slider').fill('3')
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
        page.getByRole('link', { name: format }).click(),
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
    const file = join(tempDir(), 'run.html')
    fs.writeFileSync(file, dsl(store, ['export', 's', '--format', 'html']).stdout)
    expect(fs.readFileSync(file, 'utf8')).toMatch(/id="licences">[^]*\nmarkdown-it\n[^]*\npreact\n\nThe MIT License/)
    for (const { page, row } of [await view(store, 'session=s'), await visit(pathToFileURL(file).href)]) {
      const live = () =>
        page.evaluate(() => [
          window.owned,
          document.querySelectorAll('#app :is(img, script, a[href^=javascript])').length,
        ])
      await row('ASSISTANT').click()
      await page.locator('.markdown').waitFor()
      expect(await live()).toEqual([undefined, 0])
      await page.keyboard.press('c')
      await eventually(() => page.locator('article .markdown').allInnerTexts()).toEqual(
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
      /jsonl:2 \(seq \d+\): the line does not match its sum.*dsl repair try-index/,
    )
    await row('Login fails for').waitFor()
    await accessible()
    await page.getByRole('link', { name: 'Login fails on capitals' }).click()
    await row('Does signup').waitFor()
  })
})

test('dsl view needs its token, its own host and its own origin', async () => {
  const server = start([BIN, 'view', 'fix', '--store', (await demo()).dir])
  await server.started
  const url = new URL('api/sessions', server.output.stdout.trim())
  const status = async (options) =>
    (await once(httpRequest(url, { method: 'POST', ...options }).end('[]'), 'response'))[0].resume().statusCode
  expect(server.output.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/#session=fix-login\n$/)
  const refused = [
    { path: '/api/sessions' },
    { path: `/${'0'.repeat(32)}/api/sessions` },
    { headers: { host: 'example.test' } },
    { headers: { origin: 'http://example.test' } },
  ]
  expect(await Promise.all([...refused, { headers: { origin: url.origin } }].map(status))).toEqual([
    403, 403, 403, 403, 200,
  ])
  server.child.kill('SIGINT')
  expect((await server.done).status).toBe(0)
})

test('a Markdown export stays inert even in a renderer that allows HTML', async () => {
  const html = new MarkdownIt({ html: true }).render(
    dsl(await hostileStore(), ['export', 's', '--format', 'markdown']).stdout,
  )
  expect([...new Set(html.match(/(?<=<)\w+/g))].toSorted()).toEqual([
    'blockquote',
    'code',
    'em',
    'h1',
    'h2',
    'h3',
    'p',
    'pre',
  ])
  expect(html).toContain('&lt;b&gt;out')
})

test('a JSON export imports again without loss, also after it was indented', async () => {
  const [source, store, file] = [await demo(), await tempStore(), join(tempDir(), 'run.json')]
  const session = await source.open('fix-login')
  await session.rewind('1.2', { midTurn: 'close' })
  await session.close()
  fs.writeFileSync(file, JSON.stringify(JSON.parse(dsl(source, ['export', 'fix-login']).stdout), undefined, 2))
  expect(await importFiles(store, [file])).toMatchObject([{ id: 'fix-login' }, { id: 'check-signup' }])
  for (const id of ['fix-login', 'check-signup']) {
    const [a, b] = [await source.get(id), await store.get(id)]
    expect([await eventsOf(store, id), await b.request(), await b.request({ format: 'openai' })]).toEqual([
      await eventsOf(source, id),
      await a.request(),
      await a.request({ format: 'openai' }),
    ])
    expect(b.header).toMatchObject(a.header)
  }
  expect([await importFiles(store, [file]), await findingsOf(store)]).toMatchObject([
    [{ status: 'unchanged' }, { status: 'unchanged' }],
    [],
  ])
})

// Drives the viewer in Chromium.
import fs from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import axe from 'axe-core'
import { afterAll, test as anyTest, expect, onTestFinished } from 'vitest'
import { writeDemo } from '../../fixtures/demo.js'
import { importFiles, openStore } from '../../src/index.ts'
import { serveViewer } from '../../src/viewer/server.ts'
import { CHROMIUM, launchChromium } from '../support/chromium.js'
import { dsl, filesUnder, REAL_LOGS, tempDir, tempStore } from '../support/index.js'

export const test = anyTest.skipIf(!CHROMIUM && !process.env.CI)
export const realTest = anyTest.skipIf(!(CHROMIUM && fs.existsSync(REAL_LOGS)) && !process.env.CI)

export const eventually = (read) => expect.poll(read, { timeout: 15_000, interval: 30 })
export const demo = () => writeDemo(openStore, join(tempDir(), '.dsl'))

/** A store with the real sessions whose ids start so, and those ids. */
export async function real(...starts) {
  const store = await tempStore()
  const isWanted = (file) =>
    file.endsWith('.zstd') || starts.some((start) => fs.readFileSync(file, 'utf8').slice(0, 3000).includes(start))
  await importFiles(
    store,
    filesUnder(REAL_LOGS).filter((file) => /\.jsonl(\.zstd)?$/.test(file) && isWanted(file)),
  )
  return [store, ...starts.map((start) => store.findId(start))]
}

/** Scripted turns of one step each. Turn `n` says `prompt n.` and `answer n.` */
export function addTurns(session, from, to) {
  for (let turn = from; turn <= to; turn++) {
    session.startTurn(`prompt ${turn}.`)
    session.startStep()
    session.reply(`answer ${turn}.`, { usage: { inputTokens: 100 * turn, outputTokens: 5 } })
    session.endTurn()
  }
}

export async function storeWith(write, options) {
  const store = await tempStore(options)
  const session = await store.create('s')
  await write(session, store)
  await session.close()
  return store
}

export function exportedPage(store, id) {
  const file = join(tempDir(), 'run.html')
  fs.writeFileSync(file, dsl(store, ['export', id, '--format', 'html'], { maxBuffer: Infinity }).stdout)
  return pathToFileURL(file).href
}

let browser
afterAll(async () => (await browser)?.close())

/** A page that fails the test if it throws, or asks for anything but the viewer. */
export async function visit(url, options) {
  const settings = {
    viewport: { width: 1500, height: 1000 },
    permissions: ['clipboard-read', 'clipboard-write'],
    ...options,
  }
  const page = await (await (browser ??= launchChromium())).newPage(settings)
  const faults = []
  const own = [url.split('#')[0], 'blob:']
  page.setDefaultTimeout(15_000)
  page.on('pageerror', (error) => faults.push(error.message))
  page.on('request', (request) => own.some((start) => request.url().startsWith(start)) || faults.push(request.url()))
  onTestFinished(() => page.close().then(() => expect(faults).toEqual([])))
  await page.goto(url)
  const oneLine = (text) => text.replaceAll('\n', ' ')
  return {
    page,
    own,
    row: (name) => page.getByRole('treeitem', { name }),
    rows: async () => (await page.getByRole('treeitem').allInnerTexts()).map(oneLine),
    press: (name) => page.getByRole('button', { name, exact: typeof name === 'string' }).click(),
    selected: async () => oneLine(await page.getByRole('treeitem', { selected: true }).innerText()),
    pane: () => page.getByRole('tabpanel').innerText(),
    dialog: () => page.getByRole('dialog').innerText(),
    status: () => page.getByRole('status').innerText(),
    alert: () => page.getByRole('alert').innerText(),
    cards: () => page.getByRole('article').allInnerTexts(),
    search: (words) => page.getByLabel('Search', { exact: true }).fill(words),
    copied: () => page.evaluate(() => navigator.clipboard.readText()),
    open: (hash) => page.goto(page.url().replace(/#.*|$/, `#${hash}`)),
    async accessible() {
      await page.evaluate(axe.source)
      const { violations } = await page.evaluate(() => window.axe.run())
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
      expect(serious.map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary])).toEqual([])
    },
  }
}

export async function serve(store) {
  const server = await serveViewer(store, 0)
  onTestFinished(server.close)
  return server
}

export async function view(store, hash = 'session=fix-login', options) {
  return visit(`${(await serve(store)).url}/#${hash}`, options)
}

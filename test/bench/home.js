// How soon the viewer's home page shows a store, and how a search of all its text goes: node test/bench/home.js STORE WORDS...
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { launchChromium } from '../support/chromium.js'
import { DSL } from './measure.js'

const [store, ...searches] = process.argv.slice(2)
const browser = await launchChromium()
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } })
page.setDefaultTimeout(300_000)
const server = spawn(process.execPath, [DSL, 'view', '--store', store])
const url = String(await once(server.stdout, 'data')).trim()

let started = performance.now()
const msUntil = (selector) => page.waitForSelector(selector).then(() => Math.round(performance.now() - started))

/** The times that the server takes over a request that costs nothing, until `work` is done. */
async function waitsDuring(work) {
  const waits = []
  let isDone = false
  void work.then(() => (isDone = true))
  while (!isDone) {
    const asked = performance.now()
    await (await fetch(`${url}/api/searchSessions`, { method: 'POST', body: '[[],["x"]]' })).text()
    waits.push(Math.round(performance.now() - asked))
    await new Promise((resolve) => setTimeout(resolve, 50))
  }
  return waits.toSorted((a, b) => a - b)
}

await page.goto(url)
console.log(JSON.stringify({ listMs: await msUntil('a.listed'), totalMs: await msUntil('.total') }))
for (const words of searches) {
  await page.getByLabel('Search all sessions').fill('')
  started = performance.now()
  await page.getByLabel('Search all sessions').fill(words)
  const done = msUntil('[role=status]:has-text("Found in")')
  const [firstMs, waits] = await Promise.all([
    Promise.race([msUntil('.is-hit').catch(() => {}), done]),
    waitsDuring(done),
  ])
  const status = await page.getByRole('status').innerText()
  const [medianWaitMs, longestWaitMs] = [waits[waits.length >> 1], waits.at(-1)]
  console.log(JSON.stringify({ words, firstMs, doneMs: await done, medianWaitMs, longestWaitMs, status }))
}
server.kill()
await browser.close()

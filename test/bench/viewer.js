// How soon the viewer shows a long session, and how many rows it mounts: node test/bench/viewer.js STORE SESSION
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { launchChromium } from '../support/chromium.js'

const [store, session] = process.argv.slice(2)
rmSync(join(store, '.cache'), { recursive: true, force: true })
const browser = await launchChromium()
const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } })
const started = performance.now()
const server = spawn(process.execPath, [
  fileURLToPath(new URL('../../bin/dsl.js', import.meta.url)),
  'view',
  session,
  '--store',
  store,
])
const url = String(await once(server.stdout, 'data')).trim()
const serverMs = performance.now() - started
await page.goto(url)
await page.waitForSelector('[role=treeitem]')
const firstRowsMs = performance.now() - started
await page.waitForFunction(() => /\d rows/.test(document.querySelector('[role=status]').textContent), undefined, {
  timeout: 300_000,
})
const allRowsMs = performance.now() - started
const scrolled = await page.evaluate(async () => {
  const tree = document.querySelector('[role=tree]')
  let mounted = 0
  for (let stop = 0; stop <= 200; stop++) {
    tree.scrollTop = (tree.scrollHeight * stop) / 200
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))
    mounted = Math.max(mounted, tree.querySelectorAll('[role=treeitem]').length)
  }
  return { mounted, rows: Number(document.querySelector('[role=status]').textContent.replace(/\D/g, '')) }
})
console.log(JSON.stringify({ serverMs, firstRowsMs, allRowsMs, ...scrolled }))
server.kill()
await browser.close()

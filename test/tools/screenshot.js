// Takes the README's screenshot: node test/tools/screenshot.js docs/viewer.png
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { openStore } from '../../dist/index.js'
import { serveViewer } from '../../dist/viewer/server.js'
import { writeDemo } from '../../fixtures/demo.js'
import { launchChromium } from '../support/chromium.js'

const dir = mkdtempSync(join(tmpdir(), 'dsl-'))
const server = await serveViewer(await writeDemo(openStore, dir), 0)
const browser = await launchChromium()
const page = await browser.newPage({ viewport: { width: 1600, height: 860 } })
await page.goto(`${server.url}/#session=fix-login`)
await page.getByRole('treeitem', { name: /edit src/ }).click()
await page.getByRole('button', { name: 'Open in Changes' }).waitFor()
await page.getByRole('link', { name: 'try-index' }).waitFor()
await page.screenshot({ path: process.argv[2] })
await Promise.all([browser.close(), server.close()])
rmSync(dir, { recursive: true })

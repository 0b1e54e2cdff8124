// The viewer's page as one HTML document.
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { exportJson } from '../export/json.ts'
import { packagePath } from '../io/package.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { ownCost } from '../query/prices.ts'

const asset = (name: string): string => readFileSync(packagePath('dist/page', name), 'utf8')
const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

function* embedding(id: string, json: Iterable<string>): Generator<string> {
  yield `<script type="application/json" id="${id}">`
  for (const piece of json) yield piece.replaceAll('<', '\\u003c')
  yield '</script>\n'
}

/**
 * The whole page in one document. Its policy lets only this script and this style run, and loads nothing from anywhere,
 * so logged text would stay inert even if it did get into the page as markup. `sessions` make it an offline, read-only page.
 */
export function* viewerDocument(sessions?: Snapshot[]): Generator<string> {
  const script = asset('main.js')
  const style = asset('main.css')
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:; base-uri 'none'; form-action 'none'`
  yield `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}${sessions ? '' : "; connect-src 'self'"}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>dsl</title>
<style>${style}</style>
<div id="app"></div>
`
  if (sessions) {
    yield* embedding('data', exportJson(sessions))
    yield* embedding('costs', [JSON.stringify(Object.fromEntries(sessions.map((one) => [one.id, ownCost(one)])))])
  }
  // The licences of the packages in the script must travel with it.
  yield `<script type="text/plain" id="licences">\n${asset('NOTICES.txt')}</script>\n`
  yield `<script>${script}</script>\n</html>\n`
}

// The viewer's page as one HTML document.
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

export const PACKAGE = dirname(createRequire(import.meta.url).resolve('durable-session-log/package.json'))

const asset = (name: string): string => readFileSync(join(PACKAGE, 'dist/page', name), 'utf8')
const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

/**
 * The whole page in one document. Its policy lets only this script and this style run, and loads nothing from anywhere,
 * so logged text would stay inert even if it did get into the page as markup. `data` makes it an offline, read-only page.
 */
export function* viewerDocument(data?: Iterable<string>): Generator<string> {
  const script = asset('main.js')
  const style = asset('main.css')
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:; base-uri 'none'; form-action 'none'`
  yield `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}${data ? '' : "; connect-src 'self'"}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>dsl</title>
<style>${style}</style>
<div id="app"></div>
`
  if (data) {
    yield '<script type="application/json" id="data">'
    for (const piece of data) yield piece.replaceAll('<', '\\u003c')
    yield '</script>\n'
  }
  // The licences of the packages in the script must travel with it.
  yield `<script type="text/plain" id="licences">\n${asset('NOTICES.txt')}</script>\n`
  yield `<script>${script}</script>\n</html>\n`
}

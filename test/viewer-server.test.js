import { once } from 'node:events'
import fs from 'node:fs'
import { request as httpRequest } from 'node:http'
import { join } from 'node:path'
import MarkdownIt from 'markdown-it'
import { expect, test } from 'vitest'
import { writeDemo } from '../fixtures/demo.js'
import { importFiles, openStore } from '../src/index.ts'
import { hostileStore } from './support/hostile.js'
import { BIN, dsl, eventsOf, findingsOf, start, tempDir, tempStore } from './support/index.js'

const demo = () => writeDemo(openStore, join(tempDir(), '.dsl'))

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

test('a malformed request gets a clear error, and no stack trace in the terminal', async () => {
  const server = start([BIN, 'view', '--store', (await demo()).dir])
  await server.started
  const post = async (method, body) => {
    const response = await fetch(new URL(`api/${method}`, server.output.stdout.trim()), { method: 'POST', body })
    expect(response.status, `${method} ${body}`).toBe(422)
    return (await response.json()).error.message
  }
  expect(await post('nodes', '{"cut')).toMatch(/^the request is malformed: its body is not a JSON array\. Reload/)
  expect(await post('constructor', '[]')).toContain('there is no such method')
  expect(await post('details', '["fix-login", 7]')).toContain('argument 2 of details')
  expect(await post('fork', '["fix-login", 3, {}]')).toContain('argument 3 of fork')
  expect(await post('search', '["fix-login", [null]]')).toContain('argument 2 of search')
  expect(await post('blob', '["fix-login", {"$blob": "../manifest.jsonl"}]')).toContain('argument 2 of blob')
  expect(await post('cost', '["../elsewhere"]')).toMatch(/session id/)
  for (const method of ['settings', 'compaction', 'boundary', 'rewind', 'undo', 'streamed'])
    expect(await post(method, '["fix-login", 99999]')).toMatch(/99,?99\d/)
  expect(await post('discardFork', '["try-index"]')).toContain('is not a new fork')
  const astray = await fetch(new URL('export/%E0%A4%A', server.output.stdout.trim()))
  expect(await astray.text()).toMatch(/^The viewer has no such page/)
  server.child.kill('SIGINT')
  expect((await server.done).stderr).toMatch(/^Showing [^\n]*\n$/)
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

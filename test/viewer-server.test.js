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

// The viewer's loopback server.
import { Readable } from 'node:stream'
import { getRequestListener } from '@hono/node-server'
import { Hono } from 'hono'
import { type ExportFormat, EXPORTS } from '../export/formats.ts'
import { type Loopback, serveLoopback } from '../io/loopback.ts'
import { expected } from '../model/errors.ts'
import { Store } from '../store/store.ts'
import { viewerDocument } from './document.ts'
import { download } from './download.ts'
import { argumentsFor, malformed } from './requests.ts'
import { StoreQueries } from './store-queries.ts'

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
}

export function serveViewer({ context: opened }: Store, port: number): Promise<Loopback> {
  // The page's reader may paste a command in any directory, so its messages name each session by its path.
  const store = new Store({ ...opened, volume: { ...opened.volume, nearestRoot: undefined } })
  const queries = new StoreQueries(store, { cwd: process.cwd(), env: process.env }) as unknown as Record<
    string,
    (...args: unknown[]) => Promise<unknown>
  >
  const page = [...viewerDocument()].join('')
  const app = new Hono()
    .use(async (context, next) => {
      for (const [name, value] of Object.entries(HEADERS)) context.header(name, value)
      await next()
    })
    .get('/', (context) => context.html(page))
    .post('/api/:method', async (context) => {
      const method = context.req.param('method')
      const args = argumentsFor(method, await context.req.text())
      return context.json({ value: await queries[method]!(...args) })
    })
    .get('/export/:id/:format', async (context) => {
      const { id, format } = context.req.param()
      if (!Object.hasOwn(EXPORTS, format)) throw malformed('there is no such format')
      const body = await download(store, id, format as ExportFormat)
      const name = `${id}.${EXPORTS[format as ExportFormat].extension}`
      const headers = {
        'content-type': 'application/octet-stream',
        'content-disposition': `attachment; filename="${name}"`,
      }
      return context.body(Readable.toWeb(body) as ReadableStream, 200, headers)
    })
    .notFound((context) => context.text('The viewer has no such page. Use the address that "dsl view" printed.\n', 404))
    .onError((error, context) => {
      const { code, message } = expected(error)
      return context.json({ error: { code, message } }, 422)
    })
  return serveLoopback(getRequestListener(app.fetch, { overrideGlobalObjects: false }), { port, pages: 'own' })
}

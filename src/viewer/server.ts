// The viewer's loopback server.
import { Readable } from 'node:stream'
import { getRequestListener } from '@hono/node-server'
import { Hono } from 'hono'
import { type ExportFormat, EXPORTS } from '../export/formats.ts'
import { type Loopback, serveLoopback } from '../io/loopback.ts'
import { DslError, expected } from '../model/errors.ts'
import { asList } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import { viewerDocument } from './document.ts'
import { download } from './download.ts'
import { StoreQueries } from './store-queries.ts'

const METHODS: (keyof StoreQueries)[] = [
  'sessions',
  'nodes',
  'subagents',
  'details',
  'settings',
  'seen',
  'compaction',
  'search',
  'beats',
  'streamed',
  'blob',
  'cost',
  'compare',
  'findings',
  'boundary',
  'fork',
  'rewind',
  'undo',
]

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
}

export function serveViewer(store: Store, port: number): Promise<Loopback> {
  const queries = new StoreQueries(store) as unknown as Record<string, (...args: unknown[]) => Promise<unknown>>
  const page = [...viewerDocument()].join('')
  const app = new Hono()
    .use(async (context, next) => {
      for (const [name, value] of Object.entries(HEADERS)) context.header(name, value)
      await next()
    })
    .get('/', (context) => context.html(page))
    .post('/api/:method', async (context) => {
      const method = context.req.param('method')
      if (!METHODS.includes(method as keyof StoreQueries)) return context.notFound()
      return context.json({ value: await queries[method]!(...asList(await context.req.json())) })
    })
    .get('/export/:id/:format', async (context) => {
      const { id, format } = context.req.param()
      if (!Object.hasOwn(EXPORTS, format)) throw new DslError('USAGE', 'there is no such format')
      const body = await download(store, id, format as ExportFormat)
      const name = `${id}.${EXPORTS[format as ExportFormat].extension}`
      const headers = {
        'content-type': 'application/octet-stream',
        'content-disposition': `attachment; filename="${name}"`,
      }
      return context.body(Readable.toWeb(body) as ReadableStream, 200, headers)
    })
    .onError((error, context) => {
      const { code, message } = expected(error)
      return context.json({ error: { code, message } }, 422)
    })
  return serveLoopback(getRequestListener(app.fetch, { overrideGlobalObjects: false }), { port, pages: 'own' })
}

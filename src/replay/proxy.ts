// The loopback proxy that an agent's SDKs are pointed at.
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { once } from 'node:events'
import type { ServerResponse } from 'node:http'
import { serveLoopback } from '../io/loopback.ts'
import { VENDORS } from '../providers/providers.ts'
import { BASE_HEADER } from './call-url.ts'
import { refusal } from './http-call.ts'
import { TARGET_HEADER, targetOf, type Upstreams } from './upstreams.ts'

/**
 * These headers are not forwarded, because they describe a single connection or an encoding that `fetch` has already
 * undone.
 */
const HOP_HEADERS = [
  'host',
  'connection',
  'keep-alive',
  'expect',
  'upgrade',
  'transfer-encoding',
  'content-length',
  'accept-encoding',
  TARGET_HEADER,
  BASE_HEADER,
]

/** Gemini's clients upload a file to the path of the URL in this header, on the host of their base URL. */
const UPLOAD_HEADER = 'x-goog-upload-url'

function withUploadAt(base: string, { status, headers, body }: Response): Relayed {
  const [, path] = /\/\/.*?(\/upload\/.*)/.exec(headers.get(UPLOAD_HEADER) ?? '') ?? []
  const changed = new Headers(headers)
  if (path) changed.set(UPLOAD_HEADER, base + path)
  return { status, headers: changed, body }
}

type Relayed = Pick<Response, 'status' | 'headers' | 'body'>

/**
 * Writes a response chunk by chunk, so that each chunk arrives at once and a broken stream breaks for the agent too.
 */
async function relay({ status, headers, body }: Relayed, outgoing: ServerResponse, signal: AbortSignal): Promise<void> {
  const kept = [...headers].filter(([name]) => ![...HOP_HEADERS, 'content-encoding'].includes(name))
  outgoing.writeHead(status, kept.flat()).flushHeaders()
  for await (const piece of body ?? []) if (!outgoing.write(piece)) await once(outgoing, 'drain', { signal })
  outgoing.end()
}

/** Serves `handle` to an agent, and returns the environment variables that point the agent's SDKs at the proxy. */
export async function startProxy(
  handle: typeof fetch,
  upstreams: Upstreams,
  options: { port?: number; onError?: (error: Error) => void } = {},
): Promise<{ url: string; env: Record<string, string>; close(): Promise<void> }> {
  const forward = async (request: Request, { incoming, outgoing }: HttpBindings): Promise<Response> => {
    // Status 426 is the only status that makes Codex fall back to HTTP at once.
    if (request.headers.get('upgrade')?.toLowerCase() === 'websocket') return new Response(null, { status: 426 })
    const target = targetOf(upstreams, request)
    if ('refused' in target) return refusal(target.refused)
    const headers = [...request.headers].filter(([name]) => !HOP_HEADERS.includes(name))
    if (target.base) headers.push([BASE_HEADER, new URL(target.base).href])
    const body = ['GET', 'HEAD'].includes(request.method) ? undefined : Buffer.concat(await incoming.toArray())
    const gone = new AbortController()
    outgoing.on('close', () => outgoing.writableFinished || gone.abort())
    try {
      const response = await handle(target.url, { method: request.method, headers, body, signal: gone.signal })
      await relay(
        withUploadAt(`${url}/${new URL(request.url).pathname.split('/')[1]}`, response),
        outgoing,
        gone.signal,
      )
    } catch (error) {
      if (!gone.signal.aborted) options.onError?.(error as Error)
      // The bytes already written are sent first. Then the agent sees the connection fail, as it would have without a
      // proxy.
      outgoing.socket?.destroySoon()
    }
    return RESPONSE_ALREADY_SENT
  }
  const listener = getRequestListener((request, env) => forward(request, env as HttpBindings), {
    overrideGlobalObjects: false,
  })
  const { url, close } = await serveLoopback(listener, { port: options.port, pages: 'none' })
  const env = Object.fromEntries(VENDORS.map(({ name, baseVariable }) => [baseVariable, `${url}/${name}`]))
  if (upstreams.bases.has('azure')) env.AZURE_OPENAI_ENDPOINT = `${url}/azure`
  return { url, env, close }
}

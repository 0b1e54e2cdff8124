import { getRequestListener, type HttpBindings } from '@hono/node-server'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { once } from 'node:events'
import type { ServerResponse } from 'node:http'
import { DslError } from '../model/errors.ts'
import { refusal } from './http-call.ts'
import { serveLoopback } from './loopback.ts'

/** Headers about one connection, or about an encoding that `fetch` has already undone. */
const HOP_HEADERS = [
  'host',
  'connection',
  'keep-alive',
  'expect',
  'upgrade',
  'transfer-encoding',
  'content-length',
  'accept-encoding',
]

interface Upstreams {
  openai: string
  anthropic: string
}

/** `--upstream`, else what each variable held, else the provider's own. */
export function upstreamsFrom(given: string | undefined, env: NodeJS.ProcessEnv): Upstreams {
  const bases = {
    openai: given ?? (env.OPENAI_BASE_URL || 'https://api.openai.com/v1'),
    anthropic: given ?? (env.ANTHROPIC_BASE_URL || 'https://api.anthropic.com'),
  }
  if (Object.values(bases).some((base) => !/^https?:\/\//.test(base) || !URL.canParse(base))) {
    throw new DslError('USAGE', 'the upstream is not an http or https URL', {
      remedy: 'Check --upstream, OPENAI_BASE_URL and ANTHROPIC_BASE_URL.',
    })
  }
  const openai = bases.openai.replace(/\/+$/, '')
  return {
    openai: given && new URL(given).pathname === '/' ? `${openai}/v1` : openai,
    // Anthropic's SDK adds /v1 to its base URL, and Vercel's expects it there.
    anthropic: `${bases.anthropic.replace(/(\/v1)?\/*$/, '')}/v1`,
  }
}

/** Written piece by piece, so that each arrives at once and a broken stream breaks for the agent too. */
async function relay(
  { status, headers, body }: Response,
  outgoing: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const kept = [...headers].filter(([name]) => ![...HOP_HEADERS, 'content-encoding'].includes(name))
  outgoing.writeHead(status, kept.flat()).flushHeaders()
  for await (const piece of body ?? []) if (!outgoing.write(piece)) await once(outgoing, 'drain', { signal })
  outgoing.end()
}

/** Serves `handle` to an agent. Returns the variables that point its SDKs here. */
export async function startProxy(
  handle: typeof fetch,
  upstreams: Upstreams,
  options: { port?: number; onError?: (error: Error) => void } = {},
): Promise<{ env: Record<string, string>; close(): Promise<void> }> {
  const forward = async (request: Request, { outgoing }: HttpBindings): Promise<Response> => {
    const { pathname, search } = new URL(request.url)
    const [, provider, path] = /^\/(openai|anthropic(?:\/v1)?)(\/.*)$/.exec(pathname) ?? []
    if (!provider) return refusal('this is no provider path')
    const headers = [...request.headers].filter(([name]) => !HOP_HEADERS.includes(name))
    const body = ['GET', 'HEAD'].includes(request.method) ? undefined : await request.arrayBuffer()
    const url = `${provider === 'openai' ? upstreams.openai : upstreams.anthropic}${path}${search}`
    const gone = new AbortController()
    outgoing.on('close', () => outgoing.writableFinished || gone.abort())
    try {
      await relay(
        await handle(url, { method: request.method, headers, body, signal: gone.signal }),
        outgoing,
        gone.signal,
      )
    } catch (error) {
      if (!gone.signal.aborted) options.onError?.(error as Error)
      // What was written goes out first. Then the agent sees the connection fail, as it would have without a proxy.
      outgoing.socket?.destroySoon()
    }
    return RESPONSE_ALREADY_SENT
  }
  const listener = getRequestListener((request, env) => forward(request, env as HttpBindings), {
    overrideGlobalObjects: false,
  })
  const { url, close } = await serveLoopback(listener, { port: options.port, pages: 'none' })
  return { env: { OPENAI_BASE_URL: `${url}/openai`, ANTHROPIC_BASE_URL: `${url}/anthropic` }, close }
}

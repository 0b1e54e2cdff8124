import { DslError } from '../model/errors.ts'
import {
  asList,
  asObject,
  defined,
  type Fields,
  isObject,
  MAX_ROW_BYTES,
  mapStrings,
  tryParseJson,
} from '../model/json.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { sha256 } from '../storage/hash.ts'

/** An HTTP request, in the form that is logged and compared. It holds no credential. */
export interface HttpCall {
  method: string
  /** From the API's version on, so that it is the same behind any base URL. */
  path: string
  /** Stands for the body of a call that is no model call. */
  digest: string
  model?: { format: ProviderFormat; body: Fields; extras?: Record<string, string> }
  /** Takes the request's own credentials out of a response that echoes them. */
  scrub<T>(value: T): T
}

const CREDENTIAL_NAME = /auth|key|token|secret|cookie|signature|password|^sig$/i
const NOT_STORED = '[not stored]'

const ENDPOINTS: [RegExp, ProviderFormat][] = [
  [/\/chat\/completions$/, 'openai'],
  [/\/responses$/, 'responses'],
  [/(?<!\/threads\/[^/]+)\/messages$/, 'anthropic'],
]

/** The two places where these APIs take a key in the body: for MCP servers that the provider calls. */
function withoutKeys(body: Fields): Fields {
  const mask = (entry: unknown): unknown => {
    if (!isObject(entry) || !(entry.type === 'mcp' || 'authorization_token' in entry)) return entry
    const secret = ['authorization', 'authorization_token', 'headers'].filter((key) => entry[key])
    return { ...entry, ...Object.fromEntries(secret.map((key) => [key, NOT_STORED])) }
  }
  const lists = ['tools', 'mcp_servers'].filter((key) => Array.isArray(body[key]))
  return { ...body, ...Object.fromEntries(lists.map((key) => [key, asList(body[key]).map(mask)])) }
}

function hasLongNumber(value: unknown): boolean {
  if (typeof value === 'number') return Number.isInteger(value) && !Number.isSafeInteger(value)
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLongNumber)
}

function modelCall(format: ProviderFormat, bytes: Buffer, query: string, headers: Headers): HttpCall['model'] {
  const text = bytes.toString()
  const parsed = bytes.length <= MAX_ROW_BYTES ? tryParseJson(text) : undefined
  if (!isObject(parsed)) {
    throw new DslError(
      'NOT_RECORDED',
      'the body of a model call must be a JSON object of at most 64 MiB, and not compressed',
    )
  }
  const numbers = hasLongNumber(parsed) ? text.match(/(?<=[:,[]\s*)-?\d{16,}(?=\s*[,}\]])/g)?.join() : undefined
  const extras = defined({
    query: query || undefined,
    'anthropic-beta': headers.get('anthropic-beta') ?? undefined,
    numbers,
  })
  // Through JSON once more, for the -0 that some clients write and no log holds.
  const body = withoutKeys(asObject(text.includes('-0') ? JSON.parse(JSON.stringify(parsed)) : parsed))
  return { format, body, extras: Object.keys(extras).length > 0 ? (extras as Record<string, string>) : undefined }
}

export function describeCall(request: Request, bytes: Buffer): HttpCall {
  const url = new URL(request.url)
  const named = [...request.headers, ...url.searchParams].filter(([name]) => CREDENTIAL_NAME.test(name))
  const secrets = named.map(([, value]) => value.split(' ').at(-1)!).filter((value) => value.length >= 16)
  const query = new URLSearchParams([...url.searchParams].filter(([name]) => !CREDENTIAL_NAME.test(name))).toString()
  const format = request.method === 'POST' ? ENDPOINTS.find(([pattern]) => pattern.test(url.pathname))?.[1] : undefined
  // A form's boundary is random.
  const boundary = /boundary="?([^";]+)/.exec(request.headers.get('content-type') ?? '')?.[1]
  return {
    method: request.method,
    path: url.pathname.replace(/^.*\/v1(?=\/)/, '') + (query && `?${query}`),
    digest: format ? '' : sha256(boundary ? bytes.toString('latin1').replaceAll(boundary, '') : bytes),
    model: format && modelCall(format, bytes, query, request.headers),
    scrub: (value) =>
      mapStrings(value, (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, NOT_STORED), text)),
  }
}

/** The headers that SDKs act on. The rest say who the caller is, or how the bytes travelled. */
export function keptHeaders(headers: Headers): Record<string, string> {
  return Object.fromEntries(
    [...headers].filter(([name]) => /^(content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id)$/.test(name)),
  )
}

/** An error in the shape that both providers' SDKs show, and that none of them retries. */
export function refusal(message: string): Response {
  const body = {
    type: 'error',
    error: { type: 'invalid_request_error', message: `dsl: ${message}`, param: null, code: 'dsl' },
  }
  return Response.json(body, { status: 400, headers: { 'x-should-retry': 'false' } })
}

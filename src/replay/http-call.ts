// An HTTP request, in the form that is logged and compared.
import { sha256 } from '../io/hash.ts'
import { DslError } from '../model/errors.ts'
import { asObject, defined, type Fields, isObject, MAX_ROW_BYTES, tryParseJson } from '../model/json.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { providerFor, PROVIDERS } from '../providers/providers.ts'
import { looksRandom } from '../secrets/looks.ts'
import { Masker } from '../secrets/masker.ts'
import {
  CREDENTIAL_NAME,
  credentialsIn,
  isRealCredential,
  scrubbed,
  withoutKeys,
  withoutTokens,
} from './never-stored.ts'

/** The request of a model call. */
export interface WireRequest {
  format: ProviderFormat
  body: Fields
  extras?: Record<string, string>
}

/** Only `credentials` holds any. */
export interface HttpCall {
  method: string
  /** From the resource on, so that it is the same behind any base URL. */
  path: string
  /** Each stands for the body of a call that is no model call. The first is logged, and is of the body without its secrets. */
  digests: string[]
  /** That body, if it is JSON and logs nobody in. */
  json?: unknown
  model?: WireRequest
  /** It is a model call in a format that dsl does not know. */
  isUnread: boolean
  /** What the request logs in with. Wherever else one turns up, it is a secret. */
  credentials: string[]
  /** Takes the request's own credentials out of a response that echoes them. */
  scrub<T>(value: T): T
}

/** Where the base URL ends and the API begins. A gateway's base may hold a token, before or after its `/v1`. */
const RESOURCE =
  /\/(?:assistants|audio|batches|chat|completions?|containers|conversations|deployments|embeddings|evals|files|fine_tuning|images|messages|models|moderations|oauth|organizations?|realtime|responses|skills|threads|uploads|vector_stores|videos)(?=\/|$)|\/model\/[^/]+\/(?:converse|invoke)|\/[^/]*$/

function hasLongNumber(value: unknown): boolean {
  if (typeof value === 'number') return Number.isInteger(value) && !Number.isSafeInteger(value)
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLongNumber)
}

function wireRequest(
  format: ProviderFormat,
  { url, headers }: Request,
  bytes: Buffer,
  query: string,
  keys: string[],
): WireRequest {
  const text = bytes.toString()
  const parsed = bytes.length <= MAX_ROW_BYTES ? tryParseJson(text) : undefined
  if (!isObject(parsed)) {
    throw new DslError('NOT_RECORDED', 'the body of a model call must be a JSON object of at most 64 MiB')
  }
  const numbers = hasLongNumber(parsed) ? text.match(/(?<=[:,[]\s*)-?\d{16,}(?=\s*[,}\]])/g)?.join() : undefined
  const extras = defined({
    query: query || undefined,
    'anthropic-beta': headers.get('anthropic-beta') ?? undefined,
    numbers,
  })
  // Through JSON once more, for the -0 that some clients write and no log holds.
  const body = withoutKeys(asObject(text.includes('-0') ? JSON.parse(JSON.stringify(parsed)) : parsed), (key) =>
    keys.push(key),
  )
  const whole = providerFor(format).inUrl?.read(new URL(url), body) ?? body
  return {
    format,
    body: whole,
    extras: Object.keys(extras).length > 0 ? (extras as Record<string, string>) : undefined,
  }
}

/** A hash of a body with a password in it would give the password away. */
function digestsOf(bytes: Buffer, contentType: string, keys: string[]): string[] {
  // A form's boundary is random.
  const boundary = /boundary="?([^";]+)/.exec(contentType)?.[1]
  const text = boundary ? bytes.toString('latin1').replaceAll(boundary, '') : bytes.toString()
  const whole = sha256(boundary ? text : bytes)
  const before = keys.length
  const form = contentType.includes('urlencoded') ? Object.fromEntries(new URLSearchParams(text)) : undefined
  const json = withoutTokens(form ?? tryParseJson(text), (key) => keys.push(key))
  const masked = new Masker({ fingerprint: sha256 }).text(keys.length > before ? JSON.stringify(json) : text)
  return masked === text ? [whole] : [sha256(masked), whole]
}

/** The model calls of Vertex and Bedrock, and the older completions. */
const UNREAD = /:(\w*GenerateContent|\w*RawPredict)$|\/(converse|invoke)(-[\w-]*stream)?$|\/completions$/i

function formatOf({ method, url }: Request, bytes: Buffer): ProviderFormat | undefined {
  const provider =
    method === 'POST' ? PROVIDERS.find(({ endpoint }) => endpoint.test(new URL(url).pathname)) : undefined
  return provider && bytes.includes(provider.inEveryCall ?? '') ? provider.format : undefined
}

/** What such a call sends may be a credential under any name. */
const LOGIN_PATH = /auth|login|vault|credential|secret|_keys?\b|\/token\b/

/** `bytes` is the body, decompressed. `isRead` is false for a model call that is to be taken like any other. */
export function describeCall(request: Request, bytes: Buffer, isRead = true): HttpCall {
  const { method, headers } = request
  const { pathname, searchParams } = new URL(request.url)
  const query = new URLSearchParams([...searchParams].filter(([name]) => !CREDENTIAL_NAME.test(name))).toString()
  const format = isRead ? formatOf(request, bytes) : undefined
  const baseLength = pathname.search(RESOURCE)
  const base = pathname.slice(0, baseLength).split('/').filter(isRealCredential)
  const keys = [...headers, ...searchParams].flatMap(([name, value]) => credentialsIn(name, value))
  const model = format && wireRequest(format, request, bytes, query, keys)
  const keysSoFar = keys.length
  const digests = format ? [] : digestsOf(bytes, headers.get('content-type') ?? '', keys)
  const isPlain =
    !format &&
    keys.length === keysSoFar &&
    bytes.length <= MAX_ROW_BYTES &&
    !LOGIN_PATH.test(pathname.slice(baseLength))
  const json = isPlain ? withoutKeys(tryParseJson(bytes.toString()), (key) => keys.push(key)) : undefined
  const real = keys.map((key) => key.replace(/^Bearer /, '')).filter(isRealCredential)
  const echoable = [...real, ...base, ...keys.filter((key) => key.length >= 16)]
  return {
    method,
    path: pathname.slice(baseLength) + (query && `?${query}`),
    digests,
    json,
    model,
    isUnread: !format && method === 'POST' && UNREAD.test(pathname),
    // A base also has plain names in it, such as a project's, which a conversation may well mention.
    credentials: [...real, ...base.filter((part) => part.length >= 16 && looksRandom(part))],
    scrub: (value) => scrubbed(value, echoable),
  }
}

/** The headers that SDKs act on. The rest say who the caller is, or how the bytes travelled. */
export function keptHeaders(headers: Headers): Record<string, string> {
  return Object.fromEntries(
    [...headers].filter(([name]) =>
      /^(content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|x-goog-upload-(url|status))$/.test(name),
    ),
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

// Converts an HTTP request to the form that is logged and compared.
import { sha256 } from '../io/hash.ts'
import { DslError } from '../model/errors.ts'
import { defined, type Fields, MAX_ROW_BYTES, tryParseJson } from '../model/json.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { destinationOf } from '../agents/destination.ts'
import { providerFor, PROVIDERS } from '../providers/providers.ts'
import { looksRandom } from '../secrets/looks.ts'
import { Masker } from '../secrets/masker.ts'
import type { BodyParser, ParsedBody } from './body-parser.ts'
import { type CallUrl, describeUrl, type LoggedUrl, urlSides } from './call-url.ts'
import { credentialsIn, isRealCredential, scrubbed, withoutKeys, withoutTokens } from './never-stored.ts'

/** The request of a model call. */
export interface WireRequest {
  format: ProviderFormat
  body: Fields
  extras?: Record<string, string>
  /** Where the request goes. It is logged, and not compared. */
  destination?: string
}

/** A request as dsl logs and compares it. No field but `credentials` and `newText` holds a credential. */
export interface HttpCall extends Pick<CallUrl, 'host' | 'path'> {
  method: string
  /** Returns a logged URL and this call's as they are compared, or undefined if they cannot match. */
  urlSides(logged: LoggedUrl): [logged: string, sent: string] | undefined
  /**
   * Hashes that identify the body of a call other than a model call. The first hash is logged, and covers the body
   * without its secrets.
   */
  digests: string[]
  /** The body of a call other than a model call, if the body is JSON and the call is not a login. */
  json?: unknown
  model?: WireRequest
  /** Returns the body's text. Of a model call, it leaves out what an earlier call has had. */
  newText(): string
  /** Whether this is a model call in a format that dsl does not know. */
  isUnread: boolean
  /** The values that authenticate the request. Each value is treated as a secret wherever else it appears. */
  credentials: string[]
  /** Takes the request's own credentials out of a response that echoes them. */
  scrub<T>(value: T): T
}

function hasLongNumber(value: unknown): boolean {
  if (typeof value === 'number') return Number.isInteger(value) && !Number.isSafeInteger(value)
  if (typeof value !== 'object' || value === null) return false
  if (Array.isArray(value)) return value.some(hasLongNumber)
  for (const key in value) if (hasLongNumber((value as Fields)[key])) return true
  return false
}

function parseBody(bytes: Buffer, parser: BodyParser): ParsedBody {
  const parsed = bytes.length <= MAX_ROW_BYTES ? parser.parse(bytes) : undefined
  if (parsed) return parsed
  throw new DslError('NOT_RECORDED', 'the body of a model call must be a JSON object of at most 64 MiB')
}

function wireRequest(
  format: ProviderFormat,
  { url, headers }: Request,
  { bytes, parsed }: { bytes: Buffer; parsed: Fields },
  query: string,
  keys: string[],
): WireRequest {
  const numbers = hasLongNumber(parsed)
    ? bytes
        .toString()
        .match(/(?<=[:,[]\s*)-?\d{16,}(?=\s*[,}\]])/g)
        ?.join()
    : undefined
  const extras = defined({
    query: query || undefined,
    // At Azure the deployment decides which model answers, whatever the body says.
    deployment: /\/deployments\/([^/]+)/.exec(new URL(url).pathname)?.[1],
    'anthropic-beta': headers.get('anthropic-beta') ?? undefined,
    numbers,
  })
  const body = withoutKeys(parsed, (key) => keys.push(key))
  const whole = providerFor(format).inUrl?.read(new URL(url), body) ?? body
  return {
    format,
    body: whole,
    extras: Object.keys(extras).length > 0 ? (extras as Record<string, string>) : undefined,
  }
}

/**
 * Hashes a body, with its secrets masked in the first hash, because a hash of a body that contains a password would
 * give the password away.
 */
function digestsOf(bytes: Buffer, contentType: string, keys: string[]): string[] {
  // The boundary of a multipart form is random, so it is left out of the hash.
  const boundary = /boundary="?([^";]+)/.exec(contentType)?.[1]
  const text = boundary ? bytes.toString('latin1').replaceAll(boundary, '') : bytes.toString()
  const whole = sha256(boundary ? text : bytes)
  const before = keys.length
  const form = contentType.includes('urlencoded') ? Object.fromEntries(new URLSearchParams(text)) : undefined
  const json = withoutTokens(form ?? tryParseJson(text), (key) => keys.push(key))
  const masked = new Masker({ fingerprint: sha256 }).text(keys.length > before ? JSON.stringify(json) : text)
  return masked === text ? [whole] : [sha256(masked), whole]
}

/** Matches the model calls that dsl does not decode: Vertex, Bedrock and the legacy completions endpoint. */
const UNREAD = /:(\w*GenerateContent|\w*RawPredict)$|\/(converse|invoke)(-[\w-]*stream)?$|\/completions$/i

function formatOf({ method, url }: Request, bytes: Buffer): ProviderFormat | undefined {
  const provider =
    method === 'POST' ? PROVIDERS.find(({ endpoint }) => endpoint.test(new URL(url).pathname)) : undefined
  return provider && bytes.includes(provider.inEveryCall ?? '') ? provider.format : undefined
}

/** Matches the paths of login calls, whose bodies may hold a credential under any name. */
const LOGIN_PATH = /auth(?!ors?\b)|login|vault|credential|secret|_keys?\b|\/token\b/

/** What is known of the process that makes a call. */
export interface CallerFacts {
  env: NodeJS.ProcessEnv
  /** The values of its environment that are credentials. */
  secrets?: string[]
}

/**
 * Describes a request whose decompressed body is `bytes`. Without a `parser`, a model call is not decoded and is
 * treated like any other call.
 */
export function describeCall(request: Request, bytes: Buffer, caller: CallerFacts, parser?: BodyParser): HttpCall {
  const { method, headers } = request
  const format = parser && formatOf(request, bytes)
  const parsed = format && parseBody(bytes, parser)
  const keys = [...headers].flatMap(([name, value]) => credentialsIn(name, value))
  const url = describeUrl(request, format !== undefined, caller.env, [
    ...keys.filter(isRealCredential),
    ...(caller.secrets ?? []),
  ])
  const [resource = '', query = ''] = url.path.split('?')
  keys.push(...url.keys)
  const model = parsed && {
    ...wireRequest(format, request, { bytes, parsed: parsed.body }, query, keys),
    destination: destinationOf(url.base),
  }
  const keysSoFar = keys.length
  const digests = format ? [] : digestsOf(bytes, headers.get('content-type') ?? '', keys)
  const isPlain = !format && keys.length === keysSoFar && bytes.length <= MAX_ROW_BYTES && !LOGIN_PATH.test(resource)
  const json = isPlain ? withoutKeys(tryParseJson(bytes.toString()), (key) => keys.push(key)) : undefined
  const real = keys.map((key) => key.replace(/^Bearer /, '')).filter(isRealCredential)
  const echoable = [...real, ...url.baseTokens, ...keys.filter((key) => key.length >= 16)]
  return {
    method,
    host: url.host,
    path: url.path,
    urlSides: (logged) => urlSides(logged, url, new URL(request.url)),
    digests,
    json,
    model,
    newText: () => parsed?.newText ?? bytes.toString(),
    isUnread: !format && method === 'POST' && UNREAD.test(resource),
    // Only the random parts of a base URL count, because it also has plain names, such as a project's, that a
    // conversation may mention.
    credentials: [...real, ...url.baseTokens.filter((part) => part.length >= 16 && looksRandom(part))],
    scrub: (value) => scrubbed(value, echoable),
  }
}

const ACTED_ON = [
  /^(content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|x-goog-upload-(url|status))$/,
  // By these Codex decides when to compact, and tells the model that another has answered.
  /^(x-reasoning-included|openai-model)$/,
  // By these Claude Code decides whether to retry at a subscription's limit. Those that show its usage are not kept.
  /^anthropic-ratelimit-unified-(status|representative-claim|fallback|overage-(status|disabled-reason))$/,
]

/**
 * Keeps the response headers that SDKs and agents act on. The other headers only identify the caller or describe the transport.
 */
export function keptHeaders(headers: Headers): Record<string, string> {
  return Object.fromEntries([...headers].filter(([name]) => ACTED_ON.some((pattern) => pattern.test(name))))
}

/** Builds an error response that both OpenAI's and Anthropic's SDKs display and that no SDK retries. */
export function refusal(message: string): Response {
  const body = {
    type: 'error',
    error: { type: 'invalid_request_error', message: `dsl: ${message}`, param: null, code: 'dsl' },
  }
  return Response.json(body, { status: 400, headers: { 'x-should-retry': 'false' } })
}

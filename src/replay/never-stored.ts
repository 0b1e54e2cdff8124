// Removes the credentials that authenticate an API call. The model never sees them, so the log does not need them.
import { asObject, isObject, mapStrings } from '../model/json.ts'
import { findSecrets } from '../secrets/find.ts'
import { isStandIn, looksGenerated, looksRandom, wordsOf } from '../secrets/looks.ts'
import { meaningOf } from '../secrets/names.ts'

export const NOT_STORED = '[not stored]'

/**
 * Whether the name of a header or a parameter may be a credential's. It goes by whole words, so `keyword`, `author` and
 * `pageToken` are none.
 */
function mayNameCredential(name: string): boolean {
  const words = wordsOf(name)
  const isRunTogether = /^(?:access|auth|app|client|secret|subscription)(?:key|token)$|^oauth$/.test(words.at(-1) ?? '')
  const isOther = words.some((word) => /^(?:cookie|signature|authentication)$/.test(word))
  return isRunTogether || isOther || meaningOf(words.join('_').toUpperCase()) !== undefined
}

/** A name with none of these words, such as `key` or `fromToken`, is as often that of a thing that is looked up. */
const ONLY_FOR_CREDENTIALS = /pass|pwd|secret|api|access|auth|sig|credential|cookie|subscription/i

/** Many services take their key under one of these names. A random value there is one, unless it is a wallet's address. */
const USUAL_FOR_KEYS = /^(?:(?:app|client|private|user)[_-]?)?(?:key|token)$/i

/** Whether a URL's parameter holds a credential. Without `value` the name decides, as it does at a provider. */
export function isCredentialParameter(name: string, value?: string): boolean {
  if (!mayNameCredential(name)) return false
  if (value === undefined || ONLY_FOR_CREDENTIALS.test(name)) return true
  return USUAL_FOR_KEYS.test(name) && mayBeCredential(name, value) && !/^0x[\da-f]{40}$/i.test(value)
}

/** Whether a parameter is a random value under a name such as `startKey`, which may be an id as well as a key. */
export function mayBeCredential(name: string, value: string): boolean {
  return mayNameCredential(name) && value.length >= 12 && looksRandom(value)
}

/** Matches names that look like a credential's, but whose values the body may repeat or are valid for a single call. */
const NOT_REUSABLE = /idempotency|cache|affinity|websocket|signature|^sig$/i

/** A callback that receives each removed credential. */
type OnKey = (value: string) => void

function hidden(value: unknown, onKey: OnKey): unknown {
  if (typeof value === 'object' && value !== null) {
    const entries = Object.entries(value).map(([key, field]) => [key, hidden(field, onKey)] as const)
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries)
  }
  if (typeof value !== 'string' || value === '') return value
  onKey(value)
  return NOT_STORED
}

/**
 * These fields hold the conversation or a schema, and are left intact: a nested field may have any name, and the model
 * does see it.
 */
const MODEL_VISIBLE_FIELDS = new Set([
  'messages',
  'content',
  'input',
  'system',
  'parameters',
  'input_schema',
  'schema',
  'metadata',
  'parts',
  'functionDeclarations',
  'function_declarations',
  'responseSchema',
  'responseJsonSchema',
])

/**
 * Copies a model call or its answer without the keys for the MCP servers and domains that the provider's tools reach.
 */
export function withoutKeys<T>(value: T, onKey: OnKey = () => {}, under = ''): T {
  if (Array.isArray(value)) return value.map((item: unknown) => withoutKeys(item, onKey, under)) as T
  if (!isObject(value)) return value
  const isServer = value.type === 'mcp' || under === 'mcp_servers' || under === 'streamableHttpTransport'
  const field = ([key, inner]: [string, unknown]): unknown => {
    if ((under === 'domain_secrets' && key === 'value') || /^apiKey(String)?$/.test(key)) return hidden(inner, onKey)
    if (isServer && inner && ['authorization', 'authorization_token', 'headers'].includes(key)) {
      for (const [name, text] of Object.entries(asObject(inner))) if (mayNameCredential(name)) hidden(text, onKey)
      return isObject(inner) ? NOT_STORED : hidden(inner, onKey)
    }
    // The Responses API also accepts tools as items of `input`, so that list is searched too.
    const isList = key === 'input' && under === '' && Array.isArray(inner)
    return MODEL_VISIBLE_FIELDS.has(key) && !isList ? inner : withoutKeys(inner, onKey, key)
  }
  return Object.fromEntries(Object.entries(value).map((entry) => [entry[0], field(entry)])) as T
}

const ISSUED =
  /^(?:(?:access|refresh|id|subject|authorization|tunnel|sessions?)_token|\w*secret(?:_value)?|assertion|password)$/

/**
 * Copies the body of any other call or answer without its login data and issued secrets: tokens, client secrets and new
 * keys.
 */
export function withoutTokens<T>(value: T, onKey: OnKey = () => {}, under = ''): T {
  if (Array.isArray(value)) return value.map((item: unknown) => withoutTokens(item, onKey, under)) as T
  if (!isObject(value)) return value
  const holdsKey =
    /secrets?$|api_key$/.test(under) ||
    (typeof value.object === 'string' && value.object.endsWith('api_key')) ||
    'expires_at' in value
  const isSecret = (key: string, inner: unknown): boolean =>
    typeof inner === 'string' &&
    (ISSUED.test(key) || (key === 'value' && holdsKey) || (key === 'token' && looksRandom(inner) && inner.length >= 16))
  const entries = Object.entries(value).map(([key, inner]) => [
    key,
    isSecret(key, inner) ? hidden(inner, onKey) : withoutTokens(inner, onKey, key),
  ])
  return Object.fromEntries(entries) as T
}

/**
 * Extracts the credential that follows the scheme in a header's value. For Basic authentication, the password is
 * returned too.
 */
export function credentialsIn(name: string, value: string): string[] {
  if (!mayNameCredential(name) || NOT_REUSABLE.test(name) || /\bSignature=/.test(value)) return []
  if (/cookie/i.test(name))
    return value
      .split(/; */)
      .map((pair) => pair.slice(pair.indexOf('=') + 1))
      .filter(looksRandom)
  const last = value.trim().split(' ').at(-1)!
  return /^basic /i.test(value)
    ? [
        last,
        Buffer.from(last, 'base64')
          .toString()
          .replace(/^[^:]*:/, ''),
      ]
    : [last]
}

/**
 * Whether a value is worth searching for as a secret. SDKs require a key even where the server does not, so many keys
 * are plain words.
 */
export function isRealCredential(value: string): boolean {
  return !isStandIn(value) && value.length >= (/\d/.test(value) || looksGenerated(value) ? 8 : 16)
}

/** Returns the credentials in an environment variable: its whole value if its name says so, and any that the rules find. */
export function credentialsInVariable(name: string, value: string): string[] {
  const isPath = /^(?:[~.]{0,2}\/|[A-Z]:\\)/.test(value) && !looksGenerated(value)
  const isNamed = meaningOf(name)?.isPlain && !isPath && isRealCredential(value)
  return [...(isNamed ? [value] : []), ...findSecrets(`${name}=${value}`).map((secret) => secret.value)]
}

/** Copies a value without the given credentials, because an error response may echo them. */
export function scrubbed<T>(value: T, credentials: readonly string[]): T {
  const spellings = credentials.flatMap((one) => [one, encodeURIComponent(one.toWellFormed())])
  return mapStrings(value, (text) => spellings.reduce((rest, one) => rest.replaceAll(one, NOT_STORED), text))
}

// The URL of a call as it is logged and compared: all that says what was asked for, without a provider's base URL and
// without credentials.
import { sha256 } from '../io/hash.ts'
import { VENDORS } from '../providers/providers.ts'
import { findSecrets } from '../secrets/find.ts'
import { looksRandom } from '../secrets/looks.ts'
import {
  credentialsIn,
  isCredentialParameter,
  isRealCredential,
  mayBeCredential,
  NOT_STORED,
  scrubbed,
} from './never-stored.ts'

/** In this header the proxy tells the recorder and the replayer the base URL that it put before the agent's path. */
export const BASE_HEADER = 'x-dsl-base'

export interface CallUrl {
  /** Empty for a call to a provider's base URL or to this machine, since those differ from run to run. */
  host: string
  /** The path after the provider's base URL, if there is one, with the query. */
  path: string
  /** The credentials that were taken out of the URL. */
  keys: string[]
  /** The parts of the base URL that may be a gateway's token. */
  baseTokens: string[]
  /** The URL up to `path`. */
  base: string
}

/** Only providers have these resources, so whatever stands before one is a base URL. */
const PROVIDERS_ONLY =
  /^\/(?:chat\/completions|messages\/(?:count_tokens|batches)|responses\/(?:compact|input_tokens)|deployments\/[^/]+\/(?:audio|chat|completions|embeddings|images)|models\/[^/]+:\w+|model\/[^/]+\/(?:converse|invoke)[\w-]*)(?:\/|$)/

/** Providers have these resources, and so do other services. */
const COMMON =
  /^\/(?:assistants|audio|batches|chat|completions?|containers|conversations|deployments|embeddings|evals|files|fine_tuning|images|messages|models|moderations|oauth|organizations?|realtime|responses|skills|threads|uploads|vector_stores|videos)(?:\/|$)/

/** Programs call these with a bare `fetch` too, at any gateway. */
const BARE_CALL = /(?<=\/v1)\/(?:embeddings|moderations|completions)$/

const VERSION = /\/v\d+(?:(?:alpha|beta)\d*)?(?=\/|$)/
const ENDS_AS_BASE = new RegExp(String.raw`(?:${VERSION.source}|/(?:openai|anthropic|compat|codex))$`)
const PROVIDER_SDK = /^(?:(?:Azure)?OpenAI|Anthropic\w*)\/|\b(?:ai-sdk\/|google-genai-sdk\/|langchain)/
const LOOPBACK = /^(?:localhost|127\.[\d.]+|\[::1\])$/

const pathOf = (base: URL): string => base.pathname.replace(/\/+$/, '')

/** Returns the provider's base URL that the call is known to go to: by the proxy's word, a variable or a default. */
function knownBase(url: URL, headers: Headers, env: NodeJS.ProcessEnv): URL | undefined {
  const bases = VENDORS.flatMap(({ baseVariable, defaultBase }) => [env[baseVariable], defaultBase])
  return [headers.get(BASE_HEADER), ...bases]
    .flatMap((base) => (base && URL.parse(base)) || [])
    .find((base) => base.origin === url.origin && url.pathname.startsWith(`${pathOf(base)}/`))
}

/**
 * Returns where a provider's resource starts in a path, or undefined if the path may be any service's. A common resource
 * is a provider's only behind a known base URL, or in a call from a provider's SDK.
 */
function resourceStart(path: string, isAfterBase: boolean, isFromSdk: boolean): number | undefined {
  const mayBeBase = (prefix: string): boolean =>
    isAfterBase
      ? prefix === '' || ENDS_AS_BASE.test(prefix)
      : isFromSdk && (ENDS_AS_BASE.test(prefix) || !VERSION.test(prefix))
  const bareCall = BARE_CALL.exec(path)
  if (bareCall) return bareCall.index
  return [...path.matchAll(/\//g)]
    .map(({ index }) => index)
    .find((at) => PROVIDERS_ONLY.test(path.slice(at)) || (COMMON.test(path.slice(at)) && mayBeBase(path.slice(0, at))))
}

const hashOf = (word: string): string => `[sha256:${sha256(word).slice(0, 12)}]`

/**
 * A long random word in another service's URL may be an id, which must be compared, or a key, which must not be stored.
 * Its hash serves in both cases.
 */
function withRandomWordsHashed(text: string): string {
  return text.replace(/[\w-]{20,}/g, (word) => (looksRandom(word) ? hashOf(word) : word))
}

function withQuery(path: string, parameters: [name: string, value: string][]): string {
  // The placeholders stay readable.
  const query = new URLSearchParams(parameters)
    .toString()
    .replace(/(?<==)%5B(?:not\+stored|sha256%3A\w+)%5D/g, (found) => decodeURIComponent(found.replace('+', ' ')))
  return query ? `${path}?${query}` : path
}

/**
 * Describes the URL of a request. `env` is the agent's environment, and `secrets` are values that are known to be
 * credentials. Whatever stands before a model call's endpoint is a base URL.
 */
export function describeUrl(
  request: Request,
  isModelCall: boolean,
  env: NodeJS.ProcessEnv,
  secrets: string[],
): CallUrl {
  const url = new URL(request.url)
  const base = knownBase(url, request.headers, env)
  const afterBase = url.pathname.slice(base ? pathOf(base).length : 0)
  const isFromSdk = isModelCall || PROVIDER_SDK.test(request.headers.get('user-agent') ?? '')
  const start =
    resourceStart(afterBase, base !== undefined, isFromSdk) ?? (isModelCall ? afterBase.lastIndexOf('/') : undefined)
  const path = afterBase.slice(start)
  const basePath = url.pathname.slice(0, -path.length)
  const ofBase = { base: url.origin + basePath, baseTokens: basePath.split('/').filter(isRealCredential) }
  const isOfBase = (name: string): boolean => base?.searchParams.has(name) ?? false
  const parameters = [...url.searchParams]
  const isKey = ([name, value]: [string, string]): boolean =>
    isCredentialParameter(name, start !== undefined || isOfBase(name) ? undefined : value)
  const keys = parameters.filter(isKey).flatMap(([name, value]) => credentialsIn(name, value))
  if (start !== undefined)
    return {
      host: '',
      path: withQuery(
        path,
        parameters.filter((one) => !isKey(one)),
      ),
      keys,
      ...ofBase,
    }
  const own = parameters.filter(([name]) => !isOfBase(name))
  const stored = ([name, value]: [string, string]): string =>
    isKey([name, value]) ? NOT_STORED : mayBeCredential(name, value) ? hashOf(value) : value
  const whole = withQuery(
    path,
    own.map((one) => [one[0], stored(one)]),
  )
  const host = base || LOOPBACK.test(url.hostname) ? '' : url.host
  // A webhook's token is known by its host. The rules for names are not asked, since `isKey` has judged the names.
  const shaped = findSecrets(host + whole).flatMap(({ value, guessable }) =>
    guessable ? [] : value.split('/').at(-1)!,
  )
  const hidden = (text: string): string => withRandomWordsHashed(scrubbed(text, [...secrets, ...shaped]))
  return { host: hidden(host), path: hidden(whole), keys, ...ofBase }
}

/** The URL of a logged call. A log from before hosts were stored has only the end of the path. */
export interface LoggedUrl {
  host?: string
  path: string
}

/** Logs without a `host` also lack each parameter whose name holds one of these words. */
const DROPPED_WITHOUT_HOST = /auth|key|token|secret|cookie|signature|password|^sig$/i

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi

/**
 * Returns a logged URL and a request's in the form in which they are compared, or undefined if they cannot match. Where
 * the log did not store a credential, the request may have any value.
 */
export function urlSides(logged: LoggedUrl, sent: CallUrl, request: URL): [logged: string, sent: string] | undefined {
  if (logged.host === undefined) {
    const tail = withQuery(
      request.pathname,
      [...request.searchParams].filter(([name]) => !DROPPED_WITHOUT_HOST.test(name)),
    )
    return tail.endsWith(logged.path) || logged.path.endsWith(sent.path) ? [logged.path, logged.path] : undefined
  }
  const [loggedParts, sentParts] = [logged, sent].map(({ host, path }) => `${host}${path}`.split(/(?=[/?&])/)) as [
    string[],
    string[],
  ]
  const isSame = (part: string, at: number): boolean => {
    const [before, after] = loggedParts[at]?.split(NOT_STORED) ?? []
    return after !== undefined && part.startsWith(before!) && part.endsWith(after)
  }
  const sides: [string, string] = [
    loggedParts.join(''),
    sentParts.map((part, at) => (isSame(part, at) ? loggedParts[at] : part)).join(''),
  ]
  // In a body, a changed UUID is taken for one that the agent made up. In a URL it names another resource.
  return String(sides[0].match(UUID)) === String(sides[1].match(UUID)) ? sides : undefined
}

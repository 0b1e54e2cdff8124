// Decides where each call is forwarded. A call goes only where it would have gone without dsl.
import type { Route } from '../agents/agent.ts'
import { DslError } from '../model/errors.ts'
import { VENDORS } from '../providers/providers.ts'

export interface Upstreams {
  /** The base URL behind each of the proxy's paths: each vendor's, and `azure` if `AZURE_OPENAI_ENDPOINT` is set. */
  bases: Map<string, string>
  /** The paths that an agent's own providers have. */
  routes: Map<string, Route>
  /** The value of `--upstream`, which replaces the vendors' own base URLs. */
  given?: string
  /** Whether a call may name its own destination in `TARGET_HEADER`. */
  takesTargets?: boolean
  /** The original value of `OPENAI_BASE_URL`, which OpenAI's Azure client prefers to any endpoint. */
  openaiVariable?: string
}

/** Validates a base URL. The error message leaves the URL out, since the URL may hold a token. */
function checked(name: string, value: string | undefined): string | undefined {
  const base = value?.trim()
  if (!base) return undefined
  const url = /^https?:\/\//.test(base) && URL.canParse(base) ? new URL(base) : undefined
  if (url && !url.username && !url.password) return base
  throw new DslError('USAGE', `${name} is not an http or https URL, or has a login in it`, {
    remedy: 'Give the base URL of the provider, and let the agent send its key in a header.',
  })
}

/** Changes the path of a base URL and keeps its query. */
function withPath(base: string, change: (path: string) => string): string {
  const url = new URL(base)
  url.pathname = change(url.pathname.replace(/\/+$/, ''))
  return url.href
}

/**
 * Collects the base URLs. `given` is the value of `--upstream`, which replaces the vendors' base URLs but not Azure's.
 */
export function upstreamsFrom(
  given: string | undefined,
  env: NodeJS.ProcessEnv,
  routes: Record<string, Route> = {},
): Upstreams {
  const variable = (name: string): string | undefined => checked(name, env[name])
  const upstream = checked('--upstream', given)
  const bases = new Map<string, string>()
  for (const { name, baseVariable, defaultBase, apiPath } of VENDORS) {
    const own = variable(baseVariable) ?? defaultBase
    bases.set(
      name,
      withPath(upstream ?? own, (path) => apiPath(path, upstream ? 'flag' : 'variable')),
    )
  }
  const azure = variable('AZURE_OPENAI_ENDPOINT')
  if (azure) bases.set('azure', azure)
  for (const route of Object.values(routes)) if (typeof route === 'string') checked("a base URL of the agent's", route)
  return {
    bases,
    routes: new Map(Object.entries(routes)),
    given: upstream,
    openaiVariable: variable('OPENAI_BASE_URL'),
  }
}

/**
 * Throws if `.env` or `OPENAI_API_BASE` names a gateway. dsl's variables override both, so the gateway's key would go
 * to the provider itself, and only the user knows whether the agent reads those settings.
 */
export function refuseHiddenBases(env: NodeJS.ProcessEnv, dotenv: NodeJS.ProcessEnv): void {
  for (const { baseVariable: name, otherBaseVariable: other, defaultBase } of VENDORS) {
    const isElsewhere = (base: string | undefined): boolean =>
      Boolean(base) && base!.replace(/(\/v1)?\/?$/, '') !== new URL(defaultBase).origin
    const inOther = other !== undefined && isElsewhere(env[other] || dotenv[other])
    if (env[name] || !(isElsewhere(dotenv[name]) || inOther)) continue
    const source = isElsewhere(dotenv[name]) ? `${name} in .env` : other
    throw new DslError('USAGE', `${source} names a provider, and dsl cannot tell whether the agent uses it`, {
      remedy: `Say where the calls should go: set ${name} in the environment, or pass --upstream.`,
    })
  }
}

/** Where a call is forwarded to, and the base URL in that, unless the agent named the whole address. */
interface Target {
  url: string
  base?: string
}

function below(base: string, path: string, search: string): Target {
  const url = new URL(withPath(base, (own) => own + path))
  url.search = [url.search, search]
    .map((query) => query.slice(1))
    .filter(Boolean)
    .join('&')
  return { url: url.href, base }
}

/** In this header, `bin/fetch-preload.cjs` gives the address that a call was for. */
export const TARGET_HEADER = 'x-dsl-target'

function namedTarget({ bases, given }: Upstreams, address: string): Target {
  const { origin, pathname, search } = new URL(address)
  const vendor = given && VENDORS.find(({ defaultBase }) => new URL(defaultBase).origin === origin)
  if (!vendor) return { url: address }
  const version = new URL(vendor.defaultBase).pathname.replace(/\/$/, '')
  return below(bases.get(vendor.name)!, vendor.resourcePath(pathname.replace(version, '')), search)
}

/** Returns the URL that a call to the proxy is forwarded to, or the reason why the call is refused. */
export function targetOf(upstreams: Upstreams, { url, headers }: Request): Target | { refused: string } {
  const { bases, routes, openaiVariable } = upstreams
  const { pathname, search } = new URL(url)
  const [, name = '', path = ''] = /^\/(\w+)(\/.*)$/.exec(pathname) ?? []
  const named = headers.get(TARGET_HEADER)
  if (name === 'target' && upstreams.takesTargets && named && URL.canParse(named)) return namedTarget(upstreams, named)
  for (const [start, route] of routes) {
    if (!pathname.startsWith(`/${start}/`)) continue
    if (!route) return { refused: 'this provider cannot be recorded, so the call was not sent' }
    return below(typeof route === 'string' ? route : route(headers), pathname.slice(start.length + 1), search)
  }
  if (!bases.has(name)) return { refused: 'this is no provider path' }
  const azure = bases.get('azure')
  const isAzureCall = name === 'openai' && new URLSearchParams(search).has('api-version')
  const base = isAzureCall ? (openaiVariable ?? (azure && withPath(azure, (own) => `${own}/openai`))) : bases.get(name)
  if (!base)
    return { refused: 'this call is for Azure, and was not sent. Set AZURE_OPENAI_ENDPOINT in the environment of dsl.' }
  return below(base, VENDORS.find((vendor) => vendor.name === name)?.resourcePath(path) ?? path, search)
}

// How forwarded calls leave this machine: by the agent's own proxy, and with the certificates that it has.
import { join } from 'node:path'
import tls from 'node:tls'
import { type Dispatcher, EnvHttpProxyAgent, fetch as undiciFetch } from 'undici'
import { nodeDisk } from '../io/node-disk.ts'
import { DslError, orElse } from '../model/errors.ts'

/** The variables in which the agents, OpenSSL, Python and curl are given more certificate authorities. */
const AUTHORITY_VARIABLES = [
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'CODEX_CA_CERTIFICATE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
]

/** Where Debian and Red Hat keep the system's. Node reads those by itself only from version 22.15 on. */
const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt']

/** `fetch` adds these as a browser would. They go on only if the agent has sent them. */
const BROWSER_HEADERS = ['accept', 'accept-language', 'sec-fetch-mode', 'user-agent']

const readFile = (path: string | undefined): Buffer | undefined =>
  path ? orElse(() => nodeDisk.read(path), undefined) : undefined

function secureContextOf(env: NodeJS.ProcessEnv): tls.SecureContext {
  const dirs = env.SSL_CERT_DIR?.split(':') ?? []
  const files = [
    ...AUTHORITY_VARIABLES.map((name) => env[name]),
    ...dirs.flatMap((dir) => orElse(() => nodeDisk.list(dir), []).map((name) => join(dir, name))),
  ]
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] }
  const system = getCACertificates?.('system') ?? SYSTEM_BUNDLES.flatMap((path) => readFile(path) ?? [])
  return tls.createSecureContext({
    ca: [...tls.rootCertificates, ...system, ...files.flatMap((path) => readFile(path) ?? [])],
    cert: readFile(env.CLAUDE_CODE_CLIENT_CERT),
    key: readFile(env.CLAUDE_CODE_CLIENT_KEY),
    passphrase: env.CLAUDE_CODE_CLIENT_KEY_PASSPHRASE,
  })
}

/** The proxy for one scheme, or an empty string. The error leaves its value out, since that may hold a password. */
export function proxyFor(scheme: 'HTTP' | 'HTTPS', env: NodeJS.ProcessEnv): string {
  const name = [`${scheme}_PROXY`, 'ALL_PROXY']
    .flatMap((one) => [one.toLowerCase(), one])
    .find((one) => env[one]?.trim())
  if (!name) return ''
  const value = env[name]!.trim()
  const url = value.includes('://') ? value.replace(/^socks5h:/i, 'socks5:') : `http://${value}`
  if (/^(https?|socks5?):$/.test(URL.parse(url)?.protocol ?? '')) return url
  throw new DslError('USAGE', `${name} is not the URL of an HTTP or SOCKS5 proxy`, {
    remedy: 'Give it as http://HOST:PORT, or unset it.',
  })
}

function without(names: readonly string[]): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    const kept = Object.entries(options.headers ?? {}).filter(([name]) => !names.includes(name.toLowerCase()))
    return dispatch({ ...options, headers: Object.fromEntries(kept) }, handler)
  }
}

/** Returns a `fetch` that goes as a process with these variables would. It has no timeout, because the agent decides when to give up. */
export function forwardingFetch(env: NodeJS.ProcessEnv): typeof fetch {
  const proxies = { httpProxy: proxyFor('HTTP', env), httpsProxy: proxyFor('HTTPS', env) }
  const agents = new Map<boolean, Dispatcher>()
  // Reading the certificates takes some 50 ms, which a provider on this machine need not wait for.
  const agentFor = (needsTls: boolean): Dispatcher => {
    const secure = needsTls ? { secureContext: secureContextOf(env) } : {}
    return new EnvHttpProxyAgent({
      ...proxies,
      noProxy: env.no_proxy ?? env.NO_PROXY ?? '',
      requestTls: secure,
      // With this option, undici would speak TLS to a SOCKS proxy too.
      proxyTls: Object.values(proxies).some((url) => url.startsWith('socks')) ? undefined : secure,
      proxyTunnel: false,
      headersTimeout: 0,
      bodyTimeout: 0,
    })
  }
  return async (url, init) => {
    const needsTls = [String(url), proxies.httpProxy].some((address) => address.startsWith('https:'))
    if (!agents.has(needsTls)) agents.set(needsTls, agentFor(needsTls))
    const sent = new Headers(init?.headers)
    const dispatcher = agents.get(needsTls)!.compose(without(BROWSER_HEADERS.filter((name) => !sent.has(name))))
    return undiciFetch(url as string, { ...(init as object), dispatcher }) as unknown as Promise<Response>
  }
}

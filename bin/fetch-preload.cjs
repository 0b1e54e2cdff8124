// Loaded into the Node processes of an agent whose base URLs cannot all be set from outside. In the agent's own
// processes it sends each model call to dsl's proxy, with the address that the call was for. Its tools are left alone.
const { url: proxy, script, parent } = JSON.parse(process.env.DSL_INTERCEPT ?? '{}')

const REDIRECTED = Symbol.for('dsl.redirected')

function isModelCall({ pathname }, headers) {
  return (
    /\/(chat\/completions|responses(\/compact)?|models\/[^/]+:(generate|streamGenerate)Content)$/.test(pathname) ||
    headers.has('anthropic-version')
  )
}

function redirectFetch(fetch) {
  return (input, init) => {
    const address = input.url ?? String(input)
    const headers = new Headers(init?.headers ?? input.headers)
    const isAway = URL.canParse(address) && !address.startsWith(proxy)
    if (!isAway || !isModelCall(new URL(address), headers)) return fetch(input, init)
    headers.set('x-dsl-target', address)
    return fetch(input.url ? new Request(`${proxy}/target/`, input) : `${proxy}/target/`, { ...init, headers })
  }
}

/** The proxy declines it, and the agent falls back on HTTP. */
function redirectWebSocket(WebSocket) {
  const addressFor = (url) => (/\/responses(\?|$)/.test(url) ? `${proxy.replace('http', 'ws')}/target/` : url)
  return new Proxy(WebSocket, {
    construct: (Class, [url, ...rest], target) => Reflect.construct(Class, [addressFor(url), ...rest], target),
  })
}

/** The agent may install its own later, as pi does. */
function keepRedirected(name, redirect) {
  let current = globalThis[name] && redirect(globalThis[name])
  Object.defineProperty(globalThis, name, {
    configurable: true,
    get: () => current,
    set(value) {
      current = redirect(value)
    },
  })
}

exports.redirect = () => {
  if (globalThis[REDIRECTED]) return
  globalThis[REDIRECTED] = true
  keepRedirected('fetch', redirectFetch)
  keepRedirected('WebSocket', redirectWebSocket)
}

if (proxy && (process.ppid === parent || new RegExp(script).test(process.argv[1] ?? ''))) exports.redirect()

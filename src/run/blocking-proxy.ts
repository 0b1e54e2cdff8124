// An HTTPS proxy that keeps a replayed agent from its vendor, and lets its tools reach any other host as before.
import { randomHex } from '../io/hash.ts'
import { proxyFor } from '../replay/network.ts'

export interface BlockingProxy {
  /** The variables that send a process through it. */
  env: Record<string, string>
  close(): Promise<void>
}

/** Calls go on by way of the proxy that `env` names, if any. The password keeps out other users of this machine. */
export async function startBlockingProxy(domains: readonly string[], env: NodeJS.ProcessEnv): Promise<BlockingProxy> {
  const { RequestError, Server } = await import('proxy-chain')
  const upstreamProxyUrl = proxyFor('HTTPS', env).replace(/^socks5:/, 'socks5h:') || undefined
  const secret = randomHex(16)
  const server = new Server({
    host: '127.0.0.1',
    port: 0,
    prepareRequestFunction({ password, hostname }) {
      if (domains.some((domain) => `.${hostname}`.endsWith(`.${domain}`)))
        throw new RequestError('This is a replay.', 403)
      return { requestAuthentication: password !== secret, upstreamProxyUrl }
    },
  })
  await server.listen()
  const url = `http://dsl:${secret}@127.0.0.1:${server.port}`
  return { env: { HTTPS_PROXY: url, https_proxy: url }, close: () => server.close(true) }
}

// A server that only this machine's user can reach.
import { randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { DslError } from '../model/errors.ts'

export interface Loopback {
  /** `http://127.0.0.1:PORT/TOKEN`. Only someone who was given it can use the server. */
  url: string
  close(): Promise<void>
}

const PORT_PROBLEMS = new Map([
  ['EADDRINUSE', 'is in use by another program'],
  ['EACCES', 'may not be used by this user'],
  ['ERR_SOCKET_BAD_PORT', 'is not a whole number from 0 to 65535'],
])

/** Says what is wrong with a port that the user chose. */
function listenError(error: unknown, port: number): unknown {
  const problem = port !== 0 && PORT_PROBLEMS.get((error as NodeJS.ErrnoException).code ?? '')
  if (!problem) return error
  return new DslError('USAGE', `port ${port} ${problem}`, {
    remedy: 'Choose another from 1024 to 65535, or leave the port out to get a free one.',
    cause: error,
  })
}

/**
 * A server for this machine's user alone. The token keeps out other users, and the Host check a page that rebinds its
 * own name to this address. Pages of other origins are refused, and with `pages: 'none'` every page is.
 * The listener gets paths without the token.
 */
export async function serveLoopback(
  listener: RequestListener,
  { port = 0, pages }: { port?: number; pages: 'own' | 'none' },
): Promise<Loopback> {
  const prefix = Buffer.from(`/${randomBytes(16).toString('hex')}/`)
  const server = createServer((request, response) => {
    const { host, origin, 'sec-fetch-site': site } = request.headers
    const start = Buffer.from(request.url!).subarray(0, prefix.length)
    const hasToken = start.length === prefix.length && timingSafeEqual(start, prefix)
    const ownHost = [`127.0.0.1:${request.socket.localPort}`, `localhost:${request.socket.localPort}`].includes(host!)
    const allowedPage =
      pages === 'own' ? origin === undefined || origin === `http://${host}` : origin === undefined && site === undefined
    if (!hasToken || !ownHost || !allowedPage)
      return void response.writeHead(403).end('Use the whole address that dsl printed.\n')
    request.url = request.url!.slice(prefix.length - 1)
    listener(request, response)
  })
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening')
  } catch (error) {
    throw listenError(error, port)
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix.toString().slice(0, -1)}`,
    async close() {
      server.close().closeAllConnections()
      await once(server, 'close')
    },
  }
}

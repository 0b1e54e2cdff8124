// Sends Codex's calls to the backend of its ChatGPT workspace. Codex does that itself only where its base URL is ChatGPT's.
import { DslError } from '../../model/errors.ts'
import { asObject, asText, type Fields } from '../../model/json.ts'
import type { Host, Plan } from '../agent.ts'
import { CHATGPT_BASE } from '../destination.ts'

/** Codex turns some features on only if its base URL is unset or ends so. */
export const BACKEND_PATH = new URL(CHATGPT_BASE).pathname

const ROUTING_HEADER = 'x-openai-account-routing-override'

const ACCOUNT_READ = [
  {
    id: 1,
    method: 'initialize',
    params: { clientInfo: { name: 'dsl', version: '1' }, capabilities: { experimentalApi: true } },
  },
  { method: 'initialized' },
  { id: 2, method: 'account/read', params: {} },
]

/** The options that set these keys of Codex's config. The values are strings, which JSON quotes as TOML does. */
export function configOptions(config: Fields): string[] {
  return Object.entries(config).flatMap(([key, value]) => ['-c', `${key}=${JSON.stringify(value)}`])
}

/** Codex is asked, since it knows where its login is stored, and what its company's requirements say. */
async function routingOf(host: Host, account: string, config: Fields): Promise<Fields | undefined> {
  const { result, error } = await host.askServer([...configOptions(config), 'app-server'], ACCOUNT_READ)
  const routing = asObject(result).workspaceRouting
  // A version that does not route has no such field.
  if (result && (!routing || asObject(routing).chatgptAccountId === account)) return routing as Fields | undefined
  const reason = asText(asObject(error).message) || (result ? 'it has another account by now' : 'it gave no answer')
  throw new DslError(
    'USAGE',
    `the call was not sent, since Codex cannot tell where its workspace's calls must go: ${reason}`,
  )
}

/** `config` has the keys that say where the login is, and where its workspace is looked up. */
export function routedForwarding(host: Host, config: Fields): Plan['forwarding'] {
  const routings = new Map<string, Promise<Fields | undefined>>()
  const lookUp = (account: string): Promise<Fields | undefined> => {
    const routing = routings.get(account) ?? routingOf(host, account, config)
    routings.set(account, routing)
    routing.catch(() => routings.delete(account))
    return routing
  }
  return (send) => async (address, init) => {
    const [url, headers] = [new URL(String(address)), new Headers(init?.headers)]
    const account = headers.get('chatgpt-account-id')
    const isRouted = account && url.pathname.includes(`${BACKEND_PATH}/`) && !url.pathname.endsWith('/models')
    const routing = isRouted ? await lookUp(account) : undefined
    const bases = [CHATGPT_BASE, config.chatgpt_base_url, routing?.backendOrigin]
    if (!routing || !bases.some((base) => URL.parse(asText(base))?.origin === url.origin)) return send(address, init)
    if (routing.accountRoutingOverride !== 'NO_CONSTRAINT')
      headers.set(ROUTING_HEADER, asText(routing.accountRoutingOverride))
    // As in Codex, no redirect may lead a call out of its region.
    return send(new URL(url.pathname + url.search, asText(routing.backendOrigin)), {
      ...init,
      headers,
      redirect: 'error',
    })
  }
}

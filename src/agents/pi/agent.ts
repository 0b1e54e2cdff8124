// Running pi.
import { join } from 'node:path'
import * as v from 'valibot'
import { defined } from '../../model/json.ts'
import {
  type Agent,
  asksForTitle,
  cannotPoint,
  type Host,
  optionsIn,
  OTHER_PROVIDER,
  parsed,
  type Plan,
} from '../agent.ts'

const Settings = v.object({ defaultProvider: v.optional(v.string()), httpProxy: v.optional(v.string()) })

/** Its extension refuses any other model with such an API, which only pi can tell. */
const OTHER_APIS = /^(google-vertex|amazon-bedrock)$/

/** A base URL may come from its catalogue, `models.json`, an extension or a login. So its calls are redirected as it makes them. */
function plan({ args, env, home, read }: Host): Plan {
  const given = (name: string): string | undefined => optionsIn(args, name).at(-1)?.value
  const file = join(given('agent-dir') ?? (env.PI_CODING_AGENT_DIR || join(home, '.pi/agent')), 'settings.json')
  const { defaultProvider, httpProxy } = parsed(Settings, file, () => JSON.parse(read(file)?.trim() || '{}'))
  const provider = given('provider') ?? given('model')?.split('/')[0] ?? defaultProvider ?? ''
  if (OTHER_APIS.test(provider)) throw cannotPoint('pi', `its provider is ${provider}`, OTHER_PROVIDER)
  return {
    configured: defined({ HTTP_PROXY: env.HTTP_PROXY ?? httpProxy, HTTPS_PROXY: env.HTTPS_PROXY ?? httpProxy }),
    intercepts: /(^|[\\/])pi$|pi-coding-agent[\\/]dist[\\/]/,
    launch: ({ shipped }) => ({ args: ['-e', shipped('pi-extension.js'), ...args] }),
  }
}

export const pi: Agent = {
  name: 'pi',
  package: '@earendil-works/pi-coding-agent',
  userAgent: /^pi\/([\w.-]+)/,
  variation: {
    rules: { 'tracking fields': ['prompt_cache_key'] },
    searches: ['find', 'grep'],
    ids: [/(?<=[\\/]pi-bash-)[0-9a-f]{16}(?=\.log)/g],
  },
  agentDir: /(?<=Main documentation: )(?:[^"\\]|\\\\)+?(?=(?:\/|\\\\)README\.md)/,
  keys: ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY'],
  subscriptionKey: 'ANTHROPIC_OAUTH_TOKEN',
  isSideCall: asksForTitle,
  plan,
}

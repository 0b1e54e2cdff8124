// Running pi.
import { defined } from '../../model/json.ts'
import { type Agent, asksForTitle, cannotPoint, type Host, OTHER_PROVIDER, type Plan } from '../agent.ts'
import { configurationIn, isInteractive, projectFiles } from './project.ts'
import { given, settingsOf } from './settings.ts'

/** Its extension refuses any other model with such an API, which only pi can tell. */
const OTHER_APIS = /^(google-vertex|amazon-bedrock)$/

/** A base URL may come from its catalogue, `models.json`, an extension or a login. So its calls are redirected as it makes them. */
function plan(host: Host): Plan {
  const { args, env } = host
  const { defaultProvider, httpProxy } = settingsOf(host)
  const provider = given(host, 'provider') ?? given(host, 'model')?.split('/')[0] ?? defaultProvider ?? ''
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
  projectFiles,
  configurationIn,
  isInteractive,
  plan,
}

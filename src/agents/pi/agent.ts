// Running pi.
import { join } from 'node:path'
import { defined } from '../../model/json.ts'
import {
  type Agent,
  asksForTitle,
  cannotPoint,
  hasOption,
  type Host,
  type Machine,
  type Original,
  OTHER_PROVIDER,
  type Plan,
} from '../agent.ts'
import { recordedLogin } from '../login.ts'
import { Login, loginOn, personalIn, standInHome } from './login.ts'
import { configurationIn, isInteractive, projectFiles } from './project.ts'
import { agentDir, given, savedTrust, settingsOf, trustsByDefault } from './settings.ts'

/** Its extension refuses any other model with such an API, which only pi can tell. */
const OTHER_APIS = /^(google-vertex|amazon-bedrock)$/

/** The option that gives a new checkout the trust of the original, and no more. */
export function trustOptions(host: Machine, original: Original | undefined): string[] {
  if (!original || hasOption(host.args, '--approve', '-a', '--no-approve', '-na')) return []
  const saved = savedTrust(host, original.cwd)
  // Where neither has a decision, pi treats both alike by itself.
  if (saved === undefined && savedTrust(host, host.cwd) === undefined) return []
  return [(saved ?? trustsByDefault(host)) ? '--approve' : '--no-approve']
}

/**
 * A replayed session is saved in a directory that goes with the run, so extensions still find its file. A session to resume is
 * looked for in the same directory, so that stays the user's.
 */
function withoutHistory({ args, replay }: Host): { args?: string[]; env?: Record<string, string> } {
  if (!replay || hasOption(args, '--continue', '-c', '--resume', '-r', '--session', '--fork')) return {}
  if (hasOption(args, '--session-dir')) return { args: ['--no-session'] }
  return { env: { PI_CODING_AGENT_SESSION_DIR: join(replay.dir, 'sessions') } }
}

/** A base URL may come from its catalogue, `models.json`, an extension or a login. So its calls are redirected as it makes them. */
function plan(host: Host): Plan {
  const { args, env } = host
  const { defaultProvider, httpProxy } = settingsOf(host)
  const provider = given(host, 'provider') ?? given(host, 'model')?.split('/')[0] ?? defaultProvider ?? ''
  if (OTHER_APIS.test(provider)) throw cannotPoint('pi', `its provider is ${provider}`, OTHER_PROVIDER)
  const history = withoutHistory(host)
  const ours = [...trustOptions(host, host.replay?.original), ...(history.args ?? [])]
  const recorded = host.isLive ? undefined : recordedLogin(host, Login)
  // A folder that the command names is a part of what is being tested.
  const home = given(host, 'agent-dir') ? undefined : standInHome(host, recorded)
  // A stand-in for a key that the recording did not have would make pi pick that provider.
  const hasNoKeys = home && recorded && Object.keys(recorded.stored).length > 0 && host.replay!.keys.length === 0
  const variables = {
    ...history.env,
    ...(home && { PI_CODING_AGENT_DIR: host.homeDir }),
    ...(hasNoKeys && Object.fromEntries(pi.keys.map((name) => [name, undefined]))),
  }
  return {
    home,
    dirs: { configDir: home ? host.homeDir : agentDir(host) },
    login: () => loginOn(host),
    personal: personalIn(host),
    configured: defined({ HTTP_PROXY: env.HTTP_PROXY ?? httpProxy, HTTPS_PROXY: env.HTTPS_PROXY ?? httpProxy }),
    intercepts: /(^|[\\/])pi$|pi-coding-agent[\\/]dist[\\/]/,
    launch: ({ shipped }) => ({ args: ['-e', shipped('pi-extension.js'), ...ours, ...args], env: variables }),
  }
}

export const pi: Agent = {
  name: 'pi',
  package: '@earendil-works/pi-coding-agent',
  userAgent: /^pi\/([\w.-]+)/,
  variation: {
    rules: { 'tracking fields': ['prompt_cache_key'] },
    joinsStreams: true,
    ids: [/(?<=[\\/]pi-bash-)[0-9a-f]{16}(?=\.log)/g],
  },
  agentDir: /(?<=Main documentation: )(?:[^"\\]|\\\\)+?(?=(?:\/|\\\\)README\.md)/,
  keys: ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY'],
  canBeProjectOnly: true,
  subscriptionKey: 'ANTHROPIC_OAUTH_TOKEN',
  isSideCall: asksForTitle,
  projectFiles,
  configurationIn,
  isInteractive,
  plan,
}

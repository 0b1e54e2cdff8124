// Running DeepSeek Harness.
import { join } from 'node:path'
import { UUID } from '../../matching/variation.ts'
import { type Agent, asksForTitle, hasOption, type Host, optionsIn, type Plan, type Pointing } from '../agent.ts'
import { configurationIn, isInteractive, projectFiles } from './project.ts'

/** A last patch moves a replayed session to a directory that goes with the run. A session to resume would not be found there. */
function withoutHistory({ args, replay }: Host, { scratch }: Pointing): string[] | undefined {
  if (!replay || hasOption(args, '--resume')) return undefined
  const patch = [{ id: 'session-persistence-jsonl', config: { root: join(replay.dir, 'sessions') } }]
  const at = optionsIn(args, 'patch').at(-1)?.end ?? (args[0] === 'web' ? 1 : 0)
  return args.toSpliced(at, 0, '--patch', scratch('patch.json', JSON.stringify(patch)))
}

/** A `baseURL` in its settings, or in any layer of a profile, wins over the variable. Those calls are redirected as it makes them. */
function plan(host: Host): Plan {
  const { env, upstream } = host
  return {
    routes: { deepseek: env.DEEPSEEK_BASE_URL || 'https://api.deepseek.com' },
    intercepts: /(^|[\\/])dsh([\\/]lib[\\/]bin\.js)?$/,
    launch: (proxy) => ({
      args: withoutHistory(host, proxy),
      env: { DEEPSEEK_BASE_URL: upstream ? proxy.env.OPENAI_BASE_URL! : `${proxy.url}/deepseek` },
    }),
  }
}

/** In the paths of the files that hold long output. */
const FILE_IDS = [
  /(?<=[\\/])dsh-(?:spill|subprocess)-[\w-]+/g,
  /(?<=dsh-spill-\w+[\\/](?:session-\w+[\\/])?)(?:session-)?[0-9a-f]{12}\b/g,
]

export const dsh: Agent = {
  name: 'dsh',
  package: '@deepseek-ai/dsh',
  userAgent: /^deepseek-harness\/([\w.-]+)/,
  variation: {
    rules: {},
    ids: [new RegExp(`(?<=^started subagent )${UUID}`, 'g'), ...FILE_IDS],
  },
  keys: ['DEEPSEEK_API_KEY'],
  threadOf: (headers) => headers.get('x-deepseek-harness-session-id'),
  isSideCall: asksForTitle,
  projectFiles,
  configurationIn,
  isInteractive,
  plan,
}

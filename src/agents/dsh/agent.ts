// Running DeepSeek Harness.
import { UUID } from '../../matching/variation.ts'
import { type Agent, asksForTitle, type Host, type Plan } from '../agent.ts'
import { configurationIn, isInteractive, projectFiles } from './project.ts'

/** A `baseURL` in its settings, or in any layer of a profile, wins over the variable. Those calls are redirected as it makes them. */
function plan({ env, upstream }: Host): Plan {
  return {
    routes: { deepseek: env.DEEPSEEK_BASE_URL || 'https://api.deepseek.com' },
    intercepts: /(^|[\\/])dsh([\\/]lib[\\/]bin\.js)?$/,
    launch: (proxy) => ({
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
    searches: ['glob', 'grep'],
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

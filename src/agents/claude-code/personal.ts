// What Claude Code takes from the user and not from the project, and how to start it without that.
import { dirname, join } from 'node:path'
import { asObject, defined, type Fields } from '../../model/json.ts'
import type { Host, Machine } from '../agent.ts'
import { inUse, jsonIn, keysInUse, picked } from '../login.ts'
import { mainCheckoutOf } from '../original.ts'
import { QUIET_VARIABLES } from './login.ts'
import { configDirOf, historyOf, stateFileOf } from './replay.ts'

const IN_REQUESTS = ['model', 'effortLevel', 'outputStyle', 'language', 'hooks', 'enabledPlugins', 'attribution']

/** The settings and variables that the login and the network need. */
const OF_THE_LOGIN = /^(?:apiKeyHelper|forceLogin\w+|otelHeadersHelper)$/
const OF_THE_CONNECTION = new RegExp(
  `_(?:PROXY|CERTS?|CERT_\\w+|CLIENT_KEY\\w*)$|^(?:ANTHROPIC_(?:API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|CLAUDE_CODE_(?:OAUTH_TOKEN|ENABLE_TELEMETRY)|OTEL_\\w+|DISABLE_(?:ERROR_REPORTING|AUTOUPDATER)|${QUIET_VARIABLES.join('|')})$`,
  'i',
)

function directoriesAbove(dir: string): string[] {
  return dir === dirname(dir) ? [] : [dirname(dir), ...directoriesAbove(dirname(dir))]
}

export function personalIn(machine: Machine): string[] {
  const { cwd, repository = cwd } = machine
  const [dir, stateFile] = [configDirOf(machine), stateFileOf(machine)]
  const main = mainCheckoutOf(machine, repository)
  const state = jsonIn(machine, stateFile)
  const project = asObject(asObject(state.projects)[main])
  const settings = [join(dir, 'settings.json'), join(repository, '.claude/settings.local.json')]
  const found = [
    ...inUse(machine, dir, ['CLAUDE.md', 'rules', 'skills', 'commands', 'agents']),
    ...inUse(machine, historyOf(machine, main), ['memory']),
    ...inUse(machine, repository, ['CLAUDE.local.md']),
    ...directoriesAbove(repository).flatMap((above) => inUse(machine, above, ['CLAUDE.md'])),
    ...settings.flatMap((file) => keysInUse(machine, file, jsonIn(machine, file), IN_REQUESTS)),
    ...[state, project].flatMap((one) => keysInUse(machine, stateFile, one, ['mcpServers'])),
  ]
  return [...new Set(found)]
}

/**
 * `personal` are the settings that are left out. Of those, what the login and the network need stays, and so do the rules
 * that forbid. In a replay it is the log that asks for this, so there the user's sandbox stays too.
 */
export function projectOnly(
  { cwd, repository = cwd, replay }: Host,
  personal: Fields[],
  loadsProject: boolean,
): { args: string[]; settings: Fields; env: Record<string, string>; guards: Fields[] } {
  const all: Fields = Object.assign({}, ...personal)
  const env: Record<string, string> = Object.assign({}, ...personal.map((one) => one.env))
  // Instructions above the checkout count as the project's, and among them is ~/.claude/CLAUDE.md if the checkout lies in the home.
  const above = directoriesAbove(repository).flatMap((dir) =>
    ['CLAUDE.md', 'AGENTS.md', '.claude/CLAUDE.md', '.claude/rules/**'].map((name) => join(dir, name)),
  )
  return {
    args: ['--setting-sources', loadsProject ? 'project' : ''],
    guards: personal.map((one) => picked(one, replay ? /^(?:permissions|sandbox)$/ : /^permissions$/)),
    settings: defined({ ...picked(all, OF_THE_LOGIN), claudeMdExcludes: above }),
    env: {
      ...picked(env, OF_THE_CONNECTION),
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      ENABLE_CLAUDEAI_MCP_SERVERS: 'false',
    },
  }
}

// Running Claude Code.
import { dirname, join, resolve } from 'node:path'
import * as v from 'valibot'
import { UUID, type Variation } from '../../matching/variation.ts'
import { asObject } from '../../model/json.ts'
import { destinationOf } from '../destination.ts'
import {
  type Agent,
  asksForTitle,
  cannotPoint,
  hasOption,
  type Host,
  type Machine,
  optionsIn,
  OTHER_PROVIDER,
  parsed,
  type Original,
  type Plan,
  type Replay,
} from '../agent.ts'
import { picked } from '../login.ts'
import { loginPlan, policyFileOf } from './login.ts'
import { personalIn, projectOnly } from './personal.ts'
import { configurationIn, isInteractive, projectFiles } from './project.ts'
import { configDirOf, memoryCopy, originalProject, stateFileOf, withoutHistory } from './replay.ts'
import { anchored, restricted } from './restrictions.ts'

const variation: Variation = {
  rules: {
    'tracking fields': ['metadata.user_id', /(?<=^x-anthropic-billing-header: ).*/],
    'the machine': [/(?<=\n - Primary working directory: .*\n - )(?:.*\n +- ){0,20}?OS Version: .*/],
    // The model does not see it. It is for a classifier, and has the paths and hashes of the settings.
    'the context for auto mode': ['safeguards[*].classifier_context'],
    timings: [/(?<=<\/tool_uses><duration_ms>)\d+/, /(?<=\nduration_ms: )\d+(?=<\/usage>)/],
    // It counts from the length of the paths in a request, too.
    'token estimates': [/(?<=<total_tokens>)\d+(?= tokens left<)/],
    'the month': [/(?<=The current month is )[A-Z][a-z]+ \d{4}/],
  },
  blocks: { 'the report on git and the account': /^<system-reminder>\n.*\n# (?:gitStatus|userEmail)\n/ },
  ids: [
    /(?<=agentId: |<task-id>)a[0-9a-f]{16}\b/g,
    /(?<=\/tasks\/)[a-z][0-9a-z]{8}(?=\.output)|(?<=\/tool-results\/)[a-z][0-9a-z]{8}(?=\.txt)/g,
    // Its folders are named for the user's number, the project and the session. The project's has a label only if it has moved.
    /claude-\d+(?=\/[⟨-])/g,
    new RegExp(`(?<=(?:(?:as a name|agentDir)⟩|/-[\\w-]{1,300})/)${UUID}`, 'g'),
  ],
  reminder: { open: '<system-reminder>', close: '</system-reminder>' },
}

const Settings = v.looseObject({ env: v.optional(v.record(v.string(), v.pipe(v.unknown(), v.transform(String))), {}) })

type Settings = v.InferOutput<typeof Settings>

const MANAGED_DIRS = ['/etc/claude-code', '/Library/Application Support/ClaudeCode', 'C:\\Program Files\\ClaudeCode']

function settingsIn(host: Machine, file: string, text = host.read(file)): Settings {
  return parsed(Settings, file, () => JSON.parse(text?.trim() || '{}'))
}

function loadsSource({ args }: Machine, source: string): boolean {
  const sources = optionsIn(args, 'setting-sources').at(-1)?.value.split(',')
  return sources?.some((one) => one.trim() === source) ?? true
}

/** Later ones win. */
function ownSettings(host: Machine, sources = ['user', 'project', 'local']): Settings[] {
  const { cwd, repository = cwd } = host
  const files = {
    user: join(configDirOf(host), 'settings.json'),
    project: join(cwd, '.claude/settings.json'),
    local: [cwd, repository].map((dir) => join(dir, '.claude/settings.local.json')),
  }
  const loaded = Object.entries(files).filter(([source]) => sources.includes(source) && loadsSource(host, source))
  return [stateFileOf(host), ...loaded.flatMap(([, file]) => file)].map((file) => settingsIn(host, file))
}

/** These win over every option. */
function managedSettings(host: Machine): Settings[] {
  const filesIn = (dir: string): string[] => [
    join(dir, 'managed-settings.json'),
    ...host
      .list(join(dir, 'managed-settings.d'))
      .filter((name) => name.endsWith('.json'))
      .toSorted()
      .map((name) => join(dir, 'managed-settings.d', name)),
  ]
  return MANAGED_DIRS.flatMap(filesIn).map((file) => settingsIn(host, file))
}

/** They are about to move to a file elsewhere. */
function givenSettings(host: Machine, value = '{}'): Settings {
  if (value.trim().startsWith('{')) return anchored(settingsIn(host, '--settings', value), host.cwd)
  const file = resolve(host.cwd, value)
  return anchored(settingsIn(host, file, host.read(file) ?? 'missing'), dirname(file))
}

/** The variables that its settings set, and those settings that are given and managed. */
function setupOf(host: Machine): { configured: Settings['env']; given: Settings; managed: Settings[] } {
  const given = givenSettings(host, optionsIn(host.args, 'settings').at(-1)?.value)
  const managed = managedSettings(host)
  const configured = Object.assign({}, ...[...ownSettings(host), given, ...managed].map(({ env }) => env))
  return { configured, given, managed }
}

/** The variable that sends its calls to a cloud, and not to Anthropic. */
function cloudOf(host: Machine, configured: Settings['env']): string | undefined {
  const isOn = ([name, value]: [string, string | undefined]): boolean =>
    /^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_AWS)$/.test(name) &&
    /^(1|true|yes|on)$/i.test(value ?? '')
  return Object.entries({ ...host.env, ...configured }).find(isOn)?.[0]
}

export function destinationOn(machine: Machine): string | undefined {
  const { configured } = setupOf(machine)
  // The settings that an organisation's server manages may set any variable.
  const fromServer = machine.read(policyFileOf(machine)) ?? ''
  if (cloudOf(machine, configured) || /ANTHROPIC_BASE_URL|CLAUDE_CODE_USE_/.test(fromServer)) return undefined
  const base = { ...machine.env, ...configured }.ANTHROPIC_BASE_URL
  return base ? destinationOf(base) : 'anthropic'
}

const joined = (...lists: unknown[]): unknown[] => lists.filter(Array.isArray).flat()

/**
 * Claude Code takes trust and local MCP servers only from the project's entry in `~/.claude.json`, which dsl does not change.
 * So a scratch checkout gets by options what that entry gives the original. In print mode, hooks run without trust.
 */
function carriedOver(
  host: Host,
  replay: Replay & { original: Original },
  given: Settings,
): { settings: Settings; mcpServers: Record<string, unknown>; copies: Plan['copies'] } {
  const project = originalProject(host, replay.original.repository)
  const isRestricted = hasOption(host.args, '--restricted')
  const isGranted = project.hasTrustDialogAccepted && loadsSource(host, 'project') && !isRestricted
  const shared = settingsIn(host, join(host.cwd, '.claude/settings.json'))
  const granted = asObject(isGranted ? anchored(shared, host.cwd).permissions : undefined)
  const permissions = asObject(given.permissions)
  const chosen = [...ownSettings(host), given].map((one) => one.autoMemoryDirectory).findLast(Boolean)
  const memory = memoryCopy(host, replay, typeof chosen === 'string' ? chosen : undefined)
  const hasLocalServers =
    loadsSource(host, 'local') && !hasOption(host.args, '--strict-mcp-config', '--bare', '--safe-mode')
  const servers = Object.entries(hasLocalServers ? project.mcpServers : {})
  const denied = project.disabledMcpServers.map((serverName) => ({ serverName }))
  return {
    settings: {
      ...given,
      permissions: {
        ...permissions,
        allow: joined(granted.allow, permissions.allow),
        additionalDirectories: joined(granted.additionalDirectories, permissions.additionalDirectories),
      },
      enabledMcpjsonServers: joined(project.enabledMcpjsonServers, given.enabledMcpjsonServers),
      disabledMcpjsonServers: joined(project.disabledMcpjsonServers, given.disabledMcpjsonServers),
      deniedMcpServers: joined(denied, given.deniedMcpServers),
      autoMemoryDirectory: chosen ? memory.to : undefined,
    },
    mcpServers: Object.fromEntries(servers.filter(([name]) => !project.disabledMcpServers.includes(name))),
    copies: host.list(memory.from).length > 0 ? [memory] : [],
  }
}

/** The user's and the local settings. The paths in the user's rules start at their own folder. */
function personalSettings(host: Machine): Settings[] {
  const user = ownSettings(host, ['user']).map((one) => anchored(one, configDirOf(host)))
  return [...user, ...ownSettings(host, ['local']).slice(1)]
}

/** A variable loses to the user's settings, and `--settings` does not. It can be given once, so theirs goes into ours. */
async function plan(given: Host): Promise<Plan> {
  const { configured, given: own, managed } = setupOf(given)
  const cloud = cloudOf(given, configured)
  if (cloud) throw cannotPoint('claude', `${cloud} is set`, OTHER_PROVIDER)
  if (managed.some(({ env }) => env.ANTHROPIC_BASE_URL))
    throw cannotPoint(
      'claude',
      'its managed settings name ANTHROPIC_BASE_URL',
      'Import its own log with "dsl import" instead.',
    )
  const leftOut = given.projectOnly ? personalSettings(given) : []
  const { env: loginEnv, guards, problem, ...login } = await loginPlan(given, configured, leftOut)
  if (problem) throw problem
  const bare = given.projectOnly ? projectOnly(given, leftOut, loadsSource(given, 'project')) : undefined
  const replaced = [...optionsIn(given.args, 'settings'), ...(bare ? optionsIn(given.args, 'setting-sources') : [])]
  const rest = given.args.filter((_, at) => !replaced.some(({ start, end }) => at >= start && at < end))
  const host = { ...given, args: [...(bare?.args ?? []), ...rest] }
  const { replay } = host
  const history = replay && withoutHistory(host, replay)
  const carried = replay?.original && carriedOver(host, { ...replay, original: replay.original }, own)
  return {
    ...login,
    configured: { ...configured, ...login.configured },
    personal: personalIn(host),
    copies: bare ? [] : carried?.copies,
    leftovers: history?.leftovers,
    needsArgs: Boolean(bare) || ['ANTHROPIC_BASE_URL', 'NO_PROXY', 'no_proxy'].some((name) => name in configured),
    launch({ env, scratch }) {
      const ofProxy = picked(env, /^(?:ANTHROPIC_BASE_URL|NO_PROXY|HTTPS_PROXY)$/i)
      const overridden = Object.entries(loginEnv).filter(([name]) => name in configured)
      const settings = restricted(
        {
          ...bare?.settings,
          ...(carried?.settings ?? own),
          env: {
            ...bare?.env,
            ...own.env,
            ...Object.fromEntries(overridden.map(([name, value = '']) => [name, value])),
            ...ofProxy,
          },
        },
        [...(bare?.guards ?? []), ...guards],
        host,
      )
      const { mcpServers = {} } = carried ?? {}
      const servers = Object.keys(mcpServers).length > 0 && scratch('mcp.json', JSON.stringify({ mcpServers }))
      const ours = [...(servers ? ['--mcp-config', servers] : []), ...(history?.args ?? [])]
      return {
        args: [...ours, '--settings', scratch('settings.json', JSON.stringify(settings)), ...host.args],
        env: { ...history?.env, ...loginEnv },
      }
    },
  }
}

export const claudeCode: Agent = {
  name: 'claude',
  package: '@anthropic-ai/claude-code',
  userAgent: /^claude-cli\/([\w.-]+)/,
  variation,
  // It is named for the main checkout, also in a worktree. With `autoMemoryDirectory`, the memory's folder may have any name.
  agentDir: /(?<=memory (?:system )?at `)[^`]+?(?=(?:(?:\/|\\\\)memory)?(?:\/|\\\\)`)/,
  keys: ['ANTHROPIC_API_KEY'],
  canBeProjectOnly: true,
  subscriptionKey: 'CLAUDE_CODE_OAUTH_TOKEN',
  threadOf: (headers) => headers.get('x-claude-code-agent-id'),
  // It asks for one token to learn the quota.
  isSideCall: (request) => asksForTitle(request) || request.config.maxTokens === 1,
  projectFiles,
  configurationIn,
  isInteractive,
  plan,
}

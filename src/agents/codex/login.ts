// What Codex's login decides and what it takes from the user, and a home for it that has neither.
import { join, resolve } from 'node:path'
import { parse as parseToml, stringify as toToml } from 'smol-toml'
import * as v from 'valibot'
import { DslError } from '../../model/errors.ts'
import { asObject, asText, defined, type Fields, tryParseJson, valueAt } from '../../model/json.ts'
import { type Host, type Machine, optionsIn, type Plan } from '../agent.ts'
import { CHATGPT_CLAIM, chatgptStandIn, entriesOf, inUse, keysInUse, Name, picked } from '../login.ts'

export const Login = v.object({
  /** The plan of a ChatGPT login. */
  plan: v.optional(Name),
  /** Its base URL was unset, or ChatGPT's. */
  hasBackend: v.optional(v.boolean()),
  /** `TMPDIR` was set, as it always is on macOS. The prompt then lists it as writable. */
  hasTmpdir: v.optional(v.boolean()),
})

export type Login = v.InferOutput<typeof Login>

export const homeOf = ({ env, home, cwd }: Machine): string => resolve(cwd, env.CODEX_HOME || join(home, '.codex'))

export const hasTmpdir = ({ env }: Machine): boolean => !/^(?:(?:\/private)?\/tmp\/?)?$/.test(env.TMPDIR ?? '')

/** The login may lie in a keychain, so it is read from a call. */
export function planIn(headers: Headers): string | undefined {
  if (!headers.has('chatgpt-account-id')) return undefined
  const claims = tryParseJson(Buffer.from(headers.get('authorization')?.split('.')[1] ?? '', 'base64url').toString())
  return asText(valueAt(claims, [CHATGPT_CLAIM, 'chatgpt_plan_type'])) || 'unknown'
}

/** The plan has read this file before, and has refused one that is not valid. */
function configOf(machine: Machine): Fields {
  return machine.args.includes('--ignore-user-config')
    ? {}
    : parseToml(machine.read(join(homeOf(machine), 'config.toml')) ?? '')
}

const IN_REQUESTS = [
  'model',
  'model_reasoning_effort',
  'model_instructions_file',
  'developer_instructions',
  'personality',
  'sandbox_mode',
  'approval_policy',
  'mcp_servers',
  'plugins',
]

export function personalIn(machine: Machine): string[] {
  const home = homeOf(machine)
  return [
    ...inUse(machine, home, ['AGENTS.md', 'AGENTS.override.md', 'skills', 'agents', 'rules', 'hooks.json', 'memories']),
    ...inUse(machine, machine.home, ['.agents/skills']),
    ...keysInUse(machine, join(home, 'config.toml'), configOf(machine), IN_REQUESTS),
  ]
}

/** The provider, the login, the trust in projects, what the user has opted out of, and what commands may see. */
const KEPT_KEYS =
  /^(?:model_providers?|(?:openai|chatgpt)_base_url|cli_auth_credentials_store|forced_\w+|projects|notice|analytics|feedback|otel|check_for_update_on_startup|windows|shell_environment_policy)$/

function skillsUnder(machine: Machine, dir: string, depth = 4): string[] {
  const names = depth > 0 ? entriesOf(machine, dir) : []
  if (names.includes('SKILL.md')) return [join(dir, 'SKILL.md')]
  return names.flatMap((name) => skillsUnder(machine, join(dir, name), depth - 1))
}

/** Codex finds `~/.agents/skills` whatever its home is, and gets apps and plugins with the account. */
function projectOnlyConfig(machine: Host): string {
  const config = configOf(machine)
  const skills = skillsUnder(machine, join(machine.home, '.agents/skills')).map((path) => ({ path, enabled: false }))
  return toToml({
    ...picked(config, KEPT_KEYS),
    // In a replay it is the log that asks for this, and a log must not widen the user's sandbox.
    ...(machine.replay && config.sandbox_mode === 'read-only' && { sandbox_mode: config.sandbox_mode }),
    hooks: picked(asObject(config.hooks), /^state$/),
    features: { apps: false, plugins: false, memories: false },
    skills: { config: skills },
  })
}

/** With any other plan, Codex does not start until it has fetched a company's settings. */
const PERSONAL_PLAN = /^(?:free|go|plus|pro\w*|team)$/

/** It names no account, so that Codex looks up no workspace for it. */
function standInLogin({ plan }: Login): string {
  if (!plan) return JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: 'replay' })
  const token = chatgptStandIn({ chatgpt_plan_type: PERSONAL_PLAN.test(plan) ? plan : 'pro' })
  const tokens = { id_token: token, access_token: token, refresh_token: 'replay' }
  return JSON.stringify({ auth_mode: 'chatgpt', tokens, last_refresh: new Date() })
}

/** What Codex writes as it runs. It makes these anew. */
const OF_ITS_RUNS =
  /^(?:auth\.json$|.*cache.*|.*\.sqlite|\.?tmp$|log$|history\.jsonl$|session_index|shell_snapshots$|app-server|(?:archived_)?sessions$)/

/** Undefined if Codex can run in the user's own. `standIn` is given if a replay needs one for the login. */
export function standInHome(host: Host, standIn: Login | undefined): Plan['home'] {
  const { projectOnly, args } = host
  if (!projectOnly && !standIn) return undefined
  const of = homeOf(host)
  const names = entriesOf(host, of)
  if (
    !standIn &&
    !names.includes('auth.json') &&
    /^(?:keyring|auto)$/.test(asText(configOf(host).cli_auth_credentials_store))
  )
    throw new DslError('USAGE', "--project-only cannot keep Codex's login, which is in the keychain", {
      remedy: 'Set cli_auth_credentials_store = "file" in its config.toml, and run "codex login".',
    })
  const asked = [
    ...optionsIn(args, 'profile', 'p').map(({ value }) => `${value}.config.toml`),
    ...(args.some((arg) => arg === 'resume' || arg === 'fork') ? ['sessions'] : []),
    // The file of variables may hold the provider's key, and the managed config is a company's.
    '.env',
    'managed_config.toml',
    ...(standIn ? [] : ['auth.json']),
  ]
  return {
    of,
    links: names.filter((name) => asked.includes(name) || (!projectOnly && !OF_ITS_RUNS.test(name))),
    files: defined({
      'config.toml': projectOnly ? projectOnlyConfig(host) : undefined,
      'auth.json': standIn && standInLogin(standIn),
    }),
  }
}

// Keeps what Claude Code's login decides as it is without dsl: its organisation's policy, its plan and its feature flags.
// A recording logs that, and a replay gives Claude Code the same with no login.
import { join } from 'node:path'
import * as v from 'valibot'
import { DslError, rethrowIfBug } from '../../model/errors.ts'
import { asObject, asText, defined, type Fields, omit, tryParseJson, valueAt } from '../../model/json.ts'
import { tmpOf } from '../../io/user-dirs.ts'
import type { Host, Machine, Plan } from '../agent.ts'
import { destinationOf } from '../destination.ts'
import { entriesOf, jsonIn, Name, picked, recordedLogin } from '../login.ts'
import { configDirOf, stateFileOf } from './replay.ts'
import { rulesIn } from './restrictions.ts'

/** With any other base URL than Anthropic's, Claude Code drops the policy and words its requests differently, unless this is set. */
const FIRST_PARTY = '_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL'

/** It sends this header only where it takes the base URL for Anthropic's, so that shows whether it still knows the variable. */
const FIRST_PARTY_HEADER = 'x-client-request-id'

const ESSENTIAL_ONLY = 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC'

/** Each turns the feature flags off, which changes the prompt. */
export const QUIET_VARIABLES = [
  ESSENTIAL_ONLY,
  'DISABLE_TELEMETRY',
  'DO_NOT_TRACK',
  'DISABLE_GROWTHBOOK',
  'CLAUDE_CODE_DISABLE_FEATURE_FLAGS',
]

const FLAG_KEYS = /^cached(?:GrowthBookFeatures|ExperimentFeatures|ExperimentData|DynamicConfigs|StatsigGates)$/

/** Where it gets fresh flags and sends its telemetry. */
const OWN_DOMAINS = ['anthropic.com', 'claude.ai', 'datadoghq.com']

const LIMITS_FILE = 'policy-limits.json'

const rules = v.optional(v.array(v.string()))

const Limits = v.fallback(v.optional(v.record(v.string(), v.object({ allowed: v.boolean() }))), undefined)

const Login = v.object({
  firstParty: v.optional(v.boolean()),
  plan: v.fallback(v.optional(Name), undefined),
  tier: v.fallback(v.optional(Name), undefined),
  quiet: v.optional(v.array(v.picklist(QUIET_VARIABLES)), []),
  flags: v.optional(v.record(v.string(), v.unknown()), {}),
  /** The rules that forbid, of its policy and of the settings that were left out. A log cannot allow anything. */
  forbidden: v.optional(v.object({ deny: rules, ask: rules })),
  /** The features that its organisation has turned on or off. Where it cannot fetch these, it drops some tools. */
  limits: Limits,
})

type Login = v.InferOutput<typeof Login>

const limitsOn = (machine: Machine): Login['limits'] =>
  v.parse(Limits, jsonIn(machine, join(configDirOf(machine), LIMITS_FILE)).restrictions)

const isOwn = (headers: Headers): boolean => headers.has('x-claude-code-session-id')

/** The settings that an organisation's server manages are known only by this cached copy. */
export const policyFileOf = (machine: Machine): string => join(configDirOf(machine), 'remote-settings.json')

function forbiddenBy(...settings: Fields[]): Login['forbidden'] {
  const [deny, ask] = [rulesIn(settings, 'deny'), rulesIn(settings, 'ask')]
  return deny.length + ask.length > 0 ? { deny, ask } : undefined
}

/** A token in a variable has a plan only if another variable says. On macOS the login is in the keychain. */
async function subscriptionOf(host: Host, env: NodeJS.ProcessEnv): Promise<Pick<Login, 'plan' | 'tier'>> {
  if (env.CLAUDE_CODE_OAUTH_TOKEN)
    return { plan: env.CLAUDE_CODE_SUBSCRIPTION_TYPE, tier: env.CLAUDE_CODE_RATE_LIMIT_TIER }
  const stored = jsonIn(host, join(configDirOf(host), '.credentials.json')).claudeAiOauth
  const account = jsonIn(host, stateFileOf(host)).oauthAccount
  const status = !stored && account && (await host.ask(['auth', 'status'], host.cwd).catch(rethrowIfBug))
  const { subscriptionType, rateLimitTier } = asObject(stored ?? tryParseJson(asText(status)))
  const tier = rateLimitTier ?? valueAt(account, ['organizationRateLimitTier'])
  return { plan: asText(subscriptionType) || undefined, tier: asText(tier) || undefined }
}

const isAnthropic = (base: string | undefined): boolean => !base || destinationOf(base) === 'anthropic'

const isFirstParty = (env: NodeJS.ProcessEnv): boolean =>
  isAnthropic(env.ANTHROPIC_BASE_URL) || Boolean(env[FIRST_PARTY])

/** The policy that would hold without dsl. With a gateway, none does. */
const policyOn = (machine: Machine, env: NodeJS.ProcessEnv): Fields =>
  isFirstParty(env) ? jsonIn(machine, policyFileOf(machine)) : {}

/** A policy's variables win over dsl's. These would lead the calls around dsl's proxy. */
function leadsElsewhere(name: string, value: string): boolean {
  return (
    /^(?:ANTHROPIC_BASE_URL$|CLAUDE_CODE_USE_)/.test(name) ||
    (/^no_proxy$/i.test(name) && !/127\.0\.0\.1|^\*$/.test(value))
  )
}

function policyLost(why: string): DslError {
  return new DslError('USAGE', `Claude Code would lose the settings that your organisation manages, since ${why}`, {
    remedy: 'Run it without dsl, and import its own log with "dsl import".',
  })
}

export interface LoginPlan extends Omit<Plan, 'launch'> {
  env: Record<string, string | undefined>
  /** Settings that it will not load, but whose rules, hooks and sandbox must still hold. */
  guards: Fields[]
  /** Why its policy would not hold behind the proxy. */
  problem?: DslError
}

function dirsOf(machine: Machine, env: NodeJS.ProcessEnv): Plan['dirs'] {
  const agentTmp = env.CLAUDE_CODE_TMPDIR || (process.platform === 'darwin' ? '/private/tmp' : tmpOf(env))
  return { configDir: configDirOf(machine), agentTmp }
}

async function live(host: Host, env: NodeJS.ProcessEnv, leftOut: Fields[], recorded?: Login): Promise<LoginPlan> {
  const firstParty = isFirstParty(env) && isAnthropic(host.upstream) && (!host.replay || recorded?.firstParty === true)
  const policy = policyOn(host, env)
  const hasPolicy = Object.keys(policy).length > 0
  const policyEnv = Object.fromEntries(
    Object.entries(asObject(policy.env)).map(([name, value]) => [name, String(value)]),
  )
  const [moving] = Object.entries(policyEnv).find(([name, value]) => leadsElsewhere(name, value)) ?? []
  const reason = moving
    ? `they set ${moving}, which dsl would have to override`
    : !firstParty && (host.replay ? 'this run was recorded without them' : '--upstream sends its calls elsewhere')
  const subscription = await subscriptionOf(host, env)
  const quiet = QUIET_VARIABLES.filter((name) => env[name])
  return {
    env: firstParty ? { [FIRST_PARTY]: '1' } : {},
    dirs: dirsOf(host, env),
    configured: policyEnv,
    guards: [{ permissions: recorded?.forbidden }],
    problem: hasPolicy && reason ? policyLost(reason) : undefined,
    // The files are read at the first call, by when Claude Code has usually fetched the flags and the policy anew.
    login: (headers) =>
      defined({
        firstParty,
        ...(asText(headers.get('authorization')).includes('sk-ant-oat') && subscription),
        quiet,
        flags: quiet.length > 0 ? undefined : picked(jsonIn(host, stateFileOf(host)), FLAG_KEYS),
        forbidden: forbiddenBy(firstParty ? jsonIn(host, policyFileOf(host)) : {}, ...leftOut),
        limits: firstParty ? limitsOn(host) : undefined,
      }),
    forwarding: (send) => async (url, init) => {
      const headers = new Headers(init?.headers)
      const isOwnCall = isOwn(headers) && /\/messages(?:\?|$)/.test(String(url))
      if (hasPolicy && isOwnCall && !headers.has(FIRST_PARTY_HEADER))
        throw policyLost(reason || 'this version of it does not take dsl for Anthropic')
      return send(url, init)
    },
  }
}

/** All of the user's folder but the login and the caches, and a state file with the recorded flags in the place of theirs. */
function standInHome(host: Host, { flags, limits, forbidden }: Login, policy: Fields): Plan['home'] {
  const of = configDirOf(host)
  const isLeftOut =
    /^(?:\.credentials\.json|\.claude\.json|\.config\.json|remote-settings|policy-limits|backups$|telemetry$)/
  const state = picked(jsonIn(host, stateFileOf(host)), /^(?!(?:oauthAccount|primaryApiKey|userID)$|.*[cC]ache)/)
  const turnedOff = Object.entries(limitsOn(host) ?? {}).filter(([, { allowed }]) => !allowed)
  return {
    of,
    links: entriesOf(host, of).filter((name) => !isLeftOut.test(name)),
    files: defined({
      '.claude.json': JSON.stringify({ ...state, ...picked(flags, FLAG_KEYS) }),
      'remote-settings.json': JSON.stringify({ permissions: forbidden, ...omit(policy, 'env') }),
      [LIMITS_FILE]: limits && JSON.stringify({ restrictions: { ...limits, ...Object.fromEntries(turnedOff) } }),
    }),
  }
}

function offline(host: Host, env: NodeJS.ProcessEnv, recorded?: Login): LoginPlan {
  const policy = policyOn(host, env)
  // Claude Code loads the policy only for some plans and base URLs, and those come from the log.
  const guards = [{ permissions: recorded?.forbidden }, policy]
  if (!recorded) return { env: {}, guards }
  const { firstParty, plan, tier, quiet } = recorded
  const callsHome = !quiet.includes(ESSENTIAL_ONLY)
  const home = firstParty || callsHome ? standInHome(host, recorded, policy) : undefined
  return {
    env: {
      ...Object.fromEntries(QUIET_VARIABLES.map((name) => [name, quiet.includes(name) ? '1' : undefined])),
      [FIRST_PARTY]: firstParty ? '1' : undefined,
      CLAUDE_CODE_SUBSCRIPTION_TYPE: plan,
      CLAUDE_CODE_RATE_LIMIT_TIER: tier,
      ...(home && { CLAUDE_CONFIG_DIR: host.homeDir }),
    },
    dirs: { ...dirsOf(host, env), ...(home && { configDir: host.homeDir }) },
    home,
    guards,
    // Fresh flags would race with the recorded ones. And a machine that has turned telemetry off must send none.
    unreachable: callsHome ? OWN_DOMAINS : undefined,
  }
}

/** `configured` has the variables that its settings set, and `leftOut` the personal settings that it will not load. */
export function loginPlan(
  host: Host,
  configured: NodeJS.ProcessEnv,
  leftOut: Fields[],
): LoginPlan | Promise<LoginPlan> {
  const [env, recorded] = [{ ...host.env, ...configured }, recordedLogin(host, Login)]
  return host.isLive ? live(host, env, leftOut, recorded) : offline(host, env, recorded)
}

/** For a program that may start Claude Code itself, as one on Claude's Agent SDK does. Only variables reach that. */
export async function planForProgram(host: Host): Promise<Plan> {
  const configured = asObject(jsonIn(host, join(configDirOf(host), 'settings.json')).env) as NodeJS.ProcessEnv
  const { env, login, ...plan } = await loginPlan(host, configured, [])
  // A program gets a stand-in for the API key in any case, and Claude Code would prefer that to a subscription.
  const keys = host.isLive ? [] : host.replay!.keys
  const unused = keys.includes('CLAUDE_CODE_OAUTH_TOKEN') &&
    !keys.includes('ANTHROPIC_API_KEY') && { ANTHROPIC_API_KEY: undefined }
  return {
    ...plan,
    login: (headers) => (isOwn(headers) ? login?.(headers) : undefined),
    launch: () => ({ env: { ...env, ...unused } }),
  }
}

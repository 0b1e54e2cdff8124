// What pi's logins decide and what it takes from the user, and a folder for it that has neither.
import { join } from 'node:path'
import * as v from 'valibot'
import { asObject, defined, type Fields } from '../../model/json.ts'
import { type Host, type Machine, type Plan } from '../agent.ts'
import { chatgptStandIn, entriesOf, inUse, jsonIn, keysInUse, Name, picked } from '../login.ts'
import { agentDir } from './settings.ts'

export const Login = v.object({
  /** The kind of each stored login, by provider. With no default provider, pi picks one of these. */
  stored: v.optional(v.record(Name, v.picklist(['oauth', 'api_key'])), {}),
  defaults: v.optional(
    v.object({
      defaultProvider: v.optional(Name),
      defaultModel: v.optional(Name),
      defaultThinkingLevel: v.optional(Name),
    }),
    {},
  ),
})

export type Login = v.InferOutput<typeof Login>

const DEFAULT_KEYS = /^default(?:Provider|Model|ThinkingLevel)$/

const configOf = (machine: Machine, name: string): Fields => jsonIn(machine, join(agentDir(machine), name))

export function loginOn(machine: Machine): Login {
  const stored = Object.entries(configOf(machine, 'auth.json')).filter(([provider]) => v.is(Name, provider))
  const defaults = Object.entries(picked(configOf(machine, 'settings.json'), DEFAULT_KEYS))
  return {
    stored: Object.fromEntries(
      stored.map(([name, one]) => [name, asObject(one).type === 'oauth' ? 'oauth' : 'api_key']),
    ),
    defaults: Object.fromEntries(defaults.filter(([, value]) => v.is(Name, value))),
  }
}

export function personalIn(machine: Machine): string[] {
  const dir = agentDir(machine)
  return [
    ...inUse(machine, dir, [
      'AGENTS.md',
      'CLAUDE.md',
      'SYSTEM.md',
      'APPEND_SYSTEM.md',
      'skills',
      'extensions',
      'mcp.json',
    ]),
    ...inUse(machine, machine.home, ['.agents/skills']),
    ...keysInUse(machine, join(dir, 'settings.json'), configOf(machine, 'settings.json'), [
      'packages',
      'skills',
      'extensions',
      'defaultTools',
    ]),
  ]
}

/** pi tells a subscription of Claude's by how its token starts, and reads ChatGPT's account from the token. */
function standInFor(provider: string, type: string): Fields {
  if (type !== 'oauth') return { type, key: 'replay' }
  const access = provider === 'anthropic' ? 'sk-ant-oat-replay' : chatgptStandIn({ chatgpt_account_id: 'replay' })
  return { type, access, refresh: 'replay', expires: 4e12, accountId: 'replay' }
}

/** Undefined if pi can run in the user's own. `recorded` is given in an offline replay. */
export function standInHome(host: Host, recorded: Login | undefined): Plan['home'] {
  const { projectOnly } = host
  const hasAny = ({ stored, defaults }: Login): boolean => Object.keys({ ...stored, ...defaults }).length > 0
  const standIn = recorded && (hasAny(recorded) || hasAny(loginOn(host))) ? recorded : undefined
  if (!projectOnly && !standIn) return undefined
  const own = configOf(host, 'settings.json')
  // pi finds `~/.agents/skills` whatever its folder is. A pattern in the user's settings leaves the project's alone.
  const kept = projectOnly
    ? {
        ...picked(own, /^(?:default(?:Provider|Model|ThinkingLevel|ProjectTrust)|httpProxy|enableInstallTelemetry)$/),
        skills: ['!**'],
      }
    : own
  const settings = standIn
    ? { ...picked(kept, /^(?!default(?:Provider|Model|ThinkingLevel)$)/), ...standIn.defaults }
    : kept
  const logins = Object.entries(standIn?.stored ?? {}).map(([provider, type]) => [provider, standInFor(provider, type)])
  const isLinked = projectOnly ? /^(?:auth\.json|models.*\.json|trust\.json|bin|sessions)$/ : /./
  const files = defined({
    'settings.json': JSON.stringify(settings),
    'auth.json': standIn && JSON.stringify(Object.fromEntries(logins)),
  })
  return {
    of: agentDir(host),
    links: entriesOf(host, agentDir(host)).filter((name) => isLinked.test(name) && !(name in files)),
    files,
  }
}

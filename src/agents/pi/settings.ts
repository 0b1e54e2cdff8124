// What pi's config says of its provider and tools. On a resume it would take both from the session's file instead.
import { dirname, join, resolve, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import * as v from 'valibot'
import { asList, tryParseJson } from '../../model/json.ts'
import { destinationOf } from '../destination.ts'
import { fitting } from '../../providers/decoding.ts'
import { VENDORS } from '../../providers/providers.ts'
import { hasOption, type Machine, optionsIn, parsed } from '../agent.ts'

const Settings = v.object({
  defaultProvider: v.optional(v.string()),
  defaultModel: v.optional(v.string()),
  defaultTools: v.optional(v.array(v.string())),
  httpProxy: v.optional(v.string()),
})

const Names = v.record(v.string(), v.unknown())

export const given = ({ args }: Machine, name: string): string | undefined => optionsIn(args, name).at(-1)?.value

/** pi takes a leading `~` for the home, and a relative path from its working directory. */
function resolved({ cwd, home }: Machine, path: string): string {
  try {
    if (path.startsWith('file://')) return fileURLToPath(path)
  } catch {
    // pi would not start with such a URL, so it has written nothing there.
  }
  return resolve(
    cwd,
    path.replace(/^~(?=[\\/]|$)/, () => home),
  )
}

export function agentDir(machine: Machine): string {
  return resolved(machine, given(machine, 'agent-dir') ?? (machine.env.PI_CODING_AGENT_DIR || '~/.pi/agent'))
}

/** The user's, and then the project's, which wins. */
const settingsFiles = (machine: Machine): string[] => [
  join(agentDir(machine), 'settings.json'),
  join(machine.cwd, '.pi/settings.json'),
]

/**
 * Every directory that is named for sessions, and not only the one that wins, since earlier runs may have used another.
 * Like pi, this passes over a settings file that cannot be parsed.
 */
export function sessionDirs(machine: Machine): string[] {
  const Setting = v.object({ sessionDir: v.string() })
  const set = settingsFiles(machine).map(
    (file) => fitting(Setting, tryParseJson(machine.read(file)?.trim() ?? ''))?.sessionDir,
  )
  const named = [machine.env.PI_CODING_AGENT_SESSION_DIR, ...set].flatMap((dir) => (dir ? resolved(machine, dir) : []))
  const dirs = [...new Set([...named, join(agentDir(machine), 'sessions')])]
  // A search of one directory finds those below it.
  return dirs.filter((dir) => !dirs.some((other) => dir.startsWith(other + sep)))
}

function config<Schema extends v.GenericSchema>(machine: Machine, schema: Schema, file: string): v.InferOutput<Schema> {
  return parsed(schema, file, () => JSON.parse(machine.read(file)?.trim() || '{}'))
}

export function settingsOf(machine: Machine): v.InferOutput<typeof Settings> {
  return Object.assign({}, ...settingsFiles(machine).map((file) => config(machine, Settings, file)))
}

/** The user's decision on this directory, or on the nearest one above it. */
export function savedTrust(machine: Machine, dir: string): boolean | undefined {
  const saved = config(machine, v.record(v.string(), v.nullable(v.boolean())), join(agentDir(machine), 'trust.json'))
  while (typeof saved[dir] !== 'boolean' && dir !== dirname(dir)) dir = dirname(dir)
  return saved[dir] ?? undefined
}

/** Only the user's own settings can say this, and not a project's. */
export function trustsByDefault(machine: Machine): boolean {
  return config(machine, Names, join(agentDir(machine), 'settings.json')).defaultProjectTrust === 'always'
}

/** The one that is named, or else the only one that the user has set up. */
export function providerOf(machine: Machine): string | undefined {
  const model = given(machine, 'model')
  const named = given(machine, 'provider') ?? (model?.includes('/') ? model.split('/')[0] : undefined)
  const chosen = named ?? (model ? undefined : settingsOf(machine).defaultProvider)
  if (chosen) return chosen
  const logins = config(machine, Names, join(agentDir(machine), 'auth.json'))
  const { providers } = config(
    machine,
    v.object({ providers: v.optional(Names, {}) }),
    join(agentDir(machine), 'models.json'),
  )
  const keyed = Object.keys(machine.env).flatMap((name) => {
    const owner = machine.env[name] && /^(\w+?)_(API_KEY|OAUTH_TOKEN)$/.exec(name)?.[1]
    return owner ? [owner.toLowerCase().replace('gemini', 'google')] : []
  })
  const [only, ...others] = new Set([...Object.keys(logins), ...Object.keys(providers), ...keyed])
  return others.length === 0 ? only : undefined
}

/** These built-in providers of pi's are vendors' own APIs. */
const BUILT_IN: Record<string, string | undefined> = {
  anthropic: 'anthropic',
  openai: 'openai',
  'openai-codex': 'openai',
  google: 'gemini',
}

const Located = v.object({ baseUrl: v.optional(v.string()) })
const Models = v.object({
  providers: v.optional(
    v.record(v.string(), v.object({ ...Located.entries, models: v.optional(v.array(Located), []) })),
    {},
  ),
})

function hasExtensions(machine: Machine): boolean {
  const dirs = [agentDir(machine), join(machine.cwd, '.pi')]
  const isListed = (dir: string): boolean => {
    const { extensions, packages } = config(machine, Names, join(dir, 'settings.json'))
    return [...asList(extensions), ...asList(packages)].length > 0
  }
  return (
    hasOption(machine.args, '--extension', '-e') ||
    dirs.some((dir) => isListed(dir) || machine.list(join(dir, 'extensions')).length > 0)
  )
}

export function destinationOn(machine: Machine): string | undefined {
  const provider = providerOf(machine)
  // An extension can give any provider another base URL.
  if (provider === undefined || hasExtensions(machine)) return undefined
  const { baseUrl, models = [] } =
    config(machine, Models, join(agentDir(machine), 'models.json')).providers[provider] ?? {}
  if (models.some((model) => model.baseUrl && model.baseUrl !== baseUrl)) return undefined
  if (baseUrl) return destinationOf(baseUrl)
  const vendor = VENDORS.find(({ name }) => name === BUILT_IN[provider])
  return vendor && !machine.env[vendor.baseVariable] ? vendor.name : undefined
}

const DEFAULT_TOOLS = ['read', 'bash', 'edit', 'write']
const BUILT_IN_TOOLS = [...DEFAULT_TOOLS, 'grep', 'find', 'ls', 'powershell']

/** The built-in tools that the user's settings leave off. A list of `+name` and `-name` changes the default. */
export function barredTools(machine: Machine): string[] {
  const { defaultTools: listed } = settingsOf(machine)
  const base = listed?.length && listed.every((name) => /^[+-]/.test(name)) ? DEFAULT_TOOLS : listed
  const isOn = (name: string): boolean =>
    listed!.includes(`+${name}`) || (base!.includes(name) && !listed!.includes(`-${name}`))
  return listed ? BUILT_IN_TOOLS.filter((name) => !isOn(name)) : []
}

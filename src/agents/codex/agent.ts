// Running Codex.
import { dirname, join } from 'node:path'
import { parse as parseToml } from 'smol-toml'
import * as v from 'valibot'
import { UUID, type Variation } from '../../matching/variation.ts'
import { asObject, defined, tryParseJson, withValue } from '../../model/json.ts'
import { CHATGPT_BASE, destinationOf } from '../destination.ts'
import { openai } from '../../providers/openai/provider.ts'
import {
  type Agent,
  cannotPoint,
  type Host,
  type Machine,
  optionsIn,
  OTHER_PROVIDER,
  parsed,
  type Plan,
  type Route,
} from '../agent.ts'
import { recordedLogin } from '../login.ts'
import { hasTmpdir, homeOf, Login, personalIn, planIn, standInHome } from './login.ts'
import { BACKEND_PATH, configOptions, routedForwarding } from './routing.ts'
import { configurationIn, isInteractive, projectFiles } from './project.ts'
import { deletingThreads, trustOptions, withoutHistory } from './replay.ts'

/** The lines that it puts before a command's output. */
const RESULT_HEAD = String.raw`^(?:(?:Chunk ID|Wall time|Process|Exit code|Script)\b.*\n|Output:\n(?=Exit code)){0,4}`

const variation: Variation = {
  rules: {
    'tracking fields': [
      'prompt_cache_key',
      'client_metadata',
      'input[*].internal_chat_message_metadata_passthrough',
      /(?<=^Chunk ID: )\w+/,
      /(?<=^\{"agent_id":"[\w-]+","nickname":")[^"]*/,
    ],
    timings: [new RegExp(String.raw`Wall time(?<=${RESULT_HEAD}Wall time):? [\d.]+ seconds`)],
    // It counts from the length of the paths in the output, too.
    'token estimates': [new RegExp(String.raw`Original token count(?<=${RESULT_HEAD}Original token count): \d+`)],
    'the machine': [/(?<=<\/cwd>\s+<shell>)[^<]*/, /(?<=<\/current_date>\s+<timezone>)[^<]*/],
  },
  joinsStreams: true,
  pathLists: [/(?<=\n The writable roots are )`.*`(?=\.$)/gm],
  ids: [new RegExp(`(?<=^\\{"(?:agent|submission)_id":")${UUID}`, 'g'), /(?<=\nProcess running with session ID )\d+/g],
}

const HookState = v.object({ enabled: v.optional(v.boolean()), trusted_hash: v.optional(v.string()) })

const Config = v.object({
  model_provider: v.optional(v.string()),
  openai_base_url: v.optional(v.string()),
  chatgpt_base_url: v.optional(v.string()),
  cli_auth_credentials_store: v.optional(v.string()),
  approval_policy: v.optional(v.unknown()),
  projects: v.optional(v.record(v.string(), v.object({ trust_level: v.optional(v.string()) })), {}),
  hooks: v.optional(v.object({ state: v.optional(v.record(v.string(), HookState)) })),
  model_providers: v.optional(
    v.record(v.string(), v.object({ name: v.optional(v.string()), base_url: v.optional(v.string()) })),
    {},
  ),
})

type Config = v.InferOutput<typeof Config>

/** As Codex reads `-c`: the value is TOML, or else plain text. */
function overrideOf(option: string): unknown {
  const [, key = '', value = ''] = /^([^=]*)=(.*)$/s.exec(option) ?? []
  const path = key.trim().split('.')
  try {
    return withValue({}, path, parseToml(`value = ${value}`).value)
  } catch {
    return withValue({}, path, value.trim())
  }
}

/** Later ones win. A project's own config may not name a provider. */
export function layersOf(machine: Machine): Config[] {
  const { args, read } = machine
  const dir = homeOf(machine)
  const profile = optionsIn(args, 'profile', 'p').at(-1)?.value
  const files = [
    '/etc/codex/config.toml',
    ...(args.includes('--ignore-user-config') ? [] : [join(dir, 'config.toml')]),
    ...(profile ? [join(dir, `${profile}.config.toml`)] : []),
  ]
  return [
    ...files.map((file) => parsed(Config, file, () => parseToml(read(file) ?? ''))),
    ...optionsIn(args, 'config', 'c').map(({ value }) => parsed(Config, '-c', () => overrideOf(value))),
  ]
}

export function providerOf(machine: Machine, layers = layersOf(machine)): string {
  return layers.map((layer) => layer.model_provider).findLast(Boolean) ?? 'openai'
}

/** Returns the option, if any, that sends the calls to a provider which the config does not name. */
const optionForElsewhere = ({ args }: Machine): string | undefined =>
  args.find((arg) => /^--(oss|remote|cloud)(=|$)/.test(arg))

export function destinationOn(machine: Machine): string | undefined {
  if (optionForElsewhere(machine)) return undefined
  const layers = layersOf(machine)
  const provider = providerOf(machine, layers)
  if (provider !== 'openai')
    return destinationOf(layers.map((layer) => layer.model_providers[provider]?.base_url).findLast(Boolean))
  const base = layers.map((layer) => layer.openai_base_url).findLast(Boolean)
  // Only older versions of Codex read this variable.
  return base ? destinationOf(base) : machine.env.OPENAI_BASE_URL ? undefined : 'openai'
}

/** When Codex would ask this user. Undefined where that depends on whether the project is trusted. */
export function approvalOf(machine: Machine): unknown {
  const layers = layersOf(machine)
  const isDistrusted = layers.some(({ projects }) =>
    Object.entries(projects).some(
      ([dir, { trust_level: level }]) => level === 'untrusted' && machine.cwd.startsWith(dir),
    ),
  )
  for (let dir = machine.cwd; dir !== machine.home && dir !== dirname(dir); dir = dirname(dir))
    if (machine.read(join(dir, '.codex/config.toml'))?.includes('approval_policy')) return undefined
  return layers.map((layer) => layer.approval_policy).findLast(Boolean) ?? (isDistrusted ? undefined : 'on-request')
}

/** With no base URL it goes by the login, which may lie in a keychain. Each call shows which it is. */
const byLogin: Route = (headers) => (headers.has('chatgpt-account-id') ? CHATGPT_BASE : openai.vendor.defaultBase)

/** Each provider keeps its name and gets another base URL, so a thread that was recorded resumes without dsl. */
function plan(host: Host): Plan {
  const elsewhere = optionForElsewhere(host)
  if (elsewhere)
    throw cannotPoint(
      'codex',
      `it is given ${elsewhere.split('=')[0]}`,
      'Name the provider in its config.toml instead.',
    )
  const layers = layersOf(host)
  const last = (read: (layer: Config) => string | undefined): string | undefined => layers.map(read).findLast(Boolean)
  // `-c` has no way to write a name with a dot.
  const custom = [...new Set(layers.flatMap((layer) => Object.keys(layer.model_providers)))].filter((id) =>
    /^[\w-]+$/.test(id),
  )
  const active = providerOf(host, layers)
  if (active.includes('bedrock') || ![...custom, 'openai'].includes(active))
    throw cannotPoint('codex', `dsl cannot set a base URL for its provider "${active}"`, OTHER_PROVIDER)
  const recorded = recordedLogin(host, Login)
  const providers = [
    { id: 'openai', key: 'openai_base_url', base: host.upstream ? undefined : last((layer) => layer.openai_base_url) },
    ...custom.map((id) => ({
      id,
      key: `model_providers.${id}.base_url`,
      base: last((layer) => layer.model_providers[id]?.base_url),
    })),
  ]
  // Codex treats a provider by its name as its own.
  const isOpenAi = active === 'openai' || last((layer) => layer.model_providers[active]?.name) === 'OpenAI'
  const ownBase = providers.findLast(({ id }) => id === active)!.base
  const hasOwnBackend = isOpenAi && (ownBase?.replace(/\/+$/, '').endsWith(BACKEND_PATH) ?? !host.upstream)
  const hasBackend = host.replay ? recorded?.hasBackend === true : hasOwnBackend
  const bases = providers.map((one, index) => ({
    ...one,
    route: `codex${index}${hasBackend && one.id === active ? BACKEND_PATH : ''}`,
  }))
  const needsStandIn = !host.isLive && (recorded?.plan || (active === 'openai' && host.replay?.keys.length === 0))
  const standIn = needsStandIn ? recorded : undefined
  const home = standInHome(host, standIn)
  const tmp = recorded && recorded.hasTmpdir !== hasTmpdir(host) && (recorded.hasTmpdir ? host.replay!.dir : '/tmp')
  const ofLogin = defined({
    chatgpt_base_url: last((layer) => layer.chatgpt_base_url),
    cli_auth_credentials_store: last((layer) => layer.cli_auth_credentials_store),
  })
  const args = withoutHistory(host)
  // Ours come after the user's, and on the same side of a subcommand.
  const at = optionsIn(args, 'config', 'c').at(-1)?.end ?? 0
  return {
    routes: { ...Object.fromEntries(bases.map(({ route, base }) => [route, base ?? byLogin])), chatgpt: undefined },
    needsArgs: true,
    home,
    dirs: {
      configDir: home ? host.homeDir : homeOf(host),
      agentTmp: process.platform === 'darwin' ? '/private/tmp' : '/tmp',
      ...(tmp && { tmp }),
    },
    login: (headers) => defined({ plan: planIn(headers), hasBackend, hasTmpdir: hasTmpdir(host) }),
    personal: personalIn(host),
    forwarding: isOpenAi ? routedForwarding(host, ofLogin) : undefined,
    afterReplay: host.replay && !home ? deletingThreads(host) : undefined,
    launch({ url, env }) {
      const config = {
        ...Object.fromEntries(
          bases.map(({ key, base, route }) => [
            key,
            base === undefined && host.upstream ? env.OPENAI_BASE_URL : `${url}/${route}`,
          ]),
        ),
        // That route refuses each call, so the stand-in never reaches ChatGPT.
        ...(standIn && { chatgpt_base_url: `${url}/chatgpt/backend-api`, cli_auth_credentials_store: 'file' }),
      }
      const trust = trustOptions(host, host.replay?.original, layers, home && [home.of, host.homeDir])
      return {
        args: args.toSpliced(at, 0, ...configOptions(config), ...trust),
        env: {
          ...(home && { CODEX_HOME: host.homeDir }),
          ...(tmp && { TMPDIR: recorded.hasTmpdir ? tmp : undefined }),
        },
      }
    },
  }
}

export const codex: Agent = {
  name: 'codex',
  package: '@openai/codex',
  userAgent: /^codex[\w-]*\/([\w.-]+)/,
  variation,
  keys: [],
  canBeProjectOnly: true,
  threadOf: (headers) => headers.get('x-openai-subagent') && headers.get('thread-id'),
  isSideCall(_request, headers) {
    const { thread_source: source = 'user' } = asObject(tryParseJson(headers.get('x-codex-turn-metadata') ?? ''))
    return source !== 'user' && source !== 'subagent' && headers.get('originator') !== 'codex_exec'
  },
  projectFiles,
  configurationIn,
  isInteractive,
  plan,
}

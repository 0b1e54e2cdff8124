// Running opencode.
import { basename, dirname, join, resolve } from 'node:path'
import * as v from 'valibot'
import type { Variation } from '../../matching/variation.ts'
import { addTo, asObject, tryParseJson, valueAt, withValue } from '../../model/json.ts'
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
  type Plan,
} from '../agent.ts'
import { configurationIn, isInteractive, projectFiles } from './project.ts'

const variation: Variation = {
  rules: {
    'tracking fields': ['prompt_cache_key', 'promptCacheKey'],
    'the machine': [
      // Outside a checkout, its root is that of the disk.
      /(?<=\n {2})Workspace root folder: .*\n {2}Is directory a git repo: \w+\n {2}Platform: \w+/,
      /(?<=\nBe aware: )OS: \w+, Shell: \S+/,
    ],
  },
  joinsStreams: true,
  ids: [/(?<=^<task id=")ses_\w+/g, /(?<=[\\/]tool-output[\\/])tool_\w+/g],
}

const Config = v.object({
  model: v.optional(v.string()),
  provider: v.optional(
    v.record(v.string(), v.object({ options: v.optional(v.object({ baseURL: v.optional(v.string()) })) })),
    {},
  ),
})

const Models = v.array(
  v.object({
    id: v.string(),
    providerID: v.string(),
    api: v.object({ url: v.optional(v.string(), ''), npm: v.string() }),
  }),
)

type Model = v.InferOutput<typeof Models>[number]

/** With no URL, these SDKs go by the variables that every command gets. */
const READ_VARIABLES = ['@ai-sdk/anthropic', '@ai-sdk/openai']
/** This one reads no variable. */
const OWN_BASES = new Map([['@ai-sdk/google', 'https://generativelanguage.googleapis.com/v1beta']])
const OTHER_APIS = /vertex|bedrock|cohere|@ai-sdk\/gateway/

/** Its config has many layers, and its catalogue is built in, so only opencode itself can say what holds. */
async function inquire(host: Host): Promise<{ config: v.InferOutput<typeof Config>; models: Model[] }> {
  const cwd = resolve(host.cwd, optionsIn(host.args, 'dir').at(-1)?.value ?? '.')
  const pure = host.args.filter((arg) => arg === '--pure')
  // Even these commands add the project to its database.
  const env = host.replay && { OPENCODE_DB: ':memory:' }
  // One after the other, since the first run in a new home sets up its database.
  const config = await host.ask(['debug', 'config', ...pure], cwd, env)
  const listing = await host.ask(['models', '--verbose', ...pure], cwd, env)
  return {
    config: parsed(Config, 'opencode debug config', () => JSON.parse(config)),
    models: parsed(Models, 'opencode models', () =>
      (listing.match(/^\{$[^]*?^\}$/gm) ?? []).map((text) => JSON.parse(text)),
    ),
  }
}

export const dataDirOf = ({ env, home }: Machine): string =>
  join(env.XDG_DATA_HOME || join(home, '.local/share'), 'opencode')

/** A replay gets a database of its own. It starts as a copy of the user's only if a session is to be resumed. */
function ownDatabase(host: Host, dir: string): { path: string; copies: Plan['copies'] } {
  const path = join(dir, 'opencode.db')
  const users = resolve(dataDirOf(host), host.env.OPENCODE_DB || 'opencode.db')
  const suffixes = hasOption(host.args, '--continue', '-c', '--session', '-s') ? ['', '-wal'] : []
  const present = suffixes.filter((suffix) => host.list(dirname(users)).includes(basename(users) + suffix))
  return { path, copies: present.map((suffix) => ({ from: users + suffix, to: path + suffix })) }
}

/** With a ChatGPT login it sends each call to a fixed address, whatever the base URL. */
function hasChatGptLogin(host: Host): boolean {
  const logins = host.read(join(dataDirOf(host), 'auth.json'))
  return valueAt(tryParseJson(logins ?? ''), ['openai', 'type']) === 'oauth'
}

/** Each provider gets another base URL, in the layer of config that wins. One that dsl cannot record gets one that refuses. */
async function plan(host: Host): Promise<Plan> {
  if (optionsIn(host.args, 'attach').length > 0 || host.args[0] === 'attach')
    throw cannotPoint(
      'opencode',
      'it attaches to a server that is running already',
      'Record that server, or leave attach out.',
    )
  const inline = parsed(v.looseObject({}), 'OPENCODE_CONFIG_CONTENT', () =>
    JSON.parse(host.env.OPENCODE_CONFIG_CONTENT || '{}'),
  )
  const { config, models } = await inquire(host)
  const providers = new Map<string, Model[]>()
  for (const model of models) addTo(providers, model.providerID, model)
  const bases = new Map<string, string | undefined>()
  for (const [id, own] of providers) {
    const readable = own.filter(({ api }) => !OTHER_APIS.test(api.npm))
    const [url, ...others] = new Set(
      readable.map(({ api }) => config.provider[id]?.options?.baseURL ?? (api.url || OWN_BASES.get(api.npm) || '')),
    )
    if (url === '' && others.length === 0 && readable.every(({ api }) => READ_VARIABLES.includes(api.npm))) continue
    bases.set(id, url && others.length === 0 && !url.includes('${') ? url : undefined)
  }
  const chosen = optionsIn(host.args, 'model', 'm').at(-1)?.value ?? config.model
  const model = models.find(({ id, providerID }) => `${providerID}/${id}` === chosen)
  if (model && (OTHER_APIS.test(model.api.npm) || (bases.has(model.providerID) && !bases.get(model.providerID))))
    throw cannotPoint('opencode', `its model is ${chosen}`, OTHER_PROVIDER)
  if (hasChatGptLogin(host) && (model?.providerID ?? 'openai') === 'openai')
    throw cannotPoint(
      'opencode',
      'it may use a ChatGPT login',
      'Name a model of another provider with -m, or log in with a key.',
    )
  const database = host.replay && ownDatabase(host, host.replay.dir)
  return {
    copies: database?.copies,
    routes: Object.fromEntries([...bases.values()].map((base, index) => [`opencode${index}`, base])),
    launch({ url }) {
      const pointed = [...bases.keys()].reduce(
        (content, id, index) =>
          asObject(withValue(content, ['provider', id, 'options', 'baseURL'], `${url}/opencode${index}`)),
        inline,
      )
      // Its snapshots are for undo. They would pile up in its data directory, and the model never sees them.
      const config = database ? { ...pointed, snapshot: false } : pointed
      return {
        env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config), ...(database && { OPENCODE_DB: database.path }) },
      }
    },
  }
}

export const opencode: Agent = {
  name: 'opencode',
  package: 'opencode-ai',
  userAgent: /^opencode\/([\w.-]+)/,
  variation,
  keys: ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY'],
  threadOf: (headers) => headers.get('x-parent-session-id') && headers.get('x-session-id'),
  hidesExitCodes: true,
  isSideCall: asksForTitle,
  projectFiles,
  configurationIn,
  isInteractive,
  plan,
}

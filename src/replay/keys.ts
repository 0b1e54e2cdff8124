// Chooses the dummy provider keys that an agent gets in an offline replay.
import type { Agent } from '../agents/agent.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { providerFor } from '../providers/providers.ts'
import type { RecordedRun } from './recorded-run.ts'

export interface RecordedLogin {
  /** The variables that the recorded agent logged in with. */
  keys: string[]
  /** The formats of the calls that were recorded from the wire. */
  formats: ProviderFormat[]
  isAzure: boolean
}

/** Matches the variable names that a log is allowed to have set. */
export const KEY_VARIABLE = /^[A-Z][A-Z0-9_]*(KEY|TOKEN)$/

const PROVIDERS =
  `AI_GATEWAY ANTHROPIC AZURE_OPENAI BASETEN CEREBRAS CLAUDE_CODE CODEX COHERE COPILOT DASHSCOPE DEEPINFRA
  DEEPSEEK FIREWORKS GEMINI GOOGLE_GENERATIVE_AI GROQ KIMI MINIMAX MISTRAL MOONSHOT NVIDIA OPENAI OPENCODE OPENROUTER PERPLEXITY
  QWEN TOGETHER XAI ZAI`.split(/\s+/)

/** Matches only provider keys. The keys of an agent's tools are kept, since the tools run again in a replay. */
const PROVIDER_KEY = new RegExp(
  `^(?:(?:${PROVIDERS.join('|')})_\\w*(?:KEY|TOKEN)|(?:GOOGLE|AZURE)_API_KEY|AWS_BEARER_TOKEN_BEDROCK)$`,
)

/**
 * Returns a dummy key for a variable. The prefix matters, because agents recognise a subscription by how its token
 * starts.
 */
function standInFor(name: string): string {
  return name.includes('OAUTH') ? 'sk-ant-oat-replay' : 'replay'
}

/**
 * Returns dummy values for the keys that the recording logged in with, or else for the keys that the agent needs in
 * order to start.
 */
export function neededKeys(
  recorded: readonly string[],
  formats: readonly ProviderFormat[],
  agent?: Agent,
): Record<string, string> {
  // An agent may choose its provider by the keys that it finds, so only the OpenAI and Anthropic keys are always set.
  const usual =
    agent?.keys ??
    (['openai', 'anthropic', ...formats] as const).map((format) => providerFor(format).vendor.keyVariable)
  const own = recorded.filter((name) => KEY_VARIABLE.test(name))
  const names = agent && own.length > 0 ? own : [...own, ...usual]
  return Object.fromEntries(names.map((name) => [name, standInFor(name)]))
}

/**
 * Returns an environment without real provider keys, so that a replay costs nothing. A known agent picks its login by
 * the keys that it finds, so it gets only the `needed` keys.
 */
export function withoutProviderKeys(
  env: NodeJS.ProcessEnv,
  needed: Record<string, string>,
  agent?: Agent,
): NodeJS.ProcessEnv {
  const present = Object.keys(env).filter((name) => PROVIDER_KEY.test(name) && env[name])
  return {
    ...env,
    ...Object.fromEntries(present.map((name) => [name, agent ? undefined : standInFor(name)])),
    ...needed,
  }
}

/** What a recording shows of its agent's login. Call before any of its calls is answered. */
export function loginOf({ conversations, exchanges, environments }: RecordedRun): RecordedLogin {
  const calls = conversations.flatMap(({ remaining }) => remaining)
  const queries = [...calls.map(({ query }) => query), ...exchanges.map(({ event }) => event.data.path)]
  return {
    keys: [...new Set(environments.flatMap(({ keys = [] }) => keys))],
    formats: [...new Set(calls.flatMap(({ format }) => format ?? []))],
    isAzure: queries.some((query) => String(query).includes('api-version=')),
  }
}

// Describes what an agent varies in its requests, besides its environment. Each agent's folder defines a `Variation`.
import { CompiledRule, type RequestRule } from './rules.ts'

export interface Variation {
  /**
   * The rules for what is ignored, keyed by their name in the report. Anchor each pattern, so that it cannot match in a
   * file that a tool reads.
   */
  rules: Record<string, readonly RequestRule[]>
  /** Patterns for optional text blocks, keyed by their name in the report. */
  blocks?: Record<string, RegExp>
  /** Each global pattern matches an id that the agent generates. */
  ids: readonly RegExp[]
  /** It reads a command's stdout and stderr from two pipes, and joins them as they arrive. */
  joinsStreams?: true
  /** Each global pattern matches a list, joined by commas, that the agent sorts by path. A moved directory changes its order. */
  pathLists?: readonly RegExp[]
  /** A note that the agent adds to whichever result of parallel calls came last. */
  reminder?: { open: string; close: string }
}

/**
 * Matches the UUID versions that are random or hold a time. The other versions are hashes, so a change in such a UUID
 * is a real change.
 */
export const UUID = '[0-9a-f]{8}-[0-9a-f]{4}-[1467][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}'

/** The variation that is assumed for an agent that dsl does not know. */
export const USUAL: Variation = { rules: {}, ids: [new RegExp(UUID, 'gi')] }

const compiledRules = new WeakMap<Variation, CompiledRule[]>()

export function compiledRulesOf(variation: Variation): CompiledRule[] {
  const named = ([name, rules]: [string, readonly RequestRule[]]): CompiledRule[] =>
    rules.map((rule) => new CompiledRule(rule, name))
  if (!compiledRules.has(variation)) compiledRules.set(variation, Object.entries(variation.rules).flatMap(named))
  return compiledRules.get(variation)!
}

export function idsIn(text: string, { ids }: Variation): string[] {
  return ids.flatMap((pattern) => text.match(pattern) ?? [])
}

/** Returns the name of the optional block that `text` matches, if any. */
export function optionalBlockName(text: unknown, { blocks = {} }: Variation): string | undefined {
  return typeof text === 'string' ? Object.keys(blocks).find((name) => blocks[name]!.test(text)) : undefined
}

/**
 * Splits a tool result into its own text and the reminders at its end. The text is trimmed, because the agent trims a
 * result before adding a reminder.
 */
export function splitReminders(text: string, { reminder }: Variation): { own: string; reminders: string[] } {
  if (!reminder) return { own: text, reminders: [] }
  const reminders: string[] = []
  let own = text.trim()
  while (own.endsWith(reminder.close) && own.includes(reminder.open)) {
    const start = own.lastIndexOf(reminder.open)
    reminders.push(own.slice(start))
    own = own.slice(0, start).trimEnd()
  }
  return { own, reminders }
}

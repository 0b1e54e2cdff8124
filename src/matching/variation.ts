// What an agent varies in its requests, besides its surroundings. Each agent's folder has one of these.
import { CompiledRule, type Rule } from './rules.ts'

export interface Variation {
  /** What is passed over, by what to call it. Anchor each pattern, so that it cannot match in a file that a tool reads. */
  rules: Record<string, readonly Rule[]>
  /** Text blocks that may be there or not, by what to call them. */
  blocks?: Record<string, RegExp>
  /** Each global pattern matches an id that the agent makes up. */
  ids: readonly RegExp[]
  /** The tools that list what they found in an order that the files' times, or chance, decide. */
  searches?: readonly string[]
  /** A note that the agent adds to whichever result of parallel calls came last. */
  reminder?: { open: string; close: string }
}

/** The kinds that are random or hold a time. The others are hashes of something, so a change in one is a change. */
export const UUID = '[0-9a-f]{8}-[0-9a-f]{4}-[1467][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}'

/** Of an agent that dsl does not know. */
export const USUAL: Variation = { rules: {}, ids: [new RegExp(UUID, 'gi')] }

const exemptions = new WeakMap<Variation, CompiledRule[]>()

export function compiledRulesOf(variation: Variation): CompiledRule[] {
  const named = ([name, rules]: [string, readonly Rule[]]): CompiledRule[] =>
    rules.map((rule) => new CompiledRule(rule, name))
  if (!exemptions.has(variation)) exemptions.set(variation, Object.entries(variation.rules).flatMap(named))
  return exemptions.get(variation)!
}

export function idsIn(text: string, { ids }: Variation): string[] {
  return ids.flatMap((pattern) => text.match(pattern) ?? [])
}

/** The name of a text block that comes and goes. */
export function passingBlock(text: unknown, { blocks = {} }: Variation): string | undefined {
  return typeof text === 'string' ? Object.keys(blocks).find((name) => blocks[name]!.test(text)) : undefined
}

/** A result's text, and the reminders at its end. The agent trims a result before it adds one. */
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

export function sortedLines(text: string): string {
  return text.split('\n').toSorted().join('\n')
}

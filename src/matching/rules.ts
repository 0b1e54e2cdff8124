// Rules: the parts of a request that may differ from one run to the next.
import { DslError, type Place } from '../model/errors.ts'
import type { JsonPath } from '../model/json.ts'

/** A path such as `metadata.user_id` or `messages[*].name`, or a pattern for text anywhere in a request. */
export type Rule = string | RegExp

const REMEDY = 'Write a path such as metadata.user_id, or a pattern such as /\\d+ ms/.'

/** Formats a rule as it appears in a fixture's rules file and in messages. */
export function ruleText(rule: Rule): string {
  return typeof rule === 'string' ? rule : `/${rule.source}/${rule.flags}`
}

/**
 * Turns a string of the form `/pattern/flags`, as in a rules file, into a regular expression. Any other rule is
 * returned unchanged.
 */
export function ruleOf(rule: Rule, place: Place = {}): Rule {
  const [, source, flags] = typeof rule === 'string' ? (/^\/(.+)\/([a-z]*)$/.exec(rule) ?? []) : []
  try {
    return source === undefined ? rule : new RegExp(source, flags)
  } catch (error) {
    throw new DslError('USAGE', (error as Error).message, { ...place, remedy: REMEDY })
  }
}

/** Parses a rules file, which has one rule per line. Blank lines and lines that start with `#` are skipped. */
export function parseRules(text: string, file: string): Rule[] {
  return text.split('\n').flatMap((raw, index): Rule[] => {
    const line = raw.trim()
    if (line === '' || line.startsWith('#')) return []
    const place = { file, line: index + 1 }
    const rule = ruleOf(line, place)
    if (typeof rule !== 'string' || /^[^\s/\0]+$/.test(line.replace(/"[^"]*"/g, '_'))) return [rule]
    throw new DslError('USAGE', 'this is no rule', { ...place, remedy: REMEDY })
  })
}

/** A rule that has been parsed for matching against paths and text. */
export class CompiledRule {
  /** The name of the rule in a replay's report. */
  readonly name: string
  readonly #label: string
  readonly #keys: string[] | undefined
  readonly #pattern: RegExp | undefined

  /** An agent's rules are given a `name`. A user's rule is named by its text. */
  constructor(rule: Rule, name?: string) {
    this.name = name ?? ruleText(rule)
    this.#label = `⟨${name ?? 'ignored'}⟩`
    if (typeof rule !== 'string') this.#pattern = new RegExp(rule, `${rule.flags.replace(/[gy]/g, '')}g`)
    else this.#keys = [...rule.matchAll(/"([^"]*)"|[^.[\]]+/g)].map(([bare, quoted]) => quoted ?? bare)
  }

  covers(path: JsonPath): boolean {
    return this.#keys?.length === path.length && this.#keys.every((key, at) => key === '*' || key === String(path[at]))
  }

  matchesIn(text: string): string[] {
    return (this.#pattern && text.match(this.#pattern)) ?? []
  }

  /** Replaces each match in the text with the rule's label. */
  blank(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, () => this.#label) : text
  }
}

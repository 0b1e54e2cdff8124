// Rules: what may differ from one run to the next, and which commands a replay runs.
import { DslError, type Place } from '../model/errors.ts'
import type { JsonPath } from '../model/json.ts'

/** A path such as `metadata.user_id` or `messages[*].name`, or a regular expression for text anywhere in a request. */
export type RequestRule = string | RegExp

/**
 * Something that may differ in a replay, or a command that it treats otherwise than by default. In the patterns of the
 * last four forms, `*` stands for any text. No rule passes over an exit code or an error flag.
 * - `{ output }`: the output of matching commands, or of tools that read matching files, may differ.
 * - `{ file }`: the content of matching files may differ.
 * - `{ run }`: matching commands run again, although they reach outside the machine.
 * - `{ skip }`: a step with a matching command is served from the log, and not run.
 */
export type Rule = RequestRule | { output: string } | { file: string } | { run: string } | { skip: string }

export type PatternKind = 'output' | 'file' | 'run' | 'skip'

const REMEDY =
  'Write "output: npm run bench*", "file: coverage/*", a path such as metadata.user_id, or a pattern such as /\\d+ ms/.'

export function isRequestRule(rule: Rule): rule is RequestRule {
  return typeof rule === 'string' || 'source' in rule
}

export function patternOf(rule: Rule): { kind: PatternKind; pattern: string } | undefined {
  const [entry] = isRequestRule(rule) ? [] : Object.entries(rule)
  return entry && { kind: entry[0] as PatternKind, pattern: entry[1].replace(/\s+/g, ' ').trim() }
}

/** Formats a rule as it appears in a fixture's rules file and in messages. */
export function ruleText(rule: Rule): string {
  if (isRequestRule(rule)) return typeof rule === 'string' ? rule : `/${rule.source}/${rule.flags}`
  const { kind, pattern } = patternOf(rule)!
  return `${kind}: ${pattern}`
}

/** Parses a string that spells `/pattern/flags` or `output: pattern`, as in a rules file. Any other rule stays as it is. */
export function ruleOf(rule: Rule, place: Place = {}): Rule {
  if (typeof rule !== 'string') return rule
  const [, kind, pattern] = /^(output|file|run|skip):\s+(.+)$/.exec(rule) ?? []
  if (kind) return { [kind]: pattern } as Rule
  const [, source, flags] = /^\/(.+)\/([a-z]*)$/.exec(rule) ?? []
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
  constructor(rule: RequestRule, name?: string) {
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

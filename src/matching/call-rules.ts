// Applies the user's rules that belong to a command or a file.
import type { Action, ShellCommand } from '../actions/action.ts'
import { type PatternKind, patternOf, type Rule, ruleText } from './rules.ts'

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim()

/** `*` stands for any text, and `\*` for a star. White space counts as one space, so that a pattern fits on one line. */
export function matchesPattern(pattern: string, subject: string): boolean {
  const text = oneLine(subject)
  const [first = '', ...rest] = oneLine(pattern)
    .split(/(?<!\\)\*/)
    .map((piece) => piece.replaceAll('\\*', '*'))
  const last = rest.pop()
  if (last === undefined) return text === first
  let at = text.startsWith(first) ? first.length : Infinity
  for (const piece of rest) at = text.includes(piece, at) ? text.indexOf(piece, at) + piece.length : Infinity
  return text.endsWith(last) && at <= text.length - last.length
}

/** The pattern that matches just this command or path. */
export function patternFor(subject: string): string {
  return oneLine(subject).replaceAll('*', '\\*')
}

/** These print nothing, or only a part of what is piped into them. */
const ADDS_NO_OUTPUT = /^(cd|export|set|unset|source|\.|sleep|tee)( |$)|^(true|(head|tail|sort|uniq)( -\S+| \d+)*)$/

const spellingsOf = ({ text, words }: ShellCommand): string[] => [text, words.join(' ')]

export class CallRules {
  readonly #rules: { kind: PatternKind; pattern: string; name: string; isUsed: boolean }[]
  readonly #roots: readonly string[]

  /** `roots` are the recorded directories to which a rule's path may be relative. */
  constructor(rules: readonly Rule[], roots: readonly string[]) {
    this.#rules = rules.flatMap((rule) => {
      const found = patternOf(rule)
      return found ? { ...found, name: ruleText(rule), isUsed: false } : []
    })
    this.#roots = roots
  }

  /** The rules that have matched nothing. */
  get unmatched(): string[] {
    return this.#rules.filter(({ isUsed }) => !isUsed).map(({ name }) => name)
  }

  /** What a person would call an action: its command, or its file's path from the top of the checkout. */
  subjectOf({ subject, commands }: Action): string {
    const root = commands.length === 0 && this.#roots.find((dir) => subject.startsWith(`${dir}/`))
    return oneLine(root ? subject.slice(root.length + 1) : subject)
  }

  /** The same for a report, where a path or a query needs its tool's name before it. */
  labelOf(name: string, action: Action): string {
    const subject = this.subjectOf(action)
    return action.commands.length > 0 || subject.startsWith(name) ? subject : `${name} ${subject}`
  }

  /** Returns the rule that passes over this action's output. A rule for one command does not cover another's beside it. */
  ignoringOutput(action: Action): string | undefined {
    const printing = action.commands.filter(({ words }) => !ADDS_NO_OUTPUT.test(words.join(' ')))
    const rules = printing.map((command) => this.#find('output', spellingsOf(command)))
    return (
      this.#find('output', [this.subjectOf(action), action.subject]) ??
      (rules.includes(undefined) ? undefined : rules[0])
    )
  }

  /** Returns the rule that passes over this file. */
  ignoringFile(path: string): string | undefined {
    return this.#find('file', [path])
  }

  isSkipped(action: Action): boolean {
    return this.#find('skip', this.#namesOf(action)) !== undefined
  }

  /** Each command that reaches outside needs its own rule, so that `curl *` does not let `curl x && git push` run. */
  mayRun(action: Action): boolean {
    const outside = action.commands.filter(({ reachesOutside }) => reachesOutside)
    const names = outside.length > 0 ? outside.map(spellingsOf) : [this.#namesOf(action)]
    return names.every((one) => this.#find('run', one) !== undefined)
  }

  #namesOf(action: Action): string[] {
    return [this.subjectOf(action), action.subject, ...action.commands.flatMap(spellingsOf)]
  }

  #find(kind: PatternKind, names: readonly string[]): string | undefined {
    const matching = this.#rules.filter(
      (rule) => rule.kind === kind && names.some((name) => matchesPattern(rule.pattern, name)),
    )
    for (const rule of matching) rule.isUsed = true
    return matching[0]?.name
  }
}

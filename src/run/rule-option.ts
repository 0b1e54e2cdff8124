// Writes a rule as the option of `dsl replay` that gives it.
import { isRequestRule, patternOf, type Rule } from '../matching/rules.ts'
import { shellQuoted } from '../model/inert.ts'

/** The option is ready to be pasted into a shell. */
export function ruleOption(rule: Rule): string {
  if (isRequestRule(rule))
    return typeof rule === 'string' ? `--ignore ${shellQuoted(rule)}` : `--ignore-text ${shellQuoted(rule.source)}`
  const { kind, pattern } = patternOf(rule)!
  const option = kind === 'run' || kind === 'skip' ? kind : `ignore-${kind}`
  return `--${option}${pattern.startsWith('-') ? '=' : ' '}${shellQuoted(pattern)}`
}

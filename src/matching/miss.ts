// Describes a request that differs from the recording: each place that differs, and the rule that would ignore it.
import { diffWordsWithSpace } from 'diff'
import { describeDifference, type Difference } from '../model/difference.ts'
import { literal } from '../model/inert.ts'
import { formatPath, type JsonPath } from '../model/json.ts'
import { CompiledRule, type Rule } from './rules.ts'

/** Beyond these limits the request is a different request altogether, so more detail would not help. */
const MAX_SHOWN = 50
const MAX_EDITS = 400

/** A changed part of a text, with the unchanged text around it. */
interface Hunk {
  before: string
  a: string
  b: string
  after: string
}

/** Matches a character of a value, which is any character that does not end a value in prose, JSON or markup. */
const VALUE_CHAR = String.raw`[^\s"',;<>()[\]{}⟨⟩]`

/** Splits a diff into hunks. Changes that are separated only by white space or by part of a value form one hunk. */
function hunksOf(a: string, b: string): Hunk[] {
  const hunks: Hunk[] = []
  const parts = diffWordsWithSpace(a, b, { maxEditLength: MAX_EDITS }) ?? []
  const joins = new RegExp(`^(?:\\s+|${VALUE_CHAR}{1,40})$`)
  let same = ''
  for (const { value, added, removed } of parts) {
    const last = hunks.at(-1)
    if (!added && !removed) {
      same = value
      if (last) last.after = value
      continue
    }
    const extendsLastHunk = last && (same === '' || joins.test(same))
    const hunk = extendsLastHunk
      ? { ...hunks.pop()!, a: last.a + same, b: last.b + same, after: '' }
      : { before: same, a: '', b: '', after: '' }
    hunk[removed ? 'a' : 'b'] += value
    hunks.push(hunk)
    same = ''
  }
  return hunks
}

const withAnyDigits = (text: string): string => literal(text).replace(/\d+/g, String.raw`\d+`)

/**
 * Suggests a pattern that matches the changed value, now and in later runs. For `It is 10:15` and `It is 10:16`, the
 * pattern is `(?<=It is )\d+:\d+`. The pattern looks behind for a few words, or ahead if there are none, and uses the
 * narrowest value that works.
 */
function patternFor({ before, a, b, after }: Hunk): RegExp | undefined {
  const start = new RegExp(`${VALUE_CHAR}*$`).exec(before.slice(-60))![0]
  const end = new RegExp(`^${VALUE_CHAR}*`).exec(after.slice(0, 60))![0]
  const [old, now] = [start + a + end, start + b + end]
  // The context stops at a label or a placeholder, because neither occurs in the request itself.
  const left = /(?:\b\w[^\n⟩\]]{0,24})?$/.exec(before.slice(0, before.length - start.length).slice(-60))![0]
  const right = /^(?:[^\n⟨[]{0,24}\w\b)?/.exec(after.slice(end.length))![0]
  const isNumber = withAnyDigits(old) === withAnyDigits(now)
  const values = isNumber ? [withAnyDigits(old)] : [String.raw`\w+`, String.raw`[\w.:/@+-]+`, right ? '.*?' : '.*']
  const behind = left && `(?<=${withAnyDigits(left)})`
  const ahead = right && `(?=${withAnyDigits(right)})`
  const patterns = values.map((value) => new RegExp(behind + value + (value === '.*?' || !left ? ahead : '')))
  return (left || right || isNumber ? patterns : []).find((pattern) => {
    const rule = new CompiledRule(pattern)
    return rule.blank(before + a + after) === rule.blank(before + b + after)
  })
}

/**
 * Suggests a path rule. A named field means the same in every item, so its indexes become `*`. The field for a
 * message's text does not, and keeps its indexes.
 */
function pathFor(path: JsonPath): string {
  const isNamed =
    typeof path.at(-1) === 'string' && !/^(content|text|output|arguments|description)$/.test(String(path.at(-1)))
  return isNamed ? formatPath(path).replace(/\[\d+\]/g, '[*]') : formatPath(path)
}

function placesOf(difference: Difference): { difference: Difference; rule: Rule }[] {
  const { path, a, b } = difference
  const isProse = typeof a === 'string' && typeof b === 'string' && /[\s"]/.test(a + b)
  const hunks = isProse ? hunksOf(a, b) : []
  if (hunks.length === 0) return [{ difference, rule: pathFor(path) }]
  return hunks.map((one) => ({
    difference: { path, a: one.before + one.a + one.after, b: one.before + one.b + one.after },
    rule: patternFor(one) ?? pathFor(path),
  }))
}

/**
 * Returns the text that follows "differs from the log". `formatRule` writes a rule in the syntax that the user would
 * write it in.
 */
export function describeMiss(differences: readonly Difference[], formatRule: (rule: Rule) => string): string {
  const places = differences.slice(0, MAX_SHOWN).flatMap(placesOf)
  const more = Math.max(places.length - MAX_SHOWN, 0) + Math.max(differences.length - MAX_SHOWN, 0)
  const texts = places
    .slice(0, MAX_SHOWN)
    .map(
      ({ difference, rule }) =>
        `at ${describeDifference(difference, ['recorded', 'sent'])}\n  to allow: ${formatRule(rule)}`,
    )
  return [...texts, ...(more > 0 ? [`in at least ${more} more places`] : [])].join('\nand ')
}

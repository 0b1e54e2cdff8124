// Words for a request that differs: each place, and the rule that would pass over it.
import { diffWordsWithSpace } from 'diff'
import { describeDifference, type Difference } from '../model/difference.ts'
import { literal } from '../model/inert.ts'
import { formatPath, type JsonPath } from '../model/json.ts'
import { CompiledRule, type Rule } from './rules.ts'

/** Past these, it is another request altogether. */
const MAX_SHOWN = 50
const MAX_EDITS = 400

/** A stretch of a text that differs, and the text around it that does not. */
interface Stretch {
  before: string
  a: string
  b: string
  after: string
}

/** What ends a value in prose, JSON or markup. */
const VALUE_CHAR = String.raw`[^\s"',;<>()[\]{}⟨⟩]`

/** Changes that only space or part of a value separates are one. */
function stretchesOf(a: string, b: string): Stretch[] {
  const stretches: Stretch[] = []
  const parts = diffWordsWithSpace(a, b, { maxEditLength: MAX_EDITS }) ?? []
  const joins = new RegExp(`^(?:\\s+|${VALUE_CHAR}{1,40})$`)
  let same = ''
  for (const { value, added, removed } of parts) {
    const last = stretches.at(-1)
    if (!added && !removed) {
      same = value
      if (last) last.after = value
      continue
    }
    const goesOn = last && (same === '' || joins.test(same))
    const stretch = goesOn
      ? { ...stretches.pop()!, a: last.a + same, b: last.b + same, after: '' }
      : { before: same, a: '', b: '', after: '' }
    stretch[removed ? 'a' : 'b'] += value
    stretches.push(stretch)
    same = ''
  }
  return stretches
}

const withAnyDigits = (text: string): string => literal(text).replace(/\d+/g, String.raw`\d+`)

/**
 * A pattern for the value at this place, and for whatever it is next time. For `It is 10:15` and `It is 10:16`, that is
 * `(?<=It is )\d+:\d+`. It looks behind for a few words, or ahead if there are none, and takes the narrowest value that works.
 */
function patternFor({ before, a, b, after }: Stretch): RegExp | undefined {
  const start = new RegExp(`${VALUE_CHAR}*$`).exec(before.slice(-60))![0]
  const end = new RegExp(`^${VALUE_CHAR}*`).exec(after.slice(0, 60))![0]
  const [old, now] = [start + a + end, start + b + end]
  // A label or a placeholder is not in the request itself.
  const left = /(?:\b\w[^\n⟩\]]{0,24})?$/.exec(before.slice(0, before.length - start.length).slice(-60))![0]
  const right = /^(?:[^\n⟨[]{0,24}\w\b)?/.exec(after.slice(end.length))![0]
  const isNumber = withAnyDigits(old) === withAnyDigits(now)
  const values = isNumber ? [withAnyDigits(old)] : [String.raw`\w+`, String.raw`[\w.:/@+-]+`, right ? '.*?' : '.*']
  const behind = left && `(?<=${withAnyDigits(left)})`
  const ahead = right && `(?=${withAnyDigits(right)})`
  const patterns = values.map((value) => new RegExp(behind + value + (value === '.*?' || !left ? ahead : '')))
  return (left || right || isNumber ? patterns : []).find((pattern) => {
    const exemption = new CompiledRule(pattern)
    return exemption.blank(before + a + after) === exemption.blank(before + b + after)
  })
}

/** A field's name says what it is in every item. That of a message's text does not. */
function pathFor(path: JsonPath): string {
  const isNamed =
    typeof path.at(-1) === 'string' && !/^(content|text|output|arguments|description)$/.test(String(path.at(-1)))
  return isNamed ? formatPath(path).replace(/\[\d+\]/g, '[*]') : formatPath(path)
}

function placesOf(difference: Difference): { difference: Difference; rule: Rule }[] {
  const { path, a, b } = difference
  const isProse = typeof a === 'string' && typeof b === 'string' && /[\s"]/.test(a + b)
  const stretches = isProse ? stretchesOf(a, b) : []
  if (stretches.length === 0) return [{ difference, rule: pathFor(path) }]
  return stretches.map((one) => ({
    difference: { path, a: one.before + one.a + one.after, b: one.before + one.b + one.after },
    rule: patternFor(one) ?? pathFor(path),
  }))
}

/** Goes on from "differs from the log". `spell` writes a rule as its reader would give it. */
export function describeMiss(differences: readonly Difference[], spell: (rule: Rule) => string): string {
  const places = differences.slice(0, MAX_SHOWN).flatMap(placesOf)
  const more = Math.max(places.length - MAX_SHOWN, 0) + Math.max(differences.length - MAX_SHOWN, 0)
  const texts = places
    .slice(0, MAX_SHOWN)
    .map(
      ({ difference, rule }) =>
        `at ${describeDifference(difference, ['recorded', 'sent'])}\n  to allow: ${spell(rule)}`,
    )
  return [...texts, ...(more > 0 ? [`in at least ${more} more places`] : [])].join('\nand ')
}

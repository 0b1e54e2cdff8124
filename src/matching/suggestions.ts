// Suggests a rule for a part of a request that a program of the user's varies, such as the time in its system prompt.
import { literal } from '../model/inert.ts'
import { formatPath, type JsonPath } from '../model/json.ts'
import { type Hunk, VALUE_CHAR } from './hunks.ts'
import { CompiledRule } from './rules.ts'

const withAnyDigits = (text: string): string => literal(text).replace(/\d+/g, String.raw`\d+`)

/**
 * Suggests a pattern that matches the changed value, now and in later runs. For `It is 10:15` and `It is 10:16`, the
 * pattern is `(?<=It is )\d+:\d+`. The pattern looks behind for a few words, or ahead if there are none, and uses the
 * narrowest value that works. A pattern for words must match nothing else in `texts`, which are those of the recorded
 * request, since it would let that change too.
 */
export function suggestPattern({ before, a, b, after }: Hunk, texts: readonly string[]): RegExp | undefined {
  const start = new RegExp(`${VALUE_CHAR}*$`).exec(before.slice(-60))![0]
  const end = new RegExp(`^${VALUE_CHAR}*`).exec(after.slice(0, 60))![0]
  const [old, now] = [start + a + end, start + b + end]
  // The context stops at a label or a placeholder, because neither occurs in the request itself.
  const left = /(?:\b\w[^\n⟩\]]{0,24})?$/.exec(before.slice(0, before.length - start.length).slice(-60))![0]
  const right = /^(?:[^\n⟨[]{0,24}\w\b)?/.exec(after.slice(end.length))![0]
  const isNumber = withAnyDigits(old) === withAnyDigits(now)
  const values = isNumber
    ? [withAnyDigits(old)]
    : [String.raw`\w+`, String.raw`[\w.:/@+-]+`, ...(left && right ? ['.*?'] : [])]
  const behind = left && `(?<=${withAnyDigits(left)})`
  const ahead = right && `(?=${withAnyDigits(right)})`
  const patterns = values.map((value) => new RegExp(behind + value + (value === '.*?' || !left ? ahead : '')))
  return (left || right || isNumber ? patterns : []).find((pattern) => {
    const rule = new CompiledRule(pattern)
    const isNarrow = isNumber || texts.flatMap((text) => rule.matchesIn(text)).length <= 1
    return isNarrow && rule.blank(before + a + after) === rule.blank(before + b + after)
  })
}

/**
 * Suggests a path rule. A named field means the same in every item, so its indexes become `*`. The field for a
 * message's text does not, and keeps its indexes.
 */
export function suggestPath(path: JsonPath): string {
  const isNamed =
    typeof path.at(-1) === 'string' && !/^(content|text|output|arguments|description)$/.test(String(path.at(-1)))
  return isNamed ? formatPath(path).replace(/\[\d+\]/g, '[*]') : formatPath(path)
}

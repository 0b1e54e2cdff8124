// A logged text may spell a secret with escapes, colour codes or percent signs. The rules see it decoded, and a mask
// must then cut the text as it was spelt.
import { lastAtOrBefore } from '../model/seq-runs.ts'
import type { Sign } from './signs.ts'

export interface Span {
  start: number
  end: number
}

/** A text as it reads once decoded. */
export interface Reading {
  text: string
  /** Where a span of this reading stands in the logged text. */
  spelt(span: Span): Span
}

/** A stretch of the text before decoding. It became `length` characters, from `at` on. */
interface Replaced extends Span {
  at: number
  length: number
}

export function asWritten(text: string): Reading {
  return { text, spelt: (span) => span }
}

/** `decode` gives one character for a match, or none. */
export function decoded(source: Reading, pattern: RegExp, decode: (match: string) => string): Reading {
  const replaced: Replaced[] = [{ start: 0, end: 0, at: 0, length: 0 }]
  const text = source.text.replace(pattern, (match: string, start: number) => {
    const before = replaced.at(-1)!
    const plain = decode(match)
    const at = before.at + before.length + start - before.end
    replaced.push({ start, end: start + match.length, at, length: plain.length })
    return plain
  })
  if (replaced.length === 1) return source
  const characterAt = (index: number): Span => {
    const last = replaced[lastAtOrBefore(replaced, index, ({ at }) => at)]!
    const start = last.end + index - last.at - last.length
    return index < last.at + last.length ? last : { start, end: start + 1 }
  }
  return {
    text,
    spelt: (span) => source.spelt({ start: characterAt(span.start).start, end: characterAt(span.end - 1).end }),
  }
}

const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' }

/** What one backslash escape stands for, however often it was escaped again. */
export function unescaped(escape: string): string {
  const code = escape.replace(/^\\+(?=.)/, '')
  return code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (CONTROLS[code] ?? code)
}

const COLOUR = String.raw`(?:\x1b|\\{1,8}(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,40}[mK]`
const ESCAPE = new RegExp(String.raw`${COLOUR}|\\{1,8}(?:[nrt"'/]|u[\dA-Fa-f]{4})`, 'g')
const PERCENT = /%(?:25)?[0-7][\dA-Fa-f]/g

/** Percent signs are read both ways, since decoding them also breaks up a URL whose password has one. */
export function readingsOf(text: string): Reading[] {
  const decode = (match: string): string => (match.includes('[') ? '' : unescaped(match))
  const plain =
    text.includes('\\') || text.includes('\x1b') ? decoded(asWritten(text), ESCAPE, decode) : asWritten(text)
  if (!plain.text.includes('%')) return [plain]
  const unquoted = decoded(plain, PERCENT, (match) => String.fromCharCode(Number.parseInt(match.slice(-2), 16)))
  return unquoted === plain ? [plain] : [plain, unquoted]
}

const INSIDE_WORD = new RegExp(String.raw`${COLOUR}|(?:\\{1,8}u00|%(?:25)?)[3-7][\dA-Fa-f]`, 'g')

/** A text with its words whole: without colour codes, and with escaped letters and digits decoded. It is quicker than a reading. */
export function withPlainWords(text: string): string {
  return text.replace(INSIDE_WORD, (match) => readingsOf(match).at(-1)!.text)
}

/** A stream may stop inside an escape. What came before it then says whether a secret is being given. */
export function withoutHalfEscape(text: string): string {
  return text.replace(/(?:(?:\x1b|\\{1,8}u001[bB])(?:\[[\d;]{0,40})?|\\{1,8}(?:u[\dA-Fa-f]{0,3})?|%(?:25)?[0-7]?)$/, '')
}

const PERCENT_SIGNS = ['%20', '%25', '%2D', '%2F', '%3A', '%3D', '%3E', '%5F']

/** Found in any text, or any JSON of it, whose readings can show a secret that the text itself does not. */
export const DISGUISE: Sign = {
  starts: ['\x1b[m', '\x1b[K', ...'0123456789;'.split('').map((next) => `\x1b[${next}`), '\\u00', ...PERCENT_SIGNS],
  pattern: /\x1b\[[\d;mK]|\\u00[137]|%(?:25)?(?:2[0DF]|3[ADE]|5F)/i,
}

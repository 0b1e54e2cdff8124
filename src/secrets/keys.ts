// Credentials whose shape leaves little doubt.
import { literal } from '../model/inert.ts'
import { lastWord } from './lines.ts'
import { type Candidate, matchesAt, type Rule } from './rule.ts'
import { FAINT_SHAPES, type Shape, SHAPES } from './vendors.ts'

const oneOf = (prefixes: string): string => `(?:${prefixes.split(' ').map(literal).join('|')})`

/** The claim `"sub":"1234567890"` in base64, with which the sample token of jwt.io and its many copies begin. */
const SAMPLE_CLAIMS = '.eyJzdWIiOiIxMjM0NTY3ODkwIi'

/** `sk-xxxx…`, the alphabet and the keys in vendors' own documentation are what people write in place of a key. */
function isStandIn(value: string): boolean {
  const isSample = /EXAMPLE(KEY)?$/.test(value) || /abcdefghij/i.test(value) || value.includes(SAMPLE_CLAIMS)
  return isSample || new Set(value.slice(-16)).size < 6
}

const ENCODED_CHARS = 100

/** Megabytes of images and encrypted reasoning hold every short prefix by chance. */
function liesInEncodedBytes(text: string, start: number, end: number): boolean {
  const before = /[\w+/-]*$/.exec(text.slice(Math.max(start - ENCODED_CHARS, 0), start))![0]
  const after = /^[\w+/-]*/.exec(text.slice(end, end + ENCODED_CHARS))![0]
  const around = before + after
  // A long path or name has few capitals, and in base64 two letters of five are.
  return before !== '' && around.length >= ENCODED_CHARS && around.replace(/[^A-Z]/g, '').length > around.length / 5
}

/** Each shape is searched for by its prefix, which is quick. What stands before that is looked at from there. */
function ruleOf([kind, prefixes, rest, before = '']: Shape, isFaint: boolean): Rule {
  const prefix = oneOf(prefixes)
  // In a row of JSON, the letter before a key may be that of an escaped line break.
  const [opening, closing] = isFaint ? [String.raw`(?<![A-Za-z0-9+](?<!\\[nrt]))`, '(?![A-Za-z0-9+])'] : ['', '']
  const source = `${prefix}(?<=${opening}(${before})${prefix})${rest}${closing}`
  const whole = new RegExp(source, 'y')
  function* find(text: string, positions: number[]): Generator<Candidate> {
    for (const { 0: found, 1: lead = '', index } of matchesAt(whole, text, positions)) {
      const [value, start, end] = [lead + found, index - lead.length, index + found.length]
      const harmless = kind !== 'private-key' && (isStandIn(value) || liesInEncodedBytes(text, start, end))
      if (!harmless) yield { kind, value, start, end, guessable: false, counts: true }
    }
  }
  return { starts: prefixes.split(' '), pattern: new RegExp(isFaint ? source : prefix), find }
}

export const KEY_RULES = [
  ...SHAPES.map((shape) => ruleOf(shape, false)),
  ...FAINT_SHAPES.map((shape) => ruleOf(shape, true)),
]

const prefixesOf = (shapes: Shape[]): string[] => shapes.flatMap(([, prefixes]) => prefixes.split(' '))

/** The other faint prefixes run on into the key's random part, which shows by itself. */
const SET_OFF = prefixesOf(FAINT_SHAPES).filter((prefix) => /\W$|^:/.test(prefix))
const KEY_BEGUN = new RegExp(
  String.raw`${oneOf(prefixesOf(SHAPES).join(' '))}|\b${oneOf(SET_OFF.join(' '))}[\w.-]{0,12}[A-Z\d]`,
)

/** Whether a text that is still coming ends in a word in which a key has begun. */
export function endsInKey(text: string): boolean {
  return KEY_BEGUN.test(lastWord(text).split(/["']/).at(-1)!)
}

export function endsInPem(text: string): boolean {
  const start = text.lastIndexOf('-----BEGIN')
  return start >= 0 && !/-----END[^-]+-----/.test(text.slice(start))
}

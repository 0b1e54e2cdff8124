// Lays text and JSON out in short lines, so that a changed word changes one line. Filling lines would move all the later ones.
import { inert } from '../model/inert.ts'
import { isObject } from '../model/json.ts'

const MAX_WORDS = 14
const MAX_CHARS = 110

/** A word keeps the space after it. JSON without spaces, and Chinese, have words too. */
const WORD = /[^\s,，、。]*[\s,，、。]*/g
const TOO_MANY_WORDS = new RegExp(String.raw`^[^\s,，、。]*(?:[\s,，、。]+[^\s,，、。]+){${MAX_WORDS}}`)
const SENTENCE_END = /[.!?:;]\s+$|。$/

/** Breaks go by the count of words, which another word in the place of one does not change. */
function piecesOf(line: string): string[] {
  if (line.length <= MAX_CHARS && !TOO_MANY_WORDS.test(line)) return [line]
  const words = line.match(WORD)!.filter(Boolean)
  const pieces: string[][] = [[]]
  for (const word of words) {
    const last = pieces.at(-1)!
    const isFull =
      last.length >= MAX_WORDS || (words.length > MAX_WORDS && last.length > 2 && SENTENCE_END.test(last.at(-1)!))
    if (isFull) pieces.push([word])
    else last.push(word)
  }
  return pieces.flatMap(fitted)
}

function fitted(words: string[]): string[] {
  const text = words.join('')
  if (text.length <= MAX_CHARS) return [text]
  if (words.length === 1) return text.match(new RegExp(`.{1,${MAX_CHARS}}`, 'gsu'))!
  const half = Math.ceil(words.length / 2)
  return [...fitted(words.slice(0, half)), ...fitted(words.slice(half))]
}

/** `|` starts a line of the text, and `:` goes on with it. So no logged text can pass for a heading. */
export function textLines(text: string, indent = ''): string[] {
  const lines: string[] = []
  for (const line of inert(text).split('\n'))
    for (const [at, piece] of piecesOf(line).entries())
      lines.push(`${indent}${at === 0 ? '|' : ':'} ${piece}`.trimEnd())
  return lines
}

/** A name in a heading or before a colon. */
export function shortName(name: unknown): string {
  return /^[\w$./@?=&-]{1,80}$/.test(String(name)) ? String(name) : inert(JSON.stringify(String(name).slice(0, 80)))
}

function fieldLines(label: string, value: unknown, indent: string): string[] {
  const isSimple = (item: unknown): boolean => typeof item !== 'object' || item === null
  const json = inert(JSON.stringify(value ?? null))
  const fits = json.length <= MAX_CHARS - 20 && !json.includes('\\n')
  if ((fits && [value].flat().every(isSimple)) || json === '{}') return [`${indent}${label} ${json}`]
  return [indent + label, ...valueLines(value, `${indent}  `)]
}

export function valueLines(value: unknown, indent = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldLines('-', item, indent))
  if (isObject(value))
    return Object.entries(value).flatMap(([key, field]) => fieldLines(`${shortName(key)}:`, field, indent))
  return textLines(typeof value === 'string' ? value : JSON.stringify(value ?? null), indent)
}

// The cookies that keep a user logged in.
import { lineAfter } from './lines.ts'
import { looksRandom } from './looks.ts'
import { type Candidate, candidate, matchesAt, type Rule } from './rule.ts'

/** Cookies that count visitors or guard a form let nobody in. */
const HARMLESS = /^_(?:ga|gid|gat|gcl|fbp|_utm|_?cf|hj)|[cx]srf|^(?:path|domain|expires)$|consent/i

export function cookie(name: string, value: string, start: number): Candidate[] {
  const isSession = /sess|sid|auth|token|jwt|login|remember/i.test(name) || (value.length >= 24 && looksRandom(value))
  return isSession && !HARMLESS.test(name) ? [candidate('secret', value, start, 'long')] : []
}

/** In the value of a header or an option, which starts at `at`. */
export function cookiesIn(pairs: string, at: number): Candidate[] {
  return [...pairs.matchAll(/(?<=^|; ?)([\w.$-]{1,80})=([^\s;"']*)/g)].flatMap(
    ({ 1: name = '', 2: value = '', index }) => cookie(name, value, at + index + name.length + 1),
  )
}

const HEADER = /cookie["']?\]? ?[:=,] ?\[?["'`]?(?=[\w.$-]{1,80}=)/iy

function* inHeaders(text: string, positions: number[]): Generator<Candidate> {
  let end = 0
  for (const { 0: header, index } of matchesAt(HEADER, text, positions)) {
    if (index < end) continue
    const pairs = lineAfter(text, index + header.length, 8192).split(/["'`]/)[0]!
    end = index + header.length + pairs.length
    yield* cookiesIn(pairs, index + header.length)
  }
}

const MAP = /cookies["']? ?[:=] ?\{[^{}]{0,4096}/iy
const STRING_FIELD = /["']([\w.$-]{1,80})["']: ?["']([^"'\s]*)/g

function* inMaps(text: string, positions: number[]): Generator<Candidate> {
  for (const { 0: map, index: at } of matchesAt(MAP, text, positions)) {
    for (const { 0: field, 1: name = '', 2: value = '', index } of map.matchAll(STRING_FIELD))
      yield* cookie(name, value, at + index + field.length - value.length)
  }
}

/** A browser exports each cookie as an object with a name, a value and a domain. */
function* inExports(text: string, positions: number[]): Generator<Candidate> {
  let end = 0
  for (const at of positions) {
    if (at < end) continue
    const from = Math.max(at - 2048, end)
    const start = from + text.slice(from, at).lastIndexOf('{') + 1
    end = at + text.slice(at, at + 2048).split('}')[0]!.length
    const fields = [...text.slice(start, end).matchAll(STRING_FIELD)]
    const [name, value] = ['name', 'value'].map((key) => fields.find((field) => field[1] === key))
    if (name && value) yield* cookie(name[2]!, value[2]!, start + value.index + value[0].length - value[2]!.length)
  }
}

export const COOKIE_RULES: Rule[] = [
  { starts: ['cookie'], pattern: /cookie[\\"'\] ]{0,6}[:=,]/i, find: inHeaders },
  { starts: ['cookie'], pattern: /cookies[\\"' ]{0,6}[:=] ?\{/i, find: inMaps },
  { starts: ['domain'], pattern: /domain\\*["']: ?\\*["']/, find: inExports },
]

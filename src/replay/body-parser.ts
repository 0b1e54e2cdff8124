// Parses the bodies of model calls. Each request repeats nearly all of the one before, so an object whose bytes were
// parsed for a recent request is not parsed again.
import { xxh64 } from '../io/hash.ts'
import { type Fields, isObject, tryParseJson } from '../model/json.ts'

const [QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE] = Buffer.from('"\\{}')

/** A subagent or a side call may come between two requests of a conversation. */
const KEPT_REQUESTS = 8

/** One of the outermost objects inside a body, such as a message or a tool. */
interface Part {
  bytes: Buffer
  value: unknown
  /** The number of the last request that had this part. */
  usedIn: number
  /** The key of the part that followed this one in that request. */
  nextKey?: string
}

export interface ParsedBody {
  body: Fields
  /** The body's JSON text without the parts that an earlier request has had. */
  newText: string
}

/** The offset just after the string that starts at `start`. */
function stringEnd(bytes: Buffer, start: number): number {
  let at = start + 1
  while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1
  return at + 1
}

/** The offset just after the object that starts at `start`. `JSON.parse` checks the syntax later. */
function objectEnd(bytes: Buffer, start: number): number {
  let at = start
  let depth = 0
  do {
    if (bytes[at] === OPEN_BRACE) depth++
    if (bytes[at] === CLOSE_BRACE) depth--
    at = bytes[at] === QUOTE ? stringEnd(bytes, at) : at + 1
  } while (depth > 0 && at < bytes.length)
  return at
}

/** A second pass through JSON turns -0 into 0, because some clients write -0 and a log cannot hold it. */
function parsed(text: string): unknown {
  const value = tryParseJson(text)
  return value !== undefined && text.includes('-0') ? tryParseJson(JSON.stringify(value)) : value
}

/** Puts the parts into an outline, in which `{"part":N}` stands for each. */
function withParts(value: unknown, parts: Part[]): unknown {
  if (Array.isArray(value)) return value.map((item) => withParts(item, parts))
  return isObject(value) ? parts[value.part as number]!.value : value
}

export class BodyParser {
  /** By the hash of their bytes. */
  readonly #parts = new Map<string, Part>()
  #requests = 0

  /** Returns undefined unless the bytes are a JSON object. Repeated parts are shared between results, so change none. */
  parse(bytes: Buffer): ParsedBody | undefined {
    this.#requests++
    for (const [key, { usedIn }] of this.#parts) if (usedIn < this.#requests - KEPT_REQUESTS) this.#parts.delete(key)
    const parts: Part[] = []
    let outline = ''
    let newText = ''
    let from = 0
    for (let at = bytes.indexOf(OPEN_BRACE!) + 1; at < bytes.length;) {
      if (bytes[at] !== OPEN_BRACE) {
        at = bytes[at] === QUOTE ? stringEnd(bytes, at) : at + 1
        continue
      }
      const { part, text = '' } = this.#partAt(bytes, at, parts.at(-1))
      if (part.value === undefined) return undefined
      const between = bytes.toString('utf8', from, at)
      outline += `${between}{"part":${parts.length}}`
      newText += between + text
      part.usedIn = this.#requests
      parts.push(part)
      from = at += part.bytes.length
    }
    const rest = bytes.toString('utf8', from)
    const fields = parsed(outline + rest)
    if (!isObject(fields)) return undefined
    const body = Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, withParts(value, parts)]))
    return { body, newText: newText + rest }
  }

  /** `text` is given if the part is new. A known part counts only if all its bytes are equal. */
  #partAt(bytes: Buffer, start: number, previous: Part | undefined): { part: Part; text?: string } {
    const standsHere = (part: Part): boolean =>
      part.bytes.compare(bytes, start, Math.min(start + part.bytes.length, bytes.length)) === 0
    // Trying the part that came next the last time spares the search for this one's end.
    const expected = this.#parts.get(previous?.nextKey ?? '')
    if (expected && standsHere(expected)) return { part: expected }
    const own = bytes.subarray(start, objectEnd(bytes, start))
    const key = xxh64(own)
    if (previous) previous.nextKey = key
    const known = this.#parts.get(key)
    if (known && standsHere(known)) return { part: known }
    const text = own.toString()
    // The bytes are copied, since a view would keep the whole body in memory.
    const part = { bytes: Buffer.from(own), value: parsed(text), usedIn: this.#requests }
    if (part.value !== undefined) this.#parts.set(key, part)
    return { part, text }
  }
}

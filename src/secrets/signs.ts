// One quick pass over a text for the signs of a secret. Every stored byte goes through it.

/** What shows that a text is worth a closer look. */
export interface Sign {
  /** Each match of the pattern begins with one of these, in some case. */
  starts: string[]
  pattern: RegExp
}

/** The text is looked at through a window of two pairs of characters, which moves on by one pair. */
const WINDOW = 4

/** Starts share this many groups. Group n has bit n for a start at the window's first character, and bit n + 16 for its second. */
const GROUPS = 16

/** The bit of group 0. Its starts fit in the window's front half, so the back half tells nothing. */
const SHORT = 1

const scratch = Buffer.alloc(256 * 1024)
const scratchView = new DataView(scratch.buffer)

/**
 * Good until the next call. Bytes are quicker to go through, and starts are ASCII, so a low byte can stand for its character.
 * What lies past the text's end can only cause a try in vain.
 */
function lowBytes(text: string): DataView {
  const bytes = text.length + WINDOW > scratch.length ? Buffer.alloc(text.length + WINDOW) : scratch
  bytes.write(text, 'latin1')
  return bytes === scratch ? scratchView : new DataView(bytes.buffer)
}

const ANY_BYTE = Array.from({ length: 256 }, (_, byte) => byte)

const bytesFor = (char: string | undefined): number[] =>
  char ? [char.charCodeAt(0), char.toUpperCase().charCodeAt(0)] : ANY_BYTE

function allow(table: Int32Array, first: string | undefined, second: string | undefined, bit: number): void {
  const lows = bytesFor(first)
  for (const high of bytesFor(second)) for (let at = 0; at < lows.length; at++) table[(high << 8) | lows[at]!]! |= bit
}

interface Sieve {
  /** By pair of bytes: the bits of the groups that allow it, in each half of the window. */
  front: Int32Array
  back: Int32Array
  /** Each with the bits of the groups that hold its starts. */
  patterns: { pattern: RegExp; bits: number }[]
}

/** A group also lets through every blend of its starts, so like ones go together. */
function sieveOf(signs: Sign[]): Sieve {
  const [front, back] = [new Int32Array(1 << 16), new Int32Array(1 << 16).fill(SHORT | (SHORT << GROUPS))]
  const keyOf = (start: string): string => start.slice(0, WINDOW).toLowerCase()
  const keys = [...new Set(signs.flatMap(({ starts }) => starts.map(keyOf)))].toSorted()
  const bitOf = (key: string): number =>
    key.length <= WINDOW / 2 ? SHORT : 1 << (1 + Math.floor((keys.indexOf(key) * (GROUPS - 1)) / keys.length))
  for (const key of keys) {
    const bit = bitOf(key)
    allow(front, key[0], key[1], bit)
    allow(front, undefined, key[0], bit << GROUPS)
    if (bit === SHORT) continue
    allow(back, key[2], key[3], bit)
    allow(back, key[1], key[2], bit << GROUPS)
  }
  const patterns = signs.map(({ starts, pattern }) => ({
    pattern: new RegExp(pattern, `${pattern.flags}y`),
    bits: starts.reduce((bits, start) => bits | bitOf(keyOf(start)), 0),
  }))
  return { front, back, patterns }
}

/** The first in which a pattern may start. A call in this loop, however rare, would halve its speed. */
function nextWindow({ front, back }: Sieve, bytes: DataView, from: number, end: number): number {
  let allowed = front[bytes.getUint16(from, true)]!
  let at = from
  for (; at < end; at += 2) {
    const pair = bytes.getUint16(at + 2, true)
    if ((allowed & back[pair]!) !== 0) break
    allowed = front[pair]!
  }
  return at
}

function matchesAt({ patterns }: Sieve, text: string, at: number, found: number): boolean {
  for (const { pattern, bits } of patterns) {
    if ((found & bits) === 0) continue
    pattern.lastIndex = at
    if (pattern.test(text)) return true
  }
  return false
}

/** Tries each pattern only where it may start. That is many times quicker than a search with each. */
export class Signs {
  readonly #signs: Sign[]
  /** It takes a few milliseconds to make, and most commands scan nothing. */
  #sieve: Sieve | undefined

  constructor(...signs: Sign[]) {
    this.#signs = signs
  }

  areIn(text: string): boolean {
    const sieve = (this.#sieve ??= sieveOf(this.#signs))
    const bytes = lowBytes(text)
    for (let at = 0; (at = nextWindow(sieve, bytes, at, text.length)) < text.length; at += 2) {
      const found = sieve.front[bytes.getUint16(at, true)]! & sieve.back[bytes.getUint16(at + 2, true)]!
      if (matchesAt(sieve, text, at, found) || matchesAt(sieve, text, at + 1, found >>> GROUPS)) return true
    }
    return false
  }
}

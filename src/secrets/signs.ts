// One quick pass over a text for the signs of a secret. Every stored byte goes through it.
import { addTo } from '../model/json.ts'

/** What shows that a text is worth a closer look. */
export interface Sign {
  /** Each match of the pattern begins with one of these, in any case if it ignores case. Each has three characters or more. */
  starts: string[]
  pattern: RegExp
}

/** The text is looked at through a window of two pairs of characters, which moves on by one pair. */
const WINDOW = 4

/** Starts share this many groups. Group n has bit n for a start at the window's first character, and bit n + 16 for its second. */
const GROUPS = 16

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

/** Setting these bits puts the four letters of a 32-bit word in lower case. */
const LOWER_CASE = 0x20202020

const SLOT_BITS = 14

/** A hash of the first three letters of a word, in any case. */
const slotOf = (word: number): number => Math.imul((word | LOWER_CASE) << 8, 0x9e3779b1) >>> (32 - SLOT_BITS)

/** The first bytes of one start, as a word in lower case. `mask` covers as many bytes as the start has. */
interface Start<S> {
  word: number
  mask: number
  sign: S
  pattern: RegExp
}

interface Sieve<S> {
  /** By pair of bytes: the bits of the groups that allow it, in each half of the window. */
  front: Int32Array
  back: Int32Array
  /** By slot: whether it has any starts, and which. */
  isTaken: Uint8Array
  starts: Map<number, Start<S>[]>
}

function allow(table: Int32Array, lows: number[] = ANY_BYTE, highs: number[] = ANY_BYTE, bit: number): void {
  for (const high of highs) for (let at = 0; at < lows.length; at++) table[(high << 8) | lows[at]!]! |= bit
}

/**
 * A group also lets through every blend of its starts. So like starts go together, and those that begin with capitals
 * or digits, whose blends are rare in text, share two groups to leave the others small.
 */
function groupsOf(keys: string[]): Map<string, number> {
  const isRare = (key: string): boolean => /^[A-Z\d\x1b%]/.test(key)
  const spread = (some: string[], first: number, count: number): [string, number][] =>
    some.toSorted().map((key, index) => [key, first + Math.floor((index * count) / some.length)])
  const common = keys.filter((key) => !isRare(key))
  const isShort = (key: string): boolean => key.length < WINDOW
  return new Map([
    ...spread(keys.filter(isRare), 0, 2),
    ...spread(common.filter(isShort), 2, 2),
    ...spread(
      common.filter((key) => !isShort(key)),
      4,
      GROUPS - 4,
    ),
  ])
}

function sieveOf<S extends Sign>(signs: S[]): Sieve<S> {
  const [front, back] = [new Int32Array(1 << 16), new Int32Array(1 << 16)]
  const isTaken = new Uint8Array(1 << SLOT_BITS)
  const starts = new Map<number, Start<S>[]>()
  const keysOf = (sign: S): string[] => [...new Set(sign.starts.map((start) => start.slice(0, WINDOW)))]
  const groups = groupsOf([...new Set(signs.flatMap(keysOf))])
  for (const sign of signs) {
    const pattern = new RegExp(sign.pattern, `${sign.pattern.flags}y`)
    for (const key of keysOf(sign)) {
      const cases = pattern.ignoreCase ? [key.toLowerCase(), key.toUpperCase()] : [key]
      const bytes = key.split('').map((_, at) => cases.map((text) => text.charCodeAt(at)))
      const bit = 1 << groups.get(key)!
      allow(front, bytes[0], bytes[1], bit)
      allow(front, undefined, bytes[0], bit << GROUPS)
      allow(back, bytes[2], bytes[3], bit)
      allow(back, bytes[1], bytes[2], bit << GROUPS)
      const mask = (-1 >>> (8 * (WINDOW - key.length))) | 0
      const word = bytes.reduce((bits, [byte], at) => bits | (byte! << (8 * at)), LOWER_CASE) & mask
      isTaken[slotOf(word)] = 1
      addTo(starts, slotOf(word), { word, mask, sign, pattern })
    }
  }
  return { front, back, isTaken, starts }
}

/** The first in which a pattern may start. A call in this loop, however rare, would halve its speed. */
function nextWindow({ front, back, isTaken }: Sieve<Sign>, bytes: DataView, from: number, end: number): number {
  let allowed = front[bytes.getUint16(from, true)]!
  let at = from
  for (; at < end; at += 2) {
    const pair = bytes.getUint16(at + 2, true)
    const mayStart = (allowed & back[pair]!) !== 0
    if (mayStart && isTaken[slotOf(bytes.getInt32(at, true))]! | isTaken[slotOf(bytes.getInt32(at + 1, true))]!) break
    allowed = front[pair]!
  }
  return at
}

/** Tries each pattern only where it may start. That is many times quicker than a search with each. */
export class Signs<S extends Sign = Sign> {
  readonly #signs: S[]
  /** It takes a few milliseconds to make, and most commands scan nothing. */
  #sieve: Sieve<S> | undefined

  constructor(...signs: S[]) {
    this.#signs = signs
  }

  areIn(text: string): boolean {
    return this.#search(text, () => true)
  }

  /** Where each sign stands in a text, in order. */
  positionsIn(text: string): Map<S, number[]> {
    const positions = new Map<S, number[]>()
    this.#search(text, (sign, at) => {
      addTo(positions, sign, at)
      return false
    })
    return positions
  }

  /** Reports each sign until `isEnough` returns true, and returns whether it did. */
  #search(text: string, isEnough: (sign: S, at: number) => boolean): boolean {
    const sieve = (this.#sieve ??= sieveOf(this.#signs))
    const bytes = lowBytes(text)
    for (let window = 0; (window = nextWindow(sieve, bytes, window, text.length)) < text.length; window += 2) {
      for (let at = window; at < window + 2; at++) {
        const seen = bytes.getInt32(at, true) | LOWER_CASE
        if (!sieve.isTaken[slotOf(seen)]) continue
        for (const { word, mask, sign, pattern } of sieve.starts.get(slotOf(seen))!) {
          if ((seen & mask) !== word) continue
          pattern.lastIndex = at
          if (pattern.test(text) && isEnough(sign, at)) return true
        }
      }
    }
    return false
  }
}

// One quick pass over a text for the signs of a secret. Every stored byte goes through it.

/** What shows that a text is worth a closer look. */
export interface Sign {
  /** Each match of the pattern begins with one of these, in some case. */
  starts: string[]
  pattern: RegExp
}

/** A place in a text is told by the three characters from there on, each as one of 64 codes. */
const PLACE_CHARS = 3
const CODE_BITS = 6

const scratch = Buffer.allocUnsafe(256 * 1024)

/** Good until the next call. Bytes are quicker to go through, and starts are ASCII, so a low byte can stand for its character. */
function lowBytes(text: string): Buffer {
  return text.length > scratch.length ? Buffer.from(text, 'latin1') : scratch.subarray(0, scratch.write(text, 'latin1'))
}

/** Tries each of up to eight patterns only where it may start. That is several times quicker than a search with each. */
export class Signs {
  readonly #patterns: RegExp[]
  /** By byte. It is 0 for those that no start has. */
  readonly #codes = new Uint8Array(256)
  /** By place: a bit for each pattern that may start there. */
  readonly #starting = new Uint8Array(1 << (CODE_BITS * PLACE_CHARS))

  constructor(...signs: Sign[]) {
    this.#patterns = signs.map(({ pattern }) => new RegExp(pattern, `${pattern.flags}y`))
    const starts = signs.map((sign) => sign.starts.map((start) => start.slice(0, PLACE_CHARS).toLowerCase()))
    for (const [index, char] of [...new Set(starts.flat().join(''))].entries())
      this.#codes[char.charCodeAt(0)] = this.#codes[char.toUpperCase().charCodeAt(0)] = index + 1
    for (const [index, own] of starts.entries()) for (const start of own) this.#mark(start, 1 << index)
  }

  areIn(text: string): boolean {
    const bytes = lowBytes(text)
    for (let at = bytes.length; (at = this.#startBefore(bytes, at)) >= 0;) {
      const bits = this.#starting[this.#placeAt(bytes, at)]!
      for (const [index, pattern] of this.#patterns.entries()) {
        pattern.lastIndex = at
        if ((bits >> index) & 1 && pattern.test(text)) return true
      }
    }
    return false
  }

  /** A short start stands for all the places that begin with it. */
  #mark(start: string, bit: number): void {
    const first = this.#placeAt(Buffer.from(start), 0)
    const count = 1 << (CODE_BITS * (PLACE_CHARS - start.length))
    for (let place = first; place < first + count; place++) this.#starting[place]! |= bit
  }

  #placeAt(bytes: Buffer, at: number): number {
    let place = 0
    for (let next = at; next < at + PLACE_CHARS; next++)
      place = (place << CODE_BITS) | (next < bytes.length ? this.#codes[bytes[next]!]! : 0)
    return place
  }

  /** Or -1. A call in this loop, however rare, would halve its speed. */
  #startBefore(bytes: Buffer, end: number): number {
    const codes = this.#codes
    const starting = this.#starting
    let place = this.#placeAt(bytes, end)
    for (let at = end - 1; at >= 0; at--) {
      place = (place >> CODE_BITS) | (codes[bytes[at]!]! << (2 * CODE_BITS))
      if (starting[place] !== 0) return at
    }
    return -1
  }
}

// A Bloom filter over the letters and digits of some bytes, an eighth of their size.

/** Each run of so many letters and digits sets one bit. */
const GRAM = 6

const IS_WORD_BYTE = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(/[A-Za-z0-9]/.test(String.fromCharCode(byte))),
)

/** Shifts one more character into the last `GRAM`, of which it keeps five bits each. */
const rolled = (gram: number, code: number): number =>
  ((gram << 5) ^ ((code ^ (code >> 5)) & 31)) & (2 ** (5 * GRAM) - 1)

export class WordFilter {
  readonly #bits: Uint8Array

  constructor(parts: Uint8Array[]) {
    this.#bits = new Uint8Array(64 + Math.ceil(parts.reduce((sum, { length }) => sum + length, 0) / 8))
    for (const bytes of parts) {
      for (let at = 0, run = 0, gram = 0; at < bytes.length; at++) {
        run = IS_WORD_BYTE[bytes[at]!] ? run + 1 : 0
        gram = rolled(gram, bytes[at]!)
        if (run < GRAM) continue
        const bit = this.#bitOf(gram)
        this.#bits[bit >>> 3]! |= 1 << (bit & 7)
      }
    }
  }

  /** False only if the bytes lack this run of letters and digits. */
  mayHave(word: string): boolean {
    for (let at = 0, gram = 0; at < word.length; at++) {
      gram = rolled(gram, word.charCodeAt(at))
      const bit = this.#bitOf(gram)
      if (at >= GRAM - 1 && !(this.#bits[bit >>> 3]! & (1 << (bit & 7)))) return false
    }
    return true
  }

  #bitOf(gram: number): number {
    return (Math.imul(gram, 0x9e3779b1) >>> 1) % (this.#bits.length * 8)
  }
}

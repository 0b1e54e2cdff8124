// Lines from a stream of bytes.
import { isUtf8 } from 'node:buffer'
import { DslError, located } from '../model/errors.ts'
import { MAX_ROW_BYTES, tooLarge } from '../model/json.ts'

export const LF = 0x0a

export interface Line {
  bytes: Buffer
  number: number
  /** Of its first byte. */
  offset: number
  /** False for a last line without LF, which its writer may not have finished. */
  ended: boolean
}

/** Cuts a stream at byte 0x0A, and never holds more than one line. */
export class LineSplitter {
  readonly #file: string
  #parts: Buffer[] = []
  #size = 0
  #number: number
  #offset: number

  constructor(file: string, { line, offset } = { line: 1, offset: 0 }) {
    this.#number = line
    this.#offset = offset
    this.#file = file
  }

  *push(piece: Buffer): Generator<Line> {
    let start = 0
    for (let end: number; (end = piece.indexOf(LF, start)) >= 0; start = end + 1) {
      this.#keep(piece.subarray(start, end))
      yield this.#take(true)
    }
    if (start < piece.length) this.#keep(piece.subarray(start))
  }

  *end(): Generator<Line> {
    if (this.#size > 0) yield this.#take(false)
  }

  #keep(part: Buffer): void {
    this.#parts.push(part)
    this.#size += part.length
    if (this.#size > MAX_ROW_BYTES) throw located(tooLarge(), { file: this.#file, line: this.#number })
  }

  #take(ended: boolean): Line {
    const bytes = this.#parts.length === 1 ? this.#parts[0]! : Buffer.concat(this.#parts)
    this.#parts = []
    this.#size = 0
    const offset = this.#offset
    this.#offset += bytes.length + 1
    return { bytes, number: this.#number++, offset, ended }
  }
}

/** A line's text without a byte order mark, CR or padding. Other encodings are refused, never guessed at. */
export function lineText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString().trim()
  throw new DslError('BAD_SOURCE', 'the text is not UTF-8', { remedy: 'Save the file as UTF-8.' })
}

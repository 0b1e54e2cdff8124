// A fixture's text is as long as its log. It is made as a list of passages, so that a check can keep only their hashes.
import { ByteReader } from '../io/byte-reader.ts'
import { sha256 } from '../io/hash.ts'

export interface Passage {
  chars: number
  byteCount: number
  hash: string
  /** Absent if the passage is only to be compared. */
  bytes?: Buffer
}

export function passageOf(text: string, keepsBytes: boolean): Passage {
  const bytes = Buffer.from(text)
  return { chars: text.length, byteCount: bytes.length, hash: sha256(bytes), bytes: keepsBytes ? bytes : undefined }
}

/** Whether a stream has these passages, and nothing after them. */
export function consistsOf(stream: Iterable<Buffer>, passages: readonly Passage[]): boolean {
  const reader = new ByteReader(stream)
  try {
    return (
      passages.every(({ byteCount, hash }) => sha256(reader.take(byteCount)) === hash) && reader.peek(1).length === 0
    )
  } finally {
    reader.close()
  }
}

// Finds where a log already holds values that have just turned out to be secrets.
import type { SessionEvent, TextPart } from '../model/events.ts'
import { findBlobRefs } from '../model/messages.ts'
import { notStream } from '../model/stream.ts'
import { placesOf } from '../secrets/places.ts'
import { withPlainWords } from '../secrets/readings.ts'
import { byStream, endsStream, streamedTexts, textAt } from '../secrets/streams.ts'
import { WordFilter } from '../secrets/word-filter.ts'
import { BLOB_MARK } from '../storage/blobs.ts'
import { blobTexts, textWindows } from './credentials.ts'
import type { Piece } from './history.ts'
import type { StoredSnapshot } from './stored-snapshot.ts'

/** To build a piece's filter costs about as much as to read and search the piece this often. */
const READS_BEFORE_FILTER = 8

/** For more values than this, it is quicker to parse a piece once than to search its bytes for each. */
const MOST_BYTE_SEARCHES = 64

/** Escapes change a value's other characters, so only its letters and digits are searched for in bytes. */
function longestWord(value: string): string {
  return (value.match(/[A-Za-z0-9]+/g) ?? []).reduce((best, word) => (word.length > best.length ? word : best), '')
}

/** The first seq of each stream in a piece whose text no answer there repeats whole. */
function unansweredStreams({ history }: StoredSnapshot, piece: Piece): number[] {
  const starts: number[] = []
  let isInStream = false
  for (const row of history.segment(piece).rows) {
    if (!notStream(row) && !isInStream) starts.push(row.seq)
    if (isInStream && row.type === 'assistant/message') starts.pop()
    isInStream = !notStream(row) || (isInStream && !endsStream(row))
  }
  return starts
}

function streamAt(snapshot: StoredSnapshot, seq: number): Buffer[] {
  const [events = []] = byStream(snapshot.read(seq))
  return streamedTexts(events).map((slots) => Buffer.from(slots.map(textAt).join('')))
}

/** Nothing for bytes in which no colour code or escape breaks up a word. */
function plainForms(bytes: Buffer): Buffer[] {
  return [...textWindows(bytes)].flatMap((text) => {
    const plain = withPlainWords(text)
    return plain.length < text.length ? Buffer.from(plain) : []
  })
}

/** A writer keeps one of these, so that a session which shows a new secret in each message is not read again for each. */
export class LookBack {
  /** By the key of a sealed piece: how often it has been read, and later its filter. */
  readonly #pieces = new Map<string, number | WordFilter>()
  /** By the first seq of a piece: how many of its first bytes are known to have all their words whole. A piece only grows. */
  readonly #plainBytes = new Map<number, number>()

  /** The first place of each value in some of a session's pieces, before the seq `until`, in the order of the log. */
  placesOf(values: string[], snapshot: StoredSnapshot, pieces: Piece[], until: number): Map<string, TextPart[]> {
    const places = new Map<string, TextPart[]>()
    const words = new Map(values.map((value) => [value, longestWord(value)]))
    for (const piece of pieces) {
      if (piece.firstSeq >= until || words.size === 0) break
      // A stream that starts in the piece is read to its end.
      function* events(): Generator<SessionEvent> {
        for (const group of byStream(snapshot.read(piece.firstSeq, until - 1))) {
          yield* group
          if (group.at(-1)!.seq >= piece.lastSeq) return
        }
      }
      for (const [value, place] of placesOf(this.#likelyIn(piece, snapshot, words), events(), blobTexts(snapshot))) {
        places.set(value, place)
        words.delete(value)
      }
    }
    return places
  }

  #likelyIn(piece: Piece, snapshot: StoredSnapshot, words: Map<string, string>): string[] {
    const known = this.#pieces.get(piece.key ?? '') ?? 0
    let left = [...words].filter(([, word]) => typeof known === 'number' || known.mayHave(word))
    if (left.length > 0 && left.length <= MOST_BYTE_SEARCHES) {
      const parts = this.#bytesOf(snapshot, piece)
      left = left.filter(([, word]) => parts.some((bytes) => bytes.includes(word)))
    }
    if (piece.key && typeof known === 'number')
      this.#pieces.set(
        piece.key,
        known < READS_BEFORE_FILTER ? known + 1 : new WordFilter(this.#bytesOf(snapshot, piece)),
      )
    return left.map(([value]) => value)
  }

  /** Bytes in which each word of a piece stands whole: its rows, the blobs that they name, and its streams' joined texts. */
  #bytesOf(snapshot: StoredSnapshot, piece: Piece): Buffer[] {
    const { bytes } = snapshot.history.segment(piece)
    const plainRows = plainForms(bytes.subarray(this.#plainBytes.get(piece.firstSeq) ?? 0))
    if (plainRows.length === 0) this.#plainBytes.set(piece.firstSeq, bytes.length)
    const events = bytes.includes(BLOB_MARK) ? [...snapshot.read(piece.firstSeq, piece.lastSeq)] : []
    const blobs = events.flatMap(({ data }) => findBlobRefs(data)).map((ref) => snapshot.blob(ref))
    const streams = unansweredStreams(snapshot, piece).flatMap((seq) => streamAt(snapshot, seq))
    return [bytes, ...plainRows, ...[...blobs, ...streams].flatMap((part) => [part, ...plainForms(part)])]
  }
}

// Masks the credentials in the lines that `grep` and `log` quote from a log.
import { gistOf } from '../fold/gist.ts'
import type { StoreContext } from '../log/context.ts'
import { fingerprint } from '../log/credentials.ts'
import { FalseAlarms } from '../log/false-alarms.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import { Masker } from '../secrets/masker.ts'
import { Scanner } from '../secrets/scanner.ts'
import { PLACEHOLDER } from '../secrets/secret.ts'
import { FamilySecrets } from '../store/known-secrets.ts'

/** A line, and where in it a pattern matched. The index is -1 if it did not. */
export interface MatchedLine {
  text: string
  index: number
}

export class ExcerptMasker {
  readonly #secrets = new FamilySecrets()
  readonly #maskers = new Map<KnownSecrets, Masker>()
  readonly #falseAlarms: FalseAlarms

  constructor(context: StoreContext) {
    this.#falseAlarms = new FalseAlarms(context)
  }

  /** Returns the masker for the text of one event. */
  at(snapshot: StoredSnapshot, seq: number): Masker {
    const known = this.#secrets.at(snapshot, seq)
    if (!this.#maskers.has(known))
      this.#maskers.set(known, new Masker({ known, fingerprint, isAllowed: this.#falseAlarms.has }))
    return this.#maskers.get(known)!
  }

  /** Returns a function that takes a session's events in turn, also ones that come later, and gives the masked gist of each. */
  gists(snapshot: StoredSnapshot): (event: SessionEvent) => string {
    const masker = this.at(snapshot, snapshot.lastSeq)
    const scanner = new Scanner(this.#secrets.at(snapshot, snapshot.lastSeq))
    return (event) => {
      const found = scanner.event(event).filter((secret) => !this.#falseAlarms.has(secret))
      // No rule finds a credential in one piece of a stream.
      const isPiece = event.type === 'assistant/chunk' && (scanner.unfinished || found.length > 0)
      return isPiece ? `${event.data.chunk.type} …` : masker.text(gistOf(event), true)
    }
  }
}

/** Masks the lines of one text together, since a private key spans many. A match inside a credential moves to its placeholder. */
export function maskedLines(lines: MatchedLine[], masker: Masker, name?: string): MatchedLine[] {
  const pieces = lines.flatMap(({ text, index }) => {
    const at = Math.max(index, 0)
    return [text.slice(0, at), text.slice(at, at + 1), text.slice(at + 1), '\n']
  })
  pieces.pop()
  const masked = masker.pieces(pieces, true, name)
  if (masked === pieces) return lines
  let placeholder = ''
  return lines.map((line, number) => {
    const [before, first, after] = masked.slice(number * 4, number * 4 + 3) as [string, string, string]
    const startsInSecret = masked[number * 4 - 1] === ''
    const lead = (startsInSecret ? placeholder : '') + before
    const text = lead + first + after
    placeholder = text.match(PLACEHOLDER)?.at(-1) ?? placeholder
    if (line.index < 0) return { text, index: -1 }
    const isInSecret = first === '' && line.index < line.text.length
    return { text, index: isInSecret ? lead.lastIndexOf('[REDACTED:') : lead.length }
  })
}

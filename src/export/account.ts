// Finds what a log tells of the account that an agent was logged in with.
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { findBlobRefs } from '../model/messages.ts'

/** Claude Code tells its model this in the first message, and the model may repeat the address anywhere. */
const ACCOUNT_ADDRESS = /The user's email address is ([\p{L}\p{N}_.%+'-]{1,64}@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)*)/gu

/** A segment with neither text has no address in its rows, and refers to no blob. */
const MARKS = ['email address is ', '"$blob"']

function* candidateEvents({ history }: StoredSnapshot): Generator<SessionEvent> {
  for (const piece of history.pieces) {
    const isCandidate = history.withSegment(piece, ({ bytes }) => MARKS.some((mark) => bytes.includes(mark)))
    if (isCandidate) yield* history.events(piece.firstSeq, piece.lastSeq)
  }
}

export function accountAddresses(family: StoredSnapshot[]): string[] {
  const addresses = new Set<string>()
  for (const snapshot of family) {
    for (const { data } of candidateEvents(snapshot)) {
      const blobs = findBlobRefs(data).filter(({ mediaType }) => /^text\/|json/.test(mediaType))
      for (const text of [JSON.stringify(data), ...blobs.map((ref) => snapshot.blob(ref).toString())])
        for (const [, address] of text.matchAll(ACCOUNT_ADDRESS)) addresses.add(address!)
    }
  }
  return [...addresses].toSorted()
}

// The credentials that a listing must know by their values, since no rule finds a password where it stands bare.
import { blobTexts, learnSecrets, namedKin, readPlace } from '../log/credentials.ts'
import { ownPieces } from '../log/history.ts'
import { cachedFor, type StoredSnapshot } from '../log/stored-snapshot.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import type { TextPart } from '../model/events.ts'
import { KnownSecrets } from '../secrets/known.ts'
import { placeOf } from '../secrets/places.ts'
import type { SessionFiles } from '../storage/session-files.ts'
import { openIn } from './subagents.ts'

/** A writer withholds a session from the first place of any known credential, so no event before that holds one. */
export function mayHoldCredential({ manifest }: Pick<SessionFiles, 'manifest'>, seq: number): boolean {
  return seq >= (manifest.withheld?.firstSeq ?? Infinity)
}

const kindOf = (value: string, known: KnownSecrets): string => known.find(value)[0]!.kind

/** Undefined if the value stands in no event, as one in the session's meta does. */
function placeIn(snapshot: StoredSnapshot, value: string): TextPart[] | undefined {
  const { history } = snapshot
  // However a value is escaped, its letters and digits stand as they are.
  const [letters = ''] = (value.match(/[A-Za-z0-9]+/g) ?? []).toSorted((a, b) => b.length - a.length)
  const piece = history.pieces.find((one) => history.mayHold(one, letters))
  return placeOf(value, history.events(piece?.firstSeq), blobTexts(snapshot))
}

/** To search a whole log for credentials is slow. The cache must not hold them, so it holds where they stand. */
function learnByPlaces(snapshot: StoredSnapshot, known: KnownSecrets): void {
  const { history, context } = snapshot
  const found = new KnownSecrets()
  try {
    const places = cachedFor(ownPieces(history.files), context.cache, 'secret-places', () => {
      learnSecrets(snapshot, found)
      return found.values.map((value) => ({ kind: kindOf(value, found), place: placeIn(snapshot, value) }))
    })
    if (found.size > 0) return
    if (places.some(({ place }) => !place)) return learnSecrets(snapshot, found)
    for (const { kind, place } of places) for (const value of readPlace(snapshot, place!)) found.add(value, kind)
  } finally {
    known.addAll(found)
  }
}

/** Reads a session only if it is withheld, and then once for itself and all the sessions that it has started. */
export class FamilySecrets {
  readonly #families = new Map<string, { known: KnownSecrets; visited: Set<string> }>()

  /** Returns the same object for all of a family, which by then has the credentials that this session may hold at a seq. */
  at(snapshot: StoredSnapshot, seq: number): KnownSecrets {
    const name = snapshot.header.meta.subagentOf?.session ?? snapshot.id
    if (!this.#families.has(name)) this.#families.set(name, { known: new KnownSecrets(), visited: new Set() })
    const { known, visited } = this.#families.get(name)!
    if (visited.has(snapshot.id) || !mayHoldCredential(snapshot.history.files, seq)) return known
    const context = { ...snapshot.context, warn: () => {} }
    const queue = new Set([snapshot.id])
    for (const id of queue) {
      if (visited.has(id)) continue
      visited.add(id)
      try {
        const member = id === snapshot.id ? snapshot : openIn(context, id)
        if (!member.history.files.manifest.withheld) continue
        for (const next of [...namedKin(member), ...member.history.lineage.map((one) => one.id)]) queue.add(next)
        learnByPlaces(member, known)
      } catch (error) {
        // What stands before any damage has been learned.
        rethrowUnlessSessionFault(error)
      }
    }
    return known
  }
}

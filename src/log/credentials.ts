// What a store knows of the credentials in its sessions, beyond what the rules find.
import { isUtf8 } from 'node:buffer'
import { join } from 'node:path'
import { sha256 } from '../io/hash.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import type { SessionEvent, TextPart } from '../model/events.ts'
import { isSessionId } from '../model/ids.ts'
import { findBlobRefs } from '../model/messages.ts'
import { KnownSecrets } from '../secrets/known.ts'
import { type BlobText, textsOf, valuesAt } from '../secrets/places.ts'
import { Scanner } from '../secrets/scanner.ts'
import type { Secret } from '../secrets/secret.ts'
import { type SessionDir, sessionDir, SET_ASIDE, type Volume } from '../storage/layout.ts'
import { SECRETS_MARK } from '../storage/rows.ts'
import { ignoredExtent } from '../storage/withholding.ts'
import type { StoreContext } from './context.ts'
import { StoredSnapshot } from './stored-snapshot.ts'

/** Names a key without giving it away. Never for a secret that can be guessed. */
export function fingerprint(key: string): string {
  return sha256(key).slice(0, 12)
}

/** Bytes that are no text are read one character each, so that writing them back gives the same bytes. */
export function encodingOf(bytes: Uint8Array): 'utf8' | 'latin1' {
  return isUtf8(bytes) ? 'utf8' : 'latin1'
}

/** More than this does not fit in one string. The windows overlap by more than the longest secret. */
const WINDOW_BYTES = 256 * 1024 * 1024

/** A blob, or bytes that are set aside, as texts to scan. */
export function* textWindows(bytes: Uint8Array): Generator<string> {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  for (let at = 0; at < buffer.length; at += WINDOW_BYTES)
    yield buffer.toString(encodingOf(buffer), at, at + WINDOW_BYTES + 20_000)
}

export function secretsInBytes(bytes: Uint8Array, scanner: Scanner): Secret[] {
  let found: Secret[] = []
  for (const text of textWindows(bytes)) found = found.concat(scanner.value(text))
  return found
}

export function blobTexts(snapshot: StoredSnapshot): BlobText {
  return (ref) => textWindows(snapshot.blob(ref)).next().value ?? ''
}

export function* setAsideFiles({ volume: { disk }, dir }: SessionDir): Generator<[path: string, bytes: Buffer]> {
  for (const name of disk.list(join(dir, SET_ASIDE)).toSorted()) {
    const path = join(dir, SET_ASIDE, name)
    const stat = disk.stat(path)
    if (stat?.size && !stat.isDirectory) yield [path, disk.read(path)!]
  }
}

const DELTAS_AHEAD = 1000

export type ReadPlace = (place: readonly TextPart[]) => string[]

/** Reads what stands at places in a session, and parses each event once. `next` is an event that is not in the log yet. */
export function placeReader(snapshot: StoredSnapshot, next?: SessionEvent): ReadPlace {
  const texts = new Map<number, string[]>()
  const textsAt = (seq: number): string[] => {
    if (texts.has(seq)) return texts.get(seq)!
    // A packed row is parsed as a whole, and a stream's next secret is likely to be in it too.
    const events = seq === next?.seq ? [next] : snapshot.read(seq, seq + DELTAS_AHEAD, (row) => row.seq <= seq)
    for (const event of events) texts.set(event.seq, textsOf(event.data, blobTexts(snapshot)))
    return texts.get(seq) ?? []
  }
  return (place) => valuesAt(place, textsAt)
}

/** Teaches `known` the credential that an event points at. Returns its spellings. */
export function learnPlace(read: ReadPlace, place: readonly TextPart[], known: KnownSecrets): string[] {
  const values = read(place)
  for (const value of values) known.add(value, 'credential')
  return values
}

/** Teaches `known` all the credentials that a session's events point at. */
function learnPlaces(snapshot: StoredSnapshot, known: KnownSecrets): void {
  const { history } = snapshot
  for (const { firstSeq, lastSeq } of history.pieces.filter((piece) => history.mayHold(piece, SECRETS_MARK))) {
    for (const event of history.events(firstSeq, lastSeq)) {
      const read = placeReader(snapshot)
      for (const place of event.secrets ?? []) learnPlace(read, place, known)
    }
  }
}

function searchSecrets(snapshot: StoredSnapshot, known: KnownSecrets): void {
  const scanner = new Scanner(known)
  learnPlaces(snapshot, known)
  scanner.value(snapshot.header.meta)
  for (const event of snapshot.read()) {
    scanner.event(event)
    for (const ref of findBlobRefs(event.data)) secretsInBytes(snapshot.blob(ref), scanner)
  }
  scanner.finish()
}

/** By session. `key` names the sealed log that was searched. */
type Searched = Map<string, { key: string; found: KnownSecrets }>

/** Each subagent needs its parent's secrets, which no cache on disk may hold. */
const lastSearched = new WeakMap<Volume, Searched>()

/** Teaches `known` every secret of a session that the rules would miss where it stands alone. */
export function learnSecrets(snapshot: StoredSnapshot, known: KnownSecrets): void {
  const { id, context, history } = snapshot
  const searched: Searched = lastSearched.get(context.volume) ?? new Map()
  const sealed = history.pieces.at(-1)?.key
  // The last piece of a fork may be its parent's, which does not name the fork's header.
  const key = sealed && `${history.files.manifest.baseHead} ${sealed}`
  const last = searched.get(id)
  if (last && last.key === key) return known.addAll(last.found)
  const found = new KnownSecrets()
  try {
    searchSecrets(snapshot, found)
    if (key) lastSearched.set(context.volume, searched.set(id, { key, found }))
  } finally {
    // What stands before any damage is a secret all the same.
    known.addAll(found)
  }
}

/** The names that a session gives for its subagents, and for the session that started it. Secrets travel between these. */
export function namedKin({ header, spawns }: StoredSnapshot): string[] {
  const parent = header.meta.subagentOf?.session
  return [parent, ...spawns.map(({ session }) => session)].filter(isSessionId)
}

/** Teaches `known` the secrets of those of these sessions that are withheld, and of their withheld kin. */
export function learnFromWithheld(context: StoreContext, ids: string[], known: KnownSecrets, except?: string): void {
  const queue = new Set(ids)
  for (const id of queue) {
    try {
      const session = sessionDir(context.volume, id)
      if (id === except || ignoredExtent(session) === undefined) continue
      const snapshot = new StoredSnapshot({ ...context, warn: () => {} }, session)
      learnSecrets(snapshot, known)
      for (const next of namedKin(snapshot)) queue.add(next)
    } catch (error) {
      rethrowUnlessSessionFault(error)
    }
  }
}

/** The secrets of these sessions, and of the withheld ones that they are forks, parents or subagents of. */
export function secretsAround(snapshots: StoredSnapshot[]): KnownSecrets {
  const known = new KnownSecrets()
  for (const snapshot of snapshots) learnSecrets(snapshot, known)
  // A fork does not have what its parents went on to show, and a subagent not what its parent did.
  const related = snapshots.flatMap((one) => [...namedKin(one), ...one.history.lineage.map(({ id }) => id)])
  const others = related.filter((id) => !snapshots.some((one) => one.id === id))
  learnFromWithheld(snapshots[0]!.context, others, known)
  return known
}

// The store's list of values that look like secrets and are none.
import { join } from 'node:path'
import { replaceFile } from '../io/durable.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import { isSessionId } from '../model/ids.ts'
import { tryParseJson } from '../model/json.ts'
import { isPlace } from '../model/shapes.ts'
import { placesIn, placesOf, textsOf, valuesAt } from '../secrets/places.ts'
import type { Secret } from '../secrets/secret.ts'
import { ALLOWED, sessionDir, temporaryPath, type Volume } from '../storage/layout.ts'
import type { StoreContext } from './context.ts'
import { blobTexts, fingerprint, placeReader, type ReadPlace, setAsideFiles, textWindows } from './credentials.ts'
import { StoredSnapshot } from './stored-snapshot.ts'

/** In a place, this stands for what a session holds besides its events. */
const NO_SEQ = -1

/** Reads the places of a session that is gone, or whose name another has taken. */
const NOTHING: ReadPlace = () => []

function readLines({ disk, root }: Volume): string[] {
  const lines = String(disk.read(join(root, ALLOWED)) ?? '').split('\n')
  return lines.map((line) => line.trim()).filter(Boolean)
}

function otherTexts({ history: { files } }: StoredSnapshot): string[] {
  const setAside = [...setAsideFiles(files)].flatMap(([, bytes]) => [...textWindows(bytes)])
  return [...textsOf(files.manifest.header.meta, () => ''), ...setAside]
}

function linesFor(secrets: Secret[], snapshot: StoredSnapshot): string[] {
  const values = secrets.filter(({ guessable }) => guessable).map(({ value }) => value)
  const inEvents = placesOf(values, snapshot.read(), blobTexts(snapshot))
  const elsewhere = placesIn(
    values.filter((value) => !inEvents.has(value)),
    otherTexts(snapshot).map((text, index) => [{ seq: NO_SEQ, index, text }]),
  )
  return secrets.flatMap(({ value, guessable }) => {
    if (!guessable) return [fingerprint(value)]
    const place = inEvents.get(value) ?? elsewhere.get(value)
    if (!place) return []
    const [seq] = place.at(-1)!
    const { id, manifest } = seq === NO_SEQ ? snapshot.history.files : snapshot.history.pieceOf(seq).owner
    return [`${id} ${manifest.header.createdAt} ${JSON.stringify(place)}`]
  })
}

/**
 * The values that the user has said are no secrets. The file is meant for git, and has one a line. A key goes by its
 * fingerprint. What may be a password goes by where it stands, `SESSION CREATED_AT PLACE`, since its hash would give it away.
 */
export class FalseAlarms {
  readonly #context: StoreContext
  #fingerprints: Set<string> | undefined
  #values: Set<string> | undefined

  constructor(context: StoreContext) {
    // Reading a place is no reason to speak of its session.
    this.#context = { ...context, warn: () => {}, live: new Map() }
  }

  readonly has = ({ value, guessable }: Secret): boolean => {
    const lines = (): string[] => readLines(this.#context.volume)
    if (guessable) return (this.#values ??= this.#valuesOf(lines())).has(value)
    this.#fingerprints ??= new Set(lines().flatMap((line) => /^[0-9a-f]{12}(?=$|[\s#])/.exec(line) ?? []))
    return this.#fingerprints.has(fingerprint(value))
  }

  /** The caller holds the lock of the session that `snapshot` shows. */
  add(secrets: Secret[], snapshot: StoredSnapshot): void {
    const { volume } = this.#context
    const lines = new Set([...readLines(volume), ...linesFor(secrets, snapshot)])
    const text = `${[...lines].join('\n')}\n`
    replaceFile(volume.disk, join(volume.root, ALLOWED), text, temporaryPath(snapshot.history.files, 'allowed'))
  }

  #valuesOf(lines: string[]): Set<string> {
    const readers = new Map<string, ReadPlace>()
    const valuesIn = (line: string): string[] => {
      const [id, createdAt = '', json = ''] = line.split(' ')
      const place = tryParseJson(json)
      if (!isSessionId(id) || !isPlace(place)) return []
      const session = `${id} ${createdAt}`
      try {
        if (!readers.has(session)) {
          // A session that cannot be opened is tried once only.
          readers.set(session, NOTHING)
          readers.set(session, this.#readerOf(id, createdAt))
        }
        return readers.get(session)!(place)
      } catch (error) {
        rethrowUnlessSessionFault(error)
        return []
      }
    }
    return new Set(lines.flatMap(valuesIn))
  }

  /** Throws if the session is gone. */
  #readerOf(id: string, createdAt: string): ReadPlace {
    const snapshot = new StoredSnapshot(this.#context, sessionDir(this.#context.volume, id))
    if (String(snapshot.header.createdAt) !== createdAt) return NOTHING
    const inEvents = placeReader(snapshot)
    let others: string[] | undefined
    return (place) =>
      place[0]![0] === NO_SEQ ? valuesAt(place, () => (others ??= otherTexts(snapshot))) : inEvents(place)
  }
}

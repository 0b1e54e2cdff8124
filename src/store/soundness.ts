// Tells whether a session's sealed segments still match their hashes, for readers that take their answers from the cache.
import { xxh64 } from '../io/hash.ts'
import { inheritedHistory, type Piece } from '../log/history.ts'
import { isWorthCaching } from '../log/stored-snapshot.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import type { Cache } from '../storage/cache.ts'
import { segmentPath } from '../storage/layout.ts'
import type { Opened, Traces } from './traces.ts'

/** Changes whenever a sealed segment's file does, since no program can set back a file's change time. */
function stampOf({ owner }: Piece, file: string): string {
  const stat = owner.volume.disk.stat(segmentPath(owner, file))
  return xxh64(`${file} ${stat?.size} ${stat?.changedAt}`)
}

/** Gives `isSound` each sealed segment whose file has changed since it was last found sound, and caches what it says. */
function judgeChanged({ files, pieces }: Opened, cache: Cache, isSound: (piece: Piece) => boolean): void {
  const sealed = pieces.filter(({ key }) => key !== undefined)
  if (!isWorthCaching(sealed)) return sealed.forEach(isSound)
  const key = `sound-${xxh64(files.id)}`
  const known = new Set(cache.get<string[]>(files.id, key))
  const stamps = sealed.map((piece, index) => stampOf(piece, files.manifest.sealed[index]!.file))
  const sound = stamps.filter((stamp, index) => known.has(stamp) || isSound(sealed[index]!))
  if (sound.some((stamp) => !known.has(stamp))) cache.set(files.id, key, sound)
}

/** To load a segment checks its hash, and throws if that differs. */
function checkOwnSegments(session: Opened, cache: Cache): void {
  judgeChanged(session, cache, (piece) => Boolean(piece.load()))
}

/** Spares the next reader from hashing the segments that a writer has just hashed and sealed. */
export function noteSound(session: Opened, cache: Cache, written: Piece[]): void {
  const pieces = new Set(written)
  judgeChanged(session, cache, (piece) => pieces.has(piece))
}

/**
 * A cached summary or sum is keyed by the manifest, and so outlives damage to the segments that it was made from.
 * This check makes a reader with a cache fail where one without a cache would.
 */
export class Soundness {
  readonly #traces: Traces
  readonly #cache: Cache
  /** By id, whether a session and all its ancestors are sound. */
  readonly #lineages = new Map<string, boolean>()

  constructor(traces: Traces, cache: Cache) {
    this.#traces = traces
    this.#cache = cache
  }

  /** Throws the first fault in the session's own segments, or in what it inherits. */
  check(session: Opened): void {
    checkOwnSegments(session, this.#cache)
    if (!session.parent || this.#isLineageSound(session.parent.id)) return
    // An ancestor is damaged, which the part that the fork inherits need not be.
    for (const piece of inheritedHistory(session.files).pieces) piece.load()
  }

  /** A loop, since forks can be nested deeper than the stack allows. */
  #isLineageSound(id: string): boolean {
    const visited = new Set<string>()
    let next: string | undefined = id
    let isSound: boolean
    try {
      while (next !== undefined && !this.#lineages.has(next) && !visited.has(next)) {
        visited.add(next)
        const ancestor = this.#traces.open(next)
        checkOwnSegments(ancestor, this.#cache)
        next = ancestor.parent?.id
      }
      isSound = next === undefined || this.#lineages.get(next) === true
    } catch (error) {
      rethrowUnlessSessionFault(error)
      isSound = false
    }
    for (const one of visited) this.#lineages.set(one, isSound)
    return isSound
  }
}

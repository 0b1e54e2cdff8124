// Has a second thread check about half of a large store. Only where nothing is found does that count: a session with any
// finding is checked again in one piece, so that what is reported never depends on where it was cut.
import { LF } from '../io/line-splitter.ts'
import { coresFor, Thread } from '../io/thread.ts'
import { orElse } from '../model/errors.ts'
import { pluginTypes } from '../model/registry.ts'
import { notStream } from '../model/stream.ts'
import type { SessionDir } from '../storage/layout.ts'
import { headOf, type SealedSegment } from '../storage/manifest.ts'
import { peekRow } from '../storage/segment.ts'
import { findSealed, readManifest } from '../storage/session-files.ts'
import { type CheckContext, checkOnce, type Family, type SessionCheck } from './check-session.ts'

/** Less than this many segments' worth is checked before a thread is up to speed. */
const LEAST_SEGMENTS = 24

/** What the thread is to check: of each session, so many sealed segments from the start. */
export interface Share {
  root: string
  segmentBytes: number
  allowTypes: string[]
  counts: Map<string, number>
}

/** What the thread says of a session. `clean` is absent if it cannot vouch for its part. */
export interface Word {
  id: string
  clean?: Pick<SessionCheck, 'blobs' | 'spawns'> & { head: string }
}

const bytesOf = (sealed: SealedSegment[]): number => sealed.reduce((sum, { bytes }) => sum + bytes, 0)

/** A fork starts from its parent's check, and a withheld session will have a finding. */
function segmentsToShare(session: SessionDir): SealedSegment[] {
  const { manifest } = readManifest(session)
  return !manifest || manifest.fork || manifest.withheld ? [] : manifest.sealed
}

/** The first cut after so many bytes that is not in a stream, since the thread could not vouch for such a part. */
function cutAfter(session: SessionDir, sealed: SealedSegment[], bytes: number): number {
  let before = 0
  for (const [index, segment] of sealed.entries()) {
    before += segment.bytes
    const rows = before >= bytes ? findSealed(session, segment)?.bytes : undefined
    const last = rows && peekRow(rows, rows.lastIndexOf(LF, -2) + 1)
    if (last && notStream(last)) return index + 1
  }
  return sealed.length
}

export class Helper {
  readonly #context: CheckContext
  readonly #counts = new Map<string, number>()
  readonly #words = new Map<string, Word>()
  readonly #thread: Thread<Word> | undefined

  /** It takes the first of the sessions. One that cannot be read is left to its own check, which reports that. */
  constructor(context: CheckContext, sessions: SessionDir[]) {
    this.#context = context
    const { disk, root, segmentBytes } = context.volume
    const all = coresFor(disk) > 1 ? sessions.map((session) => orElse(() => segmentsToShare(session), [])) : []
    let left = bytesOf(all.flat()) / 2
    if (2 * left < LEAST_SEGMENTS * segmentBytes) return
    for (const [index, session] of sessions.entries()) {
      const count = left > 0 ? orElse(() => cutAfter(session, all[index]!, left), 0) : 0
      if (count > 0) this.#counts.set(session.id, count)
      left -= bytesOf(all[index]!)
    }
    const allowTypes = [...context.allowTypes, ...pluginTypes()]
    const share: Share = { root, segmentBytes, allowTypes, counts: this.#counts }
    this.#thread = new Thread('verify-thread', share)
  }

  /** Checks the rest of a session that the thread has a part of. Undefined unless both find nothing. */
  async check(
    session: SessionDir,
    onBytes: (count: number) => void,
    family: Family,
  ): Promise<SessionCheck | undefined> {
    const from = this.#counts.get(session.id)
    if (from === undefined) return undefined
    const rest = await checkOnce(this.#context, session, onBytes, family, { from })
    if (rest.findings.length > 0) return undefined
    while (!this.#words.has(session.id)) {
      const word = await this.#thread!.next()
      this.#words.set(word.id, word)
    }
    const { clean } = this.#words.get(session.id)!
    const { manifest } = rest.lineage[0]!
    if (clean?.head !== headOf(manifest, from)) return undefined
    onBytes(bytesOf(manifest.sealed.slice(0, from)))
    return { ...rest, blobs: [...new Set([...clean.blobs, ...rest.blobs])], spawns: [...clean.spawns, ...rest.spawns] }
  }

  stop(): void {
    this.#thread?.stop()
  }
}

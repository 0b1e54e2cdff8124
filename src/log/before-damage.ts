// What can still be shown of a damaged session: its events up to the damage.
import { basename } from 'node:path'
import { LF } from '../io/line-splitter.ts'
import { dataFault, type DslError } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import { readBlob } from '../storage/blobs.ts'
import { parseSegmentName, type SessionDir } from '../storage/layout.ts'
import { Segment } from '../storage/segment.ts'
import { readLogFile, readManifest } from '../storage/session-files.ts'
import type { StoreContext } from './context.ts'
import { type History, historyThrough } from './history.ts'
import { EventSnapshot, type Snapshot } from './snapshot.ts'

/** The events from `firstSeq` on, of the lines before the one that a fault names. Their own sums vouch for them. */
function eventsAbove(session: SessionDir, { file, line }: DslError, firstSeq: number): SessionEvent[] {
  if (!file || !line || parseSegmentName(basename(file))?.firstSeq !== firstSeq) return []
  const bytes = readLogFile(session, file) ?? Buffer.alloc(0)
  let end = 0
  for (let count = 1; count < line; count++) end = bytes.indexOf(LF, end) + 1
  const segment = new Segment(file, bytes.subarray(0, end), firstSeq, '')
  return [...segment.events(firstSeq, segment.checkRows() - 1)]
}

/** The first seq of the first segment that cannot be read, and why not. */
function firstFault(history: History): { from: number; fault: DslError } | undefined {
  for (const piece of history.pieces) {
    try {
      history.segment(piece)
    } catch (error) {
      return { from: piece.firstSeq, fault: dataFault(error) }
    }
  }
  return undefined
}

/** `met` is the fault that reading the session ran into. */
export function beforeDamage(context: StoreContext, session: SessionDir, met: DslError): Snapshot {
  const { manifest } = readManifest(session)
  if (!manifest) throw met
  const history = historyThrough({ ...session, manifest }, manifest.sealed.length)
  const { from, fault } = firstFault(history) ?? { from: history.lastSeq + 1, fault: met }
  const rest = eventsAbove(session, fault, from)
  const metas = history.lineage.map((owner) => owner.manifest.header.meta)
  return new EventSnapshot(
    {
      id: session.id,
      header: { ...manifest.header, meta: Object.assign({}, ...metas.toReversed()) },
      lastSeq: from + rest.length - 1,
      firstOwnSeq: history.firstOwnSeq,
      *events(first) {
        yield* history.events(first, from - 1)
        yield* rest
      },
      blob: (ref) => readBlob(history.lineage, ref),
    },
    context,
  )
}

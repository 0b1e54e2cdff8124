import { join } from 'node:path'
import { DslError, dataFault } from '../../model/errors.ts'
import { isSessionId } from '../../model/ids.ts'
import { isObject } from '../../model/json.ts'
import { pinHistory } from '../../session/branching.ts'
import { History } from '../../session/history.ts'
import { findParent } from '../../session/lineage.ts'
import { nextHead, NO_HEAD } from '../../storage/hash.ts'
import { cliName, MANIFEST, type SessionDir, sessionDir } from '../../storage/layout.ts'
import { encodeLine } from '../../storage/lines.ts'
import type { ForkEntry } from '../../storage/manifest.ts'
import { isSession, loadSessionFiles, readLogFile } from '../../storage/session-files.ts'
import type { Line } from './histories.ts'
import { intactLines } from './intact.ts'
import type { Side } from './survey.ts'

/**
 * A repair changes the heads after the damage, and so breaks the pins of forks from there on. This manifest row says
 * which session now holds each such pin's history, so that the forks can be repaired next, even after a crash.
 */
export function movedRow(pins: Record<string, string>): string {
  return encodeLine({ type: 'moved', pins, ignorable: true })
}

function movedTo(parent: SessionDir, fork: ForkEntry): string | undefined {
  const rows = intactLines(readLogFile(parent, join(parent.dir, MANIFEST)) ?? Buffer.alloc(0), true)
  const ids = rows.map((row) => row?.fields.type === 'moved' && isObject(row.fields.pins) && row.fields.pins[fork.head])
  return ids.findLast(isSessionId)
}

/** The entry as it is if its pin holds; pinned anew if its parent was repaired; undefined if its history is gone. */
export function currentPin(session: SessionDir, fork: ForkEntry): ForkEntry | undefined {
  try {
    findParent(session, fork)
    return fork
  } catch (error) {
    dataFault(error)
  }
  const parent = sessionDir(session.volume, fork.parent)
  if (parent.id === session.id || !isSession(parent)) return undefined
  try {
    const holder = movedTo(parent, fork)
    const history = new History(loadSessionFiles(holder ? sessionDir(session.volume, holder) : parent))
    if (holder && fork.boundary <= history.lastSeq)
      return { ...pinHistory(history, fork.boundary), midTurn: fork.midTurn }
    for (const piece of history.pieces) history.segment(piece)
    return undefined
  } catch (error) {
    throw parentFirst(parent, error)
  }
}

export function parentFirst(parent: SessionDir, cause: unknown): DslError {
  return new DslError('DAMAGED', `the damage is in what the session inherits (${dataFault(cause).message})`, {
    remedy: `Repair the parent first: "dsl repair ${cliName(parent)}".`,
  })
}

/** The history that a fork was made from. If the pinned bytes are damaged nothing can prove it, and the main one serves. */
export function pinnedLine({ segment, head, boundary }: ForkEntry, sides: Side[], lines: Line[]): Line {
  for (const side of sides) {
    const base = [side.header?.line, side.fork?.line].reduce(
      (link, line) => (line ? nextHead(link, `${line.toString()}\n`) : link),
      NO_HEAD,
    )
    const before = side.sealed.find(({ lastSeq }) => lastSeq + 1 === segment.firstSeq)?.head ?? base
    for (const file of side.files.values()) {
      if (file.firstSeq !== segment.firstSeq || nextHead(before, file.read().subarray(0, segment.bytes)) !== head)
        continue
      const last = file.rows.find((row) => row.end + 1 === segment.bytes)
      const line = lines.find(({ rows }) =>
        rows.some((row) => row.mark === last?.mark && row.seq <= boundary && boundary < row.nextSeq),
      )
      if (line) return line
    }
  }
  return lines[0]!
}

import { join } from 'node:path'
import { DslError, dataFault } from '../../model/errors.ts'
import type { BlobRef } from '../../model/messages.ts'
import { forkLinks } from '../../session/dependents.ts'
import { branchesAfter } from '../../session/fold-at.ts'
import { inheritedHistory } from '../../session/history.ts'
import type { Store } from '../../session/store.ts'
import { readBlob } from '../../storage/blobs.ts'
import { memoryCache } from '../../storage/cache.ts'
import { segmentName, type SessionDir, sessionDir } from '../../storage/layout.ts'
import { encodeLine } from '../../storage/lines.ts'
import { FORMAT, type ForkEntry, parseManifest } from '../../storage/manifest.ts'
import { Builder } from './builder.ts'
import { type Line, pathRows, sortIntoLines } from './histories.ts'
import { FORKS } from './install.ts'
import { currentPin, movedRow, parentFirst, pinnedLine } from './pins.ts'
import type { RepairReport } from './report.ts'
import { Salvager } from './salvager.ts'
import type { Side } from './survey.ts'

/** How a history starts: its header, and its fork entry if it still has a parent. */
interface Base {
  header: string
  fork?: ForkEntry
}

interface Built extends Base {
  id: string
  builder: Builder
}

const baseLines = ({ header, fork }: Base): string[] =>
  fork ? [header, encodeLine({ type: 'fork', ...fork })] : [header]
const rootOf = (line: Line): Line => (line.parent ? rootOf(line.parent) : line)

/** Makes sessions of the surviving rows: the session itself, and a fork for each other history among them. */
export class Rebuild {
  readonly #store: Store
  readonly #session: SessionDir
  readonly #lines: Line[]
  readonly #report: RepairReport
  readonly #restoredBlobs: ReadonlyMap<string, unknown>
  readonly #built = new Map<Line, Built>()
  readonly #dependents: { id: string; fork: ForkEntry; line: Line }[]

  constructor(
    store: Store,
    session: SessionDir,
    sides: Side[],
    report: RepairReport,
    restoredBlobs: ReadonlyMap<string, unknown>,
  ) {
    this.#store = store
    this.#session = session
    this.#report = report
    this.#restoredBlobs = restoredBlobs
    this.#lines = sortIntoLines(sides)
    const links = forkLinks(session.volume).links.filter(({ id, parent }) => parent === session.id && id !== parent)
    this.#dependents = links.map((link) => ({ ...link, line: pinnedLine(link.fork, sides, this.#lines) }))
  }

  /** Builds under `dir`, or nowhere for a dry run. Returns the session's own builder. */
  async run(dir: string | undefined): Promise<Builder> {
    const ids = new Map(this.#lines.map((line) => [line, this.#session.id]))
    for (const line of this.#lines.slice(1))
      ids.set(line, this.#store.freeId(this.#session.id, 'branch-', ids.values()))
    const [main] = this.#lines as [Line]
    for (const line of this.#lines) {
      const id = ids.get(line)!
      const built = await this.#build(line, id, line === main ? dir : dir && join(dir, FORKS, id))
      this.#built.set(line, built)
      if (line === main) continue
      built.builder.finish(undefined, [])
      this.#report.forks.push({ id, boundary: line.parent ? line.firstSeq - 1 : -1 })
    }
    const { builder } = this.#built.get(main)!
    const orphans = this.#dependents.filter(
      ({ fork, line }) => this.#built.get(line)!.builder.pins.get(fork.boundary)?.head !== fork.head,
    )
    const moved = Object.fromEntries(orphans.map(({ fork, line }) => [fork.head, ids.get(line)!]))
    const carried = main.side.others.map(({ bytes }) => `${bytes.toString()}\n`)
    builder.finish(main.side.files.has(segmentName(main.side.openSeq ?? -1)) ? main.side.openSeq : undefined, [
      ...carried,
      ...(orphans.length > 0 ? [movedRow(moved)] : []),
    ])
    this.#report.events = builder.nextSeq
    return builder
  }

  async #build(line: Line, id: string, dir: string | undefined): Promise<Built> {
    const root = rootOf(line)
    const rootBase = this.#built.get(root) ?? this.#rootBase(root, id)
    const rows = pathRows(line)
    const salvager = await this.#salvager(
      rootBase,
      rows.flatMap((row) => row.rewindTo ?? []),
    )
    const shared = rows.length - line.rows.length
    for (const row of rows.slice(0, shared)) salvager.take(row, line.firstSeq)
    if (line.parent) salvager.fillTo(line.firstSeq)
    const base = line.parent ? this.#branchBase(line, id, salvager.inTurn) : rootBase
    const children = this.#lines.filter((other) => other.parent === line).map((other) => other.firstSeq - 1)
    const pinned = this.#dependents.map(({ fork }) => fork.boundary)
    const builder = new Builder(this.#session.volume, dir, baseLines(base), (base.fork?.boundary ?? -1) + 1, [
      ...children,
      ...pinned,
    ])
    salvager.builder = builder
    for (const row of line.rows) salvager.take(row)
    if (!line.parent) this.#markLostEnd(line, salvager)
    return { ...base, id, builder }
  }

  #markLostEnd({ side, nextSeq, rows }: Line, salvager: Salvager): void {
    const sealedEnd = Math.max((side.sealed.at(-1)?.lastSeq ?? -1) + 1, side.openSeq ?? 0)
    salvager.fillTo(sealedEnd)
    const last = [...side.files.values()].findLast(
      (file) => file.firstSeq >= sealedEnd && (file.rows.length === 0 || file === rows.at(-1)?.file),
    )
    if (last ? last.endsBadly : side.openSeq !== undefined && nextSeq <= side.openSeq) salvager.markLostEnd()
  }

  #rootBase({ side }: Line, id: string): Base {
    const fork = side.fork && currentPin(this.#session, side.fork.value)
    if (fork && fork !== side.fork!.value) this.#report.repinned = true
    if (side.header) return { header: `${side.header.line.toString()}\n`, fork }
    this.#report.lost.push('the header, with its meta and creation time, was lost')
    return {
      header: encodeLine({ type: 'session', format: FORMAT, id, createdAt: this.#store.context.now(), meta: {} }),
      fork,
    }
  }

  #branchBase(line: Line, id: string, inTurn: boolean): Base {
    const parent = this.#built.get(line.parent!)!
    const boundary = line.firstSeq - 1
    const pin = parent.builder.pins.get(boundary)
    // With no row of its own in common, it starts where the session itself does.
    const entry = pin ? { parent: parent.id, segment: pin.segment, boundary, head: pin.head } : parent.fork!
    const { createdAt = 0, meta = {} } = line.side.header?.value ?? {}
    const header = encodeLine({ type: 'session', format: FORMAT, id, createdAt, meta })
    return { header, fork: { ...entry, midTurn: inTurn ? 'continue' : undefined } }
  }

  async #salvager(base: Base, rewindTargets: number[]): Promise<Salvager> {
    const session = this.#session
    const { manifest, fault } = parseManifest(Buffer.from(baseLines(base).join('')), { file: session.dir, remedy: '' })
    if (!manifest || fault) throw fault
    try {
      const inherited = inheritedHistory({ ...session, manifest })
      const hasBlob = (ref: BlobRef): boolean => {
        try {
          return this.#restoredBlobs.has(ref.$blob) || Boolean(readBlob(inherited.lineage, ref))
        } catch (error) {
          dataFault(error)
          return false
        }
      }
      const targets = rewindTargets.filter((to) => to >= -1)
      return new Salvager(
        await branchesAfter(inherited, targets, memoryCache()),
        inherited.lastSeq + 1,
        this.#report,
        hasBlob,
      )
    } catch (error) {
      throw error instanceof DslError && base.fork
        ? parentFirst(sessionDir(session.volume, base.fork.parent), error)
        : error
    }
  }
}

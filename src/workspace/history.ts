// The working files of a recorded session at each of its snapshots, as its log gives them.
import { join } from 'node:path'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { located } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import { addTo } from '../model/json.ts'
import type { BlobRef } from '../model/messages.ts'
import type {
  CommitEntry,
  FileEntry,
  Head,
  IndexEntry,
  RefEntry,
  WorkspaceSnapshot,
  WorkspaceStart,
} from '../model/workspace.ts'
import { type PrivateFileReader, privateFilesOf } from '../store/private-files.ts'
import { snapshotIn } from './snapshot-shape.ts'

export interface LoggedSnapshot extends WorkspaceSnapshot {
  seq: number
  time: number
}

/** All that differs from the base after some snapshot. */
export interface WorkspaceState {
  files: FileEntry[]
  commits: CommitEntry[]
  refs: RefEntry[]
  head: Head
  index: IndexEntry[]
  ignored: string[]
}

/** A version of a file, and the position of the snapshot that has it. */
export interface Revision {
  position: number
  /** Undefined where the file has gone back to how the base has it. */
  entry?: FileEntry
}

export function checkedSnapshot(log: StoredSnapshot, event: SessionEvent<'workspace/snapshot'>): LoggedSnapshot {
  try {
    return { ...snapshotIn(event), seq: event.seq, time: event.time }
  } catch (error) {
    const { file, line } = log.row(event.seq)
    throw located(error, { file: join(log.context.volume.root, file!), line })
  }
}

/** The snapshots on a session's active path, checked. A position is an index into them. */
export function snapshotsOf(log: StoredSnapshot): LoggedSnapshot[] {
  return [...log.path(undefined, ({ type }) => type === 'workspace/snapshot')].flatMap((event) =>
    event.type === 'workspace/snapshot' ? checkedSnapshot(log, event) : [],
  )
}

export class FileHistory {
  readonly snapshots: readonly LoggedSnapshot[]
  readonly base: WorkspaceStart
  readonly readBlob: (ref: BlobRef) => Buffer
  /** Each path's versions in order. One that was logged by name only has its content, if a later snapshot gave that. */
  readonly revisions = new Map<string, Revision[]>()
  /** The refs that the log began to follow during the run, as they had been since its start. */
  readonly #laterRefs: RefEntry[] = []
  readonly #baseFiles = new Map<string, FileEntry>()
  readonly #readPrivate: PrivateFileReader | undefined

  /** Undefined for a session without files. */
  static of(log: StoredSnapshot): FileHistory | undefined {
    const snapshots = snapshotsOf(log)
    return snapshots[0]?.base && new FileHistory(snapshots, (ref) => log.blob(ref), privateFilesOf(log))
  }

  /** The first snapshot must have a base. */
  constructor(snapshots: LoggedSnapshot[], readBlob: (ref: BlobRef) => Buffer, readPrivate?: PrivateFileReader) {
    this.snapshots = snapshots
    this.base = snapshots[0]!.base!
    this.readBlob = readBlob
    this.#readPrivate = readPrivate
    for (const [position, { base, files = [], before = {} }] of snapshots.entries()) {
      for (const entry of before.files ?? []) {
        const last = this.revisions.get(entry.path)?.at(-1)
        if (!last) this.#baseFiles.set(entry.path, entry)
        else if (last.entry?.omitted === 'private') last.entry = entry
      }
      // A fork that went live starts its own snapshots from the base again.
      if (base) for (const revisions of this.revisions.values()) revisions.push({ position })
      for (const entry of files) addTo(this.revisions, entry.path, { position, entry })
      this.#laterRefs.push(...(before.refs ?? []))
    }
  }

  /** Undefined if the file is as the base has it, or lacks it. */
  fileAt(path: string, position: number): FileEntry | undefined {
    return this.revisions.get(path)?.findLast((revision) => revision.position <= position)?.entry
  }

  /**
   * The content of a version that the log has by name only, if a private recording kept it. This is for new checkouts
   * alone: what shows or shares a session goes by the log.
   */
  privateContentOf(entry: FileEntry): Buffer | undefined {
    const revision = entry.omitted === 'private' && this.revisions.get(entry.path)?.find((one) => one.entry === entry)
    return revision ? this.#readPrivate?.(this.snapshots[revision.position]!.seq, entry.path) : undefined
  }

  /** A file as the base has it. Undefined unless the run was the first to change the file, so that the log has that version. */
  baseFile(path: string): FileEntry | undefined {
    const [first] = this.revisions.get(path) ?? []
    if (!first || first.position === 0) return undefined
    return this.#baseFiles.get(path) ?? { path, kind: 'absent' }
  }

  /** Whether the snapshot at a position lists a file as changed. */
  isListedAt(path: string, position: number): boolean {
    return this.revisions.get(path)?.some((revision) => revision.position === position) ?? false
  }

  /** The versions of a file that the run itself wrote. */
  writtenByRun(path: string): FileEntry[] {
    const isRuns = ({ position }: Revision): boolean => position > 0 && !this.snapshots[position]!.byUser
    return (this.revisions.get(path) ?? []).filter(isRuns).flatMap(({ entry }) => entry ?? [])
  }

  /** The paths of which the log has some content, and not only the name. */
  get pathsWithContent(): string[] {
    return [...this.revisions].filter(([, all]) => all.some(({ entry }) => entry?.blob)).map(([path]) => path)
  }

  /** Every name that git ignored at any time of the run. */
  get everIgnored(): string[] {
    return [...new Set(this.snapshots.flatMap(({ ignored }) => ignored?.added ?? []))]
  }

  stateAt(position: number): WorkspaceState {
    const earlier = this.snapshots.slice(0, position + 1)
    const snapshots = earlier.slice(earlier.findLastIndex(({ base }) => base))
    const ignored = new Set<string>()
    for (const { ignored: names } of snapshots) {
      for (const name of names?.added ?? []) ignored.add(name)
      for (const name of names?.removed ?? []) ignored.delete(name)
    }
    const refs = [...this.#laterRefs, ...snapshots.flatMap((snapshot) => snapshot.refs ?? [])]
    return {
      files: [...this.revisions.keys()].flatMap((path) => this.fileAt(path, position) ?? []),
      commits: snapshots.flatMap(({ commits = [] }) => commits),
      refs: [...new Map(refs.map((ref) => [ref.name, ref])).values()],
      head: snapshots.findLast(({ head }) => head)!.head!,
      index: snapshots.findLast(({ index }) => index)?.index ?? [],
      ignored: [...ignored],
    }
  }
}

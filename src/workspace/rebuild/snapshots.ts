// Turns the timelines of a run's files into snapshots, so that a rebuilt run is read and written like a recorded one.
import { addTo, defined } from '../../model/json.ts'
import type { FileEntry } from '../../model/workspace.ts'
import { FileHistory, type LoggedSnapshot } from '../history.ts'
import { digestOf, toEntry, type Version } from '../versions.ts'
import type { Moment } from './moments.ts'
import type { LoggedEdit, RebuiltFiles } from './rebuilt-files.ts'
import type { Entry } from './timeline.ts'

export interface FileTimeline {
  path: string
  committed?: Version
  /** The file may have had uncommitted work then. */
  isDoubtful: boolean
  entries: readonly Entry[]
}

/** What git has to say at each position, beside the files. The first has the base. */
export type GitParts = Map<number, Partial<LoggedSnapshot>>

const isChange = ({ fact }: Entry): boolean => fact?.kind === 'edit' || fact?.kind === 'write'

/** A file matters if it ever differs from the commit, or if it may have. One that was only read does not. */
function matters({ committed, isDoubtful, entries }: FileTimeline): boolean {
  const first = committed ?? entries[0]!.version
  const differs = ({ version }: Entry): boolean => (version && digestOf(version)) !== (first && digestOf(first))
  return isDoubtful || entries.some((entry) => entry.label === 'unknown' || isChange(entry) || differs(entry))
}

/** `edits` have the positions of moments, and come back with those of snapshots. */
export function assemble(
  moments: readonly Moment[],
  timelines: readonly FileTimeline[],
  parts: GitParts,
  edits: readonly LoggedEdit[],
): Pick<RebuiltFiles, 'history' | 'edits' | 'labelledPaths' | 'labelAt'> {
  const blobs = new Map<string, Buffer>()
  const stored = (version: Version): FileEntry => {
    const entry = toEntry(version)
    if (entry.blob) blobs.set(entry.blob.$blob, version.bytes!)
    return entry
  }
  const [files, before] = [new Map<number, FileEntry[]>(), new Map<number, FileEntry[]>()]
  const mattering = timelines.filter(matters)
  for (const { path, committed, entries } of mattering) {
    const lost: Version = { path, kind: 'file', omitted: 'lost' }
    let [digest, isListed] = [committed && digestOf(committed), false]
    for (const [position, { version = lost }] of new Map(entries.map((entry) => [entry.position, entry]))) {
      const isUnseenChange = version === lost && entries.some((entry) => entry.position === position && isChange(entry))
      if (digestOf(version) === digest && !isUnseenChange) continue
      if (!isListed && position > 0) addTo(before, position, stored(committed!))
      addTo(files, position, stored(version))
      ;[digest, isListed] = [digestOf(version), true]
    }
  }
  const listed = new Set([
    ...parts.keys(),
    ...[...edits, ...mattering.flatMap(({ entries }) => entries)].map(({ position }) => position),
  ])
  const positions = [...moments.keys()].filter((at) => listed.has(at) || moments[at]!.followsRewind)
  const snapshots = positions.map((at): LoggedSnapshot => {
    const { seq, time, byUser, deeds } = moments[at]!
    const own = { files: files.get(at), before: before.has(at) ? { files: before.get(at) } : undefined }
    return defined({ take: '', seq, time, byUser: deeds.length > 0 ? undefined : byUser, ...own, ...parts.get(at) })
  })
  const indexes = new Map(positions.map((at, index) => [at, index]))
  const entriesByPath = new Map(mattering.map(({ path, entries }) => [path, entries]))
  return {
    history: new FileHistory(snapshots, ({ $blob }) => blobs.get($blob)!),
    edits: edits.map((edit) => ({ ...edit, position: indexes.get(edit.position)! })),
    labelledPaths: [...entriesByPath.keys()],
    labelAt(path, index) {
      const entry = entriesByPath.get(path)?.findLast(({ position }) => position <= positions[index]!)
      // A file that is not there is worth a word only if it may have been.
      return entry?.version?.kind !== 'absent' || entry.label === 'unknown' ? entry?.label : undefined
    },
  }
}

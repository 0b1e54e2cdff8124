// Finds the logs in the files of an import, and tells which of them have changed since the last import.
import type { Disk } from '../io/disk.ts'
import { rethrowIfBug } from '../model/errors.ts'
import { type Found, findLogs } from './detect.ts'
import { familiesOf } from './families.ts'
import type { LastActivity } from './last-activity.ts'
import type { Imported, Receipts } from './receipts.ts'

export interface Survey {
  /** Each log, with the results of its last import if nothing has changed since. */
  logs: Map<Found, Imported[] | undefined>
  /** By path, why a file gave no logs. */
  errors: Map<string, unknown>
}

function logsIn(disk: Disk, receipts: Receipts, path: string): [Found, Imported[] | undefined][] {
  const known = receipts.unchangedFile(path)
  if (known) return [[known.source, known.results]]
  return findLogs(disk, path).map((log) => [log, receipts.unchangedLog(log)])
}

/**
 * The time from which on the other members of a family have been active. A subagent or a fork starts after its parent
 * does, and a copy bears the times of its original. A parent that is only named may be of any age.
 */
function earliestRelative(family: Found[]): number {
  const ids = new Set(family.map(({ id }) => id))
  const startOf = ({ parent, createdAt, startedAt = createdAt }: Found): number =>
    parent && !ids.has(parent) ? -Infinity : Math.min(createdAt, startedAt)
  return family.reduce((earliest, log) => Math.min(earliest, startOf(log)), Infinity)
}

/**
 * Surveys the logs that have been active since a time, each with its whole family: a fork can only point at a parent
 * that is stored. Older files are opened only as far back as such a relative may lie.
 */
export function survey(disk: Disk, receipts: Receipts, activity: LastActivity, files: string[], since: number): Survey {
  const logs: Survey['logs'] = new Map()
  const errors: Survey['errors'] = new Map()
  const unopened = new Set(files)
  let families: Found[][] = []
  for (let from = since; ;) {
    const next = [...unopened].filter((path) => activity.reaches(path, from))
    if (next.length === 0) break
    for (const path of next) {
      unopened.delete(path)
      try {
        for (const [log, results] of logsIn(disk, receipts, path)) logs.set(log, results)
      } catch (error) {
        rethrowIfBug(error)
        if (from === since) errors.set(path, error)
      }
    }
    if (since === -Infinity) return { logs, errors }
    families = familiesOf([...logs.keys()]).filter((family) => family.some((log) => activity.of(log) >= since))
    from = families.reduce((earliest, family) => Math.min(earliest, earliestRelative(family)), from)
  }
  // Of two copies with the same start, the first file is taken for the original, as in an import of all.
  const places = new Map(files.map((path, place) => [path, place]))
  const wanted = families.flat().toSorted((a, b) => places.get(a.path)! - places.get(b.path)!)
  return { logs: new Map(wanted.map((log) => [log, logs.get(log)])), errors }
}

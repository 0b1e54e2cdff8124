// Finds the logs in the files of an import, and tells which of them have changed since the last import.
import { slugId } from '../agents/source.ts'
import { rethrowIfBug } from '../model/errors.ts'
import type { Store } from '../store/store.ts'
import { type Found, findLogs } from './detect.ts'
import { familiesOf } from './families.ts'
import type { LastActivity } from './last-activity.ts'
import { type Imported, Receipts } from './receipts.ts'
import type { ImportOptions } from './result.ts'

export interface Survey {
  /** Each log, with the results of its last import if nothing has changed since. */
  logs: Map<Found, Imported[] | undefined>
  /** By path, why a file gave no logs. */
  errors: Map<string, unknown>
}

interface SurveyOptions extends Pick<ImportOptions, 'id' | 'skip'> {
  activity: LastActivity
  /** The first millisecond that counts as recent. */
  since: number
}

function surveyFiles(store: Store, receipts: Receipts, files: string[]): Survey {
  const found: Survey = { logs: new Map(), errors: new Map() }
  for (const path of files) {
    try {
      const known = receipts.unchangedFile(path)
      for (const log of known ? [known.source] : findLogs(store.context.volume.disk, path))
        found.logs.set(log, known?.results ?? receipts.unchangedLog(log))
    } catch (error) {
      rethrowIfBug(error)
      found.errors.set(path, error)
    }
  }
  return found
}

/**
 * The time from which on the missing members of a family have been active. A subagent or a fork starts after its parent
 * does, and a copy bears the times of its original. A parent that is only named may be of any age. A log that has been
 * imported before had its relatives looked for then.
 */
function earliestRelative(store: Store, receipts: Receipts, family: Found[]): number {
  const ids = new Set(family.map(({ id }) => id))
  const isMissing = (parent: string): boolean => !ids.has(parent) && !store.has(slugId(parent))
  const startOf = ({ parent, createdAt, startedAt = createdAt }: Found): number =>
    parent && isMissing(parent) ? -Infinity : Math.min(createdAt, startedAt)
  return family.filter((log) => !receipts.get(log)).reduce((first, log) => Math.min(first, startOf(log)), Infinity)
}

/**
 * Surveys the logs that have been active since a time, each with its whole family: a fork can only point at a parent
 * that is stored. Older files are opened only as far back as such a relative may lie, and their errors do not count.
 */
export function survey(store: Store, files: string[], { id, skip, activity, since }: SurveyOptions): Survey {
  const receipts = new Receipts(store, id)
  const unopened = new Set(files)
  let reached = Infinity
  const takeSince = (time: number): string[] => {
    const taken = time < reached ? [...unopened].filter((path) => activity.reaches(path, time)) : []
    for (const path of taken) unopened.delete(path)
    reached = Math.min(reached, time)
    return taken
  }
  const { logs, errors } = surveyFiles(
    store,
    receipts,
    takeSince(since).filter((path) => !skip?.(path)),
  )
  if (since === -Infinity) return { logs, errors }
  for (;;) {
    const families = familiesOf([...logs.keys()]).filter((family) => family.some((log) => activity.of(log) >= since))
    const older = takeSince(
      families.reduce((time, one) => Math.min(time, earliestRelative(store, receipts, one)), since),
    )
    if (older.length === 0) return { logs: inFileOrder(files, families.flat(), logs), errors }
    for (const [log, results] of surveyFiles(store, receipts, older).logs) logs.set(log, results)
  }
}

/** Of two copies with the same start, the first file is taken for the original, as in an import of all. */
function inFileOrder(files: string[], wanted: Found[], logs: Survey['logs']): Survey['logs'] {
  const places = new Map(files.map((path, place) => [path, place]))
  const ordered = wanted.toSorted((a, b) => places.get(a.path)! - places.get(b.path)!)
  return new Map(ordered.map((log) => [log, logs.get(log)]))
}

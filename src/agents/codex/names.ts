// The names of Codex's threads. They stand in an index at the top of its home, and not in the rollouts.
import { join } from 'node:path'
import * as v from 'valibot'
import type { Disk } from '../../io/disk.ts'
import { sourceFile } from '../../io/records.ts'
import type { Snapshot } from '../../log/snapshot.ts'
import { expected } from '../../model/errors.ts'
import { asObject, isCount } from '../../model/json.ts'
import { timeOf } from '../time.ts'
import { homeAbove } from './rollout.ts'

export const INDEX = 'session_index.jsonl'

export interface Name {
  title: string
  /** It is not the event's time, since a rename must not make an old session look recent. */
  renamedAt?: number
  /** After how many records of the rollout an earlier import wrote it. Every later import must write it there too. */
  records?: number
}

const Entry = v.object({ id: v.string(), thread_name: v.string(), updated_at: v.optional(v.unknown()) })

export function indexFor(path: string): string | undefined {
  const home = homeAbove(path)
  return home && join(home, INDEX)
}

/** The index that was read last. An import asks it for each of thousands of rollouts. */
let latest: { stamp: string; names: Map<string, Name> } | undefined

/** Codex appends an entry at each rename, so the last one holds. */
function namesIn(disk: Disk, index: string): Map<string, Name> {
  const names = new Map<string, Name>()
  for (const { fields } of sourceFile(disk, index).records())
    if (v.is(Entry, fields) && fields.thread_name.trim())
      names.set(fields.id, { title: fields.thread_name, renamedAt: timeOf(fields.updated_at) })
  return names
}

/** The present name of the thread whose rollout is at `path`. `notes` is told if the index cannot be read. */
export function nameOf(disk: Disk, path: string, thread: string, notes?: Set<string>): Name | undefined {
  const index = indexFor(path)
  try {
    const stat = index && disk.stat(index)
    if (!stat) return undefined
    const stamp = `${index} ${stat.size} ${stat.changedAt}`
    if (latest?.stamp !== stamp) latest = { stamp, names: namesIn(disk, index) }
    return latest.names.get(thread)
  } catch (error) {
    notes?.add(`it has no name, since ${INDEX} cannot be read (${expected(error).code})`)
    return undefined
  }
}

/** The names that an earlier import gave a thread from a seq on, and then the present one if that is new. */
export function namesAfter(earlier: Snapshot, from: number, thread: string, present: Name | undefined): Name[] {
  const events = [...earlier.read(from, earlier.lastSeq, ({ type }) => type === 'session/title')]
  const names = events.flatMap(({ data }): Name[] => {
    const { title, records, renamedAt, thread: named } = asObject(data)
    return named === thread && isCount(records)
      ? [{ title: title as string, renamedAt: timeOf(renamedAt), records }]
      : []
  })
  const last = names.at(-1)
  // An older copy of the index has a name that was given before.
  const isNew = present && present.title !== last?.title && (present.renamedAt ?? Infinity) >= (last?.renamedAt ?? 0)
  return isNew ? [...names, present] : names
}

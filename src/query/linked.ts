// Finds the subagents and side calls that a query on a session takes in. A recorder may have taken a part of the main
// conversation for one of those, so a query that left them out could miss that part.
import type { StoreContext } from '../log/context.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import type { Child } from '../store/kinship.ts'
import { isLeftBehind, startOf } from '../store/started-at.ts'
import { childrenOf, Kin, openIn, ownSubagents } from '../store/subagents.ts'

/** Which of a session's children count: those that it started itself, or also those of the history that it inherits. */
export type Reach = 'own' | 'inherited'

/** A child whose header cannot be read is named too, so that the query reports it and does not pass over it. */
function childIds(snapshot: StoredSnapshot, children: Child[], kin: Kin): string[] {
  return [...children.map(({ id }) => id), ...kin.unreadableOf(snapshot.spawns)]
}

/** These sessions, then their linked sessions at any depth and on all branches, each once. */
export function withLinked(
  context: StoreContext,
  ids: string[],
  reach: Reach,
  kin = new Kin(context.volume),
): string[] {
  const quiet = { ...context, warn: () => {} }
  const all = new Set(ids)
  for (const id of all) {
    try {
      const snapshot = openIn(quiet, id)
      const children = reach === 'own' ? ownSubagents(() => snapshot, kin) : childrenOf(snapshot, kin)
      for (const child of childIds(snapshot, children, kin)) all.add(child)
    } catch (error) {
      // The query meets the same fault when it reads the session, and reports it then.
      rethrowUnlessSessionFault(error)
    }
  }
  return [...all]
}

/** The linked sessions of a run, at any depth and in the order of their starts, without those that a rewind left behind. */
export function linkedOnPath(main: StoredSnapshot): StoredSnapshot[] {
  const { context } = main
  const kin = new Kin(context.volume)
  const open = (id: string): StoredSnapshot => openIn(context, id)
  const run = new Map([[main.id, main]])
  for (const snapshot of run.values()) {
    const path = snapshot.activePath()
    const children = childrenOf(snapshot, kin)
      .map((child) => ({ child, start: startOf(child, snapshot.marks, open) }))
      .filter(({ start }) => !isLeftBehind(start, path))
      .toSorted((a, b) => (a.start?.seq ?? snapshot.lastSeq) - (b.start?.seq ?? snapshot.lastSeq))
      .map(({ child }) => child)
    const { header, spawns } = snapshot
    for (const { session, seq } of kin.missingOf({ id: snapshot.id, header, spawns }))
      if (seq >= snapshot.firstOwnSeq && path.has(seq))
        context.warn(`"${snapshot.id}" started "${session}", which is not in the store and so is not compared.`)
    for (const id of childIds(snapshot, children, kin)) if (!run.has(id)) run.set(id, open(id))
  }
  return [...run.values()].slice(1)
}

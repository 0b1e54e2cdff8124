// Orders sessions as a tree of forks and subagents.
import type { SessionMeta } from '../model/header.ts'
import { addTo } from '../model/json.ts'

interface Member {
  id: string
  createdAt?: number
  updatedAt?: number
  meta?: SessionMeta
  fork?: { parent: string }
  subagentOf?: string
}

/** A damaged session has only the time of its start, if that. */
export function lastActivity({ updatedAt, createdAt }: Member): number {
  return updatedAt ?? createdAt ?? 0
}

function byNewestActivity<T extends Member>(roots: T[], children: Map<string | undefined, T[]>): T[] {
  const newestIn = (root: T): number => {
    const family = [root]
    for (const { id } of family) for (const child of children.get(id) ?? []) family.push(child)
    return family.reduce((newest, member) => Math.max(newest, lastActivity(member)), 0)
  }
  const times = new Map(roots.map((root) => [root, newestIn(root)]))
  return roots.toReversed().toSorted((a, b) => times.get(b)! - times.get(a)!)
}

/** Sessions in tree order. The tree with the newest activity comes first, and within a tree the oldest child. */
export function sessionTree<T extends Member>(sessions: T[]): { session: T; depth: number; last: boolean }[] {
  const ids = new Set(sessions.map(({ id }) => id))
  const children = new Map<string | undefined, T[]>()
  const oldestFirst = sessions.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))
  for (const session of oldestFirst) {
    const parent = [session.subagentOf, session.fork?.parent, session.meta?.forkOf?.session].find(
      (id) => id !== undefined && ids.has(id),
    )
    addTo(children, parent, session)
  }
  const placed = new Map<T, { session: T; depth: number; last: boolean }>()
  // Links in `meta` could form a cycle, which has no root. Its oldest member serves.
  const top = children.get(undefined) ?? []
  for (const root of [...byNewestActivity(top, children), ...oldestFirst]) {
    const stack = [{ session: root, depth: 0, last: true }]
    for (let node; (node = stack.pop());) {
      if (placed.has(node.session)) continue
      placed.set(node.session, node)
      const below = (children.get(node.session.id) ?? []).toReversed()
      for (const [index, session] of below.entries()) stack.push({ session, depth: node.depth + 1, last: index === 0 })
    }
  }
  return [...placed.values()]
}

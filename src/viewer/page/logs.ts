// Loads the rows of sessions, and keeps up with them.
import { useRef, useState } from 'preact/hooks'
import { ActivePath } from '../../fold/path.ts'
import { omit } from '../../model/json.ts'
import type { SessionSummary } from '../../store/listing.ts'
import type { Figures, TreeNode } from '../nodes.ts'
import type { NodePage } from '../pager.ts'
import type { Subagent } from '../queries.ts'
import { api, store, useLoop } from './api.ts'

/** As much of a session's trajectory as has arrived. */
export interface Log extends Omit<NodePage, 'from' | 'surface' | 'rewinds' | 'revisions'> {
  id: string
  /** The nodes as they came. In `nodes`, each step of the active path has that path's figures. */
  received: TreeNode[]
  path?: ActivePath
  /** Whether the model no longer gets the message at a seq. */
  isShadowed?(seq: number): boolean
  subagents?: Subagent[]
  /** What `subagents` were asked for. */
  kin?: string
  /** The last request failed, so `subagents` may be out of date. */
  hasFailed?: boolean
}

export type Standing = 'inherited' | 'shadowed' | 'deprecated'

/** Its subagents are the last thing to be asked for. */
export const isLoaded = (log: Log | undefined): boolean => log?.kin !== undefined

export const isOnPath = ({ path }: Log, seq: number): boolean => path?.has(seq) ?? true

export function standings(log: Log, { seq, isMessage }: TreeNode): Standing[] {
  const inherited: Standing[] = seq < log.firstOwnSeq ? ['inherited'] : []
  if (!isOnPath(log, seq)) return [...inherited, 'deprecated']
  return isMessage && log.isShadowed?.(seq) ? [...inherited, 'shadowed'] : inherited
}

const POLL_MS = 400
const NOTHING = { epoch: 0, nodes: [], received: [], settled: 0, lastSeq: -1, firstOwnSeq: 0 }

function revised(nodes: TreeNode[], revisions: Map<number, Figures>): TreeNode[] {
  return nodes.map((node) => {
    const figures = revisions.get(node.seq)
    return figures ? { ...omit(node, 'ms', 'modelMs', 'usage', 'model'), ...figures } : node
  })
}

/** A message that an import has only regrouped is still sent, inside another. */
function shadowedIn(nodes: TreeNode[], path: ActivePath, surface: Set<number>): Log['isShadowed'] {
  const last = (is: (node: TreeNode) => boolean): number =>
    nodes.findLast((node) => is(node) && path.has(node.seq))?.seq ?? -1
  const compacted = last(({ kind }) => kind === 'compaction')
  const regrouped = last(({ kind, type }) => kind === 'event' && type === 'surface/set')
  return (seq) => !surface.has(seq) && (seq < compacted || seq > regrouped)
}

async function withNextPage(log: Log): Promise<Log> {
  const { from, nodes, rewinds, surface, revisions, ...page } = await api.nodes(log.id, log.settled, log.epoch)
  if (log.done && log.epoch === page.epoch && log.lastSeq === page.lastSeq && log.error === page.error) return log
  const path = rewinds && new ActivePath(rewinds, page.lastSeq)
  const received = [...log.received.slice(0, from), ...nodes]
  const isShadowed = path && shadowedIn(received, path, new Set(surface))
  const { id, subagents, kin } = log
  return { id, subagents, kin, ...page, received, nodes: revised(received, new Map(revisions)), path, isShadowed }
}

/** A subagent comes with an event of its parent's, or only as one more session in the store that can be read. */
function kinOf({ nodes }: Log, sessions: SessionSummary[]): string {
  const spawns = nodes.filter(({ kind }) => kind === 'subagent')
  return `${spawns.length} ${sessions.length} ${sessions.filter(({ error }) => error).length}`
}

async function advance(log: Log, sessions: SessionSummary[]): Promise<Log> {
  const kin = kinOf(log, sessions)
  try {
    if (log.hasFailed) return { ...(await withNextPage(log)), subagents: await api.subagents(log.id), hasFailed: false }
    return log.done && log.kin !== kin
      ? { ...log, kin, subagents: await api.subagents(log.id) }
      : await withNextPage(log)
  } catch (error) {
    const { message } = error as Error
    return log.error === message && log.kin === kin ? log : { ...log, kin, done: true, error: message, hasFailed: true }
  }
}

/** Loads these sessions page by page. It then watches the first, and any other when the listing shows that it has grown. */
export function useLogs(ids: string[], sessions: SessionSummary[]): Map<string, Log> {
  const [logs, setLogs] = useState(new Map<string, Log>())
  const latest = useRef(logs)
  useLoop(
    async (active) => {
      const sizes = new Map(sessions.map(({ id, events }) => [id, events]))
      const isLoading = (log: Log): boolean => !log.done || log.kin !== kinOf(log, sessions)
      const isDue = (log: Log): boolean =>
        log.id === ids[0] || log.hasFailed || isLoading(log) || sizes.get(log.id)! > log.lastSeq + 1
      const known = ids.map((id) => latest.current.get(id) ?? { id, ...NOTHING, done: false })
      const next = await Promise.all(known.map((log) => (isDue(log) ? advance(log, sessions) : log)))
      if (active() && next.some((log, index) => log !== known[index]))
        setLogs((latest.current = new Map(next.map((log) => [log.id, log]))))
      if (next.some(isLoading)) return 0
      return store ? POLL_MS * (next[0]!.error ? 10 : 1) : null
    },
    [ids.join(), sessions],
  )
  return logs
}

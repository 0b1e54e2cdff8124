// The rows of a session with its subagents in place, and which of them show.
import { addTo } from '../../model/json.ts'
import { lastAtOrBefore } from '../../model/seq-runs.ts'
import { addTotals } from '../../trajectory/parts.ts'
import type { TreeNode } from '../nodes.ts'
import { isOnPath, type Log } from './logs.ts'
import type { Folds } from './place.ts'

export interface Row {
  /** The node's id, with its session in front if that is a subagent. */
  key: string
  node: TreeNode
  log: Log
  depth: number
  parent?: Row
  /** Its place among all rows. */
  order: number
  /** The rows that it holds directly. */
  children: Row[]
  /** On a subagent that is in the store. */
  session?: string
}

export interface Outline {
  rows: Row[]
  byKey: Map<string, Row>
}

const NOTES = {
  call: '',
  time: 'placed by its time, since the log names no call',
  none: 'started after the last event of this log',
}

export const isHeading = ({ kind }: TreeNode): boolean => kind === 'turn' || kind === 'step'
export const canFold = ({ node, session }: Row): boolean => isHeading(node) || session !== undefined

/** An import may note a subagent only on the child's side. It then gets a row that stands for no event. */
function withSubagents({ nodes, subagents }: Log): [node: TreeNode, session?: string][] {
  const spawned = new Map<number, string>()
  const after = new Map<TreeNode | undefined, [TreeNode, string][]>()
  for (const { session, start } of subagents ?? []) {
    if (start?.by === 'spawn') {
      spawned.set(start.seq, session)
      continue
    }
    const call = start?.by === 'call' ? nodes.find(({ callSeq }) => callSeq === start.seq) : undefined
    const before = call ?? nodes.findLast(({ seq }) => seq <= (start?.seq ?? Infinity))
    const parent = start && before && (isHeading(before) ? before.id : before.parent)
    const seq = before?.seq ?? 0
    const text = NOTES[start?.by ?? 'none']
    addTo(after, before, [
      { id: `~${session}`, kind: 'subagent', type: '', seq, endSeq: seq, parent, source: session, text },
      session,
    ])
  }
  const own = (node: TreeNode): [TreeNode, string?] => {
    if (node.kind !== 'subagent' || !subagents) return [node]
    const session = spawned.get(node.seq)
    return session ? [{ ...node, source: session }, session] : [{ ...node, text: 'missing: its session is not here' }]
  }
  return [...(after.get(undefined) ?? []), ...nodes.flatMap((node) => [own(node), ...(after.get(node) ?? [])])]
}

/** A turn's figures are the sums of its steps, on the turn's own branch. */
function withTotals({ node, log, children }: Row): TreeNode {
  const isOwn = (step: TreeNode): boolean => step.kind === 'step' && isOnPath(log, step.seq) === isOnPath(log, node.seq)
  return { ...node, ...addTotals(children.map((child) => child.node).filter(isOwn)) }
}

/** All rows in order, with those of each subagent that has been loaded. */
export function outlineOf(root: Log, logs: Map<string, Log>): Outline {
  const rows: Row[] = []
  const byKey = new Map<string, Row>()
  const placed = new Set<Log>()
  const place = (log: Log, holder?: Row): void => {
    const keyOf = (id: string | undefined): string => (holder ? `${log.id}:${id}` : String(id))
    placed.add(log)
    for (const [node, session] of withSubagents(log)) {
      const parent = byKey.get(keyOf(node.parent)) ?? holder
      const depth = parent ? parent.depth + 1 : 0
      const row: Row = { key: keyOf(node.id), node, log, depth, parent, order: rows.length, children: [], session }
      rows.push(row)
      byKey.set(row.key, row)
      parent?.children.push(row)
      const child = logs.get(session!)
      if (child && !placed.has(child)) place(child, row)
    }
  }
  place(root)
  for (const row of rows) if (row.node.kind === 'turn') row.node = withTotals(row)
  return { rows, byKey }
}

/** A link may name a seq whose rows are its blocks, or one that lies inside a row. */
export function rowNamed({ rows, byKey }: Outline, name = ''): Row | undefined {
  const [, session, digits] = /^(?:(.+):)?(\d+)(?:\.\d+)?$/.exec(name) ?? []
  if (byKey.has(name) || digits === undefined) return byKey.get(name)
  const seq = Number(digits)
  const own = rows.filter(({ log, node }) => log.id === (session ?? rows[0]!.log.id) && node.type !== '')
  const holds = ({ node }: Row): boolean =>
    [node.seq, node.callSeq, node.result?.seq, ...(node.shows ?? [])].includes(seq)
  return own.find(holds) ?? (own[0]?.log.done ? own.findLast(({ node }) => node.seq <= seq) : undefined)
}

function holdersOf(row: Row | undefined): Row[] {
  return row?.parent ? [row.parent, ...holdersOf(row.parent)] : []
}

/** The folds that bring a row into sight. */
export function opening(row: Row | undefined): Folds {
  return Object.fromEntries(holdersOf(row).map(({ key }) => [key, true]))
}

export interface Shown {
  rows: Row[]
  isOpen(row: Row): boolean
  /** The row that shows for a key: its own, or the nearest above it. */
  indexOf(key: string): number
}

/** With `found`, only those rows show, under what holds them. A subagent that was itself found unfolds whole. */
export function show(outline: Outline, folds: Folds, isWanted: (row: Row) => boolean, found?: Row[]): Shown {
  const matching = new Set(found)
  const holding = new Set(found?.flatMap(holdersOf))
  const isOpen = (row: Row): boolean =>
    folds[row.key] ?? (row.node.kind === 'turn' ? (folds.turns ?? true) : !row.session || holding.has(row))
  const rows: Row[] = []
  const walk = (siblings: Row[], isFiltered: boolean): void => {
    for (const row of siblings) {
      if (isFiltered ? !matching.has(row) && !holding.has(row) : !isWanted(row)) continue
      rows.push(row)
      if (isOpen(row)) walk(row.children, isFiltered && holding.has(row))
    }
  }
  walk(
    outline.rows.filter(({ parent }) => !parent),
    found !== undefined,
  )
  const indexOf = (key: string): number => {
    const row = rowNamed(outline, key)
    return row ? lastAtOrBefore(rows, row.order, ({ order }) => order) : -1
  }
  return { rows, isOpen, indexOf }
}

/** The last event of a node and all that it holds. A turn's row is sent long before the turn ends. */
export function endOf({ node, log }: Row): number {
  if (node.kind !== 'turn') return node.endSeq
  const after = log.nodes.find((other) => other.seq > node.seq && other.parent === undefined)
  return after ? startOf(after) : log.lastSeq
}

/** The last event before a node. */
export function startOf({ before, seq }: TreeNode): number {
  return before ?? seq - 1
}

export function stepOf(row: Row): TreeNode | undefined {
  return [row, row.parent].find((one) => one?.node.kind === 'step')?.node
}

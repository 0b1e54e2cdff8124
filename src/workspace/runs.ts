// Splits a session's history into runs. A run is one recording, one import, or what one `continue` added, and it has
// its own directory and its own files.
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionMeta } from '../model/header.ts'
import { asObject, asText, defined, type Fields, valueAt } from '../model/json.ts'
import { CONTINUED_TYPE } from '../model/recording.ts'
import type { Mark } from '../trajectory/marks.ts'
import { checkedSnapshot, type LoggedSnapshot } from './history.ts'

/** Where an agent ran, as the log says. These paths are untrusted, and may be those of another machine. */
export interface RunPlace {
  cwd?: string
  /** The top of the checkout. */
  repository?: string
  /** The other name of `cwd`, if it was reached by way of a link. */
  link?: string
  /** The branch of the worktree that `continue` made for this try. */
  branch?: string
}

export interface Run extends RunPlace {
  /** The session that has all of the run. A fork of it inherits only a part. */
  log: StoredSnapshot
  /** Its first and last seq in `log`. */
  from: number
  to: number
  /** What its snapshots have as their `take`. An import has none. */
  take?: unknown
  /** In log order. Empty if the files must be rebuilt. */
  snapshots: LoggedSnapshot[]
}

interface Started extends Omit<Run, 'to'> {
  isContinued?: boolean
}

const MARKERS = new Set([CONTINUED_TYPE, 'recording/surroundings', 'workspace/snapshot'])

function placeIn({ cwd, repository, link, branch }: Fields): RunPlace {
  const text = (value: unknown): string | undefined => asText(value).slice(0, 4096).replaceAll('\0', '') || undefined
  return defined({ cwd: text(cwd), repository: text(repository), link: text(link), branch: text(branch) })
}

function placeOfImport({ import: origin }: SessionMeta): RunPlace {
  return placeIn({ cwd: origin?.cwd ?? valueAt(origin, ['header', 'cwd']) })
}

function startsIn(log: StoredSnapshot): Started[] {
  const runs: Started[] = [{ log, from: log.firstOwnSeq, snapshots: [], ...placeOfImport(log.header.meta) }]
  for (const event of log.read(log.firstOwnSeq, log.lastSeq, ({ type }) => MARKERS.has(type))) {
    const data = asObject(event.data)
    const isContinued = event.type === CONTINUED_TYPE
    const take = isContinued ? data.id : data.take
    if (take !== runs.at(-1)!.take) runs.push({ log, from: event.seq, snapshots: [], take, isContinued })
    const run = runs.at(-1)!
    if (event.type !== 'workspace/snapshot') Object.assign(run, run.cwd ? {} : placeIn(data))
    else if (data.base || run.snapshots.length > 0) run.snapshots.push(checkedSnapshot(log, event))
  }
  return runs
}

/**
 * The last seq that a run's snapshots cover. What an agent adds to a continued session later, by itself, has none, and
 * neither has what a program adds after a rewind.
 */
function coveredThrough({ snapshots, isContinued }: Started, marks: readonly Mark[], end: number): number {
  const last = snapshots.at(-1)!.seq
  if (isContinued) return last
  return (marks.find(({ seq, kind }) => seq > last && (kind === 'rewind' || kind === 'end'))?.seq ?? end + 1) - 1
}

/** The runs that start among a session's own events. A stretch in which no model answered is none. */
function ownRuns(log: StoredSnapshot): Run[] {
  return startsIn(log).flatMap((started, index, all): Run[] => {
    const end = (all[index + 1]?.from ?? log.lastSeq + 1) - 1
    const marks = log.marks.filter(({ seq }) => seq >= started.from && seq <= end)
    const recorded = started.snapshots.length > 0 ? [{ ...started, to: coveredThrough(started, marks, end) }] : []
    const from = recorded[0] ? recorded[0].to + 1 : started.from
    const lastAnswer = marks.findLast(({ seq, kind }) => seq >= from && kind === 'answer')
    if (!lastAnswer) return recorded
    // A rewind after which nothing has gone on is no part of the run.
    const rewind = marks.find(({ seq, kind }) => seq > lastAnswer.seq && kind === 'rewind')
    return [...recorded, { ...started, from, to: rewind ? rewind.seq - 1 : end, snapshots: [] }]
  })
}

/** A run, and the last of its seqs that a session has from it. */
export interface InheritedRun {
  run: Run
  through: number
}

/** The runs of a session and of its ancestors, the oldest first. `open` reads an ancestor. */
export function runsOf(session: StoredSnapshot, open: (id: string) => StoredSnapshot): InheritedRun[] {
  let runs: InheritedRun[] = []
  for (const { id } of session.history.lineage.toReversed()) {
    const log = id === session.id ? session : open(id)
    // A fork from before its parent's first run still starts from the files of that run.
    const inherited = runs.filter(({ run }, index) => index === 0 || run.from < log.firstOwnSeq)
    runs = inherited.map(({ run, through }) => ({ run, through: Math.min(through, log.firstOwnSeq - 1) }))
    for (const own of ownRuns(log)) {
      const previous = runs.at(-1)?.run
      const { cwd, repository } = previous ?? {}
      const run = own.cwd ? own : { ...own, ...defined({ cwd, repository }) }
      // An import is stored as a fork if its source was edited or is a copy, and then holds the earlier edits too.
      const extendsImport = previous?.snapshots.length === 0 && run.from === log.firstOwnSeq && own.take === undefined
      if (extendsImport) runs.pop()
      runs.push({ run: extendsImport ? { ...run, from: previous.from } : run, through: run.to })
    }
  }
  return runs
}

/**
 * The seq from which on each snapshot's files hold. A step's snapshot is logged at the next request, but its files are
 * there as soon as the step has a result, and the person's changes as soon as their turn starts.
 */
export function effectiveSeqs({ log: { marks }, from, snapshots }: Run): number[] {
  const seqs = new Map<number, { result?: number; turn?: number }>()
  const wanted = snapshots.flatMap(({ step }) => (step && !step.tie ? step.seq : [])).toSorted((a, b) => b - a)
  let sinceAnswer: { result?: number; turn?: number } = {}
  for (const { seq, kind } of [...marks.filter((mark) => mark.seq >= from), { seq: Infinity, kind: 'end' }]) {
    while (wanted.length > 0 && wanted.at(-1)! < seq) seqs.set(wanted.pop()!, { ...sinceAnswer })
    if (kind === 'answer') sinceAnswer = {}
    else if (kind === 'result' || kind === 'turn') sinceAnswer[kind] ??= seq
  }
  return snapshots.map(({ base, step, seq, byUser }) => {
    if (base) return from
    if (!step || step.tie) return seq
    const { result, turn } = seqs.get(step.seq)!
    return (byUser ? (turn ?? result) : result) ?? step.seq
  })
}

// What a run did along one path. It holds seqs and figures; the content is in the events.
import { ActivePath } from '../fold/path.ts'
import { defined } from '../model/json.ts'
import { type Mark, rewindsOf, type Spawn, spawnsOf } from './marks.ts'
import {
  addTotals,
  type Attempt,
  chargedIn,
  type Step,
  type StepPlace,
  stepTotals,
  type ToolRun,
  type Totals,
  type Turn,
} from './parts.ts'
import { type Headline, headlineOf, nextStanding, NO_STANDING, type Standing } from './standing.ts'
import { afterAbandonedCharge } from './title-choice.ts'
import { Tracer } from './tracer.ts'

export interface Trajectory extends Headline, Totals {
  /** The position that the path leads to. */
  seq: number
  turns: Turn[]
  /** These lists hold the same objects as the turns do, and any that an imported log has outside a turn or step. */
  steps: Step[]
  attempts: Attempt[]
  toolRuns: ToolRun[]
  /** The attempts that failed. */
  failures: Attempt[]
  /** The events that replaced or rearranged the context. */
  compactions: { seq: number }[]
  subagents: Spawn[]
  /** The conversations that a recorded agent had on the side, such as one for a title. */
  sideCalls: Spawn[]
  /** The last seq of each branch that a rewind left. Pass one as `at` for the trajectory of that branch. */
  branches: number[]
}

function lastEnd({ steps }: Turn): number | undefined {
  const ends = steps.flatMap((step) => [...step.attempts, ...step.toolRuns]).flatMap(({ endedAt }) => endedAt ?? [])
  return ends.length > 0 ? ends.reduce((latest, end) => Math.max(latest, end)) : undefined
}

function trace(marks: readonly Mark[], seq: number): { tracer: Tracer; standing: Standing; path: Mark[] } {
  const active = new ActivePath(rewindsOf(marks), seq)
  const path: Mark[] = []
  const tracer = new Tracer()
  let standing = NO_STANDING
  for (const mark of marks) {
    if (mark.seq > seq) break
    const isActive = active.has(mark.seq)
    if (isActive || mark.kind === 'title') {
      path.push(mark)
      standing = nextStanding(standing, mark)
    } else if (mark.charge) standing = { ...standing, titles: afterAbandonedCharge(standing.titles, mark.charge) }
    if (isActive) tracer.take(mark, standing)
  }
  tracer.reach(seq)
  return { tracer, standing, path }
}

/** The steps on the path to a seq, without the cost of their totals. */
export function stepsOf(marks: readonly Mark[], seq: number): StepPlace[] {
  const { steps } = trace(marks, seq).tracer
  return steps.map(({ turn, step, startSeq, requestSeq }) => ({ turn, step, startSeq, requestSeq }))
}

/** `marks` are those of the whole log. `now` tells a turn that is running from one that was left unfinished. */
export function trajectoryOf(marks: readonly Mark[], seq: number, now: number): Trajectory {
  const { tracer, standing, path } = trace(marks, seq)
  const { turns, steps, attempts, toolRuns } = tracer
  for (const step of steps) Object.assign(step, stepTotals(step))
  for (const turn of turns) Object.assign(turn, addTotals(turn.steps), defined({ endedAt: lastEnd(turn) }))
  return {
    seq,
    ...headlineOf(standing, seq, path.findLast(({ kind }) => kind !== 'rewind')?.time, now),
    ...addTotals(steps),
    ...chargedIn(path),
    turns,
    steps,
    attempts,
    toolRuns,
    failures: attempts.filter(({ error }) => error !== undefined),
    compactions: path.filter(({ kind }) => kind === 'compaction').map((mark) => ({ seq: mark.seq })),
    subagents: spawnsOf(path).filter(({ side }) => !side),
    sideCalls: spawnsOf(path).filter(({ side }) => side),
    branches: rewindsOf(marks).map(([rewindSeq]) => rewindSeq - 1),
  }
}

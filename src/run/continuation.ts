// The stored side of going on in a coding agent: a fork, the agent's own file for it, and what the agent adds.
import { hasOption, type Machine } from '../agents/agent.ts'
import type { Resumer } from '../agents/writer.ts'
import { type AgentFile, agentFile, lineText } from '../export/agent-file.ts'
import { masked, maskerFor } from '../export/masking.ts'
import { importEnded } from '../import/import-files.ts'
import { EventSnapshot, type Snapshot } from '../log/snapshot.ts'
import { DslError } from '../model/errors.ts'
import { isMessageEvent, type LoggedMessage } from '../model/events.ts'
import { defined } from '../model/json.ts'
import { CONTINUED_TYPE } from '../model/recording.ts'
import { isVendor } from '../agents/destination.ts'
import type { Store } from '../store/store.ts'
import { movedHistory } from './moved-history.ts'
import { type Origin, originOf } from './origin.ts'
import type { Workplace } from './workplace.ts'

interface PlanOptions {
  child: string
  seq: number
  /** By default, the one that the session came from. */
  agent?: Resumer
  /** With false, credentials go to another provider as they are. */
  redact: boolean
  isInteractive: boolean
  machine: Machine
  place: Workplace
}

/** All that is decided before anything is written. */
export interface Continuation {
  parent: string
  seq: number
  child: string
  agent: Resumer
  file: AgentFile
  path: string
  text: string
  /** A credential was masked in it. */
  isMasked: boolean
  place: Workplace
}

/** A gateway picks the vendor by the model. So there, another agent or another model is another destination. */
function goesWhereItWent({ destination, agent: own }: Origin, agent: Resumer, machine: Machine): boolean {
  if (destination === undefined || destination !== agent.destination(machine)) return false
  return isVendor(destination) || (agent === own && !hasOption(machine.args, '--model', '-m'))
}

export async function planContinuation(store: Store, parent: string, options: PlanOptions): Promise<Continuation> {
  const { seq, child, redact, machine, isInteractive, place } = options
  const stored = store.snapshot(parent)
  const origin = originOf(store, stored, seq)
  const agent = options.agent ?? origin.agent
  if (!agent)
    throw new DslError('USAGE', `"${parent}" did not come from Claude Code, Codex or pi`, {
      remedy: 'Name one with --in claude, --in codex or --in pi.',
    })
  const masker =
    redact && !goesWhereItWent(origin, agent, machine)
      ? maskerFor([...store.family(parent).values()], store.context)
      : undefined
  const elsewhere = place.logged.filter((dir) => dir !== place.repository)
  let events = stored.standalone()
  if (masker) events = masked(events, masker)
  if (elsewhere.length > 0) events = movedHistory(events, elsewhere, place.repository!, machine.home)
  const snapshot: Snapshot = masker || elsewhere.length > 0 ? new EventSnapshot(events, stored.options) : stored
  const file = await agentFile(snapshot, seq, agent, machine, isInteractive)
  const text = file.lines.map(lineText).join('')
  const isMasked = [...(masker?.used ?? [])].some((placeholder) => text.includes(placeholder))
  return { parent, seq, child, agent, file, path: agent.path(file.target), text, isMasked, place }
}

/** The fork is there first, so that an import knows the agent's file even if dsl is killed. Returns its last seq. */
export async function fork(
  store: Store,
  { parent, seq, child, agent, file, place }: Continuation,
  retries: boolean,
): Promise<number> {
  const { id } = file.target
  const { facts } = await store.snapshot(parent).fold(seq)
  const session = await store.fork(parent, seq, child, {
    midTurn: retries && facts.turns.pending.length === 0 ? 'continue' : 'close',
    meta: { import: { format: agent.importer.format, id } },
  })
  try {
    const { cwd, repository, worktree } = place
    const data = defined({ id, records: file.lines.length, cwd, repository, branch: worktree?.branch })
    return session.add({ type: CONTINUED_TYPE, data, ignorable: true }).seq
  } finally {
    await session.close()
  }
}

export interface Added {
  messages: LoggedMessage[]
  /** The model gave an answer, or a summary. */
  hasAnswer: boolean
  /** The agent went on as if the file had no history. */
  isFromNothing: boolean
  warnings: string[]
}

/** Imports what the agent has added since `start`, with the subagents that it started. */
export async function collect(store: Store, { child, agent, file, path }: Continuation, start: number): Promise<Added> {
  const { disk } = store.context.volume
  const warnings: string[] = []
  const done = new Set<string>()
  for (let paths = disk.stat(path) ? [path] : []; paths.length > 0;) {
    const results = await importEnded(store, paths)
    for (const result of results) {
      if (result.status !== 'failed') warnings.push(...result.notes.map((note) => `${result.file}: ${note}.`))
      else if (result.file === path)
        throw new DslError('BAD_SOURCE', result.error.message, { remedy: `The fork ${child} is kept.` })
    }
    for (const one of paths) done.add(one)
    const ids = results.flatMap((result) => (result.status === 'failed' ? [] : store.snapshot(result.id).spawns))
    paths = agent
      .subagentPaths(
        file.target,
        ids.map(({ session }) => session),
      )
      .filter((one) => !done.has(one) && disk.stat(one))
  }
  const snapshot = store.snapshot(child)
  const events = [...snapshot.read(start + 1)]
  const hasAnswer = snapshot.marks.some(({ seq, kind }) => seq > start && (kind === 'answer' || kind === 'compaction'))
  const messages = events.filter(isMessageEvent).filter(({ surfaceOp }) => surfaceOp === 'append')
  const isFromNothing =
    !file.isEmpty &&
    events.some(
      (event) => event.type === 'session/rewind' && event.data.to === -1 && event.seq < (messages[0]?.seq ?? 0),
    )
  return { messages, hasAnswer, isFromNothing, warnings }
}

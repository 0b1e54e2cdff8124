// Reads what a run's log shows of its files, in the order in which it happened.
import { posix } from 'node:path'
import { type Action, actionOf } from '../../actions/action.ts'
import { pathIn } from '../../actions/argv.ts'
import { directoryAfter, effectsOf, wasRefused } from '../../actions/effects.ts'
import type { FileEffect } from '../../actions/file-effect.ts'
import { doubted } from '../../actions/shell-effects.ts'
import type { StoredSnapshot } from '../../log/stored-snapshot.ts'
import { asText } from '../../model/json.ts'
import { textOf, type ToolCall, toolCallsOf } from '../../model/messages.ts'
import { PLACEHOLDER } from '../../secrets/secret.ts'
import type { RebuildSource } from './rebuilt-files.ts'

/** A tool call that has run. */
export interface Deed {
  session: string
  callId: string
  action: Action
  /** With absolute paths and forward slashes, as far as the log names a directory. */
  effects: FileEffect[]
  /** The commits that it says it has made, by their short ids. */
  commits: string[]
  startedAt: number
  endedAt: number
}

/** A point of the main conversation at which the files may differ from the one before. The first is the run's start. */
export interface Moment {
  seq: number
  time: number
  /** The person had the floor before it. */
  byUser?: true
  /** It is the first after a rewind, which does not take the files back. */
  followsRewind?: true
  /** The call whose result it is, after the calls of subagents that have ended since the moment before. */
  deeds: Deed[]
}

const READ_TYPES = new Set(['assistant/message', 'tool/result'])

export const withSlashes = (path: string): string => posix.normalize(path.replaceAll('\\', '/'))

/** Text in which a credential is masked, or which was not UTF-8, is not what the file had. */
function trusted(effect: FileEffect): FileEffect[] {
  const text = JSON.stringify(effect)
  if (text.search(PLACEHOLDER) < 0 && !text.includes('\uFFFD')) return [effect]
  return effect.kind === 'copy' || effect.kind === 'lines' ? [] : doubted(effect)
}

/** The deeds of one session, by the seqs of their results. */
function deedsIn(log: StoredSnapshot, from: number, to: number, cwd: string, isSubagent: boolean): Map<number, Deed> {
  const deeds = new Map<number, Deed>()
  const calls = new Map<string, [call: ToolCall, time: number]>()
  let shellDir = cwd
  for (const event of log.read(from, to, ({ type }) => READ_TYPES.has(type))) {
    // A subagent may start with a copy of its parent's history.
    if (event.type === 'assistant/message' && !(isSubagent && event.data.copied))
      for (const call of toolCallsOf(event.data.message)) calls.set(call.id, [call, event.time])
    if (event.type !== 'tool/result' || event.surfaceOp !== 'append') continue
    const { message, meta } = event.data
    const [call, startedAt = 0] = calls.get(message.toolCallId) ?? []
    const result = { text: textOf(message.content), isError: message.isError, meta }
    if (!call || wasRefused(call, result)) continue
    const action = actionOf(call)
    const absolute = (path: string): string => withSlashes(pathIn(shellDir, path))
    const effects = effectsOf(call, result)
      .flatMap(trusted)
      .map((effect) => ({ ...effect, path: absolute(effect.path), ...('to' in effect && { to: absolute(effect.to) }) }))
    const makesCommit = action.commands.some(({ words }) => words[0] === 'git' && words.includes('commit'))
    const printed = makesCommit ? result.text.matchAll(/\[[^\][\n]{1,200} ([0-9a-f]{7,64})\] /g) : []
    const commits = [...printed].map(([, id]) => id!)
    deeds.set(event.seq, { session: log.id, callId: call.id, action, effects, commits, startedAt, endedAt: event.time })
    const moved = directoryAfter(call, result)
    if (moved) shellDir = moved.dir === undefined ? cwd : absolute(moved.dir)
  }
  return deeds
}

export function momentsOf({ log, subagents, from, to, cwd = '' }: RebuildSource): Moment[] {
  const own = deedsIn(log, from, to, cwd, false)
  const marks = log.marks.filter(({ seq }) => seq >= from && seq <= to)
  const firstAnswer = marks.find(({ kind }) => kind === 'answer')!
  // The files that the run starts from are those of its first prompt, however long the agent was open before that.
  const start = marks.findLast(({ seq, kind }) => seq < firstAnswer.seq && kind === 'prompt') ?? marks[0]!
  const moments: Moment[] = [{ seq: from, time: start.time, deeds: [] }]
  let isRewound = false
  for (const { seq, time, kind } of marks.filter((mark) => mark.seq > firstAnswer.seq)) {
    const followsRewind: boolean = isRewound && (kind === 'turn' || kind === 'step')
    if (kind === 'result') moments.push({ seq, time, deeds: own.has(seq) ? [own.get(seq)!] : [] })
    else if (followsRewind) moments.push({ seq, time, byUser: true, followsRewind, deeds: [] })
    else if (kind === 'turn') moments.push({ seq, time, byUser: true, deeds: [] })
    else if (kind === 'answer' && subagents.length > 0) moments.push({ seq, time, deeds: [] })
    isRewound = kind === 'rewind' || (isRewound && !followsRewind)
  }
  const ofSubagents = subagents.flatMap((one) => [
    ...deedsIn(one, one.firstOwnSeq, one.lastSeq, asText(one.header.meta.import?.cwd) || cwd, true).values(),
  ])
  for (const deed of ofSubagents.toSorted((a, b) => b.endedAt - a.endedAt))
    if (deed.endedAt > start.time) moments[positionAt(moments, deed.endedAt)]?.deeds.unshift(deed)
  return moments
}

/** The first moment that has a change made at this time. It is -1 if the change came after the run. */
export function positionAt(moments: readonly Moment[], time: number): number {
  return moments.findIndex((moment) => moment.time >= time)
}

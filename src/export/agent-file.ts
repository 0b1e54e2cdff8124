// A session at one position, as a file that an agent can resume.
import { agentAt } from '../agents/agent-at.ts'
import type { Machine } from '../agents/agent.ts'
import { FIRST_RECORDS } from '../agents/line-importer.ts'
import { CLOSED } from '../agents/pauses.ts'
import { hasBrokenSeal, portable } from '../agents/portable.ts'
import { Scribe } from '../agents/scribe.ts'
import { writtenBack } from '../agents/write-back.ts'
import type { Target, Writer } from '../agents/writer.ts'
import type { Fold } from '../fold/fold.ts'
import { isSent } from '../fold/surface.ts'
import { nodeDisk } from '../io/node-disk.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { asList, type Fields, mapStrings, stringify } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import type { BlobReader } from '../providers/provider.ts'

export interface AgentFile {
  target: Target
  lines: Fields[]
  /** They are the agent's own, and not rebuilt from messages. */
  isOwn: boolean
  /** Nothing has been said yet. */
  isEmpty: boolean
  /** The model has the next word. */
  awaitsAnswer: boolean
  /** What did not carry over. */
  leftOut: string[]
  openCalls: number
}

/** The context that an import of these lines ends with. */
function contextOf({ importer }: Writer, lines: Fields[]): Message[] {
  const records = lines.map((fields, nth) => ({ fields, nth, line: nth + 1 }))
  const file = {
    path: '',
    disk: { ...nodeDisk, read: () => undefined },
    *records() {
      yield* records
    },
  }
  const scribe = new Scribe(0)
  for (const event of importer.read(file, records.slice(0, FIRST_RECORDS))[0]!.events([CLOSED]))
    scribe.follow(event as SessionEvent)
  return scribe.context
}

/**
 * Whether lines give the context of a fold. They do not if a program has added to the session, or an earlier release
 * imported it. Claude Code joins lines as it sends them, so such a message is known by the uuids of its lines.
 */
function giveContext(context: Message[], fold: Fold): boolean {
  const [ours, theirs] = [fold.surface.messages(), context.filter(isSent)]
  const isJoined = ({ source }: Message): boolean => source.request !== undefined
  const said = ({ role, content, toolCallId }: Message): string => JSON.stringify([role, content, toolCallId])
  if (!ours.some(isJoined))
    return ours.length === theirs.length && ours.every((one, at) => said(one) === said(theirs[at]!))
  const uuids = new Set(theirs.flatMap(({ source }) => asList(source.uuids)))
  const texts = new Set(theirs.map(said))
  const steps = (messages: Message[]): number =>
    messages.filter(({ role }) => role === 'assistant' || role === 'tool').length
  // An edited file's requests are not recognised by their hashes, until a translated path takes the edit back.
  const joined = new Set(theirs.filter(isJoined).flatMap(({ source }) => asList(source.uuids)))
  const isThere = (one: Message): boolean => {
    const own = asList(one.source.uuids)
    return isJoined(one) || joined.has(own[0]) ? own.every((uuid) => uuids.has(uuid)) : texts.has(said(one))
  }
  return steps(ours) === steps(theirs) && ours.every(isThere)
}

function ownLines(
  snapshot: Snapshot,
  seq: number,
  fold: Fold,
  writer: Writer,
  target: Target,
  readBlob: BlobReader,
): Fields[] | undefined {
  if (!writer.own || fold.surface.nodes.some(({ message }) => message.content.some(hasBrokenSeal))) return undefined
  if (writer.dropsOpenCalls && fold.facts.turns.pending.length > 0) return undefined
  const kept = writtenBack(snapshot.path(seq), readBlob)
  const lines = kept.length > 0 ? writer.own(kept, target) : []
  return lines.length > 0 && giveContext(contextOf(writer, lines), fold) ? lines : undefined
}

export async function agentFile(
  snapshot: Snapshot,
  seq: number,
  writer: Writer,
  machine: Machine,
  isInteractive = false,
): Promise<AgentFile> {
  const now = Date.now()
  const target = { id: writer.newId(now), now, machine, isInteractive }
  const { fold, request } = await snapshot.request(seq)
  const readBlob: BlobReader = (ref) => snapshot.blob(ref)
  const { messages, leftOut, openCalls } = portable(
    fold.surface.nodes,
    (block, message) => writer.keeps(block, message, target),
    agentAt(snapshot, seq) !== undefined,
  )
  const isEmpty = messages.length === 0
  const awaitsAnswer = !isEmpty && messages.at(-1)!.message.role !== 'assistant'
  const own = isEmpty ? undefined : ownLines(snapshot, seq, fold, writer, target, readBlob)
  if (own) return { target, lines: own, isOwn: true, isEmpty, awaitsAnswer, leftOut: [], openCalls: 0 }
  const names = [
    request.system || request.tools.length > 0 ? 'the system prompt and tools' : undefined,
    ...[...leftOut].map(([name, count]) => `${name} (${count})`),
    writer.lacks?.(request.messages),
  ]
  const lines = writer.rebuilt({ messages, readBlob }, target)
  return {
    target,
    lines,
    isOwn: false,
    isEmpty,
    awaitsAnswer,
    leftOut: names.filter((name) => name !== undefined),
    openCalls,
  }
}

/** Codex skips a line with half a surrogate pair in it, and providers refuse one. */
export function lineText(line: Fields): string {
  return `${stringify(mapStrings(line, (text) => text.toWellFormed()))}\n`
}

/** What the user should know of a file, in a few sentences. */
export function remarksOn({ isOwn, isEmpty, leftOut, openCalls }: AgentFile, { title }: Writer): string[] {
  if (isEmpty) return [`Nothing has been said by then, so ${title} starts a new conversation.`]
  if (isOwn) return [`The history is in ${title}'s own lines.`]
  return [
    `The history is rebuilt from its messages, since the log does not have it in ${title}'s own lines.`,
    ...(leftOut.length > 0 ? [`Left out: ${leftOut.join('; ')}.`] : []),
    ...(openCalls > 0 ? [`Calls without a result got an error result (${openCalls}).`] : []),
  ]
}

// How the lines of a Claude Code transcript belong together: as responses, compactions and subagents.
import { addTo, isObject } from '../../model/json.ts'
import { blocksIn, type ParsedLine, type TranscriptLine } from './schemas.ts'

export const messageId = (line: ParsedLine): string => line.message?.id ?? ''

export function isMessageLine({ type, message, uuid }: ParsedLine): boolean {
  return (type === 'user' || type === 'assistant') && message !== undefined && uuid !== undefined
}

export function holdsResults(line: ParsedLine): boolean {
  const content = line.message?.content
  return Array.isArray(content) && content.some((block) => isObject(block) && block.type === 'tool_result')
}

const differ = (a: unknown, b: unknown): boolean => Boolean(a) && Boolean(b) && a !== b

function inputOf({ message }: ParsedLine): number {
  const {
    input_tokens: fresh,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
  } = message?.usage ?? {}
  return (fresh ?? 0) + (read ?? 0) + (written ?? 0)
}

/**
 * Whether two lines are of one response. Some relays give every response the same id, so all else must agree too.
 * Others correct the count as a response ends, so it only tells lines apart that have a message between them.
 */
export function sameResponse(a: ParsedLine, b: ParsedLine, areApart: boolean): boolean {
  if (!messageId(a) || messageId(a) !== messageId(b)) return false
  if (differ(a.requestId, b.requestId) || differ(a.requestRef, b.requestRef)) return false
  const reasonOf = (line: ParsedLine): unknown => line.message?.stop_reason
  return !(areApart && (differ(inputOf(a), inputOf(b)) || differ(reasonOf(a), reasonOf(b))))
}

/** Whether a line that is no part of a response shows that it has ended. */
function followsResponse(line: ParsedLine): boolean {
  if (!isMessageLine(line)) return line.subtype === 'turn_duration' || line.subtype === 'compact_boundary'
  return line.type === 'assistant' || !(holdsResults(line) || line.isMeta)
}

/**
 * The lines of the response that starts at `first`, and whether the file shows that there are no more.
 * Results and bookkeeping may lie between them.
 */
export function responseLines(
  records: TranscriptLine[],
  first: number,
): { lines: TranscriptLine[]; finished: boolean } {
  const id = messageId(records[first]!.parsed)
  const lines = [records[first]!]
  const uuids = new Set([lines[0]!.parsed.uuid])
  let areApart = false
  for (let index = first + 1; id && index < records.length; index++) {
    const { parsed } = records[index]!
    if (isMessageLine(parsed) && parsed.type === 'assistant' && sameResponse(lines.at(-1)!.parsed, parsed, areApart)) {
      if (!uuids.has(parsed.uuid)) lines.push(records[index]!)
      uuids.add(parsed.uuid)
      areApart = false
    } else if (followsResponse(parsed)) return { lines, finished: true }
    else areApart ||= isMessageLine(parsed)
  }
  const { stop_reason: reason, content } = lines.at(-1)!.parsed.message ?? {}
  return { lines, finished: !id || (reason === 'end_turn' && blocksIn(content).at(-1)?.type === 'text') }
}

/** Each line repeats the usage, and early ones have counted only part of the output. */
export function responseUsage(lines: TranscriptLine[]): NonNullable<ParsedLine['message']>['usage'] {
  const counts = lines.map(({ parsed }) => parsed.message?.usage)
  const outputs = counts.map((usage) => usage?.output_tokens ?? -1)
  return counts[outputs.lastIndexOf(outputs.reduce((most, one) => Math.max(most, one)))]
}

/** Hooks and tools write side by side, so a line may stand before its parent. It moves to just after it. */
export function parentsFirst(records: TranscriptLine[], isKnown: (uuid: unknown) => boolean): TranscriptLine[] {
  const toCome = new Set<unknown>(records.map(({ parsed }) => parsed.uuid).filter((uuid) => uuid && !isKnown(uuid)))
  const waiting = new Map<unknown, TranscriptLine[]>()
  const ordered: TranscriptLine[] = []
  for (const record of records) {
    const { uuid, parentUuid } = record.parsed
    if (parentUuid !== uuid && toCome.has(parentUuid)) {
      addTo(waiting, parentUuid, record)
      continue
    }
    // Each line that is placed frees those that waited for it.
    for (let index = ordered.push(record) - 1; index < ordered.length; index++) {
      const placed = ordered[index]!.parsed.uuid
      for (const child of waiting.get(placed) ?? []) ordered.push(child)
      toCome.delete(placed)
      waiting.delete(placed)
    }
  }
  // What still waits is in a circle.
  return [...ordered, ...[...waiting.values()].flat().toSorted((a, b) => a.nth - b.nth)]
}

/** The uuids that a compaction kept, in order. `parents` gives each line's parent. */
export function keptUuids(
  { compactMetadata }: ParsedLine,
  parents: { get(uuid: unknown): { parent: unknown } | undefined },
): { uuids: unknown[]; anchor: unknown; isWhole: boolean } {
  const { preservedMessages, preservedSegment } = compactMetadata ?? {}
  if (preservedMessages)
    return { uuids: preservedMessages.uuids ?? [], anchor: preservedMessages.anchorUuid, isWhole: true }
  const { headUuid, tailUuid, anchorUuid } = preservedSegment ?? {}
  const uuids = new Set<unknown>()
  for (
    let uuid: unknown = tailUuid;
    parents.get(uuid) && !uuids.has(uuid) && !uuids.has(headUuid);
    uuid = parents.get(uuid)!.parent
  )
    uuids.add(uuid)
  return { uuids: [...uuids].toReversed(), anchor: anchorUuid, isWhole: !headUuid || uuids.has(headUuid) }
}

/** Older versions wrote subagents into their parent's file. The first list is the file's own conversation. */
export function conversationsOf(records: TranscriptLine[]): TranscriptLine[][] {
  const ownIsSidechain = records.find(({ parsed }) => isMessageLine(parsed))?.parsed.isSidechain === true
  const conversations = [[]] as TranscriptLine[][]
  const byKey = new Map<unknown, TranscriptLine[]>()
  for (const record of records) {
    const { isSidechain, agentId, uuid, parentUuid } = record.parsed
    const own = ownIsSidechain || isSidechain !== true
    const conversation = own
      ? conversations[0]!
      : (byKey.get(agentId ?? parentUuid) ?? conversations[conversations.push([]) - 1]!)
    if (!own) for (const key of [agentId, uuid]) if (key) byKey.set(key, conversation)
    conversation.push(record)
  }
  return conversations
}

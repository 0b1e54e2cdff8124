// How the lines of a Claude Code transcript belong together: as responses, compactions and subagents.
import type { SourceRecord } from '../../io/records.ts'
import { addTo, asList, asObject, asText, type Fields, sameJson } from '../../model/json.ts'
import { decodeUsage } from '../../providers/anthropic/response.ts'
import { allInput } from '../../providers/usage.ts'

export const messageId = (line: Fields): string => asText(asObject(line.message).id)

export function isMessageLine({ type, message, uuid }: Fields): boolean {
  return (type === 'user' || type === 'assistant') && typeof message === 'object' && typeof uuid === 'string'
}

export function holdsResults(line: Fields): boolean {
  return asList(asObject(line.message).content).some((block) => asObject(block).type === 'tool_result')
}

const differ = (a: unknown, b: unknown): boolean => Boolean(a) && Boolean(b) && a !== b

function inputOf(line: Fields): number {
  const usage = decodeUsage(asObject(line.message).usage)
  return usage ? allInput(usage) : 0
}

/**
 * Whether two lines are of one response. Some relays give every response the same id, so all else must agree too.
 * Others correct the count as a response ends, so it only tells lines apart that have a message between them.
 */
export function sameResponse(a: Fields, b: Fields, areApart: boolean): boolean {
  if (!messageId(a) || messageId(a) !== messageId(b)) return false
  if (differ(a.requestId, b.requestId) || differ(a.requestRef, b.requestRef)) return false
  const reasonOf = (line: Fields): unknown => asObject(line.message).stop_reason
  return !(areApart && (differ(inputOf(a), inputOf(b)) || differ(reasonOf(a), reasonOf(b))))
}

/** Whether a line that is no part of a response shows that it has ended. */
function followsResponse(line: Fields): boolean {
  if (!isMessageLine(line)) return line.subtype === 'turn_duration' || line.subtype === 'compact_boundary'
  return line.type === 'assistant' || !(holdsResults(line) || line.isMeta)
}

/**
 * The lines of the response that starts at `first`, and whether the file shows that there are no more.
 * Results and bookkeeping may lie between them.
 */
export function responseLines(records: SourceRecord[], first: number): { lines: SourceRecord[]; finished: boolean } {
  const id = messageId(records[first]!.fields)
  const lines = [records[first]!]
  const uuids = new Set([lines[0]!.fields.uuid])
  let areApart = false
  for (let index = first + 1; id && index < records.length; index++) {
    const { fields } = records[index]!
    if (isMessageLine(fields) && fields.type === 'assistant' && sameResponse(lines.at(-1)!.fields, fields, areApart)) {
      if (!uuids.has(fields.uuid)) lines.push(records[index]!)
      uuids.add(fields.uuid)
      areApart = false
    } else if (followsResponse(fields)) return { lines, finished: true }
    else areApart ||= isMessageLine(fields)
  }
  const { stop_reason: reason, content } = asObject(lines.at(-1)!.fields.message)
  return { lines, finished: !id || (reason === 'end_turn' && asObject(asList(content).at(-1)).type === 'text') }
}

/** Each line repeats the usage, and early ones have counted only part of the output. */
export function responseUsage(lines: SourceRecord[]): unknown {
  const counts = lines.map(({ fields }) => asObject(fields.message).usage)
  if (counts.every((usage) => sameJson(usage, counts[0]))) return counts.at(-1)
  const outputs = counts.map((usage) => decodeUsage(usage)?.outputTokens ?? -1)
  return counts[outputs.lastIndexOf(outputs.reduce((most, one) => Math.max(most, one)))]
}

/** Hooks and tools write side by side, so a line may stand before its parent. It moves to just after it. */
export function parentsFirst(records: SourceRecord[], isKnown: (uuid: unknown) => boolean): SourceRecord[] {
  const toCome = new Set(records.map(({ fields }) => fields.uuid).filter((uuid) => uuid && !isKnown(uuid)))
  const waiting = new Map<unknown, SourceRecord[]>()
  const ordered: SourceRecord[] = []
  for (const record of records) {
    const { uuid, parentUuid } = record.fields
    if (parentUuid !== uuid && toCome.has(parentUuid)) {
      addTo(waiting, parentUuid, record)
      continue
    }
    // Each line that is placed frees those that waited for it.
    for (let index = ordered.push(record) - 1; index < ordered.length; index++) {
      const placed = ordered[index]!.fields.uuid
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
  { compactMetadata }: Fields,
  parents: { get(uuid: unknown): { parent: unknown } | undefined },
): { uuids: unknown[]; anchor: unknown; isWhole: boolean } {
  const { preservedMessages, preservedSegment } = asObject(compactMetadata)
  if (preservedMessages)
    return {
      uuids: asList(asObject(preservedMessages).uuids),
      anchor: asObject(preservedMessages).anchorUuid,
      isWhole: true,
    }
  const { headUuid, tailUuid, anchorUuid } = asObject(preservedSegment)
  const uuids = new Set<unknown>()
  for (
    let uuid = tailUuid;
    parents.get(uuid) && !uuids.has(uuid) && !uuids.has(headUuid);
    uuid = parents.get(uuid)!.parent
  )
    uuids.add(uuid)
  return { uuids: [...uuids].toReversed(), anchor: anchorUuid, isWhole: !headUuid || uuids.has(headUuid) }
}

/** Older versions wrote subagents into their parent's file. The first list is the file's own conversation. */
export function conversationsOf(records: SourceRecord[]): SourceRecord[][] {
  const ownIsSidechain = records.find(({ fields }) => isMessageLine(fields))?.fields.isSidechain === true
  const conversations = [[]] as SourceRecord[][]
  const byKey = new Map<unknown, SourceRecord[]>()
  for (const record of records) {
    const { isSidechain, agentId, uuid, parentUuid } = record.fields
    const own = ownIsSidechain || isSidechain !== true
    const conversation = own
      ? conversations[0]!
      : (byKey.get(agentId ?? parentUuid) ?? conversations[conversations.push([]) - 1]!)
    if (!own) for (const key of [agentId, uuid]) if (key) byKey.set(key, conversation)
    conversation.push(record)
  }
  return conversations
}

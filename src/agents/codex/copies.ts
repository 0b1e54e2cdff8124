// Tells where a fork's copy of its parent ends.
import { timeOf } from '../time.ts'
import type { Payload, RolloutMeta } from './schemas.ts'

/** Without turn ids, lines stamped this soon after a fork are taken for its copy. */
const COPYING_MS = 2000

/** A version 7 UUID starts with the time that it was made. */
function uuidTime(id: string | null | undefined): number | undefined {
  const match = /^([0-9a-f]{8})-([0-9a-f]{4})-7/.exec(id ?? '')
  return match ? Number.parseInt(match[1]! + match[2]!, 16) : undefined
}

export function spawnerOf({ source, parent_thread_id: parent }: RolloutMeta): string | undefined {
  return (source?.subagent?.thread_spawn?.parent_thread_id ?? parent) || undefined
}

/** A copy is stamped with the time of the fork, but its turn ids tell their age. It may start with the parent's header. */
export function copyDetector(meta: RolloutMeta): (type: string, payload: Payload, timestamp: unknown) => boolean {
  const createdAt = uuidTime(meta.id) ?? timeOf(meta.timestamp) ?? 0
  let isFork = Boolean(meta.forked_from_id) && !meta.history_base
  let mayBeCopy: boolean | undefined
  let turnTime: number | undefined
  return (type, payload, timestamp) => {
    const isParents = mayBeCopy === undefined && type === 'session_meta' && payload.id !== meta.id
    if (isParents) return (isFork = mayBeCopy = true)
    mayBeCopy ??= isFork || spawnerOf(meta) !== undefined
    if (payload.type === 'task_started' || type === 'turn_context') turnTime = uuidTime(payload.turn_id) ?? turnTime
    mayBeCopy &&= turnTime === undefined ? (timeOf(timestamp) ?? 0) <= createdAt + COPYING_MS : turnTime < createdAt
    // A record names the thread that paid.
    if (type === 'token_usage_record' && payload.thread_id && (isFork || spawnerOf(meta)))
      return payload.thread_id !== meta.id
    return mayBeCopy && (isFork || turnTime !== undefined)
  }
}

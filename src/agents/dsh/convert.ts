// Turns one dsh event into one of dsl's.
import type { Fold } from '../../fold/fold.ts'
import type { SourceFile } from '../../io/records.ts'
import { DslError } from '../../model/errors.ts'
import { MESSAGE_ROLES, type SessionEvent, type SurfaceEdit, type SurfaceOp } from '../../model/events.ts'
import { defined, type Fields, isObject, type JsonPath, omit } from '../../model/json.ts'
import { unpackSeqs } from '../../model/seq-runs.ts'
import { checkShape, isCoreType } from '../../model/shapes.ts'
import { chunksOf } from '../../model/stream.ts'
import { fitted } from '../line-shapes.ts'
import type { SourceEvent } from '../source.ts'
import { attach } from './attachments.ts'
import { modernise } from './legacy.ts'
import type { DshEvent } from './rows.ts'
import { Event, isSharedType } from './schemas.ts'

/** The types of format 4 that dsl does not share, and that are known not to affect messages. */
const LOG_ONLY_TYPES = new Set(
  `action-cards/decision agent-preset/selected agent/inbox/spliced approval/asked approval/decided approval/policy
  assistant/attempt command/done command/run compaction/end compaction/prune compaction/start compaction/summary
  deliverables/presented feedback/message-delete feedback/message-put feedback/record goal/change hook/invoked
  hook/result job/registered job/settled llm/retry llm/retry-started model/selection permission/preset plan/mode
  request/context sandbox/mode schedule/change session-log-deepseek/delivery-accepted session/end-seed
  session/title-llm-request subagent-name/bound subagent/catalog subagent/descriptor subagent/model-selection-policy
  team/member team/message/delivered team/message/queued team/mode team/task todo/write tool-workflow/agent-end
  tool-workflow/agent-start tool-workflow/run-end tool-workflow/run-start tool/ptc-dispatch tool/ptc-dispatch-start
  web/deepseek-search-llm-request working-directory/change workspace-root/change workspace/changes`.split(/\s+/),
)

interface Conversion {
  version: number
  sessionId: string
  file: SourceFile
  /** The state before the event. */
  fold: Fold
  /** Gets each field that does not fit its event's schema. */
  onMisfit(path: JsonPath): void
}

function surfaceOpOf(op: unknown): SurfaceOp | undefined {
  if (!isObject(op) || op.op !== 'replace') return op as SurfaceOp | undefined
  return { op: 'replace', start: op.start ?? op.startSeq, end: op.end ?? op.endSeq } as SurfaceOp
}

/** Before format 4, a result is a user message around one wrapper block. */
function flatToolMessage(message: Fields): Fields {
  const [wrapper, ...others] = Array.isArray(message.content) ? message.content : []
  if (message.role !== 'user' || !isObject(wrapper) || wrapper.type !== 'tool-result' || others.length > 0)
    return message
  return { ...message, ...omit(wrapper, 'type'), role: 'tool' }
}

function withAttachments(message: Fields, event: SourceEvent, file: SourceFile): Fields {
  const { content } = message
  if (!Array.isArray(content) || !content.every(isObject) || !content.some((block) => block.attachment)) return message
  event.attached = true
  return { ...message, content: content.map((block) => attach(block, file, (event.blobs ??= []))) }
}

function offloadEdits({ data, seq }: DshEvent, { surface, facts }: Fold): SurfaceEdit[] {
  const targets: unknown[] = isObject(data) && Array.isArray(data.targets) ? data.targets : [undefined]
  return targets.flatMap((target) => {
    const { seq: targetSeq, imageIndexes } = isObject(target) ? target : ({} as Fields)
    const node = surface.find(targetSeq as number)
    if (!node && facts.gaps.length > 0) return []
    if (!node || !Array.isArray(imageIndexes)) {
      throw new DslError('INVALID_SURFACE', 'an image/offload target is not a message on the surface', { seq })
    }
    const images = node.message.content.filter((block) => block.type === 'image')
    const gone: unknown[] = imageIndexes.map((index: number) => images[index])
    return {
      seq: node.seq,
      content: node.message.content.map((block) => (gone.includes(block) ? { ...block, offloaded: true } : block)),
    }
  })
}

/** From format 2 on, a call's usage may stand only in its stream. Here it is counted from `data.usage`. */
function withUsage(event: SourceEvent): SourceEvent {
  if (!isObject(event.data) || event.data.stream === undefined || event.data.usage !== undefined) return event
  const found = chunksOf(event as SessionEvent).findLast(({ chunk }) => chunk.type === 'usage')?.chunk
  return found?.type === 'usage' && found.usage ? { ...event, data: { ...event.data, usage: found.usage } } : event
}

/**
 * Holds the seq of an event that would be invalid here, and keeps the whole of it. If it shapes the requests, those after
 * it are incomplete. Its tokens still count.
 */
function keptWhole(line: DshEvent): SourceEvent {
  const { type, seq, time } = line
  const data = defined({ line, usage: isObject(line.data) ? line.data.usage : undefined })
  if (!Object.hasOwn(MESSAGE_ROLES, type) && type !== 'request/header')
    return { seq, type: `dsh:${type}`, time, data, ignorable: true }
  return { seq, type: 'session/gap', time, data: { reason: `a ${type} has a shape that dsl does not know`, ...data } }
}

/** A dsh event as a valid one of ours, with the same seq and time. */
export function convertEvent(original: DshEvent, conversion: Conversion): SessionEvent {
  const { version, sessionId, fold, onMisfit } = conversion
  const surfaceOp = surfaceOpOf(original.surfaceOp)
  const replaced =
    original.type === 'tool/result' && isObject(surfaceOp) ? fold.surface.find(surfaceOp.start as number) : undefined
  const source =
    version <= 1 ? modernise(original, replaced?.message.id ?? `legacy-message:${sessionId}:${original.seq}`) : original
  let fits = true
  fitted(Event, source, (path) => {
    fits = false
    onMisfit(path)
  })
  const event = asOurs(source, surfaceOp, conversion) as SessionEvent
  try {
    return checkShape(event)
  } catch (error) {
    if (fits) throw error
    return keptWhole(original) as SessionEvent
  }
}

function asOurs(source: DshEvent, surfaceOp: SurfaceOp | undefined, { version, file, fold }: Conversion): SourceEvent {
  const { type, seq, time, data } = source
  const event: SourceEvent = { seq, type, time, data, surfaceOp }
  if (source.sourceEventSeqs !== undefined) event.sourceEventSeqs = unpackSeqs(source.sourceEventSeqs, seq)
  if (source.ignorable === true) event.ignorable = true
  if (type === 'image/offload') {
    return {
      seq,
      type: 'surface/edit',
      time,
      data: { edits: offloadEdits(source, fold), ...(data as Fields) },
      attached: true,
    }
  }
  if (!isSharedType(type)) {
    if (version < 4 || LOG_ONLY_TYPES.has(type) || type.startsWith('plugin:')) event.ignorable = true
    // A plugin may have used a name that means something here.
    if (isCoreType(type)) event.type = `dsh:${type}`
  } else if (type === 'user/message' && isObject(data)) {
    event.data = withAttachments(data, event, file)
  } else if (isObject(data) && isObject(data.message)) {
    const message = type === 'tool/result' ? flatToolMessage(data.message) : data.message
    event.data = { ...data, message: withAttachments(message, event, file) }
  }
  return withUsage(event)
}

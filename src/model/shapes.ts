// The shape that each built-in event must have.
import { DslError } from './errors.ts'
import { MESSAGE_ROLES, type SessionEvent, type TextPart } from './events.ts'
import { type Fields, isCount, isObject } from './json.ts'
import { isBlobRef, type Role } from './messages.ts'
import { isRunType } from './stream.ts'

/** Says what is wrong with an event's data, if anything. Fields that it does not name are free. */
type Shape = (data: Fields) => string | false | undefined

const text = (data: Fields, key: string, path = 'data'): string | false =>
  typeof data[key] !== 'string' && `${path}.${key} must be a string`

const turn: Shape = (data) => !isCount(data.turn) && 'data.turn must be a whole number'
const step: Shape = (data) => turn(data) || (!isCount(data.step) && 'data.step must be a whole number')

function contentProblem(content: unknown, path: string): string | undefined {
  if (!Array.isArray(content)) return `${path} must be an array of blocks, such as [{"type":"text","text":"..."}]`
  for (const [index, block] of content.entries()) {
    const at = `${path}[${index}]`
    if (!isObject(block) || typeof block.type !== 'string') return `${at} must be an object with a type`
    const problem =
      block.type === 'tool-call'
        ? text(block, 'id', at) || text(block, 'name', at) || text(block, 'arguments', at)
        : (block.type === 'text' || block.type === 'reasoning') && text(block, 'text', at)
    if (problem) return problem
  }
  return undefined
}

function messageProblem(message: unknown, role: Role, path = 'data.message'): ReturnType<Shape> {
  if (!isObject(message)) return `${path} must be a message: {id, role, content, source}`
  if (message.role !== role) return `${path}.role must be "${role}"`
  if (!isObject(message.source)) return `${path}.source must be an object, such as {"kind":"user"}`
  return (
    text(message, 'id', path) ||
    text(message.source, 'kind', `${path}.source`) ||
    (role === 'tool' && text(message, 'toolCallId', path)) ||
    contentProblem(message.content, `${path}.content`)
  )
}

function headerProblem({ header }: Fields): ReturnType<Shape> {
  if (!isObject(header) || !isObject(header.config)) return 'data.header.config must be an object'
  return header.system !== undefined && text(header, 'system', 'data.header')
}

function editsProblem({ edits }: Fields): ReturnType<Shape> {
  if (!Array.isArray(edits)) return 'data.edits must be an array of {seq, content}'
  for (const [index, edit] of edits.entries()) {
    if (!isObject(edit) || !isCount(edit.seq)) return `data.edits[${index}].seq must be a seq`
    const problem = contentProblem(edit.content, `data.edits[${index}].content`)
    if (problem) return problem
  }
  return undefined
}

function failureProblem({ status, error }: Fields): ReturnType<Shape> {
  if (status !== undefined && !isCount(status)) return 'data.status must be a whole number'
  return isObject(error)
    ? error.message !== undefined && text(error, 'message', 'data.error')
    : 'data.error must be an object'
}

function isSentWire(wire: unknown): boolean {
  const pairs = (list: unknown, sound: (first: unknown, second: unknown) => boolean): boolean =>
    list === undefined || (Array.isArray(list) && list.every((pair) => Array.isArray(pair) && sound(pair[0], pair[1])))
  const isShape = (seq: unknown, shape: unknown): boolean =>
    isCount(seq) && isObject(shape) && Array.isArray(shape.items ?? shape.content)
  const isPath = (path: unknown): boolean =>
    Array.isArray(path) && path.length < 10 && path.every((key) => typeof key !== 'object')
  return wire === undefined || (isObject(wire) && pairs(wire.shapes, isShape) && pairs(wire.marks, isPath))
}

const SHAPES = new Map<string, Shape>(
  Object.entries<Shape>({
    'turn/start': turn,
    'turn/end': (data) =>
      turn(data) ||
      (isObject(data.reason)
        ? text(data.reason, 'kind', 'data.reason')
        : 'data.reason must be like {"kind":"completed"}'),
    'step/start': step,
    'step/end': step,
    'system/message': (data) => messageProblem(data.message, 'system'),
    'developer/message': (data) => messageProblem(data.message, 'developer'),
    'user/message': (data) => messageProblem(data, 'user', 'data'),
    'assistant/message': (data) => step(data) || messageProblem(data.message, 'assistant'),
    'assistant/chunk': (data) =>
      step(data) || (isObject(data.chunk) ? text(data.chunk, 'type', 'data.chunk') : 'data.chunk must be an object'),
    'tool/call': (data) => step(data) || text(data, 'callId') || text(data, 'name'),
    'tool/result': (data) => step(data) || messageProblem(data.message, 'tool'),
    'request/header': headerProblem,
    'request/sent': (data) => step(data) || (!isSentWire(data.wire) && 'data.wire is malformed'),
    'response/wire': step,
    'http/exchange': (data) =>
      text(data, 'method') || text(data, 'path') || (!isBlobRef(data.body) && 'data.body must name a blob'),
    'request/failed': (data) => step(data) || failureProblem(data),
    'surface/edit': editsProblem,
    'surface/set': ({ seqs }) => !(Array.isArray(seqs) && seqs.every(isCount)) && 'data.seqs must be an array of seqs',
    'session/rewind': ({ to, midTurn }) =>
      (to !== -1 && !isCount(to) && 'data.to must be a seq, or -1') ||
      (![undefined, 'close', 'continue'].includes(midTurn as string) && 'data.midTurn must be "close" or "continue"'),
    'session/gap': (data) => text(data, 'reason'),
    'session/title': (data) => text(data, 'title'),
    'session/end': () => undefined,
    'checkpoint/created': (data) =>
      text(data, 'name') ||
      (/^-?[\d.]*$/.test(data.name as string) && 'data.name must not be empty, or look like a seq or a step'),
    'agent/subagent-spawned': (data) => text(data, 'session'),
    'agent/subagent-joined': (data) => text(data, 'session'),
  }),
)

export function isCoreType(type: string): boolean {
  return SHAPES.has(type)
}

function isSurfaceOp(op: unknown): boolean {
  if (op === 'append' || op === 'hold') return true
  return isObject(op) && op.op === 'replace' && isCount(op.start) && isCount(op.end) && Object.keys(op).length === 3
}

function citationProblem({ type, seq, sourceEventSeqs: cited }: SessionEvent): string | undefined {
  if (cited === undefined) return undefined
  if (!Array.isArray(cited)) return 'sourceEventSeqs must be an array of seqs'
  if (cited.length === 0 && type !== 'assistant/message') return 'sourceEventSeqs must not be empty'
  let rising = true
  let previous = -1
  // A message cites each chunk of its stream, and `for of` is slow over a frozen list.
  for (let at = 0; at < cited.length; at++) {
    const source: unknown = cited[at]
    if (!isCount(source) || source >= seq) return `sourceEventSeqs cites ${JSON.stringify(source)}, not an earlier seq`
    rising &&= source > previous
    previous = source
  }
  return rising || new Set(cited).size === cited.length ? undefined : 'sourceEventSeqs cites a seq twice'
}

export function isPlace(place: unknown): place is TextPart[] {
  const isPart = (part: unknown): boolean =>
    Array.isArray(part) && part.length === 4 && part.every(Number.isSafeInteger)
  return Array.isArray(place) && place.length > 0 && place.every(isPart)
}

function secretsProblem({ seq, secrets }: SessionEvent): string | false {
  const isEarlier = (place: unknown): boolean => isPlace(place) && place.every(([at]) => at >= 0 && at <= seq)
  return (
    !(Array.isArray(secrets) && secrets.every(isEarlier)) && 'secrets must list places in this event or earlier ones'
  )
}

function eventProblem(event: SessionEvent): ReturnType<Shape> {
  const { type, data, surfaceOp } = event
  if (typeof type !== 'string' || !type) return 'type must be a string'
  if (!Number.isSafeInteger(event.time)) return 'time must be whole milliseconds since 1970'
  if (event.ignorable !== undefined && event.ignorable !== true) return 'ignorable must be true, or absent'
  const shape = SHAPES.get(type)
  if (!shape && isRunType(type)) return 'this name is reserved for packed rows'
  if (data === undefined) return 'data is missing'
  if (!shape && event.ignorable) return citationProblem(event)
  if (Object.hasOwn(MESSAGE_ROLES, type)) {
    if (!isSurfaceOp(surfaceOp))
      return 'a message needs a surfaceOp: "append", "hold" or {"op":"replace","start","end"}'
  } else if (surfaceOp !== undefined || event.sourceEventSeqs !== undefined) {
    return 'only messages take surfaceOp and sourceEventSeqs'
  }
  if (!shape) return undefined
  if (!isObject(data)) return 'data must be an object'
  const problem = shape(data) || citationProblem(event)
  return problem || (event.type === 'session/rewind' && event.data.to >= event.seq && 'data.to must be an earlier seq')
}

/** Checks all that can be said of an event without knowing the log around it. Writers and readers share it. */
export function checkShape(event: SessionEvent): SessionEvent {
  const problem = eventProblem(event) || (event.secrets !== undefined && secretsProblem(event))
  if (!problem) return event
  const name = typeof event.type === 'string' && event.type ? event.type : 'event'
  throw new DslError('INVALID_EVENT', `invalid ${name}: ${problem}`, { seq: event.seq })
}

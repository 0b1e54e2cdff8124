// Packs a stream's server events for compact storage, and unpacks them.
import { asList, asObject, defined, type Fields, isObject } from '../model/json.ts'
import type { ContentBlock } from '../model/messages.ts'
import type { ResponseWire } from '../model/wire.ts'
import type { BlobReader, ServerEvent } from '../providers/provider.ts'
import { abstract, fill, Refs, refsOf } from '../providers/template.ts'

/**
 * The data that a stored response may refer to instead of repeating, since some providers echo the prompt and tools in
 * every response.
 */
interface ReferenceTargets {
  request: Fields
  content: readonly ContentBlock[]
}

/** Fields that differ in every event of a stream. */
const VARYING = ['obfuscation', 'sequence_number']

export function responseRefs({ request, content }: ReferenceTargets, readBlob: BlobReader): Refs {
  const { instructions, tools, text } = request
  return refsOf({ content, request: defined({ instructions, tools, text }) }, readBlob)
}

/** Events that differ only in their delta share one shape, so a frame costs little more than its text. */
export function packFrames(frames: (ServerEvent & { delta?: string })[], refs: Refs): ResponseWire['stream'] {
  const shapes = new Map<string, number>()
  const packed = frames.map(({ event, data, delta }): [number, ...unknown[]] => {
    const values = isObject(data)
      ? [delta, ...VARYING.map((key) => data[key])].filter((value) => value !== undefined)
      : []
    let template: unknown
    if (isObject(data)) {
      // A delta event is small, so its delta is the only value worth replacing with a reference.
      const own = delta === undefined ? refs : new Refs().add('$values.0', delta)
      const varying = VARYING.filter((key) => key in data).map((key, index) => [
        key,
        `$values.${index + (delta === undefined ? 0 : 1)}`,
      ])
      template = {
        ...Object.fromEntries(Object.entries(data).map(([key, value]) => [key, abstract(value, own)])),
        ...Object.fromEntries(varying),
      }
    }
    const shape = JSON.stringify(isObject(data) ? { event, data: template } : { event, text: data })
    if (!shapes.has(shape)) shapes.set(shape, shapes.size)
    return [shapes.get(shape)!, ...values]
  })
  return { shapes: [...shapes.keys()].map((shape) => JSON.parse(shape)), frames: packed }
}

export function unpackFrames(
  stream: NonNullable<ResponseWire['stream']>,
  holder: ReferenceTargets,
  readBlob: BlobReader,
): ServerEvent[] {
  return asList(stream.frames)
    .map(asList)
    .map(([index, ...values]) => {
      const { event, data, text } = asObject(asList(stream.shapes)[index as number])
      return { event, data: text ?? fill(data, { ...holder, values }, readBlob) } as ServerEvent
    })
}

/** Formats a server event, making sure that a line break in logged text cannot start another event. */
export function frameText({ event, data }: ServerEvent): string {
  const lines = (typeof data === 'string' ? data : JSON.stringify(data)).split(/\r\n?|\n/)
  return `${typeof event === 'string' ? `event: ${event.replace(/[\r\n]/g, ' ')}\n` : ''}${lines.map((line) => `data: ${line}\n`).join('')}\n`
}

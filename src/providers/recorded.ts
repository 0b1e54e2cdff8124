// What a fold knows of how its parts stood on the wire.
import type { Fold } from '../fold/fold.ts'
import { headerOf } from '../fold/request.ts'
import type { SurfaceNode } from '../fold/surface.ts'
import type { ModelConfig, ToolSchema } from '../model/events.ts'
import {
  asList,
  asObject,
  asText,
  type Fields,
  isObject,
  type JsonObject,
  sameJson,
  valueAt,
  withValue,
} from '../model/json.ts'
import { type ContentBlock, type Message, textIn } from '../model/messages.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { decodeRequest } from './decode-request.ts'
import type { BlobReader, DecodeContext } from './provider.ts'
import { providerFor } from './providers.ts'
import { fill } from './template.ts'

/** A header holds no blob. */
const noBlob: BlobReader = () => new Uint8Array()

/** For where only the text of what is decoded counts. */
const NO_BLOBS: DecodeContext = { blob: (bytes, mediaType) => ({ $blob: '', mediaType, bytes: bytes.length }) }

/** The settings in force. Recorded ones are read from their body, so that it is all one which release named them. */
export function settingsIn(fold: Fold): ModelConfig {
  const recorded = fold.header === fold.recorded?.header ? recordedFrame(fold) : undefined
  return recorded ? decodeRequest(recorded.format, recorded.frame, NO_BLOBS).header.config : headerOf(fold).config
}

/** The last recorded body, without its conversation. */
export function recordedFrame({ recorded }: Fold): { format: ProviderFormat; frame: Fields } | undefined {
  const { header, wire } = recorded?.header.data ?? {}
  return wire && { format: wire.format, frame: asObject(fill(wire.frame, header, noBlob)) }
}

/** Each tool in force, with its form in the last recorded body if it was there. That also has what a schema lacks. */
export function recordedTools(fold: Fold): { schema: ToolSchema; wire?: Fields }[] {
  const { format, frame: { tools } = {} } = recordedFrame(fold) ?? {}
  const wires = (format && providerFor(format).groupedTools?.split(tools)) ?? asList(tools)
  const unused = headerOf(fold.recorded ?? { header: undefined }).tools.map((schema, index) => ({
    schema,
    wire: asObject(wires[index]),
  }))
  return headerOf(fold).tools.map((schema) => {
    const at = unused.findIndex((one) => sameJson(one.schema, schema))
    return at < 0 || wires.length === 0 ? { schema } : unused.splice(at, 1)[0]!
  })
}

function filledItems(
  template: unknown,
  { content }: Message,
  format: ProviderFormat,
  readBlob: BlobReader,
): Fields[] | undefined {
  const filled = asObject(fill(template, content, readBlob))
  const { partsKey = 'content' } = providerFor(format)
  const items = filled.content ? [{ role: 'user', [partsKey]: filled.content }] : asList(filled.items).filter(isObject)
  return items.length > 0 ? items : undefined
}

function said(content: readonly ContentBlock[]): string[] {
  return content
    .map((block) => (block.type === 'tool-call' ? block.arguments : (textIn(block) ?? '')))
    .filter((text) => text.trim())
}

/** The items in which an answer came from a provider of this format, as long as its message still says the same. */
export function answerItems(
  { event, message }: Pick<SurfaceNode, 'event' | 'message'>,
  format: ProviderFormat,
  readBlob: BlobReader,
): Fields[] | undefined {
  const wire = asObject(event.type === 'assistant/message' && event.data.wire)
  const items = wire.format === format ? filledItems(wire, message, format, readBlob) : undefined
  if (!items) return undefined
  const content = providerFor(format)
    .decodeItems(items, NO_BLOBS)
    .flatMap((one) => (one.role === 'assistant' ? one.content : []))
  return sameJson(said(content), said(message.content)) ? items : undefined
}

/** The items in which a message last went to a provider of this format, or else came from it. */
export function ownItems(
  node: SurfaceNode,
  { recorded }: Fold,
  format: ProviderFormat,
  readBlob: BlobReader,
): Fields[] | undefined {
  const sent =
    recorded?.sent.data.format === format ? filledItems(node.shape, node.message, format, readBlob) : undefined
  return sent ?? (node.editSeq === undefined ? answerItems(node, format, readBlob) : undefined)
}

/** Puts the cache marks of the last recorded attempt where they stood, if something that can bear one still stands there. */
export function withCacheMarks(body: Fields, { recorded }: Fold, format: ProviderFormat): unknown {
  const marks = recorded?.sent.data.format === format ? (recorded.sent.data.wire!.marks ?? []) : []
  return marks.reduce<unknown>((marked, [path, value]) => {
    const holder = path.length > 1 && valueAt(marked, path.slice(0, -1))
    return isObject(holder) && !/thinking/.test(asText(holder.type)) ? withValue(marked, path, value) : marked
  }, body)
}

/** Nodes never change, and each request of a conversation has nearly all the nodes of the one before. */
const wireForms = new WeakMap<SurfaceNode, WireForm>()

interface WireForm {
  items?: Fields[]
  content?: unknown[]
}

/** How a message stood in the last recorded request, as its logged shape and content rebuild it. */
export function wireFormOf(node: SurfaceNode, readBlob: BlobReader): WireForm {
  let form = wireForms.get(node)
  if (!form) wireForms.set(node, (form = fill(node.shape, node.message.content, readBlob) as WireForm))
  return form
}

/** The body of a recorded attempt, from the state just after its `request/sent`, unknown fields and all. Undefined if it was not recorded from the wire. */
export function sentBody({ header, sent, surface: { nodes } }: Fold, readBlob: BlobReader): JsonObject | undefined {
  const { format, wire } = sent?.data ?? {}
  if (!format || !wire || header?.data.wire?.format !== format || nodes.some((node) => !node.shape)) return undefined
  const frame = asObject(fill(header.data.wire.frame, header.data.header, readBlob))
  const { listKey, partsKey = 'content' } = providerFor(format)
  const list = [...asList(frame[listKey])] as Fields[]
  for (const node of nodes) {
    const { items, content } = wireFormOf(node, readBlob)
    const last = items ? undefined : asObject(list.pop())
    list.push(...(items ?? [{ ...last, [partsKey]: [...asList(last![partsKey]), ...content!] }]))
  }
  const body: unknown = Array.isArray(frame[listKey]) ? { ...frame, [listKey]: list } : frame
  return (wire.marks ?? []).reduce((marked, [path, value]) => withValue(marked, path, value), body) as JsonObject
}

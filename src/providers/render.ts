// Makes a provider's body of a request. What came from that provider goes back as it came, and the rest is rendered.
import type { Fold } from '../fold/fold.ts'
import { headerOf } from '../fold/request.ts'
import { isSent } from '../fold/surface.ts'
import type { ModelConfig } from '../model/events.ts'
import { asList, asText, defined, type Fields, type JsonObject, mapStrings, omit, sameJson } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import type { AnswerWire, ProviderFormat } from '../model/wire.ts'
import { PROMPT_KEYS } from './decode-request.ts'
import { fitCalls, fittingTool, isForeignTo, NO_MESSAGE, pairCalls, withoutBrokenSeals } from './mending.ts'
import type { Answer, BlobReader, Provider, Rendered } from './provider.ts'
import { providerFor } from './providers.ts'
import { ownItems, recordedFrame, recordedTools, sentBody, settingsIn, withCacheMarks } from './recorded.ts'
import { abstract, refsOf } from './template.ts'

/** Settings that have no name in dsl mean nothing in a format other than the one that they were recorded in. */
function settingsOf(provider: Provider, config: ModelConfig, isForeign: boolean, recorded: Fields = {}): Fields {
  const named = Object.entries(omit(config, 'provider', 'reasoningEffort')).flatMap(([name, value]) => {
    if (!Object.hasOwn(provider.settingNames, name)) return isForeign ? [] : [[name, value]]
    const wireName = provider.settingNames[name]
    return wireName ? [[wireName, value]] : []
  })
  // An effort is one word. No API has `off`, and not every model takes the nearest one.
  const reasoningEffort = /^(?!off$)[a-z]+$/.test(asText(config.reasoningEffort)) ? config.reasoningEffort : undefined
  return provider.renderSettings(Object.fromEntries(named), { ...config, reasoningEffort }, recorded)
}

function toolsOf(provider: Provider, fold: Fold, origin: Provider | undefined): Fields[] {
  return recordedTools(fold).flatMap(({ schema, wire }): Fields[] => {
    if (wire && origin === provider) return [wire]
    const schemas = wire ? origin!.portableTools(wire) : [schema]
    return schemas.map((tool) => provider.renderTool(fittingTool(tool)))
  })
}

function frameOf(provider: Provider, fold: Fold): Fields {
  const { system } = headerOf(fold)
  const { format, frame } = recordedFrame(fold) ?? {}
  const origin = format && providerFor(format)
  const own = origin === provider ? frame : undefined
  if (own && fold.header === fold.recorded!.header) return omit(own, 'stream', 'stream_options')
  const tools = toolsOf(provider, fold, origin)
  const prompt =
    own && system === headerOf(fold.recorded!).system
      ? Object.fromEntries([...PROMPT_KEYS, provider.listKey].map((key) => [key, own[key]]))
      : system !== undefined && provider.renderSystem(system)
  const isForeign = (fold.header?.data.wire?.format ?? provider.format) !== provider.format
  return defined({
    ...prompt,
    tools: tools.length > 0 ? (provider.groupedTools?.join(tools) ?? tools) : undefined,
    ...settingsOf(provider, settingsIn(fold), isForeign, own),
  })
}

function renderMessages(provider: Provider, fold: Fold, readBlob: BlobReader): Rendered[] {
  const { config, tools } = headerOf(fold)
  // A system message without content may still set the effort for what follows.
  const nodes = fold.surface.nodes.filter(({ message, shape }) =>
    isSent(message)
      ? !('unsent' in message && message.unsent)
      : message.role === 'system' && shape && fold.recorded?.sent.data.format === provider.format,
  )
  // A message that has to be mended is another object, and so has no items of its own.
  const own = new Map(
    nodes
      .filter(({ message }) => !isForeignTo(message, config.model))
      .map((node) => [node.message, ownItems(node, fold, provider.format, readBlob)]),
  )
  const paired = pairCalls(nodes.map(({ message }) => withoutBrokenSeals(message, config.model)))
  const fitted = fitCalls(paired, provider.callRules, tools, (message) => own.get(message) !== undefined)
  const { header, sent } = fold.recorded ?? {}
  const sentAt = sent?.data.format === provider.format && header === fold.header ? sent.seq : -1
  const sentBefore = new Set(nodes.filter(({ seq }) => seq < sentAt).map(({ message }) => message))
  let leadIsOwn = false
  return fitted.map((message, index) => {
    // A result's items fit only those of its call.
    const items = message.role !== 'tool' || leadIsOwn ? own.get(paired[index]!) : undefined
    const isOwn = items !== undefined
    if (message.role !== 'tool') leadIsOwn = isOwn
    const wasSent = isOwn && sentBefore.has(paired[index]!)
    return { message, items: items ?? provider.renderItems(message, config, readBlob), isOwn, wasSent }
  })
}

/** The request that a fold stands for, as the body that a provider takes. */
export function renderRequest(fold: Fold, format: ProviderFormat, readBlob: BlobReader): JsonObject {
  const provider = providerFor(format)
  const frame = frameOf(provider, fold)
  let body = provider.assemble(frame, renderMessages(provider, fold, readBlob))
  if (asList(body[provider.listKey]).length === 0 && !provider.heldPart?.(body))
    body = { ...body, [provider.listKey]: provider.renderItems(NO_MESSAGE, {}, readBlob) }
  // Providers answer half a surrogate pair with HTTP 400, on every later request too.
  return mapStrings(withCacheMarks(body, fold, format), (text) => text.toWellFormed()) as JsonObject
}

/** The very body that was sent, if the fold is at a recorded attempt in this format. Otherwise it is rendered. */
export function requestBody(
  fold: Fold,
  seq: number | undefined,
  format: ProviderFormat,
  readBlob: BlobReader,
): JsonObject {
  const isRecorded = seq !== undefined && fold.sent?.seq === seq && fold.sent.data.format === format
  const body = (isRecorded && sentBody(fold, readBlob)) || renderRequest(fold, format, readBlob)
  return providerFor(format).inUrl ? omit(body, 'model', 'stream') : body
}

/** What to log with an answer so that it goes back as it came. Undefined if rendering its message gives just that. */
export function answerWire(
  { echo }: Answer,
  message: Message,
  fold: Fold,
  readBlob: BlobReader,
): AnswerWire | undefined {
  if (!echo || echo.items.length === 0) return undefined
  const { format, items } = echo
  const { renderItems, callRules } = providerFor(format)
  const { config, tools } = headerOf(fold)
  if (sameJson(items, renderItems(fitCalls([message], callRules, tools)[0]!, config, readBlob))) return undefined
  const refs = refsOf(message.content, readBlob)
  return { format, items: items.map((item) => abstract(item, refs)) }
}

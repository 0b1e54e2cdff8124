// Writes requests in Gemini's generateContent.
import type { ModelConfig } from '../../model/events.ts'
import { asObject, asText, defined, type Fields, tryParseJson } from '../../model/json.ts'
import { type ContentBlock, fieldsOf, isMedia, type Message, toolCallsOf } from '../../model/messages.ts'
import { NO_MESSAGE } from '../mending.ts'
import { makerOf } from '../models.ts'
import type { BlobReader, Rendered } from '../provider.ts'
import { blockText, contentText, mediaOf, type Rendering, urlOf } from '../rendering.ts'
import { camel, listOf, NO_SIGNATURE } from './parts.ts'

/** These know no thinking levels, and no images inside a result. */
const isOlder = ({ model }: ModelConfig): boolean => /gemini-[12]\b/.test(asText(model))

function mediaPart(block: ContentBlock, readBlob: BlobReader): Fields | undefined {
  const media = mediaOf(block, readBlob)
  const fileUri = urlOf(block, undefined)
  if (!media) return fileUri === undefined ? undefined : { fileData: { fileUri } }
  const isRead = /^(image\/(?!gif)|audio\/|video\/|text\/|application\/pdf$)/.test(media.mediaType)
  return isRead ? { inlineData: { mimeType: media.mediaType, data: media.base64 } } : undefined
}

/** The API refuses a text that is empty. */
function plainParts(block: ContentBlock, readBlob: BlobReader): Fields[] {
  if (block.type === 'part') return [asObject(block.part)]
  const part = mediaPart(block, readBlob) ?? { text: blockText(block) }
  return part.text === '' ? [] : [part]
}

/** `signatureOf` says which signatures hold. Reasoning goes back only with one. */
export function answerParts(
  content: readonly ContentBlock[],
  readBlob: BlobReader,
  signatureOf: (block: ContentBlock) => string | undefined,
): Fields[] {
  return content.flatMap((block) => {
    const thoughtSignature = signatureOf(block)
    if (block.type === 'reasoning')
      return thoughtSignature ? [{ text: block.text, thought: true, thoughtSignature }] : []
    const call = block.type === 'tool-call' && {
      id: block.id,
      name: block.name,
      args: asObject(tryParseJson(block.arguments)),
    }
    const parts = call ? [{ functionCall: call }] : plainParts(block, readBlob)
    return parts.map((part) => (thoughtSignature ? { ...part, thoughtSignature } : part))
  })
}

export function ownSignature(block: ContentBlock): string | undefined {
  return /^[\w+/=-]+$/.exec(asText(fieldsOf(block).thoughtSignature))?.[0]
}

function answerItem(message: Message, config: ModelConfig, readBlob: BlobReader): Fields {
  const isGoogles = (makerOf(message.source.model) ?? 'google') === 'google'
  const [firstCall] = toolCallsOf(message)
  const signatureOf = (block: ContentBlock): string | undefined =>
    (isGoogles ? ownSignature(block) : undefined) ??
    (block === firstCall && !isOlder(config) ? NO_SIGNATURE : undefined)
  return { role: 'model', parts: answerParts(message.content, readBlob, signatureOf) }
}

/** `assemble` gives the result the name and id of its call. */
function resultItems({ content, isError }: Message, config: ModelConfig, readBlob: BlobReader): Fields[] {
  const shown = content.map((block) => (isMedia(block) ? mediaPart(block, readBlob) : undefined))
  const media = shown.filter((part) => part?.inlineData)
  const text = contentText(content.filter((_, at) => !shown[at]?.inlineData))
  const [inside, after] = isOlder(config) ? [[], media] : [media, []]
  const response = isError ? { error: text || 'Error' } : { output: text }
  const functionResponse = defined({ response, parts: inside.length > 0 ? inside : undefined })
  return [[{ functionResponse }], after].map((parts) => ({ role: 'user', parts }))
}

const partsOf = (item: Fields | undefined): unknown[] => listOf(item?.parts)

/** One content must have all the results of an answer. Where calls have no ids, only the order tells which is whose. */
function resultContents(answer: Rendered, results: Rendered[]): Fields[] {
  const ids = toolCallsOf(answer.message).map(({ id }) => id)
  const calls = answer.items.flatMap(partsOf).flatMap((part) => camel(part).functionCall ?? [])
  const place = ({ message }: Rendered): number => ids.indexOf(message.toolCallId!)
  const ordered = results.every(({ isOwn }) => isOwn) ? results : results.toSorted((a, b) => place(a) - place(b))
  const parts = ordered.flatMap((result) => {
    const [part] = partsOf(result.items[0])
    const { id, name } = asObject(calls[place(result)])
    return result.isOwn
      ? [part]
      : [{ functionResponse: defined({ id, name, ...asObject(asObject(part).functionResponse) }) }]
  })
  const { role = 'user' } = ordered[0]!.items[0]!
  return [{ role, parts }, ...ordered.flatMap(({ items }) => items.slice(1))]
}

/** A call must follow a content of the user's. So answers in a row become one content, and the user speaks first. */
function contentsOf(rendered: Rendered[]): Fields[] {
  const contents: Fields[] = []
  for (const [index, one] of rendered.entries()) {
    if (one.message.role === 'tool') continue
    const [first, ...others] = one.items
    const last = contents.at(-1)
    if (first?.role === 'model' && !last)
      contents.push({ role: 'user', parts: [{ text: contentText(NO_MESSAGE.content) }] })
    if (first?.role === 'model' && last?.role === 'model')
      contents.splice(-1, 1, { ...last, parts: [...partsOf(last), ...partsOf(first)] }, ...others)
    else contents.push(...one.items)
    let end = index + 1
    while (rendered[end]?.message.role === 'tool') end++
    if (end > index + 1) contents.push(...resultContents(one, rendered.slice(index + 1, end)))
  }
  return contents
}

export const rendering: Rendering = {
  callRules: { longestId: Infinity },
  renderSettings({ maxOutputTokens, temperature, topP, stopSequences, generationConfig: others, ...named }, config) {
    const hasLevel = /^(minimal|low|medium|high)$/.test(config.reasoningEffort ?? '') && !isOlder(config)
    const { thinkingConfig: thinking } = asObject(others)
    const thinkingConfig = hasLevel
      ? { ...asObject(thinking), thinkingLevel: config.reasoningEffort!.toUpperCase() }
      : thinking
    const all = defined({ maxOutputTokens, temperature, topP, stopSequences, ...asObject(others), thinkingConfig })
    return { ...named, generationConfig: Object.keys(all).length > 0 ? all : undefined }
  },
  renderSystem: (text) => (text ? { systemInstruction: { parts: [{ text }] } } : {}),
  renderTool: ({ name, description, parameters }) => defined({ name, description, parametersJsonSchema: parameters }),

  renderItems(message, config, readBlob) {
    const items =
      message.role === 'tool'
        ? resultItems(message, config, readBlob)
        : message.role === 'assistant'
          ? [answerItem(message, config, readBlob)]
          : [{ role: 'user', parts: message.content.flatMap((block) => plainParts(block, readBlob)) }]
    return items.filter((item) => partsOf(item).length > 0)
  },

  /** Leading system messages join the system prompt. Later ones stay in place, as user text. */
  assemble(frame, rendered) {
    const found = rendered.findIndex(({ message: { role } }) => role !== 'system' && role !== 'developer')
    const leading = rendered.slice(0, found < 0 ? undefined : found)
    const texts = leading.map(({ message }) => ({ text: contentText(message.content) })).filter(({ text }) => text)
    const prompt = texts.length > 0 && {
      systemInstruction: { parts: [...partsOf(asObject(frame.systemInstruction)), ...texts] },
    }
    return { ...frame, ...prompt, contents: contentsOf(rendered.slice(leading.length)) }
  },
}

export function joinTools(tools: Fields[]): Fields[] {
  const functionDeclarations = tools.filter(({ name }) => name)
  return [...(functionDeclarations.length > 0 ? [{ functionDeclarations }] : []), ...tools.filter(({ name }) => !name)]
}

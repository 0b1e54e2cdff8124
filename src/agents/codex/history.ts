// Writes the items of a Codex rollout as messages and requests.
import { addTo, defined, type Fields, isObject, sameJson } from '../../model/json.ts'
import { type ContentBlock, fieldsOf, type Message, textOf, toBlocks } from '../../model/messages.ts'
import type { WireShape } from '../../model/wire.ts'
import { toMessage } from '../../providers/decoding.ts'
import { decodeItems } from '../../providers/responses/decode.ts'
import { shapeOf } from '../../providers/template.ts'
import type { Header } from '../headers.ts'
import type { Scribe } from '../scribe.ts'
import { asSent, headerOf, type Settings, standard } from './items.ts'
import { BYTES_PER_TOKEN, cutOutput } from './outputs.ts'
import { type BasePrompt, basePrompt } from './prompt.ts'
import type { RolloutLine } from './rollout.ts'
import { isDelivery, type Payload, type RolloutMeta } from './schemas.ts'
import { isMarkedTyped, sourceKind } from './speakers.ts'

/** The least that any model is allowed. */
const LEAST_OUTPUT_BYTES = 10_000

const isToolList = (item: Fields | undefined): boolean => item?.type === 'additional_tools'

/** A part that dsl cannot read may be malformed, and goes to a provider only as text. */
const isSound = (block: ContentBlock): boolean =>
  /^(text|reasoning|tool-call|item)$/.test(block.type) || fieldsOf(block).blob !== undefined

export class History {
  settings: Settings
  readonly #scribe: Scribe
  readonly #meta: RolloutMeta
  readonly #prompt: BasePrompt
  #outputLimit: number | undefined
  /** Lines that repeat the header, and wait for it. */
  readonly #repeats: RolloutLine[] = []
  #header: { settings: Settings; isSummary: boolean; data: Header } | undefined
  readonly #shapes = new WeakMap<readonly ContentBlock[], WireShape>()

  constructor(scribe: Scribe, meta: RolloutMeta) {
    this.#scribe = scribe
    this.#meta = meta
    this.#prompt = basePrompt(meta)
    this.settings = { provider: meta.model_provider || undefined }
  }

  /** Takes the lines that belong to the header. False for any other. */
  opens(line: RolloutLine): boolean {
    const isFirstItem = line.type === 'response_item' && this.#scribe.fold.surface.nodes.length === 0
    const listsTools = isFirstItem && isToolList(line.given)
    if (listsTools) this.settings = { ...this.settings, tools: line.given }
    else if (isFirstItem) for (const message of this.#leadingPrompt()) this.#scribe.message(message)
    if (listsTools || line.nth === 0) this.#repeats.push(line)
    return listsTools || line.nth === 0
  }

  turnContext({ model, effort, truncation_policy: policy }: Payload): void {
    const { mode, limit = 0 } = policy ?? {}
    this.settings = {
      ...this.settings,
      model: model || undefined,
      effort: /^[a-z]+$/.exec(effort ?? '')?.[0],
    }
    this.#outputLimit = limit * (mode === 'tokens' ? BYTES_PER_TOKEN : 1) || undefined
    if (this.#repeats.length > 0) this.#writeHeader(false)
  }

  startStep({ metadata }: RolloutLine): void {
    this.abortCalls()
    this.#scribe.startStep()
    this.#writeHeader(metadata?.compaction_output === true)
    const lastSent = this.#scribe.fold.sent?.seq ?? -1
    this.#scribe.sent('responses', ({ seq, message, event }) =>
      // An earlier request has given the shapes of its messages, and an answer has its own.
      seq < lastSent || 'wire' in event.data ? undefined : this.#shapes.get(message.content),
    )
  }

  /** The message of a run of items that the model made, and the fields of its event. */
  answerOf(lines: RolloutLine[]): { message: Message; wire?: Fields } {
    const [message] = this.#decode(lines.map(({ given }) => given)) as [Message]
    const source = defined({ kind: 'model', model: this.settings.model })
    const shape = this.#shapes.get(message.content)
    return { message: { ...message, source }, wire: shape && { format: 'responses', ...shape } }
  }

  messageOf({ payload, given, isTyped }: RolloutLine): Message {
    const [message] = this.#decode([given], () => isTyped ?? isMarkedTyped(payload)) as [Message]
    return payload.type === 'agent_message' ? { ...message, source: { kind: 'agent' } } : message
  }

  /** Newer versions note on each output the budget that it was cut to. */
  result(line: RolloutLine, whole: Message): void {
    const scribe = this.#scribe
    const budget = line.metadata?.fallback_token_limit_override ?? 0
    const output = budget > 0 ? cutOutput(line.given.output, budget) : line.given.output
    const message = sameJson(output, line.given.output) ? whole : this.#decode([{ ...line.given, output }])[0]!
    if (budget === 0 && Buffer.byteLength(textOf(whole.content)) > (this.#outputLimit ?? LEAST_OUTPUT_BYTES))
      scribe.gap(`Codex ${this.#outputLimit ? 'cut' : 'may have cut'} a long tool output before the model saw it`)
    scribe.keepLines([line], message.content)
    scribe.result(message)
    scribe.sentFor([whole])
  }

  /** Codex gives a call that has no output the output "aborted". */
  abortCalls(): void {
    const scribe = this.#scribe
    for (const { id } of scribe.turns.pending) {
      const content = toBlocks('aborted')
      scribe.result({ id: `aborted-${scribe.seq}`, role: 'tool', toolCallId: id, content, source: { kind: 'tool' } })
    }
  }

  compact({ payload: { message: summary, replacement_history: listed }, given }: RolloutLine): void {
    const scribe = this.#scribe
    const keyOf = ({ role, content, toolCallId }: Message): string => JSON.stringify([role, content, toolCallId])
    // The parsed list has an item for each object of the given one, in the same order.
    const items: Fields[] = listed
      ? (given.replacement_history as unknown[]).filter(isObject)
      : [{ role: 'user', content: summary ?? '' }]
    const marks = new Map(listed?.map((item, index) => [items[index], isMarkedTyped(item)]))
    const listsTools = isToolList(items[0])
    if (listsTools) this.settings = { ...this.settings, tools: items[0] }
    const isSummary = ({ role, content }: Message): boolean =>
      role === 'user' && (content[0]?.type === 'item' || textOf(content) === summary)
    const prompts = listed ? [] : scribe.context.filter(({ source }) => source.kind === 'user')
    const fresh = this.#decode(items.slice(listsTools ? 1 : 0), (item) => marks.get(item))
    const leading = this.#leadingPrompt()
    const roles = new Set([...leading, ...fresh].map(({ role }) => role))
    const present = new Map<string, Message[]>()
    for (const message of scribe.context) if (roles.has(message.role)) addTo(present, keyOf(message), message)
    const kept = (message: Message): Message =>
      present.get(keyOf(message))?.shift() ??
      (isSummary(message) ? { ...message, source: { kind: 'compaction' } } : message)
    scribe.install([...leading.map(kept), ...prompts, ...fresh.map(kept)])
  }

  /** A history that lists the tools has the prompt too. */
  #leadingPrompt(): Message[] {
    const { text, isMessage } = this.#prompt
    if (!text || !isMessage || this.settings.tools) return []
    const [message] = this.#decode([{ type: 'message', role: 'developer', content: [{ type: 'input_text', text }] }])
    return [{ ...message!, id: 'base-instructions' }]
  }

  #writeHeader(isSummary: boolean): void {
    const { settings } = this
    if (this.#header?.settings !== settings || this.#header.isSummary !== isSummary)
      this.#header = { settings, isSummary, data: headerOf(this.#meta, this.#prompt, settings, isSummary) }
    this.#scribe.header(this.#header.data)
    for (const line of this.#repeats.splice(0))
      this.#scribe.keepRepeat(`codex/${line.type}`, line, this.#scribe.fold.surface.nodes.length)
  }

  #decode(listed: Fields[], isTyped?: (item: Fields) => boolean | undefined): Message[] {
    const scribe = this.#scribe
    const originals = new Map(listed.map((item) => [standard(item), item]))
    return decodeItems([...originals.keys()], scribe).map((decoded, index) => {
      const items = (decoded.wire as { items: Fields[] }).items.map((item) => originals.get(item)!)
      const kind = isDelivery(items[0]!) ? 'agent' : sourceKind(decoded, isTyped?.(items[0]!))
      if (items[0]!.type === 'agent_message' || decoded.content.every(isSound))
        this.#shapes.set(decoded.content, shapeOf({ items: items.map(asSent) }, decoded.content, scribe.readBlob))
      return toMessage(decoded, `item-${scribe.seq + 1}-${index}`, { kind })
    })
  }
}

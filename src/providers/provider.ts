// All that dsl knows of one provider's API, as one object. Each folder here makes one.
import type { ModelConfig, SideUsage, StreamChunk, ToolSchema } from '../model/events.ts'
import type { Fields } from '../model/json.ts'
import type { BlobRef, ContentBlock, Message, Role, SpokenMessage, ToolMessage, Usage } from '../model/messages.ts'
import type { ProviderFormat } from '../model/wire.ts'

export interface DecodeContext {
  /** Names the bytes of an image or file. */
  blob(bytes: Uint8Array, mediaType: string): BlobRef
  /** The blocks of an earlier output item, which a request may name instead of repeating it. */
  referenced?(id: string): readonly ContentBlock[] | undefined
  /** The id that a call was logged with, by the one that a request gives it and the one that its content makes. */
  callId?(given: string | undefined, made: string): string | undefined
}

/** A message as a request gives it, and the part of the request that it came from. */
export type Decoded = (
  Omit<SpokenMessage<Exclude<Role, 'tool'>>, 'id' | 'source'> | Omit<ToolMessage, 'id' | 'source'>
) & {
  wire: { items: unknown[] } | { content: unknown[] }
}

export interface Answer {
  id?: string
  model?: string
  content: readonly ContentBlock[]
  usage?: Usage
  /** `stop`, `tool-calls`, `max-tokens`, or the provider's own word. */
  finish: string
  sideUsage?: SideUsage[]
  /** The items in which it goes back to its provider. */
  echo?: { format: ProviderFormat; items: Fields[] }
}

/** Puts a streamed response together, event by event. */
export interface Collector {
  take(data: Fields): StreamChunk[]
  /** The response as it would have come unstreamed, once the provider has said that it is complete. */
  result(): Fields | undefined
  /** The provider's counts so far, in its own terms. */
  usage?: unknown
  /** The provider has sent its last event. */
  ended: boolean
  error?: string
}

export interface ServerEvent {
  event?: string
  data: Fields | string
}

export type BlobReader = (ref: BlobRef) => Uint8Array

/** A message, and the wire items that it became. */
export interface Rendered {
  message: Message
  items: Fields[]
  /** They are the very items that came from this provider, or went to it. */
  isOwn: boolean
  /** They have gone to it as they are, with the settings that are in force. */
  wasSent: boolean
}

/** What a provider demands of the calls in a history. */
export interface CallRules {
  longestId: number
  /** Matches each character that an id may not have. */
  notInId?: RegExp
  /** An id may not come again in a later answer. */
  hasUniqueIds?: boolean
  /** A call may have free text for its input. */
  takesFreeText?: boolean
}

/** Where a company's SDKs send their calls. Two APIs may share one. */
export interface Vendor {
  /** Its path on dsl's proxy. */
  name: string
  defaultBase: string
  /** The variables that its SDKs read. */
  baseVariable: string
  keyVariable: string
  /** One that other clients take for the base URL. */
  otherBaseVariable?: string
  /** The path of the API under a base URL that `--upstream` or the variable gave. */
  apiPath(basePath: string, from: 'flag' | 'variable'): string
  /** What a client adds to the base URL, without what `apiPath` has already. */
  resourcePath(path: string): string
}

/** What a provider keeps on its side during a recording, for requests that name it instead of repeating it. */
export interface Memory extends Pick<DecodeContext, 'referenced'> {
  /** For the calls of one request, in their order. */
  callIds?(): NonNullable<DecodeContext['callId']>
  /** `messages` gives the conversation with the answer, during this call. `readLater` gives the same at any later time. */
  remember(response: unknown, messages: () => Message[], readLater: () => Promise<Message[]>): void
  /** The messages that come before those of a request. Undefined if it names some that were never seen. */
  recall(request: Fields): Promise<Decoded[] | undefined>
}

export interface Provider {
  format: ProviderFormat
  vendor: Vendor
  /** Matches the path of a model call. */
  endpoint: RegExp
  /** Where other services have such a path too: text that the body of every model call holds. */
  inEveryCall?: string
  /** Matches the path of any other call that costs tokens. */
  otherPaidEndpoint?: RegExp
  /** Where the URL names the model and asks for a stream. `read` gives the body with `model` and `stream`, as the log has it. */
  inUrl?: { read(url: URL, body: Fields): Fields; withModel(pathname: string, model: string): string }
  /** The id of a response that goes on in the background, from its first body or event. */
  backgroundId?(request: Fields, start: Fields): string | undefined
  /** The body's field that holds the conversation. */
  listKey: string
  /** The field of an item that holds its blocks, if that is not `content`. */
  partsKey?: string
  /** Where one entry of `tools` may hold several. */
  groupedTools?: { split(tools: unknown): Fields[]; join(tools: Fields[]): Fields[] }
  /** The wire name of each setting that dsl has a name for. Empty if the format has no such setting. */
  settingNames: Record<string, string>
  /** Fields of a body that change from call to call, and are no settings. */
  movingKeys?: readonly string[]
  memory?(blob: DecodeContext['blob']): Memory

  /** What else a request names that only the provider has. */
  heldPart?(body: Fields): string | undefined

  callRules: CallRules
  /** `named` has the settings that need no more than a name. `recorded` is the last body that went to this provider. */
  renderSettings(named: Fields, config: ModelConfig, recorded: Fields): Fields
  renderSystem(system: string): Fields
  renderTool(tool: ToolSchema): Fields
  renderItems(message: Message, config: ModelConfig, readBlob: BlobReader): Fields[]
  /** Lays the messages out in the body, as this provider demands. */
  assemble(frame: Fields, rendered: Rendered[]): Fields

  /**
   * The system prompt and tools of a body, how many leading items of its list belong to them, and the settings that are more
   * than a renaming. One that is undefined there is left out.
   */
  decodeFrame(body: Fields): { system?: string; tools?: ToolSchema[]; prelude?: number; settings?: Fields }
  /** What another provider can be offered for one of a body's tools. That is nothing, if only this one knows what it does. */
  portableTools(tool: Fields): ToolSchema[]
  decodeItems(items: unknown[], context: DecodeContext): Decoded[]

  /** Undefined if the body is no answer in this format. */
  decodeAnswer(body: unknown, context: DecodeContext): Answer | undefined
  decodeUsage(usage: unknown): Usage | undefined
  /** A response's words for the service tier that it was served in, also the standard one. */
  tierWords(usage: unknown, body: Fields): unknown[]
  /** The counts in a response's body, if they are not its `usage`. */
  usageIn?(body: unknown): unknown
  collector(): Collector
  encodeAnswer(answer: Answer): Fields
  /** `pieces` gives the deltas in which a block's text came. */
  encodeStream(answer: Answer, pieces: (text: string) => string[]): ServerEvent[]

  /** Whether an object is an event of this provider's stream; or one of its blocks, for which dsl has its own. */
  isStreamEvent(event: Fields): boolean
  isOwnBlock(block: Fields): boolean
}

// What a Claude Code transcript records of its requests. A record names each message by a hash.
import { sha256 } from '../../io/hash.ts'
import { defined, type Fields, isObject, type JsonPath, omit, sortedJson } from '../../model/json.ts'
import type { SentWire, WireShape } from '../../model/wire.ts'
import { decodeItems } from '../../providers/anthropic/decode.ts'
import type { Decoded } from '../../providers/provider.ts'
import { shapeOf } from '../../providers/template.ts'
import { type Chapters, Recent } from '../chapters.ts'
import { type Header, headerFrom, notStored } from '../headers.ts'
import type { Scribe } from '../scribe.ts'
import type { ParsedLine, TranscriptLine } from './schemas.ts'

export type Part = Decoded & { shape: WireShape }

/** A request as it was sent. */
export interface Sent extends Omit<SentWire, 'shapes'> {
  id: string
  parts: Part[]
}

/** A message of a request. A lone text is sent as a string, unless it has to bear a cache mark. */
interface Known {
  message: Fields
  isString: boolean
  forms: { marked?: Part[]; plain?: Part[] }
}

/** The end of a list of hashes. Requests share the start that they have in common. */
interface Link {
  hash: unknown
  index: number
  before: Link | undefined
  known?: Known
}

function asBlocks(content: unknown): unknown[] {
  if (typeof content === 'string') return [{ type: 'text', text: content }]
  return Array.isArray(content) ? content : []
}

function loneText(content: unknown): string | undefined {
  const [first, ...others] = asBlocks(content)
  const isLone = others.length === 0 && isObject(first) && first.type === 'text' && Object.keys(first).length === 2
  return isLone && typeof first.text === 'string' ? first.text : undefined
}

function marksOf({ cacheControl }: ParsedLine): [JsonPath, unknown][] {
  return (cacheControl ?? []).flatMap(({ path, value }) =>
    path && path.length < 9 && value ? [[[...path, 'cache_control'], value]] : [],
  )
}

export class RequestRecords {
  readonly #scribe: Scribe
  readonly #chapters: Chapters | undefined
  readonly #shapes = new Map<unknown, Fields>()
  readonly #messages = new Recent<unknown, Known>()
  readonly #requests = new Recent<unknown, { line: ParsedLine; last?: Link }>()
  /** The request that has had no answer yet. */
  #open: unknown
  /** The content of the lines of the last answer, and of the user lines since. */
  #answer: unknown[] = []
  #said: unknown[] = []
  #snapshot: Fields = {}
  #latest: ParsedLine | undefined
  #header: { key: string; data: Header } | undefined

  constructor(scribe: Scribe, chapters?: Chapters) {
    this.#scribe = scribe
    this.#chapters = chapters
  }

  nextChapter(): void {
    this.#messages.nextChapter()
    this.#requests.nextChapter()
  }

  take({ parsed: line, fields }: TranscriptLine): void {
    const { type, systemPrompt, tools } = line.attachment ?? {}
    if (line.type === 'api-request-shape') this.#shapes.set(line.shapeHash, line.shape ?? {})
    else if (line.type === 'api-request-blob' && line.message) {
      // The message is sent with all of its fields.
      const message = fields.message as Fields
      this.#know(line.hash, message, message.role !== 'assistant' && loneText(message.content) !== undefined)
    } else if (line.type === 'api-request') {
      this.#requests.set(line.id, { line, last: this.#lastOf(line) })
      this.#open = line.id
      this.#latest = line
    } else if (type === 'prompt_snapshot') {
      const system = [systemPrompt].flat().join('\n\n')
      this.#snapshot = { ...this.#snapshot, ...defined({ system, tools }) }
      this.#header = undefined
    }
  }

  /** The content of a user line. A message that is sent as its lines have it has no record of its own. */
  said(content: unknown): void {
    this.#offer('user', [content])
    this.#said.push(content)
  }

  answered(contents: unknown[], continues: boolean): void {
    this.#answer = continues ? [...this.#answer, ...contents] : contents
    this.#offer('assistant', this.#answer)
  }

  /** The request that a response answers, if the file has all of it. */
  answeredBy({ requestRef }: ParsedLine): Sent | undefined {
    const { line, last } = this.#requests.get(requestRef ?? this.#open) ?? {}
    if (this.#said.length > 1) this.#offer('user', this.#said)
    this.#said = []
    this.#open = undefined
    this.#latest = line ?? this.#latest
    const marks = marksOf(line ?? {})
    const parts = this.#partsTo(
      last,
      marks.flatMap(([[list, index]]) => (list === 'messages' ? index : [])),
    )
    if (line && !parts?.length) this.#chapters?.lacks()
    if (!line || !parts?.length) return undefined
    const betas = [line.params?.betas]
      .flat()
      .filter((beta) => typeof beta === 'string')
      .join()
    return {
      id: line.id ?? '',
      parts,
      marks: marks.length > 0 ? marks : undefined,
      extras: betas ? { 'anthropic-beta': betas } : undefined,
    }
  }

  /** `unknown` is what else the file lacks of this request. */
  header(answeredAs: string, unknown?: string): Header {
    const { params, shapeHash } = this.#latest ?? {}
    const shape = this.#shapes.get(shapeHash)
    const key = JSON.stringify([answeredAs, unknown, params, shape && shapeHash])
    if (this.#header?.key === key) return this.#header.data
    const body = { model: answeredAs || undefined, ...this.#snapshot, ...omit(params ?? {}, 'betas'), ...shape }
    const { header, wire } = headerFrom('anthropic', { ...body, messages: [] }, 'anthropic')
    const missing = notStored(
      'Claude Code',
      header.system === undefined
        ? 'the system prompt'
        : shape
          ? 'the billing block of its system prompt'
          : 'the start of its system prompt',
      !header.tools && !shape && 'the tool schemas',
      !params && 'its settings, such as `max_tokens`',
      '`metadata` and `stream`',
      unknown,
    )
    // Without the settings it is no body that a provider takes.
    this.#header = { key, data: defined({ header, missing, wire: params ? wire : undefined }) }
    return this.#header.data
  }

  /** A record keeps the first messages of its base, and adds a tail. */
  #lastOf({ base, keep, tail }: ParsedLine): Link | undefined {
    keep ??= 0
    let last = this.#requests.get(base)?.last
    while (last && last.index >= keep) last = last.before
    if ((last?.index ?? -1) + 1 !== keep || !tail) return undefined
    for (const hash of tail) last = { hash, index: (last?.index ?? -1) + 1, before: last }
    return last
  }

  #partsTo(last: Link | undefined, marked: unknown[]): Part[] | undefined {
    const parts: Part[] = []
    for (let link = last; link; link = link.before) {
      link.known ??= this.#messages.get(link.hash)
      if (!link.known) return undefined
      const own = this.#partsOf(link.known, marked.includes(link.index))
      for (let at = own.length - 1; at >= 0; at--) parts.push(own[at]!)
    }
    return parts.toReversed()
  }

  #offer(role: string, contents: unknown[]): void {
    const message = { role, content: contents.flatMap(asBlocks) }
    this.#know(
      sha256(sortedJson(message, 'cache_control')),
      message,
      contents.length === 1 && typeof contents[0] === 'string',
    )
  }

  #know(hash: unknown, message: Fields, isString: boolean): void {
    this.#messages.set(hash, this.#messages.get(hash) ?? { message, isString, forms: {} })
  }

  #partsOf({ message, isString, forms }: Known, isMarked: boolean): Part[] {
    const isPlain = isString && !isMarked
    return (forms[isPlain ? 'plain' : 'marked'] ??= this.#decode({
      ...message,
      content: isPlain ? loneText(message.content) : asBlocks(message.content),
    }))
  }

  #decode(message: Fields): Part[] {
    return decodeItems([message], this.#scribe).map((decoded) => ({
      ...decoded,
      shape: shapeOf(decoded.wire, decoded.content, this.#scribe.readBlob),
    }))
  }
}

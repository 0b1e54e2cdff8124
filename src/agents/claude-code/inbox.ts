// The lines that have come since the last response. Claude Code joins, moves and wraps them as it sends them.
import { align } from '../../fold/align.ts'
import { isObject, omit } from '../../model/json.ts'
import { type Message, textOf } from '../../model/messages.ts'
import type { SavedOutputs } from '../saved-outputs.ts'
import type { Scribe } from '../scribe.ts'
import { slugId } from '../source.ts'
import type { Part, Sent } from './requests.ts'
import { savedOutputName } from './saved-outputs.ts'
import type { TranscriptLine } from './schemas.ts'

/** A prompt, or a response with its results: what a later line goes on from. `seq` is its last event. */
export interface Place {
  seq: number
}

interface Said {
  record: TranscriptLine
  message: Message
  place: Place
}

export const lineType = ({ parsed }: TranscriptLine): string => `claude-code/${parsed.type || 'line'}`

/** The lines that a message is made of. */
export const uuidsOf = ({ source }: Message): unknown[] => (Array.isArray(source.uuids) ? source.uuids : [])

const isTyped = ({ source }: Message): boolean => source.kind === 'user'

/** Whether a message of a request holds that of a line. A reminder loses its tags in a system message. */
function holds(part: Part, { role, toolCallId, content }: Message): boolean {
  if (role === 'tool') return part.toolCallId === toolCallId
  const text = textOf(content)
    .replace(/^<system-reminder>|<\/system-reminder>\s*$/g, '')
    .trim()
  return text ? textOf(part.content).includes(text) : part.role === 'user'
}

/** A message of a request. It goes by the chief one of those that it is made of. */
function sentMessage(part: Part, origins: Message[], id: string, request: string): Message {
  const chief = origins.find(({ role }) => role === 'tool') ?? origins.find(isTyped) ?? origins[0]
  const kind = part.role === 'user' ? (chief?.source.kind ?? 'harness') : part.role.replace('assistant', 'model')
  const uuids = [...new Set(origins.flatMap(uuidsOf))]
  return { id: chief?.id ?? id, ...omit(part, 'wire', 'shape'), source: { kind, uuids, request } } as Message
}

export class Inbox {
  readonly #scribe: Scribe
  #said: Said[] = []
  /** Lines that repeat a request. */
  #repeats: TranscriptLine[] = []
  /** What is unknown unless the request was recorded. */
  #gaps: string[] = []
  /** Of the lines that are being written, those that have been kept. One line may hold several messages. */
  readonly #kept = new Set<TranscriptLine>()

  readonly #savedOutput: SavedOutputs | undefined

  constructor(scribe: Scribe, savedOutput?: SavedOutputs) {
    this.#savedOutput = savedOutput
    this.#scribe = scribe
  }

  get isEmpty(): boolean {
    return this.#said.length + this.#repeats.length + this.#gaps.length === 0
  }

  get awaitsAnswer(): boolean {
    return this.#said.some(({ message }) => isTyped(message))
  }

  say(record: TranscriptLine, messages: Message[], place: Place): void {
    for (const message of messages) this.#said.push({ record, message, place })
  }

  repeat(record: TranscriptLine): void {
    if (this.#said.length > 0) this.#repeats.push(record)
    else this.#scribe.keepRepeat(lineType(record), record, 0)
  }

  gap(reason: string): void {
    this.#gaps.push(reason)
  }

  /** Writes each line as a message of its own. */
  flush(): void {
    if (this.isEmpty) return
    this.#kept.clear()
    for (const said of this.#said.splice(0)) this.#write(said.message, [said])
    for (const reason of this.#gaps.splice(0)) this.#scribe.gap(reason)
    this.keepRepeats(0)
  }

  /** Makes the context that of a request. Returns how many of its last messages are new. */
  flushAs({ id, parts: all }: Sent): number {
    const scribe = this.#scribe
    const said = this.#said.splice(0)
    this.#kept.clear()
    const { nodes: present } = scribe.fold.surface
    // Only what follows the start that it shares with the last request needs matching. Its last part is the anchor.
    const differs = all.findIndex(({ shape }, index) => shape !== present[index]?.shape)
    const from = Math.max((differs < 0 ? all.length : differs) - 1, 0)
    const [before, parts] = [present.slice(from), all.slice(from)]
    const nodes = align(before, parts)
    const seqs = nodes.map((node) => node?.seq)
    const staying = new Set(seqs)
    const leaving = before.filter(({ seq }) => !staying.has(seq)).map(({ message }) => message)
    // An old answer must not pass for a new one.
    const first = parts.findLastIndex(({ role }, index) => nodes[index] || role === 'assistant') + 1
    const homes = said.map(({ message }) => parts.findIndex((part, index) => index >= first && holds(part, message)))
    const originsOf = (part: Part): Message[] => leaving.filter((message) => holds(part, message))
    this.#gaps = []
    for (let index = first; index < parts.length; index++) {
      const own = said.filter((_, at) => homes[at] === index)
      const origins = [...own.map(({ message }) => message), ...originsOf(parts[index]!)]
      // What has been written once is only put in another form.
      if (own.length === 0 && origins.length > 0) continue
      this.#write(sentMessage(parts[index]!, origins, `${id}#${from + index}`, id), own)
      seqs[index] = scribe.seq
    }
    for (const { record } of said) if (this.#firstKeeps(record)) scribe.keep(lineType(record), record)
    const wanted = parts.map((part, index) => ({
      seq: seqs[index],
      message:
        seqs[index] === undefined
          ? sentMessage(part, originsOf(part), `${id}#${from + index}`, id)
          : (part as unknown as Message),
    }))
    scribe.arrange(wanted, { regrouped: true }, from)
    for (const { place } of said) place.seq = scribe.seq
    const changed = parts.findIndex((_, index) => !nodes[index])
    return changed < 0 ? 0 : parts.length - changed
  }

  /** Call once the header is written. `last` messages may be what they repeat. */
  keepRepeats(last: number): void {
    for (const record of this.#repeats.splice(0)) this.#scribe.keepRepeat(lineType(record), record, last)
  }

  #firstKeeps(record: TranscriptLine): boolean {
    return !this.#kept.has(record) && Boolean(this.#kept.add(record))
  }

  #write(message: Message, said: Said[]): void {
    const scribe = this.#scribe
    const chief = said.find((one) => one.message.id === message.id)
    const display = message.role === 'tool' ? chief?.record.parsed.toolUseResult : undefined
    const agentId = isObject(display) ? display.agentId : undefined
    for (const { record } of chief ? [...said, chief] : said) scribe.at(record)
    if (typeof agentId === 'string') {
      const data = { session: slugId(`agent-${agentId}`), callId: message.toolCallId }
      scribe.add({ type: 'agent/subagent-spawned', data })
    }
    scribe.keepLines(
      said.map(({ record }) => record).filter((record) => this.#firstKeeps(record)),
      message.content,
      display,
    )
    if (message.role === 'tool') scribe.result(message, display, savedOutputName(message, display), this.#savedOutput)
    // A queued prompt steers the turn that is under way.
    else if (isTyped(message) && chief?.record.parsed.type === 'user') scribe.prompt(message)
    else scribe.message(message)
    scribe.sentFor(said.map((one) => one.message))
    if (message.source.kind === 'interrupt') scribe.endTurn('aborted')
    for (const { place } of said) place.seq = scribe.seq
  }
}

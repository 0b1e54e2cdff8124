// Plays a run in the terminal.
import { setTimeout as sleep } from 'node:timers/promises'
import { Transcriber } from '../fold/transcript.ts'
import { stepName } from '../fold/turns.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { SessionEvent, StreamChunk } from '../model/events.ts'
import { inert } from '../model/inert.ts'
import { asText } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import { chunksOf, deltaText, pauseMs } from '../model/stream.ts'
import { colour, printJsonLines, readerGone, write } from './output.ts'
import { leadOf, messageBody, TranscriptText } from './transcript-text.ts'

/** Prints a stream as it came, in the layout of the transcript. */
class StreamPrinter {
  #block: string | undefined
  readonly #shown = new Set<string>()

  get active(): boolean {
    return this.#block !== undefined
  }

  text(chunk: StreamChunk, step: string): string {
    const text = deltaText(chunk)
    if (text === undefined || !('index' in chunk)) return ''
    const block = `${chunk.type} ${JSON.stringify(chunk.index)}`
    const heading = this.active ? '' : `${colour.bold(colour.blue('assistant'))} ${colour.dim(`step ${step}`)}`
    const type = chunk.type.replace('-delta', '')
    const name = chunk.type === 'tool-call-delta' ? `${asText(chunk.name)} ` : ''
    const shown = inert((block === this.#block ? '' : `\n${leadOf(type)}${name}`) + text).replaceAll('\n', '\n  ')
    this.#block = block
    this.#shown.add(type)
    return heading + (chunk.type === 'reasoning-delta' ? colour.dim(shown) : shown)
  }

  /** A log may hold the stream of only some kinds of block. The rest of the message follows here. */
  end(message?: Message): string {
    const rest = message
      ? messageBody({ ...message, content: message.content.filter(({ type }) => !this.#shown.has(type)) })
      : []
    const ending = this.active ? `${['', ...rest].join('\n')}\n\n` : ''
    this.#shown.clear()
    this.#block = undefined
    return ending
  }
}

/** Plays a run in the terminal at its own pace. */
export async function play(
  snapshot: Snapshot,
  options: { speed: string; from?: string; json?: boolean },
): Promise<void> {
  const speed = options.speed === 'max' ? Infinity : Number(options.speed)
  const from = options.from === undefined ? 0 : snapshot.resolveStart(options.from)
  const transcriber = new Transcriber(snapshot.failedResults())
  const stream = new StreamPrinter()
  const transcript = new TranscriptText()
  let clock: number | undefined
  let owedMs = 0
  const waitFor = async (time: number): Promise<void> => {
    owedMs += pauseMs(clock, time, speed)
    clock = time
    // Timers are too coarse for each chunk, so short pauses are saved up.
    if (owedMs < 8) return
    await sleep(owedMs)
    owedMs = 0
  }
  const show = async (event: SessionEvent, entry: ReturnType<Transcriber['take']>): Promise<void> => {
    for (const { time, chunk } of chunksOf(event)) {
      await waitFor(time)
      await write(stream.text(chunk, stepName(transcriber.fold.facts.turns)))
    }
    await waitFor(event.time)
    if (!entry) return
    const streamed = stream.active && entry.kind === 'message' && entry.message.role === 'assistant'
    const text = transcript.take(entry)
    await write(streamed ? stream.end(entry.message) : stream.end() + text)
  }
  for (const event of snapshot.path(undefined, () => true)) {
    if (readerGone.aborted) return
    const entry = transcriber.take(event)
    if (event.seq < from) continue
    await (options.json ? waitFor(event.time).then(() => printJsonLines([event])) : show(event, entry))
  }
  await write(stream.end())
}

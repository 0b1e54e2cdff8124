// Finds the secrets in a run of events.
import type { SessionEvent } from '../model/events.ts'
import { asObject } from '../model/json.ts'
import { SecretCalls } from './calls.ts'
import { endsUnfinished, findSecrets, secretsIn } from './find.ts'
import { KnownSecrets } from './known.ts'
import type { Secret } from './secret.ts'
import { endsStream, piecesAmong, streamedTexts, textAt } from './streams.ts'

/** Enough of a stream to see a secret's name, or the start of its URL. */
const CONTEXT_CHARS = 300

/** Longer than any secret. What is still unfinished by then is judged as it stands. */
const PATIENCE_CHARS = 16 * 1024

/** The end of one block's stream. Its first `judged` characters are only there as context. */
interface Tail {
  text: string
  judged: number
}

/** Finds the secrets in a session's events, in order, and learns them on the way. Writers, `verify` and exports share it. */
export class Scanner {
  readonly known: KnownSecrets
  /** The values that it has added to `known`. Whoever looks back for them empties this. */
  readonly learned: string[] = []
  readonly #tails = new Map<unknown, Tail>()
  readonly #calls: SecretCalls

  /** `earlier` gives the events of a step that began before the first event that this scanner gets. */
  constructor(known = new KnownSecrets(), earlier?: () => Iterable<SessionEvent>) {
    this.known = known
    this.#calls = new SecretCalls(earlier)
  }

  /** A stream stands in the middle of what may be a secret. Half a key, or half a word of code, cannot be judged. */
  get unfinished(): boolean {
    for (const { text, judged } of this.#tails.values()) if (judged < text.length) return true
    return false
  }

  /** What comes next would be judged with what has been streamed. */
  get isInStream(): boolean {
    return this.#tails.size > 0
  }

  /** For one delta, or the joined text of several. */
  deltas(block: unknown, more: string): Secret[] {
    if (more === '') return []
    const before = this.#tails.get(block)
    const tail = { text: (before?.text ?? '') + more, judged: before?.judged ?? 0 }
    this.#tails.set(block, tail)
    const waited = before !== undefined && before.text.length - before.judged > PATIENCE_CHARS
    return !waited && endsUnfinished(tail.text.slice(-PATIENCE_CHARS), this.known) ? [] : this.#judge(tail)
  }

  /** `suspect` may be false if `mayHoldSecret` says so of the event's row. */
  event(event: SessionEvent, suspect = true): Secret[] {
    const found = endsStream(event) && this.isInStream ? this.finish() : []
    for (const secret of this.#calls.secretsIn(event)) {
      if (this.known.addEvenIfCommon(secret.value, secret.kind)) this.learned.push(secret.value)
      found.push(secret)
    }
    const { chunk, stream } = asObject(event.data)
    const { text, argumentsDelta } = asObject(chunk)
    if (!suspect && !text && !argumentsDelta && !stream && this.known.size === 0) return found
    const texts = streamedTexts([event])
    const joined = texts.map((slots) => slots.map(textAt).join(''))
    const streamed =
      event.type === 'assistant/chunk' ? this.deltas(asObject(chunk).index, joined.join('')) : this.value(joined)
    const whole = suspect || this.known.size > 0 ? secretsIn(event.data, this.known, piecesAmong(texts)) : []
    return [...found, ...streamed, ...this.#learn(whole)]
  }

  value(value: unknown): Secret[] {
    return this.#learn(secretsIn(value, this.known))
  }

  /** Judges what is left of the stream. */
  finish(): Secret[] {
    const tails = [...this.#tails.values()].filter(({ text, judged }) => judged < text.length)
    this.#tails.clear()
    return tails.flatMap((tail) => this.#judge(tail))
  }

  #judge(tail: Tail): Secret[] {
    const found = findSecrets(tail.text, this.known).filter(({ end }) => end > tail.judged)
    tail.text = tail.text.slice(-CONTEXT_CHARS)
    tail.judged = tail.text.length
    return this.#learn(found)
  }

  #learn(secrets: Secret[]): Secret[] {
    for (const { value, kind, guessable } of secrets) {
      if ((guessable || kind === 'aws-secret-key') && this.known.add(value, kind)) this.learned.push(value)
    }
    return secrets
  }
}

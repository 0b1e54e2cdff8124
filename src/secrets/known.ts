// The secrets that are known by their value.
import { addTo } from '../model/json.ts'
import type { Secret } from './secret.ts'

/** No shorter value is searched for. */
const LEAST_CHARS = 4

/** A short value, a plain word or a small number turns up by chance. */
const isCommon = (value: string): boolean => value.length < 6 || /^(?:[A-Za-z]{0,11}|\d{0,9})$/.test(value)

const standsAlone = (text: string, start: number, end: number): boolean =>
  !/\w/.test(`${text[start - 1] ?? ''}${text[end] ?? ''}`)

const pairAt = (text: string, at: number): number =>
  ((text.charCodeAt(at) & 0xff) << 8) | (text.charCodeAt(at + 1) & 0xff)

/** Secrets that no rule would find on their own: a password seen in a URL, or a key seen in a request's headers. */
export class KnownSecrets {
  /** The kind of each value. */
  readonly #kinds = new Map<string, string>()
  /** The values by their first characters, so that a search costs the same however many there are. */
  readonly #byStart = new Map<string, string[]>()
  #firstPairs: Uint8Array | undefined

  get size(): number {
    return this.#kinds.size
  }

  get values(): string[] {
    return [...this.#kinds.keys()]
  }

  /** False if it is known already, or is a word that any text might hold. */
  add(value: string, kind: string): boolean {
    return !isCommon(value) && this.addEvenIfCommon(value, kind)
  }

  /** For a secret that no rule finds even where it first stands. A common value is found only as a word by itself. */
  addEvenIfCommon(value: string, kind: string): boolean {
    if (this.#kinds.has(value) || value.length < LEAST_CHARS) return false
    const start = value.slice(0, LEAST_CHARS)
    this.#kinds.set(value, kind)
    addTo(this.#byStart, start, value)
    this.#firstPairs ??= new Uint8Array(1 << 16)
    this.#firstPairs[pairAt(value, 0)] = 1
    return true
  }

  addAll(others: KnownSecrets): void {
    for (const [value, kind] of others.#kinds) this.addEvenIfCommon(value, kind)
  }

  find(text: string): Secret[] {
    const found: Secret[] = []
    const pairs = this.#firstPairs
    for (let start = 0; pairs && start + LEAST_CHARS <= text.length; start++) {
      if (!pairs[pairAt(text, start)]) continue
      for (const value of this.#byStart.get(text.slice(start, start + LEAST_CHARS)) ?? []) {
        if (!text.startsWith(value, start)) continue
        if (isCommon(value) && !standsAlone(text, start, start + value.length)) continue
        found.push({
          kind: this.#kinds.get(value)!,
          value,
          start,
          end: start + value.length,
          guessable: true,
          recognised: true,
        })
      }
    }
    return found
  }

  /** Whether a text that is still coming ends in the first characters of one. */
  mayContinue(text: string): boolean {
    for (const value of this.#kinds.keys()) {
      const start = value.slice(0, 3)
      for (let at = text.length - value.length; (at = text.indexOf(start, at + 1)) >= 0;)
        if (value.startsWith(text.slice(at).replace(/[%\\\x1b][^%\\\x1b]{0,9}$/, ''))) return true
    }
    return false
  }
}

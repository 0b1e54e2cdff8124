// The secrets that are known by their value.
import type { Secret } from './secret.ts'
import { TextSet } from './text-set.ts'

/** No shorter value is searched for. */
const LEAST_CHARS = 4

/** A short value, a plain word or a small number turns up by chance. */
const isCommon = (value: string): boolean => value.length < 6 || /^(?:[A-Za-z]{0,11}|\d{0,9})$/.test(value)

const standsAlone = (text: string, start: number, end: number): boolean =>
  !/\w/.test(`${text[start - 1] ?? ''}${text[end] ?? ''}`)

/** A stream counts as being inside a value once it has given so many of its characters. */
const TELLING_CHARS = 3

/** A stream may stop inside an escape, which does not read as what it stands for yet. */
const LAST_ESCAPE = /[%\\\x1b][^%\\\x1b]{0,9}$/

/** Secrets that no rule would find on their own: a password seen in a URL, or a key seen in a request's headers. */
export class KnownSecrets {
  /** The kind of each value. */
  readonly #kinds = new Map<string, string>()
  readonly #values = new TextSet()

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
    this.#kinds.set(value, kind)
    this.#values.add(value)
    return true
  }

  addAll(others: KnownSecrets): void {
    for (const [value, kind] of others.#kinds) this.addEvenIfCommon(value, kind)
  }

  find(text: string): Secret[] {
    return this.#values.findIn(text).flatMap(([value, start]): Secret[] => {
      const end = start + value.length
      if (isCommon(value) && !standsAlone(text, start, end)) return []
      return [{ kind: this.#kinds.get(value)!, value, start, end, guessable: true, recognised: true }]
    })
  }

  /** Whether a text that is still coming ends in the first characters of one. */
  mayContinue(text: string): boolean {
    if (this.size === 0) return false
    const escapeAt = text.length - (LAST_ESCAPE.exec(text.slice(-10))?.[0].length ?? 0)
    for (let at = Math.max(text.length - this.#values.longest, 0); at + TELLING_CHARS <= text.length; at++) {
      const end = at <= escapeAt ? Math.max(escapeAt, at + TELLING_CHARS) : text.length
      if (this.#values.longestStartingWith(text, at, end) > text.length - at) return true
    }
    return false
  }
}

import { isObject } from '../model/json.ts'
import { findSecrets, PLACEHOLDER } from '../model/secrets.ts'
import { fingerprint } from '../storage/hold.ts'

interface MaskOptions {
  patterns?: readonly RegExp[]
  /** A directory whose path is taken out. */
  home?: string
  /** The fingerprints of false alarms, which stay. */
  allowed?: ReadonlySet<string>
}

interface Cut {
  start: number
  end: number
  placeholder: string
}

/** Fields that hold the log together. A user's pattern that happened to match one would break it. */
const STRUCTURE =
  /^(type|role|kind|id|callId|call_id|toolCallId|tool_call_id|tool_use_id|format|op|session|mediaType|digest|method|midTurn|cut|blockType|\$blob)$/

/** Signatures and encrypted or encoded bytes. Changed in part, they make a provider refuse the whole session. */
const OPAQUE = /signature$|^(redacted|encrypted|encrypted_content|replayState)$/i
const ENCODED = /^(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_=-]{200,}$/
const TEMPLATE_REF = /^\$(\d|system|tools|config|content|request|values)[\w.:]*$/

function everywhere(pattern: RegExp): RegExp {
  return new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, '')}g`)
}

/** The whole path, also as it stands in JSON text: after an escaped line break, or with its backslashes doubled. */
function pathPattern(path: string): RegExp {
  const literal = path.replace(/[^\w/]/g, (char) => (char === '\\' ? '\\\\+' : `\\${char}`))
  return new RegExp(String.raw`(?:(?<![\w.])|(?<=\\[nrt]))${literal}(?![\w-])`, 'g')
}

/** Puts placeholders in the place of secrets. The same secret always gets the same one. */
export class Masker {
  /** Each placeholder that has been used. */
  readonly used = new Set<string>()
  readonly #allowed: ReadonlySet<string>
  readonly #patterns: RegExp[]
  readonly #home: RegExp | undefined
  /** What a user's pattern matches may be easy to guess, so it gets a number and not a hash. */
  readonly #numbers = new Map<string, number>()

  constructor({ patterns = [], home, allowed = new Set() }: MaskOptions = {}) {
    this.#allowed = allowed
    this.#patterns = patterns.map(everywhere)
    this.#home = home && home.length > 1 ? pathPattern(home) : undefined
  }

  text(text: string, credentialsOnly = false): string {
    return this.pieces([text], credentialsOnly)[0]!
  }

  /** The pieces of one text. A placeholder goes where its secret starts, and the rest of the secret goes from the others. */
  pieces(pieces: string[], credentialsOnly = false): string[] {
    const whole = pieces.join('')
    const cuts = this.#cuts(whole, credentialsOnly)
    if (cuts.length === 0) return pieces
    let end = 0
    return pieces.map((piece) => {
      let at = end
      let kept = ''
      end += piece.length
      for (const cut of cuts) {
        if (cut.end <= at || cut.start >= end) continue
        if (cut.start >= at) kept += whole.slice(at, cut.start) + cut.placeholder
        at = Math.min(cut.end, end)
      }
      return kept + whole.slice(at, end)
    })
  }

  /** A masked copy of a JSON value. An opaque field is kept whole or, if it holds a credential, emptied whole. */
  value<T>(value: T, key = '', opaque = false): T {
    const sealed = opaque || OPAQUE.test(key)
    if (Array.isArray(value)) return value.map((item: unknown) => this.value(item, key, sealed)) as T
    if (isObject(value))
      return Object.fromEntries(
        Object.entries(value).map(([name, field]) => [this.text(name, true), this.value(field, name, sealed)]),
      ) as T
    if (typeof value !== 'string') return value
    if (sealed) return (this.text(value, true) === value ? value : '') as T
    return this.text(value, STRUCTURE.test(key) || ENCODED.test(value) || TEMPLATE_REF.test(value)) as T
  }

  #number(found: string): number {
    return this.#numbers.get(found) ?? this.#numbers.set(found, this.#numbers.size + 1).size
  }

  #cuts(text: string, credentialsOnly: boolean): Cut[] {
    const cuts: Cut[] = []
    const taken = [...text.matchAll(PLACEHOLDER)].map(({ index, 0: found }) => ({
      start: index,
      end: index + found.length,
    }))
    const add = (start: number, found: string, name: () => string): void => {
      const end = start + found.length
      if (found === '' || taken.some((other) => other.start <= start && end <= other.end)) return
      cuts.push({ start, end, placeholder: `[REDACTED:${name()}]` })
    }
    for (const { kind, value, index } of findSecrets(text)) {
      if (!this.#allowed.has(fingerprint(value))) add(index, value, () => `${kind}:${fingerprint(value)}`)
    }
    if (!credentialsOnly) {
      for (const { index, 0: found } of this.#patterns.flatMap((pattern) => [...text.matchAll(pattern)]))
        add(index, found, () => `pattern:${this.#number(found)}`)
      for (const { index, 0: found } of this.#home ? text.matchAll(this.#home) : []) add(index, found, () => 'home')
    }
    // Where two overlap, the first one's placeholder stands for both.
    const merged: Cut[] = []
    for (const cut of cuts.toSorted((a, b) => a.start - b.start)) {
      const last = merged.at(-1)
      if (last && cut.start < last.end) last.end = Math.max(last.end, cut.end)
      else merged.push(cut)
    }
    for (const { placeholder } of merged) this.used.add(placeholder)
    return merged
  }
}

// Takes secrets, and whatever else must not be shared, out of texts and values.
import { type Fields, isObject } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import { lastAtOrBefore } from '../model/seq-runs.ts'
import { findSecrets, nameOf } from './find.ts'
import type { KnownSecrets } from './known.ts'
import { findMatches } from './patterns.ts'
import { readingsOf, type Span } from './readings.ts'
import { PLACEHOLDER, type Secret } from './secret.ts'
import { type IsPiece, NO_PIECES } from './streams.ts'

export interface MaskOptions {
  /** Names a key without giving it away. */
  fingerprint(value: string): string
  known?: KnownSecrets
  /** False alarms stay. */
  isAllowed?(secret: Secret): boolean
  patterns?: readonly RegExp[]
  /** A home directory. If it is given, its path is taken out, and so are the ids of the user's device and account. */
  home?: string
  /** E-mail addresses to take out, in any letter case and also as a URL has them. */
  addresses?: readonly string[]
}

interface Cut extends Span {
  placeholder(): string
}

/** Values that hold the log together. A user's pattern that happened to match one would break it. */
const STRUCTURE =
  /^(type|role|kind|id|callId|responseId|call_id|toolCallId|tool_call_id|tool_use_id|format|op|session|tie|mediaType|digest|take|threw|method|midTurn|cut|blockType|omitted|parents|\$blob)$/

/** The same goes for dsl's own keys. They are common words, and give nothing away. */
const OWN_KEYS = new Set(
  `agent agentDir args arguments argumentsDelta block blob body bytes call cacheReadTokens cacheWrite1hTokens cacheWriteTokens chunk config content
  copied copyOf costUsd cwd data date deployment dslFixture description destination dt edits error event extras finish forkOf frame frames generated header headers home host import index inheritedUsage input isAsync keys
  inputTokens isError item items last line lines link marks message messages meta model name nth outputTokens parameters path provider reason
  reasoningTokens records redacted regrouped renamedAt repository request responseId savedOutput seq seqs serviceTier shapes shell side signature source status step stream subagentOf system text texts thread title tmp to
  tools turn unread unsent url usage value version wire
  abbrev added base before branch byUser commits directories files head ignored intent merge refs remotes removed stage upstream`.split(
    /\s+/,
  ),
)

/** Under these keys the data is the user's, whatever its own keys are called. */
const FREE_FORM = /^(meta|metadata|line|input)$/

/** Signatures and encrypted or encoded bytes. Changed in part, they make a provider refuse the whole session. */
const OPAQUE = /signature$|^(redacted|encrypted|encrypted_content|replayState)$/i
const ENCODED = /^(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_=-]{200,}$/
const TEMPLATE_REF = /^\$(\d|system|tools|config|content|meta|request|values)[\w.:]*$/

/** As Claude Code sends them in `metadata.user_id`: now as JSON text, and earlier as one long name. */
const DEVICE_IDS =
  /(?<=(?:device_id|account_uuid)"?: ?"?)[\da-f-]{32,}|(?<=\buser_)[\da-f]{64}(?=_account_)|(?<=_account_)[\da-f-]{36}/g

/**
 * The whole path, also as it stands in JSON text: after an escaped line break, or with its backslashes doubled. Claude Code
 * names a project's folders for its path, with a dash for all but letters and digits.
 */
function pathPattern(path: string): RegExp {
  const literal = path.replace(/[^\w/]/g, (char) => (char === '\\' ? '\\\\+' : `\\${char}`))
  const slug = path.replace(/[^A-Za-z0-9]/g, '-')
  return new RegExp(String.raw`(?:(?<![\w.])|(?<=\\[nrt]))${literal}(?![\w-])|(?<=[/\\])${slug}(?![A-Za-z0-9])`, 'g')
}

function addressPattern(address: string): RegExp {
  const literal = address.replace(/[.+@]/g, (char) => `(?:[${char}]|%${char.charCodeAt(0).toString(16)})`)
  return new RegExp(literal, 'giu')
}

function spansOf(text: string, pattern: RegExp): Span[] {
  return [...text.matchAll(pattern)].map(({ index, 0: found }) => ({ start: index, end: index + found.length }))
}

/** Where in a value a text stands. */
interface Spot {
  key: string
  opaque: boolean
  freeForm: boolean
  isPiece: IsPiece
}

/** Puts placeholders in the place of secrets. The same secret always gets the same one. */
export class Masker {
  /** Each placeholder that has been used. */
  readonly used = new Set<string>()
  /** The patterns that have matched nothing so far. */
  readonly unmatched: Set<RegExp>
  readonly #options: MaskOptions
  readonly #patterns: Map<RegExp, RegExp>
  readonly #home: RegExp | undefined
  readonly #addresses: RegExp[]
  /** What may be easy to guess gets a number and not a hash. */
  readonly #numbers = { pattern: new Map<string, number>(), secret: new Map<string, number>() }

  constructor(options: MaskOptions) {
    const { patterns = [], home, addresses = [] } = options
    const everywhere = (pattern: RegExp): RegExp => new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, '')}g`)
    this.#options = options
    this.#patterns = new Map(patterns.map((pattern) => [pattern, everywhere(pattern)]))
    this.unmatched = new Set(patterns)
    this.#home = home && home.length > 1 ? pathPattern(home) : undefined
    this.#addresses = addresses.map(addressPattern)
  }

  text(text: string, credentialsOnly = false, key = ''): string {
    return this.pieces([text], credentialsOnly, key)[0]!
  }

  /** The pieces of one text. A placeholder goes where its secret starts, and the rest of the secret goes from the others. */
  pieces(pieces: string[], credentialsOnly = false, key = ''): string[] {
    const whole = pieces.join('')
    const cuts = this.#merged(whole, [
      ...this.#secretCuts(whole, key),
      ...(credentialsOnly ? [] : this.#otherCuts(whole, key)),
    ])
    if (cuts.length === 0) return pieces
    let end = 0
    let next = 0
    return pieces.map((piece) => {
      let at = end
      let kept = ''
      end += piece.length
      for (; at < end && next < cuts.length && cuts[next]!.start < end; next++) {
        const cut = cuts[next]!
        if (cut.start >= at) kept += whole.slice(at, cut.start) + cut.placeholder
        at = Math.min(cut.end, end)
        // The rest of this cut goes from the next piece.
        if (cut.end > end) break
      }
      return kept + whole.slice(at, end)
    })
  }

  /**
   * A masked copy of a JSON value. An opaque field is kept whole or, if it holds a credential, emptied whole.
   * `freeForm` says that no part of the value is dsl's own. The pieces of a stream are left to `pieces`.
   */
  value<T>(value: T, { freeForm = false, isPiece = NO_PIECES } = {}): T {
    return this.#value(value, { key: '', opaque: false, freeForm, isPiece }) as T
  }

  #value(value: unknown, spot: Spot): unknown {
    if (typeof value === 'string') return this.#string(value, spot)
    if (Array.isArray(value))
      return value.map((item, index) => (spot.isPiece(value, index) ? item : this.#value(item, spot)))
    if (!isObject(value)) return value
    const field = (name: string): unknown => {
      const freeForm = (spot.freeForm || FREE_FORM.test(name)) && !isBlobRef(value)
      const inner = { ...spot, key: nameOf(value, name), opaque: spot.opaque || OPAQUE.test(name), freeForm }
      return spot.isPiece(value, name) ? value[name] : this.#value(value[name], inner)
    }
    return Object.fromEntries(Object.keys(value).map((name) => [this.#key(name), field(name)])) satisfies Fields
  }

  #key(name: string): string {
    return OWN_KEYS.has(name) || STRUCTURE.test(name) ? name : this.text(name)
  }

  #string(text: string, { key, opaque, freeForm }: Spot): string {
    if (opaque) return this.text(text, true) === text ? text : ''
    // A reference follows the keys that it names.
    if (TEMPLATE_REF.test(text)) return text.replace(/(?<=\.)[A-Za-z_]\w*/g, (name) => this.#key(name))
    const isStructure = STRUCTURE.test(key) && !freeForm
    // A role or a type is a plain word, which a password may happen to be too.
    if (isStructure && /^[a-z-]{1,12}$/.test(text)) return text
    return this.text(text, isStructure || ENCODED.test(text), key)
  }

  #number(series: 'pattern' | 'secret', found: string): number {
    const numbers = this.#numbers[series]
    if (!numbers.has(found)) numbers.set(found, numbers.size + 1)
    return numbers.get(found)!
  }

  #secretCuts(text: string, key: string): Cut[] {
    const { known, isAllowed, fingerprint } = this.#options
    const secrets = findSecrets(text, known, key).filter((secret) => !isAllowed?.(secret))
    return secrets.map(({ kind, value, guessable, start, end }) => ({
      start,
      end,
      placeholder: () => `${kind}:${guessable ? this.#number('secret', value) : fingerprint(value)}`,
    }))
  }

  #otherCuts(text: string, key: string): Cut[] {
    const matches = [...this.#patterns].flatMap(([given, pattern]) => {
      const found = findMatches(text, pattern)
      if (found.length > 0) this.unmatched.delete(given)
      return found
    })
    const cuts = matches.map(({ start, end, found }) => ({
      start,
      end,
      placeholder: () => `pattern:${this.#number('pattern', found)}`,
    }))
    if (this.#options.home === undefined) return cuts
    const [plain] = readingsOf(text)
    const isId = /^(device_id|account_uuid)$/.test(key) && text !== ''
    const ids = isId ? [{ start: 0, end: text.length }] : spansOf(plain!.text, DEVICE_IDS).map(plain!.spelt)
    return [
      ...cuts,
      ...(this.#home ? spansOf(text, this.#home) : []).map((span) => ({ ...span, placeholder: () => 'home' })),
      ...this.#addresses
        .flatMap((pattern) => spansOf(text, pattern))
        .map((span) => ({ ...span, placeholder: () => 'email' })),
      ...ids.map((span) => ({ ...span, placeholder: () => 'device' })),
    ]
  }

  /** Where two cuts overlap, the first one's placeholder stands for both. A placeholder that is there already stays. */
  #merged(text: string, cuts: Cut[]): (Span & { placeholder: string })[] {
    const taken = cuts.length > 0 ? spansOf(text, PLACEHOLDER) : []
    const merged: (Span & { placeholder: string })[] = []
    for (const { start, end, placeholder } of cuts.toSorted((a, b) => a.start - b.start)) {
      const last = merged.at(-1)
      const around = taken[lastAtOrBefore(taken, start, (span) => span.start)]
      if (around && around.start <= start && end <= around.end) continue
      if (last && start < last.end) last.end = Math.max(last.end, end)
      else merged.push({ start, end, placeholder: `[REDACTED:${placeholder()}]` })
    }
    for (const { placeholder } of merged) this.used.add(placeholder)
    return merged
  }
}

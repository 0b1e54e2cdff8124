// Compares a request with a recorded request. The two match only if they are equal after translation: there is no fuzzy
// matching.
import type { Difference } from '../model/difference.ts'
import { type Fields, isObject, type JsonPath, sameJson, valueAt } from '../model/json.ts'
import { SIGNED } from './answers.ts'
import { IdPairs } from './ids.ts'
import {
  changedResults,
  compareResult,
  isInResult,
  type ComparedResults,
  idsToPair,
  type ResultDifference,
  type ResultOptions,
  type ResultPair,
} from './results.ts'
import type { CompiledRule } from './rules.ts'
import { normaliseTiming } from './timing.ts'
import type { Occurrence, Translation } from './translation.ts'
import { idsIn, type Variation } from './variation.ts'

export interface TextRules {
  translation: Translation
  variation: Variation
  /** The agent's rules, and the user's. */
  rules: readonly CompiledRule[]
}

/** A recorded text and the sent text that was found to be the same. */
interface SameTexts {
  sent: string
  /** The recorded text with the ids of this run. A later pair of ids may change that, and with it the verdict. */
  withIds: string
  isId?: boolean
  isSigned: boolean
}

/** What the comparison of a conversation's last request found. The next request repeats nearly all of that one. */
export interface Findings {
  results: ComparedResults
  /** By the recorded text. They hold only under the same rules and labels. */
  texts?: ReadonlyMap<string, SameTexts>
}

export interface ComparisonOptions extends TextRules, ResultOptions {
  earlier?: Findings
  /** The user's rules that have matched nothing so far. */
  unmatched: ReadonlySet<CompiledRule>
  /** Whether the request is a model call. Only a model call has messages, whose ids the agent may generate. */
  isModelCall: boolean
  /** Whether the recorded text equals the sent text, apart from its redaction placeholders. */
  isRedactionOf(recorded: string, sent: string): boolean
}

/**
 * Whether a path is the id of a message, a call or a result. A field of the same name in a tool's input lies deeper,
 * and the id in a reference belongs to the provider, so neither counts.
 */
function isIdField(holder: Fields, path: JsonPath): boolean {
  if (path[0] === 'contents') return path.length === 6 && /^function(Call|Response),id$/.test(path.slice(-2).join())
  const isInList =
    (path[0] === 'messages' || path[0] === 'input') && path.length <= 5 && typeof path.at(-2) === 'number'
  const isReference = holder.type === 'item_reference' || Object.keys(holder).length === 1
  return isInList && !isReference && /^(id|call_id|tool_call_id|tool_use_id|toolCallId)$/.test(String(path.at(-1)))
}

function blanked(text: string, { rules }: TextRules): string {
  return rules.reduce((rest, rule) => rule.blank(rest), text)
}

/** Puts labels in the place of what is translated or ignored. */
export function plainText(text: string, options: TextRules): string {
  const sorted = (rest: string, pattern: RegExp): string =>
    rest.replace(pattern, (list) => list.split(', ').toSorted().join(', '))
  return (options.variation.pathLists ?? []).reduce(sorted, options.translation.labelled(blanked(text, options)))
}

/** A schema's `required` is a set, and one that is made from a Python set has another order in each process. */
function withSortedRequired(holder: Fields): Fields {
  const { required, properties } = holder
  return Array.isArray(required) && isObject(properties) ? { ...holder, required: required.toSorted() } : holder
}

/** A key may be a path, and is then labelled like a text. */
function comparableFields(holder: Fields, translation: Translation): Fields {
  const fields = withSortedRequired(holder)
  const isWord = (key: string): boolean => /^\w*$/.test(key)
  if (Object.keys(fields).every(isWord)) return fields
  return Object.fromEntries(
    Object.entries(fields).map(([key, field]) => [isWord(key) ? key : translation.labelled(key), field]),
  )
}

/** The recorded string and the sent string at the same path. */
interface Texts extends Difference {
  a: string
  b: string
  isId?: boolean
}

const isTexts = (leaf: Difference): leaf is Texts => typeof leaf.a === 'string' && typeof leaf.b === 'string'

const isSigned = ({ path }: Texts): boolean => SIGNED.test(String(path.at(-1)))

/** The comparison of a request with one recorded request. Shared state does not change until `accept` is called. */
export class Comparison {
  /** In each difference, `a` is the recorded value and `b` is the sent value. */
  readonly differences: (Difference | ResultDifference)[]
  readonly passedOver: Set<string>
  readonly matched = new Set<CompiledRule>()
  readonly #options: ComparisonOptions
  readonly #ids: IdPairs
  readonly findings: Findings
  /** The paths, joined, of the results that an earlier request has had in the same form. */
  readonly #repeated: Set<string>
  readonly #leaves: (Difference | Texts)[] = []
  /** The texts that the conversation's last request did not have. */
  readonly #newTexts: Texts[]

  constructor(recorded: unknown, sent: unknown, options: ComparisonOptions) {
    const { a, b, passedOver } = normaliseTiming(recorded, sent, options.variation)
    this.#options = options
    this.#ids = new IdPairs(options.translation.ids)
    this.passedOver = new Set(passedOver)
    const { earlier, isModelCall } = options
    const { pairs: results, repeated, compared } = changedResults(isModelCall && a, b, options, earlier?.results)
    this.#repeated = repeated
    this.#walk(a, b, [])
    this.#newTexts = this.#leaves.filter(isTexts).filter((leaf) => !this.#foundBefore(leaf))
    // All ids are paired before any text is compared, because an id may appear bare before the place that identifies it
    // as an id.
    for (const leaf of this.#newTexts) this.#pairIds(leaf)
    const ids = results.flatMap((pair) => (options.agentRun ? idsToPair(pair, options.agentRun) : []))
    for (const [before, now] of ids) this.#ids.pair(before, now, 'text')
    const { differing, same } = this.#compareLeaves()
    this.findings = { results: compared, texts: same }
    this.differences = [
      ...differing.filter(({ path }) => !results.some((pair) => isInResult(path, pair))),
      ...results.flatMap((pair) => this.#compareResult(pair, differing)),
    ]
  }

  /** Every text of the recorded request. */
  get recordedTexts(): string[] {
    return this.#leaves.filter(isTexts).map(({ a }) => a)
  }

  /** The ids of this run that accepting the comparison would newly pair with a different recorded id. */
  get newIds(): readonly string[] {
    return this.#ids.changed
  }

  /**
   * Accepts the recorded request as the match, and records the id pairs, rules and translations that the match needed.
   */
  accept(): void {
    const { translation, rules, unmatched } = this.#options
    this.#ids.commit()
    for (const { a, b } of this.#newTexts) {
      for (const rule of unmatched) if (rule.matchesIn(a).length + rule.matchesIn(b).length > 0) this.matched.add(rule)
      for (const rule of a === b ? [] : rules)
        if (!sameJson(rule.matchesIn(a), rule.matchesIn(b))) this.passedOver.add(rule.name)
      for (const occurrence of this.#occurrences(a, b)) translation.note(occurrence)
    }
  }

  /**
   * Returns the differences for display, with labels for what was translated or ignored. `mask` runs first, since a
   * label could hide a key from the masker.
   */
  shown<D extends Difference>(differences: D[], mask: (differences: D[]) => D[]): D[] {
    return mask(differences).map((difference) => {
      if (!isTexts(difference) || ('part' in difference && difference.part === 'outcome')) return difference
      const { a, b, isId } = difference
      const recorded = isId ? (this.#ids.presentOf(a) ?? a) : this.#ids.toPresent(this.#plain(a))
      return { ...difference, a: recorded, b: this.#plain(b) }
    })
  }

  #foundBefore(leaf: Texts): SameTexts | undefined {
    const found = this.#options.earlier?.texts?.get(leaf.a)
    const isRepeat = found?.sent === leaf.b && found.isId === leaf.isId && (!found.isSigned || isSigned(leaf))
    return isRepeat ? found : undefined
  }

  #compareLeaves(): { differing: Difference[]; same: Map<string, SameTexts> } {
    const toPresent = this.#ids.translator()
    const differing: Difference[] = []
    const same = new Map<string, SameTexts>()
    for (const leaf of this.#leaves) {
      if (!isTexts(leaf)) {
        differing.push(leaf)
        continue
      }
      const found = this.#foundBefore(leaf)
      const withIds = toPresent(leaf.a)
      if (found?.withIds === withIds) same.set(leaf.a, found)
      else if (this.#isSame(leaf))
        same.set(leaf.a, { sent: leaf.b, withIds, isId: leaf.isId, isSigned: isSigned(leaf) })
      else differing.push(leaf)
    }
    return { differing, same }
  }

  #compareResult(pair: ResultPair, differing: Difference[]): ResultDifference[] {
    const texts = {
      plain: (text: string) => this.#plain(text),
      isSame: (a: string, b: string) => this.#isSame({ path: [], a, b }),
      withPresentIds: (text: string) => this.#ids.toPresent(text),
      joinsStreams: this.#options.variation.joinsStreams,
      passOver: (name: string) => void this.passedOver.add(name),
    }
    const hasTextDifference = differing.some(({ path }) => isInResult(path, pair))
    return compareResult(pair, hasTextDifference, texts, this.#options)
  }

  #occurrences(a: string, b: string): Occurrence[] {
    return this.#options.translation.occurrencesIn(a === b ? a : this.#blanked(a), a === b ? b : this.#blanked(b))
  }

  #walk(a: unknown, b: unknown, path: JsonPath, isId = false): void {
    const covering = this.#options.rules.filter((rule) => rule.covers(path))
    for (const rule of covering) this.matched.add(rule)
    if (covering[0]) {
      if (!sameJson(a, b)) this.passedOver.add(covering[0].name)
    } else if (Array.isArray(a) && Array.isArray(b)) this.#walkLists(a, b, path)
    else if (isObject(a) && isObject(b)) this.#walkObjects(a, b, path)
    else if (a !== b || typeof a === 'string') this.#leaves.push({ path, a, b, isId })
  }

  #walkObjects(a: Fields, b: Fields, path: JsonPath): void {
    const { translation, isModelCall } = this.#options
    const recorded = comparableFields(a, translation)
    const sent = comparableFields(b, translation)
    for (const key of Object.keys({ ...recorded, ...sent })) {
      const inner = [...path, key]
      if (this.#repeated.size > 0 && path.length <= 4 && this.#repeated.has(inner.join())) continue
      this.#walk(valueAt(recorded, [key]), valueAt(sent, [key]), inner, isModelCall && isIdField(a, inner))
    }
  }

  /**
   * Compares two lists, aligning their common tail so that an added or removed item is one difference and does not
   * shift the later items.
   */
  #walkLists(a: unknown[], b: unknown[], path: JsonPath): void {
    const length = Math.max(a.length, b.length)
    const shared = Math.min(a.length, b.length)
    const plain = (item: unknown): string => this.#plain(JSON.stringify(item))
    let tail = 0
    while (a.length !== b.length && tail < shared && plain(a.at(-1 - tail)) === plain(b.at(-1 - tail))) tail++
    const itemAt = (list: unknown[], at: number): unknown => {
      if (at >= length - tail) return list.at(at - length)
      return at < list.length - tail ? list[at] : undefined
    }
    for (let at = 0; at < length; at++) this.#walk(itemAt(a, at), itemAt(b, at), [...path, at])
  }

  #blanked(text: string): string {
    return blanked(text, this.#options)
  }

  #plain(text: string): string {
    return plainText(text, this.#options)
  }

  #pairIds({ a, b, isId }: Texts): void {
    if (isId) return this.#ids.pair(a, b, 'field')
    const { variation } = this.#options
    if (idsIn(a, variation).length === 0) return
    const recorded = idsIn(this.#plain(a), variation)
    const present = idsIn(this.#plain(b), variation)
    if (recorded.length !== present.length) return
    for (const [at, id] of recorded.entries()) this.#ids.pair(id, present[at]!, 'text')
  }

  #isSame(texts: Texts): boolean {
    const { a, b, isId } = texts
    const { translation, isRedactionOf } = this.#options
    const agree = (form: (text: string) => string): boolean => this.#ids.toPresent(form(a)) === form(b)
    if (isId && this.#ids.presentOf(a) === b) return true
    // An id that is paired with a different id must not arrive unchanged. Signed text is the exception, because it is
    // served untranslated.
    if (a === b && !isId && (isSigned(texts) || this.#ids.toPresent(a) === a)) return true
    if (a === b && isId) return false
    if (agree((text) => this.#plain(text))) return true
    // The other order is tried too, because a user's pattern may match inside a directory's name and hide the directory
    // from translation.
    if (agree((text) => this.#blanked(translation.labelled(text)))) return true
    const isRedaction = isRedactionOf(a, b) || isRedactionOf(this.#ids.toPresent(this.#plain(a)), this.#plain(b))
    if (isRedaction) this.passedOver.add('what was redacted')
    return isRedaction
  }
}

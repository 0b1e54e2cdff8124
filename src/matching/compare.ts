// Compares a request with a recorded one. They are the same if they are so once translated, and nothing is near enough.
import type { Difference } from '../model/difference.ts'
import { type Fields, isObject, type JsonPath, sameJson } from '../model/json.ts'
import { SIGNED } from './answers.ts'
import { IdPairs } from './ids.ts'
import type { CompiledRule } from './rules.ts'
import { settle } from './settled.ts'
import type { Sighting, Translation } from './translation.ts'
import { idsIn, type Variation } from './variation.ts'

export interface Terms {
  translation: Translation
  variation: Variation
  /** The agent's rules, and the user's. */
  exemptions: readonly CompiledRule[]
  /** The user's rules that have matched nothing so far. */
  unmatched: ReadonlySet<CompiledRule>
  /** Only a model call has messages, whose ids may be made up. */
  isModelCall: boolean
  /** Whether a recorded text is this one, but for its placeholders. */
  isRedactionOf(recorded: string, sent: string): boolean
}

/** The id of a message, a call or a result. A field of that name in a tool's input lies deeper, and a reference names what is the provider's. */
function isIdField(holder: Fields, path: JsonPath): boolean {
  if (path[0] === 'contents') return path.length === 6 && /^function(Call|Response),id$/.test(path.slice(-2).join())
  const isInList =
    (path[0] === 'messages' || path[0] === 'input') && path.length <= 5 && typeof path.at(-2) === 'number'
  const isReference = holder.type === 'item_reference' || Object.keys(holder).length === 1
  return isInList && !isReference && /^(id|call_id|tool_call_id|tool_use_id|toolCallId)$/.test(String(path.at(-1)))
}

/** Two texts that stand at the same place. */
interface Texts extends Difference {
  a: string
  b: string
  isId?: boolean
}

const isTexts = (leaf: Difference): leaf is Texts => typeof leaf.a === 'string' && typeof leaf.b === 'string'

/** One request beside one recorded one. Nothing here takes effect until `accept`. */
export class Comparison {
  /** `a` is the recorded side. */
  readonly differences: Difference[]
  readonly passedOver: Set<string>
  readonly matched = new Set<CompiledRule>()
  readonly #terms: Terms
  readonly #ids: IdPairs
  readonly #leaves: (Difference | Texts)[] = []

  constructor(recorded: unknown, sent: unknown, terms: Terms) {
    const { a, b, passedOver } = settle(recorded, sent, terms.variation)
    this.#terms = terms
    this.#ids = new IdPairs(terms.translation.ids)
    this.passedOver = new Set(passedOver)
    this.#walk(a, b, [])
    // An id may stand bare before the place that shows it for one.
    for (const leaf of this.#leaves.filter(isTexts)) this.#pairIds(leaf)
    this.differences = this.#leaves.filter((leaf) => !isTexts(leaf) || !this.#isSame(leaf))
  }

  /** The ids of this run that would be paired anew, each with another. */
  get newIds(): readonly string[] {
    return this.#ids.changed
  }

  /** Takes this for the request that was meant, and notes what that took. */
  accept(): void {
    const { translation, exemptions, unmatched } = this.#terms
    this.#ids.settle()
    for (const { a, b } of this.#leaves.filter(isTexts)) {
      for (const rule of unmatched) if (rule.matchesIn(a).length + rule.matchesIn(b).length > 0) this.matched.add(rule)
      for (const rule of a === b ? [] : exemptions)
        if (!sameJson(rule.matchesIn(a), rule.matchesIn(b))) this.passedOver.add(rule.name)
      for (const sighting of this.#sightings(a, b)) translation.note(sighting)
    }
  }

  /** The differences for a person, with labels for what was translated or passed over. `mask` comes first, since a label could hide a key from it. */
  shown(mask: (differences: Difference[]) => Difference[]): Difference[] {
    return mask(this.differences).map((difference) => {
      if (!isTexts(difference)) return difference
      const { path, a, b, isId } = difference
      return { path, a: isId ? (this.#ids.presentOf(a) ?? a) : this.#ids.toPresent(this.#plain(a)), b: this.#plain(b) }
    })
  }

  #sightings(a: string, b: string): Sighting[] {
    return this.#terms.translation.sightingsIn(a === b ? a : this.#blanked(a), a === b ? b : this.#blanked(b))
  }

  #walk(a: unknown, b: unknown, path: JsonPath, isId = false): void {
    const covering = this.#terms.exemptions.filter((exemption) => exemption.covers(path))
    for (const exemption of covering) this.matched.add(exemption)
    if (covering[0]) {
      if (!sameJson(a, b)) this.passedOver.add(covering[0].name)
    } else if (Array.isArray(a) && Array.isArray(b)) this.#walkLists(a, b, path)
    else if (isObject(a) && isObject(b)) this.#walkObjects(a, b, path)
    else if (a !== b || typeof a === 'string') this.#leaves.push({ path, a, b, isId })
  }

  #walkObjects(a: Fields, b: Fields, path: JsonPath): void {
    const { translation, isModelCall } = this.#terms
    const keyOf = (key: string): string => (/^\w*$/.test(key) ? key : translation.labelled(key))
    const fieldsOf = (holder: Fields): Map<string, unknown> =>
      new Map(Object.entries(holder).map(([key, field]) => [keyOf(key), field]))
    const recorded = fieldsOf(a)
    const sent = fieldsOf(b)
    for (const key of new Set([...recorded.keys(), ...sent.keys()])) {
      const inner = [...path, key]
      this.#walk(recorded.get(key), sent.get(key), inner, isModelCall && isIdField(a, inner))
    }
  }

  /** An item that was added or removed is one difference, and does not make all the later ones differ. */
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
    return this.#terms.exemptions.reduce((rest, exemption) => exemption.blank(rest), text)
  }

  #plain(text: string): string {
    return this.#terms.translation.labelled(this.#blanked(text))
  }

  #pairIds({ a, b, isId }: Texts): void {
    if (isId) return this.#ids.pair(a, b, 'field')
    const { variation } = this.#terms
    if (idsIn(a, variation).length === 0) return
    const recorded = idsIn(this.#plain(a), variation)
    const present = idsIn(this.#plain(b), variation)
    if (recorded.length !== present.length) return
    for (const [at, id] of recorded.entries()) this.#ids.pair(id, present[at]!, 'text')
  }

  #isSame({ path, a, b, isId }: Texts): boolean {
    const { translation, isRedactionOf } = this.#terms
    const agree = (form: (text: string) => string): boolean => this.#ids.toPresent(form(a)) === form(b)
    if (isId && this.#ids.presentOf(a) === b) return true
    // An id that has been paired with another must not come as it was. Signed text is served as it was, and so comes back.
    if (a === b && !isId && (SIGNED.test(String(path.at(-1))) || this.#ids.toPresent(a) === a)) return true
    if (a === b && isId) return false
    if (agree((text) => this.#plain(text))) return true
    // A pattern of the user's may match inside a directory's name, and would hide the directory if it came first.
    if (agree((text) => this.#blanked(translation.labelled(text)))) return true
    const isRedaction = isRedactionOf(a, b) || isRedactionOf(this.#ids.toPresent(this.#plain(a)), this.#plain(b))
    if (isRedaction) this.passedOver.add('what was redacted')
    return isRedaction
  }
}

// Takes out of a recording's text all that another run would have otherwise: directories, dates, ids and timings.
import { variationOf } from '../agents/recorded.ts'
import { IdFinder } from '../matching/ids.ts'
import type { CompiledRule } from '../matching/rules.ts'
import { anyOf, labelsOf, spellingsOf } from '../matching/spellings.ts'
import { compiledRulesOf, idsIn, type Variation } from '../matching/variation.ts'
import { isObject, type JsonPath } from '../model/json.ts'
import type { RecordedEnvironment } from '../model/recording.ts'

/** Shorter ids may be words. */
const LONG_WORD = /(?<![\w-])[\w-]{12,}/g

export class Timeless {
  readonly variation: Variation
  readonly #exemptions: CompiledRule[]
  readonly #labels: Map<string, string>
  readonly #surroundings: RegExp
  /** Each id gets a number where it first shows in the text. */
  readonly #numbers = new Map<string, number>()
  readonly #ids = new Set<string>()
  readonly #finder = new IdFinder()

  constructor(surroundings: readonly RecordedEnvironment[]) {
    const spellings = [
      ...new Map(surroundings.map((one) => [JSON.stringify({ ...one, thread: '' }), one])).values(),
    ].flatMap(spellingsOf)
    this.variation = variationOf(surroundings.find(({ agent }) => agent)?.agent)
    this.#exemptions = compiledRulesOf(this.variation)
    this.#labels = labelsOf(spellings)
    this.#surroundings = anyOf(spellings)
  }

  /** For an id that the provider gave, and that the agent may repeat in a text. */
  addId(id: string): void {
    this.#ids.add(id)
  }

  /** The agent's rules are for what the agent wrote, and not for the model's answers. */
  text(text: string, by: 'agent' | 'model' = 'agent'): string {
    const blanked = by === 'model' ? text : this.#exemptions.reduce((rest, exemption) => exemption.blank(rest), text)
    const labelled = blanked.replace(this.#surroundings, (found) => this.#labels.get(found)!)
    for (const id of idsIn(labelled, this.variation)) {
      this.#ids.add(id)
      this.#finder.add(id)
    }
    const numbered = (id: string): string => {
      if (!this.#ids.has(id)) return id
      if (!this.#numbers.has(id)) this.#numbers.set(id, this.#numbers.size + 1)
      return `⟨id ${this.#numbers.get(id)}⟩`
    }
    const { patterns } = this.#finder
    return (patterns.length > 0 ? labelled.replace(anyOf([], patterns), numbered) : labelled).replace(
      LONG_WORD,
      numbered,
    )
  }

  /** A JSON value, without the fields that the agent's rules cover. */
  value(value: unknown, by: 'agent' | 'model' = 'agent', path: JsonPath = []): unknown {
    if (typeof value === 'string') return this.text(value, by)
    if (Array.isArray(value)) return value.map((item, at) => this.value(item, by, [...path, at]))
    if (!isObject(value)) return value
    const isCovered = (key: string): boolean =>
      by === 'agent' && this.#exemptions.some((one) => one.covers([...path, key]))
    const kept = Object.entries(value).filter(([key]) => !isCovered(key))
    return Object.fromEntries(kept.map(([key, field]) => [this.text(key, by), this.value(field, by, [...path, key])]))
  }
}

// Pairs the ids that an agent generated in the recorded run with the ids that it generates in the current run.
import { wordPattern } from './spellings.ts'
import { UUID } from './variation.ts'

const IS_UUID = new RegExp(`^${UUID}$`, 'i')

/**
 * Builds patterns that find a set of ids in text. There may be thousands of UUIDs, so UUIDs are matched by shape and
 * not listed.
 */
export class IdFinder {
  readonly #named = new Set<string>()
  #hasUuids = false
  #source: string | undefined

  add(id: string): void {
    if (IS_UUID.test(id)) this.#hasUuids = true
    else if (!this.#named.has(id)) {
      this.#named.add(id)
      this.#source = undefined
    }
  }

  /** The alternatives of a regular expression for the ids. The alternatives also match UUIDs that were not added. */
  get patterns(): string[] {
    this.#source ??= [...this.#named].map(wordPattern).join('|')
    return [this.#source, this.#hasUuids ? UUID.replaceAll('a-f', 'a-fA-F') : ''].filter(Boolean)
  }
}

/** Maps recorded ids to current ids. No id belongs to two pairs. */
export class IdPairs {
  /** The current ids that differ from their recorded ids. */
  readonly changed: string[] = []
  readonly #committed: IdPairs | undefined
  readonly #pairs = new Map<string, { present: string; place: 'field' | 'text' }>()
  readonly #taken = new Set<string>()
  /** Finds the recorded ids that occur in running text and have changed in this run. */
  readonly #finder = new IdFinder()

  /**
   * With `committed`, new pairs are tentative until `commit`, because a request may be compared with the wrong recorded
   * request.
   */
  constructor(committed?: IdPairs) {
    this.#committed = committed
  }

  presentOf(recorded: string): string | undefined {
    return this.#pairs.get(recorded)?.present ?? this.#committed?.presentOf(recorded)
  }

  /** Pairs two ids, unless either id is paired already. */
  pair(recorded: string, present: string, place: 'field' | 'text'): void {
    const isTaken = this.#taken.has(present) || (this.#committed !== undefined && this.#committed.#taken.has(present))
    if (isTaken || this.presentOf(recorded) !== undefined) return
    this.#pairs.set(recorded, { present, place })
    this.#taken.add(present)
    if (recorded !== present) this.changed.push(present)
    if (recorded !== present && place === 'text') this.#finder.add(recorded)
  }

  /** Adds the tentative pairs to the committed pairs, once the comparison has been accepted. */
  commit(): void {
    for (const [recorded, { present, place }] of this.#pairs) this.#committed?.pair(recorded, present, place)
  }

  get patterns(): string[] {
    return [...new Set([...this.#finder.patterns, ...(this.#committed?.patterns ?? [])])]
  }

  toPresent(text: string): string {
    return this.translator()(text)
  }

  /** Returns `toPresent` for many texts. Call this again after a new pair. */
  translator(): (text: string) => string {
    const { patterns } = this
    if (patterns.length === 0) return (text) => text
    const pattern = new RegExp(patterns.join('|'), 'g')
    return (text) => text.replace(pattern, (id) => this.presentOf(id) ?? id)
  }
}

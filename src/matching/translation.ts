// Translates between a recorded run and the current run: their directories, their dates, and the ids that the agent
// generated.
import { sameJson } from '../model/json.ts'
import { IdPairs } from './ids.ts'
import {
  anyOf,
  ESCAPES,
  type Kind,
  KINDS,
  labelsOf,
  type EnvironmentValues,
  type Spelling,
  spellingsOf,
} from './spellings.ts'

/** An occurrence, in a request, of a value that differs between the runs. */
export interface Occurrence {
  kind: Kind
  /** False if the request had the recorded value again. */
  hasChanged: boolean
}

/** Indexes spellings by their text. If two spellings have the same text, the first spelling wins. */
function byText(spellings: readonly Spelling[]): Map<string, Spelling> {
  return new Map(spellings.toReversed().map((spelling) => [spelling.text, spelling]))
}

export class Translation {
  readonly ids = new IdPairs()
  /** The kinds of value that have changed in a request, or have been replaced in an answer. */
  readonly #used = new Set<Kind>()
  #isDateConstant = false
  readonly #recordedEnvironments: readonly EnvironmentValues[]
  readonly #spellings: Spelling[]
  readonly #recorded: Map<string, Spelling>
  /** Every environment of this run so far. There can be several, since midnight may pass. */
  readonly #presentEnvironments: EnvironmentValues[] = []
  #present: Spelling[] = []
  #all = new Map<string, Spelling>()
  #labels = new Map<string, string>()
  #pattern = anyOf([])

  /** `recorded` is empty for a log that predates the storing of environments, and then only ids are translated. */
  constructor(recorded: readonly EnvironmentValues[]) {
    // Duplicates are dropped, because each conversation has logged the same environments.
    this.#recordedEnvironments = [
      ...new Map(recorded.map(valuesOf).map((values) => [JSON.stringify(values), values])).values(),
    ]
    this.#spellings = this.#recordedEnvironments.flatMap(spellingsOf)
    this.#recorded = byText(this.#spellings)
  }

  /** Changes whenever the labels may have. */
  get version(): number {
    return this.#presentEnvironments.length
  }

  /** Sets the current environment. Call this method before each request. */
  setEnvironment(environment: EnvironmentValues): void {
    const present = valuesOf(environment)
    // A recording that does not name these has them as a part of its other directories.
    for (const kind of ['configDir', 'agentTmp'] as const)
      if (!this.#recordedEnvironments.some((one) => one[kind])) present[kind] = undefined
    if (this.#recordedEnvironments.length === 0 || sameJson(present, this.#presentEnvironments.at(-1))) return
    this.#presentEnvironments.push(present)
    this.#present = spellingsOf(present)
    const all = [...this.#spellings, ...this.#presentEnvironments.flatMap(spellingsOf)]
    const hasChanged = (kind: Kind): boolean =>
      new Set([...this.#recordedEnvironments, ...this.#presentEnvironments].map((one) => one[kind])).size > 1
    const labels = labelsOf(all)
    const changed = new Set(all.filter(({ kind }) => hasChanged(kind)).map(({ text }) => labels.get(text)))
    this.#labels = new Map([...labels].filter(([, label]) => changed.has(label)))
    this.#all = byText(all)
    // Unchanged values are searched for too, because an unchanged value may start with a changed value.
    this.#pattern = anyOf(changed.size > 0 ? all : [])
  }

  /**
   * Replaces each changed value in a text of either run with its label. The values of both runs are labelled on both
   * sides, since a file may hold the recorded date or the current date as a constant.
   */
  labelled(text: string): string {
    return text.replace(this.#pattern, (found) => this.#labels.get(found) ?? found)
  }

  /** Lists the occurrences of changed values in two texts that are equal once labelled. */
  occurrencesIn(recorded: string, sent: string): Occurrence[] {
    const before = recorded.match(this.#pattern) ?? []
    const now = recorded === sent ? before : (sent.match(this.#pattern) ?? [])
    const occurrences = before.map((text, at) => ({
      text,
      kind: this.#all.get(text)!.kind,
      hasChanged: text !== now[at],
    }))
    return occurrences.filter(({ text }) => this.#labels.has(text) && this.#recorded.has(text))
  }

  /** Records an occurrence. Call this method for each occurrence in a request that has matched. */
  note({ kind, hasChanged }: Occurrence): void {
    if (hasChanged) this.#used.add(kind)
    else if (kind === 'date') this.#isDateConstant = true
  }

  /** Returns a pattern for every value of the recorded run that an answer may hold. */
  answerPattern(): RegExp {
    return anyOf(this.#labels.size > 0 ? [...this.#recorded.values()] : [], this.ids.patterns)
  }

  /**
   * Returns the text to serve for a match of `answerPattern`. `isInJson` says that the match is inside a JSON string.
   */
  answerFor(found: string, isInJson: boolean): string {
    const spelling = this.#recorded.get(found)
    if (!spelling) return this.ids.presentOf(found) ?? found
    const { kind, form } = spelling
    if (this.#mayBeConstant(kind)) return found
    const presentOf = (wanted: Kind): Spelling | undefined =>
      this.#present.find((one) => one.kind === wanted && one.form === form && one.escape === 'none')
    // Outside a checkout, the working directory replaces the repository, because the agent must not touch the recorded
    // repository.
    const present = presentOf(kind) ?? (kind === 'repository' ? presentOf('cwd') : undefined)
    const text = present
      ? ESCAPES[isInJson && spelling.escape === 'none' ? 'json' : spelling.escape](present.text)
      : found
    if (text !== found) this.#used.add(kind)
    return text
  }

  /** Describes what has been translated, for the report. */
  describe(): string[] {
    const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) => this.#used.has(kind))
    const { length: ids } = this.ids.changed
    const recorded = (kind: Kind): string | undefined => this.#recordedEnvironments.findLast((one) => one[kind])?.[kind]
    const present = this.#presentEnvironments.at(-1)!
    return [
      ...kinds.map((kind) => `${KINDS[kind]} (${recorded(kind)} is now ${present[kind] ?? present.cwd})`),
      ...(ids > 0 ? [`${ids} made-up ${ids === 1 ? 'id' : 'ids'}`] : []),
    ]
  }

  /**
   * Whether an answer may mean the recorded `/tmp` or date literally. That is assumed until a request shows the value
   * changing, and always for a date that a file also holds.
   */
  #mayBeConstant(kind: Kind): boolean {
    if (kind === 'date' && this.#isDateConstant) return true
    return (kind === 'date' || kind === 'tmp' || kind === 'agentTmp') && !this.#used.has(kind)
  }
}

function valuesOf(environment: EnvironmentValues): EnvironmentValues {
  const { cwd, repository, agentDir, configDir, home, tmp, agentTmp, date } = environment
  return { cwd, repository, agentDir, configDir, home, tmp, agentTmp, date }
}

// Collects the differences of a replay in a scratch checkout, which goes on after a difference and reports each once.
import { maskerFor } from '../export/masking.ts'
import { stepName } from '../fold/turns.ts'
import { patternFor } from '../matching/call-rules.ts'
import { excerptsOf, type ReplayDifference } from '../matching/miss.ts'
import { defined, sameJson } from '../model/json.ts'
import type { Comparer } from './comparer.ts'
import type { Environment } from './environment.ts'
import type { RecordedCall, RecordedRun } from './recorded-run.ts'
import type { FoundMismatch, ReplayedFiles } from './replayed-files.ts'
import type { ServedSteps } from './served-steps.ts'
import type { RecordedTools } from './recorded-tools.ts'

/** Whether a later request has the same changed words, perhaps quoted in another text. */
function isSameChange(first: ReplayDifference, later: ReplayDifference): boolean {
  const changedWords = ({ excerpts }: ReplayDifference): string[] =>
    excerpts.flatMap(Object.values).map((text: string) => /\[\[.*\]\]/.exec(text)?.[0] ?? text)
  const isSameRequest = first.session === later.session && first.step === later.step
  return isSameRequest ? sameJson(first.excerpts, later.excerpts) : sameJson(changedWords(first), changedWords(later))
}

export class ScratchChecks {
  readonly files: ReplayedFiles
  readonly differences: ReplayDifference[] = []
  readonly #run: RecordedRun
  readonly #comparer: Comparer
  readonly #tools: RecordedTools
  readonly #reportedPaths = new Set<string | undefined>()
  #hasBackground = false
  #recordingId: string | undefined

  constructor(files: ReplayedFiles, run: RecordedRun, tools: RecordedTools, comparer: Comparer) {
    this.files = files
    this.#run = run
    this.#tools = tools
    this.#comparer = comparer
  }

  /** A changed word stands in the requests of the subagents too, and `HEAD` stays different once it is. */
  add(differences: readonly ReplayDifference[]): void {
    for (const difference of differences) {
      const { kind, subject } = difference
      const isRepeat = (other: ReplayDifference): boolean =>
        other.kind === kind &&
        (kind === 'git' ? other.subject === subject : kind === 'request' && isSameChange(other, difference))
      if (!this.differences.some(isRepeat)) this.differences.push(defined(difference))
    }
  }

  /** Call before a request is compared, since its results may name commits that the tools have just made. */
  async look(present: Environment): Promise<void> {
    for (const { take, recorded, present: now } of await this.files.look())
      this.#comparer.pair(take, recorded, now, present)
  }

  /** The files that are not as a call found them in the recording, or without a call as the recording ended. */
  async fileDifferences(call: RecordedCall | undefined, present: Environment): Promise<ReplayDifference[]> {
    const isAtWork = this.#run.conversations.some(
      ({ snapshot, asked, remaining, isSide }) =>
        !isSide && snapshot !== call?.snapshot && asked.length > 0 && remaining.length > 0,
    )
    this.#recordingId = call?.environment?.take ?? this.#recordingId
    const mismatches = await this.files.compare(call, call !== undefined && (isAtWork || this.#hasBackground))
    return mismatches.flatMap((mismatch) => this.#describe(mismatch, present) ?? [])
  }

  async beforeAnswer(call: RecordedCall, served: ServedSteps): Promise<void> {
    const tools = this.#tools.of(call)
    const isServed = served.has(call)
    this.#hasBackground ||= tools.some(({ outcome }) => outcome?.isRunning)
    const step = {
      next: served.nextOf(call),
      isServed,
      keepsEdits: served.keepsEdits(call),
      hasTools: tools.length > 0,
    }
    await this.files.beforeAnswer(call, step)
  }

  /** Compares the agent's own exit code with the recorded one. */
  compareExit(exitCode: number | undefined): void {
    const { snapshot } = this.#run.conversations[0]!
    const last = [...snapshot.path(undefined, ({ type }) => type === 'session/end')].at(-1)
    const recorded = last?.type === 'session/end' ? last.data.exitCode : undefined
    if (recorded === undefined || exitCode === undefined || recorded === exitCode) return
    const excerpts = [{ recorded: `exit code ${recorded}`, replayed: `exit code ${exitCode}` }]
    this.add([
      { kind: 'outcome', session: snapshot.id, subject: this.#run.environments[0]?.agent ?? 'the agent', excerpts },
    ])
  }

  #describe({ path, inGit, a, b, after }: FoundMismatch, present: Environment): ReplayDifference | undefined {
    const { callRules, passedOver } = this.#comparer
    // A file that differs on disk differs in the commit that holds it, too.
    if (this.#reportedPaths.has(path) || !this.#comparer.compareFile(this.#recordingId, a, b, present)) return undefined
    const rule = path && callRules.ignoringFile(path)
    if (rule) return void passedOver.add(rule)
    if (path) this.#reportedPaths.add(path)
    const { snapshot } = after ?? this.#run.conversations[0]!
    // Credentials are masked first, since a label could hide a key from the masker.
    const masker = maskerFor([snapshot], snapshot.context)
    const masked = [masker.text(a), masker.text(b)] as const
    const [recorded, now] = this.#comparer.compareFile(this.#recordingId, ...masked, present) ?? masked
    return {
      kind: inGit ? 'git' : 'file',
      session: snapshot.id,
      step: after && stepName(after.attempt),
      subject: masker.text(inGit ?? path!),
      calls:
        after &&
        this.#tools.of(after).map(({ name, action }) => masker.text(callRules.labelOf(name, action)).slice(0, 200)),
      excerpts: excerptsOf(recorded, now),
      rule: path ? { file: patternFor(path) } : undefined,
    }
  }
}

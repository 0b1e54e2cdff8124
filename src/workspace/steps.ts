// Groups the states of a session's files by the step that led to them.
import { stepName } from '../fold/turns.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { type Answer, Answers, type Call } from './causes.ts'
import type { FileState, SessionFiles } from './session-files.ts'

/** What one step, or the person between two steps, did to the files. */
export interface FileStep {
  /** The answer whose calls made the changes. Absent for the person's changes, and for those of a hook before the first call. */
  answer?: Answer
  /** The step that started from the result, for changes that no step made. Absent at the end of the session. */
  before?: string
  byUser: boolean
  /** The state that it started from, and then the state after each of its snapshots. */
  states: FileState[]
}

export class FileSteps {
  readonly #session: SessionFiles
  readonly #answers = new Map<StoredSnapshot, Answers>()

  constructor(session: SessionFiles) {
    this.#session = session
  }

  answersOf(log: StoredSnapshot): Answers {
    const isSubagent = !this.#session.runs.some(({ run }) => run.log === log)
    if (!this.#answers.has(log)) this.#answers.set(log, new Answers(log, isSubagent))
    return this.#answers.get(log)!
  }

  /** `states` are as `SessionFiles.between` gives them. */
  group(states: readonly FileState[]): FileStep[] {
    const steps: FileStep[] = []
    for (const [index, state] of states.slice(1).entries()) {
      const step = this.#stepTo(state)
      const last = steps.at(-1)
      if (last && last.answer === step.answer && last.before === step.before && last.byUser === step.byUser)
        last.states.push(state)
      else steps.push({ ...step, states: [states[index]!, state] })
    }
    return steps
  }

  /** The calls that were running, or had just ended, when a snapshot was taken: the step's own, and its subagents'. */
  callsAt({ files: { run, history }, position }: FileState, answer: Answer): Call[] {
    const { time } = history.snapshots[position]!
    const ofSubagents = this.#session.subagentsOf(run).flatMap((log) => {
      const answers = this.answersOf(log)
      const [last, next] = answers.around('time', time)
      // A subagent that was stopped in the middle of a step is not at work in later steps.
      return last && (next || last.time >= answer.time) ? answers.callsOf(last) : []
    })
    return [...this.answersOf(run.log).callsOf(answer), ...ofSubagents]
  }

  #stepTo({ files: { run, history, seqs }, position }: FileState): Omit<FileStep, 'states'> {
    const [last, next] = this.answersOf(run.log).around('seq', seqs[position]!)
    // What differs at the start of a later run was changed while no agent ran.
    const byUser = position === 0 || history.snapshots[position]!.byUser === true
    if (!byUser && last && last.seq >= run.from) return { answer: last, byUser }
    return { before: next && stepName(next), byUser }
  }
}

// Lists, by step, the files that a session changed.
import { mayWriteUnseen } from '../actions/writes.ts'
import { stepName } from '../fold/turns.ts'
import { addTo, defined, omit } from '../model/json.ts'
import { type DiffHunk, hunksOf } from '../model/line-diff.ts'
import type { ChangedFile, FileChange, StepChanges } from '../model/workspace.ts'
import { type Answer, callsChanging } from './causes.ts'
import { compareStates, type FilePair } from './compare-states.ts'
import { countChanges, hunksIn } from './git-diff.ts'
import type { LoggedEdit } from './rebuild/rebuilt-files.ts'
import type { FileState, RunFiles, SessionFiles } from './session-files.ts'
import { type FileStep, FileSteps } from './steps.ts'

export interface ChangeQuery {
  from: number
  to: number
  isWanted(path: string): boolean
  env: NodeJS.ProcessEnv
}

const pathsOf = ({ path, from }: { path: string; from?: string }): string[] => (from ? [path, from] : [path])

/** A changed file whose lines can be shown. They are worked out only if they are asked for. */
export interface ListedFile extends ChangedFile {
  hunks(): Promise<DiffHunk[]>
}

/** A step's changes, and the seq by which they are put in order: its answer's, or the one from which on they hold. */
export type Listed = [seq: number, changes: Omit<StepChanges, 'files'> & { files: ListedFile[] }]

class ChangeLister {
  readonly #session: SessionFiles
  readonly #query: ChangeQuery
  readonly #steps: FileSteps
  readonly #edits = new Map<RunFiles, Map<number, LoggedEdit[]>>()

  constructor(session: SessionFiles, query: ChangeQuery) {
    this.#session = session
    this.#query = query
    this.#steps = new FileSteps(session)
  }

  async list(): Promise<Listed[]> {
    const { from, to, env } = this.#query
    const states = await this.#session.between(from, to)
    const steps = this.#steps.group(states)
    const pairs: FilePair[][] = []
    for (const step of steps) pairs.push((await compareStates(step.states[0]!, step.states.at(-1)!)) ?? [])
    const counted = await countChanges(pairs, env)
    const listed = steps.map((step, index): Listed => {
      const { answer, before, byUser } = step
      const { files, position } = step.states.at(-1)!
      const all = this.#withCauses(step, counted[index]!, pairs[index]!)
      const changed = all.filter((file) => pathsOf(file).some(this.#query.isWanted))
      const place = { step: answer && stepName(answer), before, byUser: byUser || undefined }
      return [answer?.seq ?? files.seqs[position]!, defined({ ...place, files: changed })]
    })
    const all = this.#withUnseenWrites(listed, new Set(states.map(({ files }) => files)))
    return all.filter(([, { files, mayHaveWritten }]) => files.length > 0 || mayHaveWritten)
  }

  #withCauses(step: FileStep, changes: FileChange[], pairs: FilePair[]): ListedFile[] {
    const { answer, states } = step
    const { files, position } = states.at(-1)!
    const edits = states.slice(1).flatMap((state) => this.#editsAt(state))
    const edited = new Set(edits.flatMap(pathsOf))
    const found = changes.filter((change) => !pathsOf(change).some((path) => edited.has(path)))
    const callsOf = (paths: string[]): ChangedFile['calls'] => {
      const touching = states
        .slice(1)
        .filter((state) => paths.some((path) => state.files.history.isListedAt(path, state.position)))
      const calls = touching.flatMap((state) =>
        answer ? callsChanging(paths, this.#steps.callsAt(state, answer)) : [],
      )
      return [...new Set(calls)]
    }
    return [
      ...edits.map((edit) => ({
        ...omit(edit, 'position', 'session', 'callId', 'texts'),
        calls: this.#callOf(files, edit),
        hunks: async () => edit.texts.flatMap(hunksOf),
      })),
      ...found.map((change) => ({
        ...change,
        calls: callsOf(pathsOf(change)),
        hunks: () => hunksIn(pairs, change, this.#query.env),
      })),
    ].map((change) => defined({ ...change, label: files.rebuilt?.labelAt(change.path, position) }))
  }

  #editsAt({ files, position }: FileState): LoggedEdit[] {
    if (!this.#edits.has(files)) {
      const byPosition = new Map<number, LoggedEdit[]>()
      for (const edit of files.rebuilt?.edits ?? []) addTo(byPosition, edit.position, edit)
      this.#edits.set(files, byPosition)
    }
    return this.#edits.get(files)!.get(position) ?? []
  }

  #callOf({ run }: RunFiles, { session, callId }: LoggedEdit): ChangedFile['calls'] {
    const log = this.#session.subagentsOf(run).find(({ id }) => id === session) ?? run.log
    const answers = this.#steps.answersOf(log)
    const answer = answers.lastWithCall(callId)
    return (answer ? answers.callsOf(answer) : []).flatMap(({ call }) => (call.id === callId ? call : []))
  }

  /** Without snapshots, the log does not show what a command wrote. So each step with such a command is listed. */
  #withUnseenWrites(listed: Listed[], runs: Set<RunFiles>): Listed[] {
    const { from, to } = this.#query
    const path = this.#session.log.activePath(to)
    const ofSteps = new Map(listed.filter(([, { step }]) => step))
    for (const { run, through } of this.#session.runs) {
      if (![...runs].some((files) => files.run === run && files.rebuilt)) continue
      const main = this.#steps.answersOf(run.log)
      const isShown = ({ seq }: Answer): boolean => seq > from && seq >= run.from && seq <= through && path.has(seq)
      for (const answers of [main, ...this.#session.subagentsOf(run).map((log) => this.#steps.answersOf(log))]) {
        for (const answer of answers.all) {
          const owner = answers === main ? answer : main.around('time', answer.time)[0]
          const calls =
            owner && isShown(owner) ? answers.callsOf(answer).filter((one) => mayWriteUnseen(one.action)) : []
          if (!owner || calls.length === 0) continue
          if (!ofSteps.has(owner.seq)) {
            listed.push([owner.seq, { step: stepName(owner), files: [] }])
            ofSteps.set(...listed.at(-1)!)
          }
          ;(ofSteps.get(owner.seq)!.mayHaveWritten ??= []).push(...calls.map(({ call }) => call))
        }
      }
    }
    return listed.toSorted(([a], [b]) => a - b)
  }
}

export function listWithHunks(session: SessionFiles, query: ChangeQuery): Promise<Listed[]> {
  return new ChangeLister(session, query).list()
}

export async function listChanges(session: SessionFiles, query: ChangeQuery): Promise<StepChanges[]> {
  const listed = await listWithHunks(session, query)
  return listed.map(([, step]) => ({ ...step, files: step.files.map((file) => omit(file, 'hunks')) }))
}

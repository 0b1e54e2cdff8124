// What the viewer shows of the working files: the changes of each step of a run, and how two runs' files differ.
import { LRUCache } from 'lru-cache'
import { stepName } from '../fold/turns.ts'
import { addTo, omit } from '../model/json.ts'
import { countLines, type DiffHunk, hunksOf } from '../model/line-diff.ts'
import type { ChangingCall, FileChange, StepChanges } from '../model/workspace.ts'
import { finalStates } from '../query/final-files.ts'
import type { FilesOptions } from '../run/file-types.ts'
import { sessionFiles } from '../run/files.ts'
import type { Store } from '../store/store.ts'
import { type ListedFile, listWithTexts } from '../workspace/changes.ts'
import { compareStates } from '../workspace/compare-states.ts'
import { countChanges, textsIn } from '../workspace/git-diff.ts'
import type { FileState } from '../workspace/session-files.ts'

export interface LinkedCall extends ChangingCall {
  /** A seq of the call's row, in the session that made the call. */
  seq?: number
}

export interface FileOfStep extends FileChange {
  calls: LinkedCall[]
}

export interface StepFiles extends Omit<StepChanges, 'files' | 'mayHaveWritten'> {
  /** The start of the step. For changes that no step made, the seq from which on they hold. */
  seq: number
  files: FileOfStep[]
  mayHaveWritten: LinkedCall[]
}

/** The difference between the files at two moments. */
export interface NetChanges {
  /** Absent if the two build on different commits, and no checkout here has both. */
  files?: FileChange[]
  /** The files of one side at least are rebuilt from a log without snapshots. */
  isRebuilt: boolean
}

export interface RunChanges {
  steps: StepFiles[]
  /** From the run's start to its end. Absent if no model has answered. */
  net?: NetChanges
}

/** Names a diff: that of the step which starts at a seq, that of a whole run, or that between the ends of two runs. */
export interface DiffSource {
  session: string
  seq?: number
  other?: string
}

type Texts = ListedFile['texts']

/** What is sent to the page, and the texts behind it, by the step's seq if there is one and by path. */
interface Loaded<T> {
  value: T
  texts: Map<string, Texts>
}

/** Each entry holds the content of all the files that its runs changed. */
const KEPT_ENTRIES = 3

const textKey = (seq: number | undefined, path: string): string => `${seq} ${path}`

/** Several calls of one step may edit a file. Their changes are shown one after another, under its name. */
function byFile(files: ListedFile[]): ListedFile[] {
  const groups = new Map<string, ListedFile[]>()
  for (const file of files) addTo(groups, file.path, file)
  return [...groups.values()].map(([first, ...later]) => {
    if (later.length === 0) return first!
    const all = [first!, ...later]
    const texts = all.flatMap((file) => file.texts())
    const status = all.at(-1)!.status === 'deleted' ? 'deleted' : first!.status.replace('deleted', 'modified')
    const calls = [...new Set(all.flatMap((file) => file.calls))]
    return { ...first!, status: status as FileChange['status'], ...countLines(texts), calls, texts: () => texts }
  })
}

export class FileChanges {
  readonly #store: Store
  readonly #options: FilesOptions
  readonly #loaded = new LRUCache<string, { version: string; loading: Promise<Loaded<unknown>> }>({ max: KEPT_ENTRIES })

  constructor(store: Store, options: FilesOptions) {
    this.#store = store
    this.#options = options
  }

  async ofRun(id: string): Promise<RunChanges> {
    return (await this.#load([id], () => this.#loadRun(id))).value
  }

  /** Undefined unless both runs have working files. */
  async between(idA: string, idB: string): Promise<NetChanges | undefined> {
    return (await this.#load([idA, idB], () => this.#loadEnds(idA, idB))).value
  }

  /** The hunks belong to the list that the page got last, so a log that keeps growing is not read again for each file. */
  async hunks({ session, seq, other }: DiffSource, path: string): Promise<DiffHunk[]> {
    const key = (other ? [session, other] : [session]).join()
    if (!this.#loaded.has(key)) await (other ? this.between(session, other) : this.ofRun(session))
    const { texts } = await this.#loaded.get(key)!.loading
    return (texts.get(textKey(seq, path))?.() ?? []).flatMap(hunksOf)
  }

  #load<T>(ids: string[], load: () => Promise<Loaded<T>>): Promise<Loaded<T>> {
    const key = ids.join()
    const logs = ids.map((id) => this.#store.snapshot(id))
    const version = logs.map(({ lastSeq, header }) => `${header.createdAt} ${lastSeq}`).join()
    if (this.#loaded.get(key)?.version !== version) {
      const loading = load()
      loading.catch(() => this.#loaded.delete(key))
      this.#loaded.set(key, { version, loading })
    }
    return this.#loaded.get(key)!.loading as Promise<Loaded<T>>
  }

  async #loadRun(id: string): Promise<Loaded<RunChanges>> {
    const session = sessionFiles(this.#store, id, this.#options)
    const { lastSeq } = session.log
    const listed = await listWithTexts(session, { from: -1, to: lastSeq, isWanted: () => true, env: this.#options.env })
    const [first, last] = [await session.at(-1), await session.at(lastSeq)]
    const { value: net, texts } = await this.#loadNet(first && last && [first, last])
    const starts = new Map(session.log.steps(lastSeq).map((step) => [stepName(step), step.startSeq]))
    const link = this.#callLinker(id)
    const steps = listed.map(([listedSeq, { files, mayHaveWritten = [], ...place }]): StepFiles => {
      const seq = starts.get(place.step!) ?? listedSeq
      const linked = (calls: ChangingCall[]): LinkedCall[] => calls.map((call) => link(call, place.step))
      const merged = byFile(files)
      for (const file of merged) texts.set(textKey(seq, file.path), file.texts)
      const shown = merged.map((file) => ({ ...omit(file, 'texts'), calls: linked(file.calls) }))
      return { ...place, seq, files: shown, mayHaveWritten: linked(mayHaveWritten) }
    })
    return { value: { steps, net }, texts }
  }

  async #loadEnds(idA: string, idB: string): Promise<Loaded<NetChanges | undefined>> {
    return this.#loadNet(await finalStates([this.#store.snapshot(idA), this.#store.snapshot(idB)], this.#options))
  }

  async #loadNet(states: [FileState, FileState] | undefined): Promise<Loaded<NetChanges | undefined>> {
    const texts = new Map<string, Texts>()
    if (!states) return { value: undefined, texts }
    const isRebuilt = states.some(({ files }) => files.rebuilt !== undefined)
    const pairs = await compareStates(...states)
    if (!pairs) return { value: { isRebuilt }, texts }
    const [changes = []] = await countChanges([pairs], this.#options.env)
    for (const change of changes) texts.set(textKey(undefined, change.path), () => textsIn(pairs, change))
    const labels = states.map(({ files, position }) => files.rebuilt?.labelsAt(position))
    const isUnknown = (path: string): boolean => labels.some((one) => one?.get(path) === 'unknown')
    const files = changes.map((change): FileChange =>
      isUnknown(change.path) ? { ...change, label: 'unknown' } : change,
    )
    return { value: { files, isRebuilt }, texts }
  }

  /** Finds a call's row by its step too, since a scripted model may give every call the same id. */
  #callLinker(id: string): (call: ChangingCall, step: string | undefined) => LinkedCall {
    const seqs = new Map<string, Map<string, number | undefined>>()
    return (call, ownStep) => {
      const { session, step } = call.subagent ?? { session: id, step: ownStep }
      if (!seqs.has(session)) {
        const { toolRuns } = this.#store.snapshot(session).trajectory()
        seqs.set(
          session,
          new Map(toolRuns.map((run) => [`${stepName(run)} ${run.callId}`, run.resultSeq ?? run.callSeq])),
        )
      }
      return { ...call, seq: seqs.get(session)!.get(`${step} ${call.id}`) }
    }
  }
}

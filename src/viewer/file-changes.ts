// What the viewer shows of the working files: the changes of each step of a run, and how two runs' files differ.
import { LRUCache } from 'lru-cache'
import { stepName } from '../fold/turns.ts'
import { omit } from '../model/json.ts'
import type { DiffHunk } from '../model/line-diff.ts'
import type { ChangingCall, FileChange, StepChanges } from '../model/workspace.ts'
import { finalStates } from '../query/final-files.ts'
import type { FilesOptions } from '../run/file-types.ts'
import { sessionFiles } from '../run/files.ts'
import type { Store } from '../store/store.ts'
import { listWithHunks } from '../workspace/changes.ts'
import { compareStates } from '../workspace/compare-states.ts'
import { countChanges, hunksIn } from '../workspace/git-diff.ts'
import type { FileState } from '../workspace/session-files.ts'
import { byFile, type FileOfRun, filesOfRun, type WithHunks, withFinalPaths } from './file-history.ts'

export interface LinkedCall extends ChangingCall {
  /** A seq of the call's row, in the session that made the call. */
  seq?: number
}

export interface FileOfStep extends FileChange {
  /** The name that later steps have given it, or else its own. */
  finalPath: string
  calls: LinkedCall[]
}

export interface StepFiles extends Omit<StepChanges, 'files' | 'mayHaveWritten'> {
  /** The start of the step. For changes that no step made, the seq from which on they hold. */
  seq: number
  files: FileOfStep[]
  mayHaveWritten: LinkedCall[]
}

/** The difference between the files at the ends of two runs. */
export interface NetChanges {
  /** Absent if the comparison needs commits that no checkout here has. */
  files?: FileChange[]
  /** The files of one side at least are rebuilt from a log without snapshots. */
  isRebuilt: boolean
}

export interface RunChanges {
  steps: StepFiles[]
  files: FileOfRun[]
  isRebuilt: boolean
  /** For a subagent of a recording: the session whose snapshots hold its changes. It has none of its own. */
  recordedIn?: string
}

/** Names a diff: that of the step which starts at a seq, that of a whole run, or that between the ends of two runs. */
export interface DiffSource {
  session: string
  seq?: number
  other?: string
}

/** What is sent to the page, and each file's lines, by the step's seq if there is one and by path. */
interface Loaded<T> {
  value: T
  hunks: Map<string, WithHunks['hunks']>
}

/** Each entry holds the content of all the files that its runs changed. */
const KEPT_ENTRIES = 3

const keyOf = (seq: number | undefined, path: string): string => `${seq} ${path}`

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
    const { hunks } = await this.#loaded.get(key)!.loading
    return hunks.get(keyOf(seq, path))?.() ?? []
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
    const hunks: Loaded<unknown>['hunks'] = new Map()
    const recordedIn = this.#recordingAbove(id)
    if (recordedIn) return { value: { steps: [], files: [], isRebuilt: false, recordedIn }, hunks }
    const session = sessionFiles(this.#store, id, this.#options)
    const { lastSeq } = session.log
    const listed = await listWithHunks(session, { from: -1, to: lastSeq, isWanted: () => true, env: this.#options.env })
    const changed = withFinalPaths(listed.map(([, { files }]) => byFile(files)))
    const starts = new Map(session.log.steps(lastSeq).map((step) => [stepName(step), step.startSeq]))
    const link = this.#callLinker(id)
    const steps = listed.map(([listedSeq, { mayHaveWritten = [], ...place }], index): StepFiles => {
      const seq = starts.get(place.step!) ?? listedSeq
      const linked = (calls: ChangingCall[]): LinkedCall[] => calls.map((call) => link(call, place.step))
      for (const file of changed[index]!) hunks.set(keyOf(seq, file.path), file.hunks)
      const files = changed[index]!.map((file) => ({ ...omit(file, 'hunks'), calls: linked(file.calls) }))
      return { ...place, seq, files, mayHaveWritten: linked(mayHaveWritten) }
    })
    const [first, last] = [await session.at(-1), await session.at(lastSeq)]
    const net = first && last && (await this.#compare([first, last]))
    const files = filesOfRun(changed.flat(), net, (path) => last!.files.history.revisions.has(path))
    for (const file of files) hunks.set(keyOf(undefined, file.path), file.hunks)
    const isRebuilt = session.runs.some(({ run }) => run.snapshots.length === 0)
    return { value: { steps, files: files.map((file) => omit(file, 'hunks')), isRebuilt }, hunks }
  }

  /** The nearest session that started this one, or its parent, and has snapshots. Links in `meta` could form a cycle. */
  #recordingAbove(id: string): string | undefined {
    const chain = new Set([id])
    for (const one of chain) {
      const { runs, log } = sessionFiles(this.#store, one, this.#options)
      if (runs.some(({ run }) => run.snapshots.length > 0)) return one === id ? undefined : one
      // A recording's folder may have been renamed since its subagents named it.
      const [owner, named] = [this.#store.ownerOf(one), log.header.meta.subagentOf?.session]
      const parent = owner === one ? named : owner
      if (parent !== undefined && this.#store.has(parent)) chain.add(parent)
    }
    return undefined
  }

  async #loadEnds(idA: string, idB: string): Promise<Loaded<NetChanges | undefined>> {
    const states = await finalStates([this.#store.snapshot(idA), this.#store.snapshot(idB)], this.#options)
    const files = states && (await this.#compare(states))
    const isRebuilt = states?.some((state) => state.files.rebuilt !== undefined) ?? false
    return {
      value: states && { files: files?.map((file) => omit(file, 'hunks')), isRebuilt },
      hunks: new Map(files?.map((file) => [keyOf(undefined, file.path), file.hunks])),
    }
  }

  async #compare(states: [FileState, FileState]): Promise<(FileChange & WithHunks)[] | undefined> {
    const { env } = this.#options
    const pairs = await compareStates(...states)
    if (!pairs) return undefined
    const [changes = []] = await countChanges([pairs], env)
    const isUnknown = (path: string): boolean =>
      states.some(({ files, position }) => files.rebuilt?.labelAt(path, position) === 'unknown')
    return changes.map((change) => ({
      ...change,
      label: isUnknown(change.path) ? 'unknown' : undefined,
      hunks: () => hunksIn(pairs, change, env),
    }))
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

// The working files of a session at any position: from snapshots where it has them, and otherwise rebuilt.
import type { ActivePath } from '../fold/path.ts'
import { checkoutOf } from '../io/git.ts'
import { nodeDisk } from '../io/node-disk.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { orElse } from '../model/errors.ts'
import { privateFilesOf } from '../store/private-files.ts'
import type { Store } from '../store/store.ts'
import { hasRemote } from './base.ts'
import { Git } from './git.ts'
import { FileHistory } from './history.ts'
import { sizesOf } from './objects.ts'
import { Rebuilder } from './rebuild/rebuild.ts'
import type { RebuiltFiles } from './rebuild/rebuilt-files.ts'
import { effectiveSeqs, type InheritedRun, type Run, runsOf } from './runs.ts'

/** Where on this machine to look for a session's repository. */
export interface Whereabouts {
  env: NodeJS.ProcessEnv
  /** The user's directory. Its checkout is tried first, then that of the store, and then the one that the log names. */
  cwd: string
  /** An agent runs the hooks of its checkout. So a log must not choose that, and the store only where the user is in none. */
  startsAgent: boolean
}

export interface RunFiles {
  run: Run
  history: FileHistory
  /** The seq from which on each position of the history holds. */
  seqs: number[]
  /** Absent if the run has snapshots. */
  rebuilt?: RebuiltFiles
  /** The top of the checkout in which the run was made. */
  root?: string
  /** A checkout of the run's repository on this machine. */
  present?: Git
}

/** The working files at one moment. */
export interface FileState {
  files: RunFiles
  position: number
}

/** A clone may lack the base, as a shallow one does, and is still the recording's repository. */
async function isRecordedIn({ snapshots, repository }: Run, git: Git): Promise<boolean> {
  const { id, remotes } = snapshots[0]!.base!
  if (git.dir === repository || (await sizesOf(git, [id])).has(id)) return true
  return hasRemote(
    git,
    remotes.map(({ url }) => url),
  )
}

/** A run's first state, and each later one that a path leads through up to a seq. */
export function statesOn(path: ActivePath, files: RunFiles, through: number): FileState[] {
  return files.seqs.flatMap((seq, position) =>
    position === 0 || (seq <= through && path.has(seq)) ? { files, position } : [],
  )
}

export class SessionFiles {
  readonly log: StoredSnapshot
  /** The oldest first. */
  readonly runs: readonly InheritedRun[]
  readonly #store: Store
  readonly #whereabouts: Whereabouts
  readonly #loaded = new Map<Run, Promise<RunFiles>>()
  readonly #subagents = new Map<string, StoredSnapshot[]>()

  constructor(store: Store, id: string, whereabouts: Whereabouts) {
    this.#store = store
    this.#whereabouts = whereabouts
    this.log = store.snapshot(id)
    this.runs = runsOf(this.log, (ancestor) => store.snapshot(ancestor))
  }

  /** The run whose files a seq has. Undefined if no model has answered in the session or its ancestors. */
  runAt(seq: number): InheritedRun | undefined {
    return this.#runsOn(this.log.activePath(seq)).at(-1)
  }

  async at(seq: number): Promise<FileState | undefined> {
    const run = this.runAt(seq)
    return run && (await this.#statesOf(run, this.log.activePath(seq))).at(-1)
  }

  /** The state at one seq, and each later one on the way to another. */
  async between(from: number, to: number): Promise<FileState[]> {
    const first = await this.at(from)
    if (!first) return []
    const path = this.log.activePath(to)
    const later = this.#runsOn(path).filter(({ run }) => run.from >= first.files.run.from)
    const states = (await Promise.all(later.map((run) => this.#statesOf(run, path)))).flat()
    return [first, ...states.filter(({ files, position }) => files !== first.files || position > first.position)]
  }

  subagentsOf({ log }: Run): StoredSnapshot[] {
    if (!this.#subagents.has(log.id)) {
      const [, ...linked] = this.#store.family(log.id).values()
      this.#subagents.set(
        log.id,
        linked.filter(({ header }) => !header.meta.subagentOf?.side),
      )
    }
    return this.#subagents.get(log.id)!
  }

  /** A path that reaches no run, as before the first event, has the files that the first run started from. */
  #runsOn({ ranges }: ActivePath): InheritedRun[] {
    const reached = this.runs.filter(({ run, through }) =>
      ranges.some(([first, last]) => Math.max(first, run.from) <= Math.min(last, through)),
    )
    return reached.length > 0 ? reached : this.runs.slice(0, 1)
  }

  async #statesOf({ run, through }: InheritedRun, path: ActivePath): Promise<FileState[]> {
    if (!this.#loaded.has(run)) this.#loaded.set(run, this.#load(run))
    return statesOn(path, await this.#loaded.get(run)!, through)
  }

  async #load(run: Run): Promise<RunFiles> {
    if (run.snapshots.length > 0) {
      const history = new FileHistory(run.snapshots, (ref) => run.log.blob(ref), privateFilesOf(run.log))
      const present = await this.#findCheckout(run, (git) => isRecordedIn(run, git))
      return { run, history, seqs: effectiveSeqs(run), root: run.repository ?? run.cwd, present }
    }
    const rebuilder = new Rebuilder({ ...run, subagents: this.subagentsOf(run) })
    const present = await this.#findCheckout(run, (git) => rebuilder.accept(git))
    const rebuilt = await rebuilder.rebuild()
    const { history, root } = rebuilt
    return { run, history, seqs: history.snapshots.map(({ seq }) => seq), rebuilt, root, present }
  }

  async #findCheckout(run: Run, isRight: (git: Git) => Promise<boolean>): Promise<Git | undefined> {
    const { cwd, env, startsAgent } = this.#whereabouts
    const dirs = [cwd, this.#store.dir, ...(run.cwd && !startsAgent ? [run.cwd] : [])]
    const checkoutAt = (dir: string): string | undefined => {
      const real = nodeDisk.realPath(dir)
      return real && checkoutOf(nodeDisk, real)
    }
    const tops = dirs.flatMap((dir) => orElse(() => checkoutAt(dir), undefined) ?? [])
    for (const top of new Set(startsAgent ? tops.slice(0, 1) : tops)) {
      const git = new Git(top, env)
      if ((await git.lookUp(['rev-parse', '--verify', 'HEAD'])) && (await isRight(git))) return git
    }
    return undefined
  }
}

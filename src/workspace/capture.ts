// Takes the snapshots of one recording. It decides what goes into the log, and what goes in by name only.
import { sha256 } from '../io/hash.ts'
import { defined, omit, sameJson } from '../model/json.ts'
import type { FileEntry, Omission, WorkspaceSnapshot } from '../model/workspace.ts'
import type { Base } from './base.ts'
import { isCredentialFile } from './copy-tree.ts'
import type { Git } from './git.ts'
import { Budget, MAX_PRIVATE_BYTES } from './limits.ts'
import { commitsBeyond, readCommits, readVersions } from './objects.ts'
import { PrivateFiles } from './private-files.ts'
import { type GitTexts, LoggedRefs, ownTips } from './refs.ts'
import { toEntry, type Version } from './versions.ts'
import { type Change, type Scan, WorkingTree } from './working-tree.ts'

/** What the agent has done since the snapshot before. */
export interface Activity {
  /** When its tools started to run. Undefined if none ran. */
  toolsSince?: number
  /** The paths that its prompts and tool calls have named. */
  paths: ReadonlySet<string>
  /** Its git commands and their output, in which a branch or a tag may be named. */
  git: GitTexts
}

type Changes = Omit<WorkspaceSnapshot, 'take' | 'step'>

export interface Captured {
  /** The person's own changes come first. Empty if nothing has changed. */
  snapshots: Changes[]
  /** The content that the snapshots name for the first time. */
  blobs: Buffer[]
  /** In a private recording: the content of the entries that the snapshots have by name only. */
  privateFiles: Map<FileEntry, Buffer>
}

export interface CaptureOptions {
  /** The untracked files whose content may go into the log from the start. */
  named?: Iterable<string>
  /** The recording is private, so the other untracked files may be kept beside its log. */
  isPrivate?: boolean
}

const NO_ACTIVITY: Activity = { paths: new Set(), git: { commands: '', output: '' } }

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined)

function without(names: readonly string[], others: readonly string[]): string[] {
  const excluded = new Set(others)
  return names.filter((name) => !excluded.has(name))
}

export class Capture {
  /** The files whose content is left out, with the reason. */
  readonly omitted = new Map<string, Omission>()
  readonly #git: Git
  readonly #base: Base
  readonly #tree: WorkingTree
  readonly #budget = new Budget()
  /** The hashes of the content that the log has. */
  readonly #stored = new Set<string>()
  readonly #blobs: Buffer[] = []
  readonly #private: PrivateFiles
  readonly #privateBudget: Budget | undefined
  #privateFiles = new Map<FileEntry, Buffer>()
  readonly #refs: LoggedRefs
  /** The commits that the log has or does not need, with all their ancestors. */
  readonly #knownCommits: Set<string>
  /** Changes that were found by a snapshot which then failed. */
  #unlogged: Change[] = []
  #last: Scan | undefined

  constructor(git: Git, base: Base, { named = [], isPrivate }: CaptureOptions = {}) {
    this.#private = new PrivateFiles(named)
    this.#privateBudget = isPrivate ? new Budget(MAX_PRIVATE_BYTES) : undefined
    this.#git = git
    this.#base = base
    this.#tree = new WorkingTree(git, base.start.id)
    this.#refs = new LoggedRefs(base.defaultRefs)
    this.#knownCommits = new Set([base.start.id, base.published ?? base.start.id])
  }

  /** The first snapshot holds all that differs from the base. Snapshots must not overlap. */
  async take({ toolsSince, paths, git }: Activity = NO_ACTIVITY): Promise<Captured> {
    this.#private.name(paths)
    const scan = await this.#tree.scan()
    const last = this.#last
    const changes = (this.#unlogged = [...this.#unlogged, ...scan.changes])
    const repository = await this.#repositoryChanges(scan, git)
    this.#unlogged = []
    this.#last = scan
    this.#privateFiles = new Map()
    const isUsers = ({ changedAt = Infinity }: Change): boolean => toolsSince === undefined || changedAt < toolsSince
    const snapshots = last
      ? [
          this.#snapshot(changes.filter(isUsers), scan, { byUser: true, ...(toolsSince === undefined && repository) }),
          this.#snapshot(
            changes.filter((change) => !isUsers(change)),
            scan,
            toolsSince === undefined ? {} : repository,
          ),
        ]
      : [this.#snapshot(changes, scan, { base: this.#base.start, ...repository })]
    const blobs = this.#blobs.splice(0)
    const withChanges = snapshots.filter((one) => Object.keys(one).some((key) => key !== 'byUser'))
    return { snapshots: withChanges, blobs, privateFiles: this.#privateFiles }
  }

  /** Adds the changes of files to the rest of a snapshot. */
  #snapshot(changes: Change[], scan: Scan, rest: Changes): Changes {
    const before: Version[] = []
    const files: FileEntry[] = []
    for (const change of changes) {
      const { now } = change
      // Another recording may be writing to a store, which is nothing that this run did.
      if (now.omitted === 'store' && !rest.base) continue
      if (this.#private.keeps(change, scan.untracked.has(now.path), Boolean(rest.base ?? rest.byUser))) {
        files.push(this.#privateEntry(now))
        continue
      }
      const earlier = this.#private.release(now.path) ?? (rest.base ? undefined : change.before)
      if (earlier && earlier.kind !== 'absent') before.push(earlier)
      files.push(this.#entry(now))
    }
    const inGit = [...(rest.index ?? []), ...(rest.commits ?? []).flatMap((commit) => commit.files)]
    before.push(
      ...this.#private.releaseNamed(scan.untracked, new Set(inGit.flatMap(({ path, blob }) => (blob ? [path] : [])))),
    )
    const earlier = defined({ files: unlessEmpty(before.map((one) => this.#entry(one))), refs: rest.before?.refs })
    return defined({ ...rest, files: unlessEmpty(files), before: earlier.files || earlier.refs ? earlier : undefined })
  }

  /** The log gets only the name. A private recording keeps the content beside the log, unless it is a credential file's. */
  #privateEntry(version: Version): FileEntry {
    const { path, kind, bytes } = version
    if (!bytes) return this.#entry(version)
    const entry = this.#entry({ path, kind, omitted: 'private' })
    if (this.#privateBudget && !isCredentialFile(path) && this.#privateBudget.spend(bytes.length) === undefined) {
      this.#privateFiles.set(entry, bytes)
      this.omitted.delete(path)
    }
    return entry
  }

  /** Stores a version's content, unless it is past a limit. */
  #entry<V extends Version>(version: V): Omit<V, 'bytes'> & FileEntry {
    const { bytes, path } = version
    const hash = bytes && sha256(bytes)
    const limit = hash && !this.#stored.has(hash) ? this.#budget.spend(bytes.length) : undefined
    const entry = toEntry(limit ? { ...version, bytes: undefined, omitted: limit } : version)
    if (entry.omitted) this.omitted.set(path, entry.omitted)
    else this.omitted.delete(path)
    if (hash && !limit && !this.#stored.has(hash)) {
      this.#stored.add(hash)
      this.#blobs.push(bytes)
    }
    return entry
  }

  /** What has changed besides the files: commits, refs, `HEAD`, the index, and the names of ignored entries. */
  async #repositoryChanges(scan: Scan, texts: GitTexts): Promise<Changes> {
    const git = this.#git
    const last = this.#last
    const { head, staged, ignored } = scan
    const tips = ownTips(scan, last, texts).filter((id) => !this.#knownCommits.has(id))
    const newIds = tips.length > 0 ? await commitsBeyond(git, tips, [...this.#knownCommits]) : []
    const [commits, index] = await Promise.all([
      readCommits(git, newIds, new Budget()),
      sameJson(staged, last?.staged ?? []) ? undefined : readVersions(git, staged, 'stored', new Budget()),
    ])
    for (const id of tips) this.#knownCommits.add(id)
    const { changed, first } = this.#refs.follow(scan, last, texts)
    const [added, removed] = [without(ignored, last?.ignored ?? []), without(last?.ignored ?? [], ignored)]
    return defined({
      commits: unlessEmpty(commits.map((one) => ({ ...one, files: one.files.map((file) => this.#entry(file)) }))),
      refs: unlessEmpty(last ? changed : first),
      before: last && first.length > 0 ? { refs: first } : undefined,
      head: sameJson(head, last?.head) ? undefined : head,
      index: index?.map((version, at) => this.#entry({ ...version, ...omit(staged[at]!, 'mode', 'id') })),
      ignored: added.length + removed.length > 0 ? { added, removed } : undefined,
    })
  }
}

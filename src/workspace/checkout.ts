// Writes the files of a position into a new directory, as a git checkout. The user's checkout is only read.
import { dirname, join } from 'node:path'
import fs from 'fs-extra'
import { DslError } from '../model/errors.ts'
import type { FileEntry, FileSource } from '../model/workspace.ts'
import { isCredentialFile, TreeCopier } from './copy-tree.ts'
import { fieldsOf, Git } from './git.ts'
import type { FileHistory, WorkspaceState } from './history.ts'
import { MODES, readVersions, sizesOf } from './objects.ts'
import { Overlay } from './overlay.ts'
import { isReachable, isWithin, parentsOf } from './paths.ts'
import { checkFetched, Repository, type Setting } from './repository.ts'
import type { Reuse } from './reusable-files.ts'
import { gitHookTest, type Selection, selectFiles } from './selection.ts'
import { readStatus } from './status.ts'
import { digestOf, readVersion, statIn, toVersion, type Version } from './versions.ts'
import { writeVersion } from './write-version.ts'

/**
 * What a new checkout is for.
 * - `replay`: an agent repeats its run with the present set-up, and git hides from it what differs from the recording.
 * - `continue`: an agent works on with the present set-up and the user's credentials, in a worktree on a new branch.
 * - `inspect`: no agent starts, so configuration and instructions are as logged too.
 */
export type Purpose = { use: 'replay' | 'inspect' } | { use: 'continue'; branch: string }

export interface CheckoutOptions extends Selection {
  purpose: Purpose
  /** The top of the user's checkout, which has the base. */
  present: string
  env: NodeJS.ProcessEnv
  /** Ignored entries to share through a link, and not to copy. */
  link: readonly string[]
  signal?: AbortSignal
  reuse?: Reuse
}

/** Configuration is the present one even so, since the log's may be a stranger's. */
const RUNS_OWN = { configuration: 'changed-by-run', instructions: 'written-by-run', with: 'written-by-run' } as const

/** Only the agent's own git commands run hooks. */
const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null']

/** A machine in CI has no git identity, and `git log` shows the one that the run committed with. */
function identityIn({ snapshots }: FileHistory): Setting[] {
  const commits = snapshots.slice(1).flatMap(({ commits: made = [], byUser }) => (byUser ? [] : made))
  const [, name, email] = /^committer (.+) <(.*)> \d+ /m.exec(commits.at(-1)?.text ?? '') ?? []
  return name ? Object.entries({ 'user.name': name, 'user.email': email! }) : []
}

export class Checkout {
  readonly repository: Repository
  readonly overlay: Overlay
  readonly sources = new Map<FileSource, Set<string>>()
  readonly #history: FileHistory
  readonly #options: CheckoutOptions
  readonly #present: Git
  readonly #dir: string
  /** The configuration that was found by way of a link, besides what `isConfiguration` knows. */
  readonly #configuration = new Set<string>()
  /** The directories that hold a file from the present checkout. No link or file from the log may take their place. */
  readonly #heldDirs = new Set<string>()
  #recordedDirs = new Set<string>()

  /** `dir` must be empty or absent. */
  static async write(history: FileHistory, position: number, dir: string, options: CheckoutOptions): Promise<Checkout> {
    await fs.ensureDir(dir)
    const isGitHook = await gitHookTest(new Git(options.present, options.env))
    const isConfiguration = (path: string): boolean => options.isConfiguration(path) || isGitHook(path)
    const checkout = new Checkout(history, dir, { ...options, isConfiguration })
    await checkout.#write(history.stateAt(position))
    return checkout
  }

  private constructor(history: FileHistory, dir: string, options: CheckoutOptions) {
    this.#history = history
    this.#options = options
    this.#dir = dir
    this.#present = new Git(options.present, options.env)
    this.repository = new Repository(new Git(dir, options.env, NO_HOOKS), history.base, history.readBlob)
    this.overlay = new Overlay(this.repository)
  }

  /** The entries that a listing may show otherwise than in the recording, since their content is not the log's. */
  get uncaptured(): string[] {
    const { revisions, everIgnored } = this.#history
    const omitted = [...revisions].filter(([, all]) => all.some(({ entry }) => entry?.omitted)).map(([path]) => path)
    const replaced = [
      ...this.overlay.paths,
      ...(this.sources.get('ignored') ?? []),
      ...(this.sources.get('with') ?? []),
    ]
    // Such a file may be the only one in its directory, which is then there on one side only.
    const isOnOneSide = (dir: string): boolean => this.#recordedDirs.has(dir) !== (statIn(this.#dir, dir) !== undefined)
    // In a linked worktree, `.git` is a file.
    return ['.git', ...everIgnored, ...omitted, ...replaced, ...replaced.flatMap(parentsOf).filter(isOnOneSide)]
  }

  /** Brings in the changes of one later snapshot: its files, commits, refs, `HEAD` and index. */
  async apply(position: number): Promise<void> {
    const { files = [], commits = [], refs = [], head, index } = this.#history.snapshots[position]!
    const entries = files.map(({ path }) => this.#history.fileAt(path, position)!)
    const isHeld = ({ path }: FileEntry): boolean => this.overlay.has(path) || this.#isConfiguration(path)
    for (const { path } of entries.filter(isHeld)) this.#note('refused', path)
    await this.#writeVersions(await this.#versionsOf(entries.filter((entry) => !isHeld(entry))))
    await this.repository.addCommits(commits)
    await this.#setRefs(refs)
    if (head) await this.repository.setHead(head)
    if (head ?? index) await this.#setIndex(this.#history.stateAt(position).index)
  }

  /** Brings in only how some later snapshots move remote-tracking refs to commits that this repository has. */
  async moveRemoteRefs(after: number, through: number): Promise<void> {
    const { repository } = this
    const refs = this.#history.snapshots.slice(after + 1, through + 1).flatMap((snapshot) => snapshot.refs ?? [])
    const latest = new Map(
      refs.filter(({ name, id }) => id && name.startsWith('refs/remotes/')).map((ref) => [ref.name, ref]),
    )
    const present = await sizesOf(
      repository.git,
      [...latest.values()].map(({ id }) => repository.idOf(id!)),
    )
    await repository.setRefs([...latest.values()].filter(({ id }) => present.has(repository.idOf(id!))))
  }

  async #write({ files, commits, refs, head, index, ignored }: WorkspaceState): Promise<void> {
    const { repository } = this
    const { purpose, reuse } = this.#options
    await checkFetched(this.#present, this.#history.base, commits)
    if (purpose.use === 'continue') await repository.addWorktree(this.#present)
    else {
      await repository.create(this.#present)
      await repository.configure(identityIn(this.#history))
      await repository.copyHooks(this.#present)
    }
    await repository.writeBase(reuse)
    await repository.addCommits(commits)
    await this.#writeFiles(await this.#versionsOf(files))
    for (const dir of this.#history.base.directories)
      if (isReachable(this.#dir, `${dir}/.`)) await fs.ensureDir(join(this.#dir, dir))
    if (purpose.use === 'continue') await repository.git.run(['branch', purpose.branch, repository.idOf(head.id)])
    else await this.#setRefs(refs)
    await repository.setHead(purpose.use === 'continue' ? { ...head, branch: purpose.branch } : head)
    await this.#setIndex(index)
    await this.#copyUntracked(ignored)
    // With the files' times in the index, the agent's first `git status` need not read them all.
    await repository.git.lookUp(['update-index', '-q', '--refresh'])
    reuse?.own.finish()
  }

  async #setRefs(refs: WorkspaceState['refs']): Promise<void> {
    for (const name of await this.repository.setRefs(refs)) this.#note('lost-ref', name)
  }

  async #setIndex(index: WorkspaceState['index']): Promise<void> {
    await this.repository.setIndex(index)
    await this.overlay.markIndex()
  }

  #isConfiguration(path: string): boolean {
    return this.#configuration.has(path) || this.#options.isConfiguration(path)
  }

  #note(source: FileSource, path: string): void {
    this.sources.set(source, (this.sources.get(source) ?? new Set<string>()).add(path))
  }

  /** Omitted content comes from git or a private recording's copy, else from the present checkout, and is otherwise empty. */
  async #versionsOf(entries: readonly FileEntry[]): Promise<Version[]> {
    const inGit = entries.flatMap(({ path, kind, id }) => (id ? { path, mode: MODES[kind], id } : []))
    const committed = await readVersions(this.repository.git, inGit, 'checked-out')
    const contents = new Map(committed.map(({ path, bytes }) => [path, bytes]))
    const { use } = this.#options.purpose
    return entries.flatMap((entry): Version | [] => {
      const { path, kind, omitted } = entry
      if (!omitted || kind === 'repository') return toVersion(entry, this.#history.readBlob)
      const bytes = contents.get(path) ?? this.#history.privateContentOf(entry)
      if (bytes) return { path, kind, bytes }
      // In a replay a store's files stand in by name, so that `git status` lists what it did.
      if (omitted === 'store') return use === 'replay' ? { path, kind, omitted } : []
      const present = readVersion(this.#present.dir, path)
      const isWithheld = present.bytes !== undefined && isCredentialFile(path) && use !== 'continue'
      const isTaken = present.bytes !== undefined && !isWithheld
      this.#note(isTaken ? 'name-only' : isWithheld ? 'credentials' : 'empty', path)
      return isTaken ? present : { path, kind: kind === 'link' ? 'file' : kind, omitted }
    })
  }

  /** Removals come first, since a file may take the place of a directory, or a directory that of a file. */
  async #writeVersions(versions: readonly Version[]): Promise<void> {
    for (const version of versions.toSorted((a, b) => Number(b.kind === 'absent') - Number(a.kind === 'absent'))) {
      const { path, kind, id } = version
      if (kind === 'repository' && statIn(this.#dir, path)?.isDirectory()) continue
      const replacesHeld = kind !== 'absent' && this.#heldDirs.has(path)
      if (replacesHeld || !writeVersion(this.#dir, version)) this.#note('refused', path)
      // git lists an untracked nested repository by its name, however empty it is.
      else if (kind === 'repository' && !id) await this.repository.git.run(['init', '-q', '--template=', '--', path])
    }
  }

  /** Writes the log's files over those of the base, but takes the selected ones from the present checkout. */
  async #writeFiles(logged: readonly Version[]): Promise<void> {
    const history = this.#history
    const recorded = new Map(logged.map((version) => [version.path, version]))
    const inBase = fieldsOf(await this.repository.git.run(['ls-files', '-z']))
    const paths = [...inBase, ...history.revisions.keys()]
    const taken: Version[] = []
    this.#recordedDirs = new Set(paths.flatMap(parentsOf))
    const { use } = this.#options.purpose
    for (const [path, selected] of await selectFiles(this.#present, paths, history, this.#options)) {
      const { version } = selected
      const before = recorded.get(path) ?? readVersion(this.#dir, path)
      const isSame = digestOf(before) === digestOf(version)
      // Only a replay must start from the files that the run did. Elsewhere, `--with` takes even what the run wrote.
      const isAsked = use !== 'replay' && this.#options.with.some((dir) => isWithin(path, dir))
      const { reason, isRunsOwn } = isAsked ? { reason: 'with' as const, isRunsOwn: false } : selected
      if (use === 'inspect' && reason !== 'with') {
        if (reason === 'configuration' && !isSame && before.kind !== 'absent') this.#note('logged-configuration', path)
        continue
      }
      if (reason === 'configuration') this.#configuration.add(path)
      if (!isSame) this.#note(isRunsOwn ? RUNS_OWN[reason] : reason, path)
      if (isRunsOwn && reason !== 'configuration') continue
      if (version.kind !== 'absent') for (const dir of parentsOf(path)) this.#heldDirs.add(dir)
      recorded.delete(path)
      taken.push(version)
      if (!isSame && use === 'replay')
        await this.overlay.add({ present: version, recorded: before, hasChanges: history.revisions.has(path) })
    }
    // The user's own link may lead anywhere, as to settings that several projects share.
    const links = taken.filter(({ kind }) => kind === 'link')
    await this.#writeVersions([
      ...recorded.values(),
      ...taken.map((one) => (links.includes(one) ? { ...one, kind: 'absent' as const } : one)),
    ])
    for (const { path } of links)
      await new TreeCopier(this.#present.dir, this.#dir).copy(path, { withCredentials: true })
  }

  /** Copies what git does not track: submodules, the entries that were ignored at that position, and what the user asks for. */
  async #copyUntracked(ignored: readonly string[]): Promise<void> {
    const { with: asked, link, isConfiguration, isInstructions, signal, purpose, reuse } = this.#options
    const copier = new TreeCopier(this.#present.dir, this.#dir, { signal, reuse })
    const isSetUp = (path: string): boolean =>
      purpose.use !== 'inspect' && (isConfiguration(path) || isInstructions(path))
    const { ignored: ignoredNow } = await readStatus(this.#present)
    const isIgnoredNow = (path: string): boolean => ignoredNow.some((entry) => isWithin(path, entry))
    for (const path of link) await this.#link(path, isIgnoredNow(path))
    const wanted = [...ignoredNow.filter(isSetUp), ...asked.filter(isIgnoredNow)]
    for (const path of wanted) {
      const isCopied = await copier.copy(path, { withCredentials: true })
      if (isCopied) this.#note(asked.includes(path) ? 'with' : 'ignored', path)
    }
    for (const path of ignored.filter((one) => !wanted.includes(one) && !link.includes(one))) {
      const isCopied = await copier.copy(path, { withCredentials: purpose.use === 'continue' })
      if (!copier.withheld.includes(path)) this.#note(isCopied ? 'ignored' : 'missing', path)
    }
    const staged = fieldsOf(await this.repository.git.run(['ls-files', '-z', '--stage']))
    for (const entry of staged.filter((one) => one.startsWith(MODES.repository))) {
      const path = entry.slice(entry.indexOf('\t') + 1)
      if (await copier.copy(path, { isSubmodule: true })) this.#note('submodule', path)
    }
    for (const path of copier.withheld) this.#note('credentials', path)
    // A worktree shares the user's own list of what git ignores.
    if (purpose.use === 'continue') return
    // A name that git showed at some time of the run was ignored only by a rule that the run itself changes.
    const shown = new Set([...this.#history.revisions.keys()].flatMap((path) => [...parentsOf(path), path]))
    await this.repository.exclude([...this.#history.everIgnored, ...wanted, ...link].filter((path) => !shown.has(path)))
  }

  async #link(path: string, isIgnored: boolean): Promise<void> {
    if (!isIgnored || statIn(this.#dir, path) || !isReachable(this.#dir, path))
      throw new DslError('USAGE', `${path} cannot be linked, since it is no ignored entry of ${this.#present.dir}`, {
        remedy: 'Link only what git ignores, such as node_modules. For a tracked file, use --with.',
      })
    // A rule such as `node_modules/` does not match a link, and a worktree can have no rule of its own.
    const linksEntries = this.#options.purpose.use === 'continue' && statIn(this.#present.dir, path)!.isDirectory()
    const paths = linksEntries ? fs.readdirSync(join(this.#present.dir, path)).map((name) => join(path, name)) : [path]
    for (const one of paths) {
      await fs.ensureDir(dirname(join(this.#dir, one)))
      await fs.symlink(join(this.#present.dir, one), join(this.#dir, one), 'junction')
    }
    this.#note('linked', path)
  }
}

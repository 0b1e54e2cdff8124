// The git repository of a new checkout. It is one of its own on top of the objects of the user's repository, or a
// worktree of the user's repository.
import { dirname, isAbsolute, join, resolve } from 'node:path'
import fs from 'fs-extra'
import { DslError } from '../model/errors.ts'
import type { BlobRef } from '../model/messages.ts'
import type { CommitEntry, FileEntry, Head, IndexEntry, RefEntry, WorkspaceStart } from '../model/workspace.ts'
import { copyRelocated } from './copy-tree.ts'
import type { Git } from './git.ts'
import { MODES, sizesOf } from './objects.ts'
import type { Reuse } from './reusable-files.ts'

/** A setting for one protocol wins over `protocol.allow`, also from the user's own config. So each is set here. */
const NO_TRANSPORT = ['', 'file.', 'git.', 'ssh.', 'http.', 'https.', 'ext.'].map((name): Setting => [
  `protocol.${name}allow`,
  'never',
])

/** The settings of the user's repository that decide what a checkout and a commit hold. */
const CARRIED_OVER = '^(core\\.(autocrlf|eol|hookspath)|user\\.(name|email))$'

/** Each worktree has its own refs under `refs/worktree`, so the user's repository never shows this one. */
const SCRATCH_REF = 'refs/worktree/dsl-import'

/**
 * git writes on all cores. It must not take a file for changed because it was moved here, and its index must be one file,
 * which another checkout can take over.
 */
const WRITING_BASE = ['checkout.workers=0', 'core.trustctime=false', 'core.splitIndex=false']

export type Setting = [name: string, value: string]

/** A text in double quotes, as git's config files, attributes and `fast-import` read it. */
export function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`
}

/** The pattern that matches just this path in a file of git attributes. */
export function attributesPattern(path: string): string {
  return quoted(`/${path.replace(/[\\*?[]/g, '\\$&')}`)
}

/** Throws unless the user's repository has these commits, which the log builds on and does not hold. */
export async function checkFetched(
  present: Git,
  { id: base, remotes }: WorkspaceStart,
  commits: readonly CommitEntry[],
): Promise<void> {
  const inLog = new Set(commits.map((commit) => commit.id))
  const ids = [base, ...commits.flatMap((commit) => commit.parents).filter((parent) => !inLog.has(parent))]
  const sizes = await sizesOf(present, ids)
  const id = ids.find((one) => !sizes.has(one))
  if (id === undefined) return
  const remedies = {
    shallow:
      'This is a shallow clone: run "git fetch --unshallow", or in GitHub Actions give actions/checkout "fetch-depth: 0".',
    remote: `Fetch it with "git fetch origin ${id}".`,
    none: 'Run this in the repository in which it was recorded, or record it again.',
  }
  const isShallow = (await present.lookUp(['rev-parse', '--is-shallow-repository'])) === 'true'
  throw new DslError('BASE_MISSING', `the recording builds on the commit ${id}, which ${present.dir} does not have`, {
    remedy: remedies[isShallow ? 'shallow' : remotes.length > 0 ? 'remote' : 'none'],
  })
}

export class Repository {
  readonly git: Git
  /** Each recorded commit that has another id here. */
  readonly commitIds = new Map<string, string>()
  readonly #base: WorkspaceStart
  readonly #readBlob: (ref: BlobRef) => Buffer
  #gitDir: string

  constructor(git: Git, base: WorkspaceStart, readBlob: (ref: BlobRef) => Buffer) {
    this.git = git
    this.#gitDir = join(git.dir, '.git')
    this.#base = base
    this.#readBlob = readBlob
  }

  /** The path of a file in `.git`. */
  own(...names: string[]): string {
    return join(this.#gitDir, ...names)
  }

  /** Makes a worktree of the user's repository, without files. Its config and its refs are the user's. */
  async addWorktree(present: Git): Promise<void> {
    await present.run(['worktree', 'add', '-q', '--detach', '--no-checkout', this.git.dir, this.#base.id])
    this.#gitDir = await this.git.text(['rev-parse', '--absolute-git-dir'])
  }

  /** Makes a repository of its own, without files. Nothing can be pushed from it, or fetched into it. */
  async create(present: Git): Promise<void> {
    const { id, abbrev, remotes } = this.#base
    const common = resolve(present.dir, await present.text(['rev-parse', '--git-common-dir']))
    await this.git.run(['init', '-q', '--template=', ...(id.length === 64 ? ['--object-format=sha256'] : [])])
    await fs.outputFile(this.own('objects/info/alternates'), `${join(common, 'objects')}\n`)
    if (await fs.pathExists(join(common, 'shallow'))) await fs.copy(join(common, 'shallow'), this.own('shallow'))
    const carried = await present.config(CARRIED_OVER, '--local')
    await this.configure([
      ...carried.filter(([name, value]) => name !== 'core.hookspath' || !isAbsolute(value)),
      ...NO_TRANSPORT,
      ...remotes.flatMap(({ name, url }): Setting[] => [
        [`remote.${name}.url`, url],
        [`remote.${name}.fetch`, `+refs/heads/*:refs/remotes/${name}/*`],
      ]),
      ['core.abbrev', String(abbrev)],
      // What git ignored in the recording is listed in `info/exclude`, whatever this machine's user ignores.
      ['core.excludesFile', this.own('info/exclude')],
      ['core.fsmonitor', 'false'],
      ['commit.gpgSign', 'false'],
      ['tag.gpgSign', 'false'],
      ['gc.auto', '0'],
      ['maintenance.auto', 'false'],
      ['lfs.storage', join(common, 'lfs')],
    ])
    for (const { name, branch } of remotes)
      if (branch) await this.git.run(['symbolic-ref', `refs/remotes/${name}/HEAD`, `refs/remotes/${name}/${branch}`])
  }

  /** Writes the files of the base, apart from those that an earlier checkout can pass on. */
  async writeBase({ previous, own }: Partial<Reuse> = {}): Promise<void> {
    const { id } = this.#base
    if (previous?.base?.id === id) {
      previous.moveBase(this.git.dir)
      await fs.writeFile(this.own('index'), previous.base.index)
    }
    await this.git.with(WRITING_BASE).run(['read-tree', '--reset', '-u', '--no-recurse-submodules', id])
    own?.noteBase(id, this.own('index'))
  }

  /** Copies the hooks in the user's `.git`. Those of a `core.hooksPath` in the checkout are configuration like an agent's. */
  async copyHooks(present: Git): Promise<void> {
    const hooks = resolve(present.dir, await present.text(['rev-parse', '--git-path', 'hooks']))
    const names = fs.existsSync(hooks) ? fs.readdirSync(hooks, { recursive: true, encoding: 'utf8' }) : []
    for (const name of names.filter((one) => fs.statSync(join(hooks, one), { throwIfNoEntry: false })?.isFile())) {
      await fs.ensureDir(dirname(this.own('hooks', name)))
      await copyRelocated(join(hooks, name), this.own('hooks', name), present.dir, this.git.dir)
    }
  }

  /** Adds settings to the repository's config. The last value of a name counts. */
  async configure(settings: readonly Setting[]): Promise<void> {
    const lines = settings.map(([name, value]) => {
      const [, section, subsection, key] = /^(\w+)\.(?:(.+)\.)?(\w+)$/.exec(name)!
      return `[${section}${subsection ? ` ${quoted(subsection)}` : ''}]\n\t${key} = ${quoted(value)}\n`
    })
    await fs.appendFile(this.own('config'), lines.join(''))
  }

  /** Makes git ignore these paths. */
  async exclude(paths: readonly string[]): Promise<void> {
    const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`)
    await fs.outputFile(this.own('info/exclude'), patterns.join(''), { flag: 'a' })
  }

  idOf(recorded: string): string {
    return this.commitIds.get(recorded) ?? recorded
  }

  /** Builds recorded commits again. One gets another id only if its parent has, or if its content was redacted or is lost. */
  async addCommits(commits: readonly CommitEntry[]): Promise<void> {
    const trees = await this.#buildTrees(commits)
    for (const [at, { id, parents, text }] of commits.entries()) {
      const object = `tree ${trees[at]}\n${parents.map((parent) => `parent ${this.idOf(parent)}\n`).join('')}${text}`
      const built = await this.git.text(['hash-object', '-t', 'commit', '-w', '--literally', '--stdin'], object)
      if (built !== id) this.commitIds.set(id, built)
    }
  }

  /** `fast-import` builds all the trees in one process, but cannot write a signed commit. So its commits are thrown away. */
  async #buildTrees(commits: readonly CommitEntry[]): Promise<string[]> {
    if (commits.length === 0) return []
    const available = await this.#available(commits.flatMap(({ files }) => files))
    const marks = new Map(commits.map(({ id }, at) => [id, `:${at + 1}`]))
    const stream = commits.flatMap(({ id, parents: [parent], files }) => [
      `reset ${SCRATCH_REF}\ncommit ${SCRATCH_REF}\nmark ${marks.get(id)}\ncommitter dsl <> 0 +0000\ndata 0\n`,
      parent ? `from ${marks.get(parent) ?? this.idOf(parent)}\n` : '',
      ...files.filter(({ kind }) => kind === 'absent').map(({ path }) => `D ${quoted(path)}\n`),
      ...files.flatMap((file) => (file.kind === 'absent' ? [] : this.#modification(file, available))),
      `\nget-mark ${marks.get(id)}\n`,
    ])
    const ids = await this.#fastImport(stream)
    await this.git.run(['update-ref', '-d', SCRATCH_REF])
    const trees = await this.git.text(['cat-file', '--batch-check=%(objectname)'], `${ids.replace(/$/gm, '^{tree}')}\n`)
    return trees.split('\n')
  }

  #modification({ path, kind, blob, id }: FileEntry, available: ReadonlySet<string>): (string | Buffer)[] {
    if (id && (kind === 'repository' || available.has(id))) return [`M ${MODES[kind]} ${id} ${quoted(path)}\n`]
    const bytes = blob ? this.#readBlob(blob) : Buffer.alloc(0)
    return [`M ${MODES[kind]} inline ${quoted(path)}\ndata ${bytes.length}\n`, bytes, '\n']
  }

  /** The ids of omitted content that the user's repository has. */
  async #available(files: readonly FileEntry[]): Promise<Set<string>> {
    return new Set(
      (
        await sizesOf(
          this.git,
          files.flatMap(({ id }) => id ?? []),
        )
      ).keys(),
    )
  }

  /** Returns the refs whose commits neither the log nor the user's repository has. They point at the base instead. */
  async setRefs(refs: readonly RefEntry[]): Promise<string[]> {
    const present = await sizesOf(
      this.git,
      refs.flatMap(({ id }) => (id ? this.idOf(id) : [])),
    )
    const commands = refs.map(({ name, id }) => {
      if (!id) return `delete ${name}\n`
      return `update ${name} ${present.has(this.idOf(id)) ? this.idOf(id) : this.#base.id}\n`
    })
    if (commands.length > 0) await this.git.run(['update-ref', '--no-deref', '--stdin'], commands.join(''))
    for (const { name, upstream } of refs) if (upstream) await this.#track(name.replace('refs/heads/', ''), upstream)
    return refs.filter(({ id }) => id && !present.has(this.idOf(id))).map(({ name }) => name)
  }

  async setHead({ id, branch, merge }: Head): Promise<void> {
    const merging = {
      MERGE_HEAD: merge?.parents.map((parent) => `${this.idOf(parent)}\n`).join(''),
      MERGE_MSG: merge?.text,
    }
    for (const [name, text] of Object.entries(merging))
      await (text === undefined ? fs.remove(this.own(name)) : fs.writeFile(this.own(name), text))
    if (!branch) return void (await this.git.run(['update-ref', '--no-deref', 'HEAD', this.idOf(id)]))
    await this.git.run(['symbolic-ref', 'HEAD', `refs/heads/${branch}`])
  }

  async #track(branch: string, upstream: string): Promise<void> {
    const prefixOf = (name: string): string => `refs/remotes/${name}/`
    const remote = this.#base.remotes.find(({ name }) => upstream.startsWith(prefixOf(name)))?.name
    const tracked = remote ? `refs/heads/${upstream.slice(prefixOf(remote).length)}` : upstream
    await this.git.run(['config', `branch.${branch}.remote`, remote ?? '.'])
    await this.git.run(['config', `branch.${branch}.merge`, tracked])
  }

  /** Stores blobs in one process, and returns their ids. */
  async #store(contents: readonly Buffer[]): Promise<string[]> {
    const stream = contents.flatMap((bytes) => [`blob\nmark :1\ndata ${bytes.length}\n`, bytes, '\nget-mark :1\n'])
    return contents.length > 0 ? (await this.#fastImport(stream)).split('\n') : []
  }

  #fastImport(stream: readonly (string | Buffer)[]): Promise<string> {
    return this.git.text(['fast-import', '--quiet', '--force'], Buffer.concat(stream.map((part) => Buffer.from(part))))
  }

  /** Makes the index that of `HEAD`, with these entries. */
  async setIndex(entries: readonly IndexEntry[]): Promise<void> {
    await this.git.run(['read-tree', '--reset', 'HEAD'])
    const available = await this.#available(entries)
    const staged = entries.filter(({ intent }) => !intent)
    const removals = staged.map(({ path }) => `0 ${'0'.repeat(this.#base.id.length)}\t${path}\0`)
    const kept = staged.filter(({ kind }) => kind !== 'absent')
    const stored = await this.#store(kept.map(({ blob }) => (blob ? this.#readBlob(blob) : Buffer.alloc(0))))
    const additions = kept.map(({ path, kind, id, stage = 0 }, at) => {
      const isKnown = id && (kind === 'repository' || available.has(id))
      return `${MODES[kind]} ${isKnown ? id : stored[at]} ${stage}\t${path}\0`
    })
    if (staged.length > 0)
      await this.git.run(['update-index', '-z', '--index-info'], [...removals, ...additions].join(''))
    const intended = entries.filter(({ intent }) => intent).map(({ path }) => `:(literal)${path}`)
    if (intended.length > 0) await this.git.lookUp(['add', '--intent-to-add', '--force', '--', ...intended])
  }
}

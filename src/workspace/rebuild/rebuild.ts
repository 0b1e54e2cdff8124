// Rebuilds the working files of a run that has no snapshots, from its log and from the repository.
import { posix } from 'node:path'
import { mayWriteUnseen } from '../../actions/writes.ts'
import { remotesOf } from '../base.ts'
import type { Git } from '../git.ts'
import { isInside } from '../paths.ts'
import { readStatus } from '../status.ts'
import { storeTest } from '../stores.ts'
import { gatherEvidence } from './evidence.ts'
import { loggedEdit } from './logged-edits.ts'
import { type LoggedGit, loggedGit } from './logged-git.ts'
import { type Moment, momentsOf, withSlashes } from './moments.ts'
import { ignoredOf } from './present-files.ts'
import type { RebuildSource, RebuiltFiles } from './rebuilt-files.ts'
import { pathUnder, type Site, siteOf } from './site.ts'
import { assemble, type GitParts } from './snapshots.ts'
import { type Suspect, timelineOf } from './timeline.ts'

/** The base of a run whose repository is not here. */
const NO_COMMIT = '0'.repeat(40)

function suspectsIn(moments: readonly Moment[]): Suspect[] {
  return moments.flatMap(({ byUser, deeds }, position) => {
    const commands = deeds.filter(({ action }) => mayWriteUnseen(action)).map(({ action }) => action.subject)
    return byUser || commands.length > 0 ? { position, text: commands.join('\n') } : []
  })
}

/** An import does not know which ignored entries there were, and takes all. Nor does it know the index. */
async function gitPartsOf(site: Site | undefined): Promise<GitParts> {
  const id = site?.heads.start ?? NO_COMMIT
  const [remotes, status] = site ? await Promise.all([remotesOf(site.git), readStatus(site.git)]) : []
  const base = { id, abbrev: 7, remotes: remotes ?? [], directories: [] }
  const isStore = site && storeTest(site.git.dir)
  const ignored = { added: status?.ignored.filter((path) => !isStore!(path)) ?? [], removed: [] }
  const parts: GitParts = new Map([[0, { base, head: { id }, ignored }]])
  for (const move of site?.heads.moves ?? []) parts.set(move.position, { head: { id: move.id } })
  return parts
}

export class Rebuilder {
  readonly #source: RebuildSource
  readonly #moments: Moment[]
  readonly #logged: LoggedGit
  #site: Site | undefined

  constructor(source: RebuildSource) {
    this.#source = source
    this.#moments = momentsOf(source)
    this.#logged = loggedGit(source.log, source.from)
  }

  /** Takes a checkout as evidence, if it is one of the repository in which the run was made. Returns whether it is. */
  async accept(present: Git): Promise<boolean> {
    this.#site = await siteOf(this.#source, this.#logged, this.#moments, present)
    return this.#site !== undefined
  }

  async rebuild(): Promise<RebuiltFiles> {
    const [site, moments] = [this.#site, this.#moments]
    const { repository, cwd = '' } = this.#source
    const roots = site?.roots ?? [repository ?? cwd].filter(Boolean).map(withSlashes)
    const dirty = this.#logged.dirty.flatMap((path) => pathUnder(roots, posix.join(withSlashes(cwd), path)) ?? [])
    const { files, changes, doubtful } = await gatherEvidence(moments, roots, site, site ? dirty : [])
    const suspects = suspectsIn(moments)
    const entries = new Map(files.map((file) => [file.path, timelineOf(file, suspects)]))
    const edits = changes.flatMap((change) => loggedEdit(change, entries.get(change.path)!))
    // As in a recording, what git ignores is no part of the files. Its edits are listed all the same.
    const untracked = [...entries.keys()].filter((path) => isInside(path) && !site?.tree.has(path))
    const ignored = site && (await ignoredOf(site, untracked))
    const timelines = files
      .filter(({ path }) => isInside(path) && !ignored?.has(path))
      .map(({ path, committed }) => ({ path, committed, isDoubtful: doubtful.has(path), entries: entries.get(path)! }))
    return {
      ...assemble(moments, timelines, await gitPartsOf(site), edits),
      root: roots[0],
      isBaseGuessed: site?.heads.isGuessed ?? false,
    }
  }
}

// Gathers the facts about each file of a run: from its log, from its commits, and from the present checkout.
import type { FileEffect } from '../../actions/file-effect.ts'
import { Budget } from '../limits.ts'
import { changesBetween, readVersions } from '../objects.ts'
import { parentsOf } from '../paths.ts'
import type { Version } from '../versions.ts'
import { type Change, Facts } from './facts.ts'
import type { Moment } from './moments.ts'
import { presentFiles } from './present-files.ts'
import { pathUnder, type Site } from './site.ts'
import type { Fact, FileEvidence } from './timeline.ts'

export interface Evidence {
  files: FileEvidence[]
  changes: Change[]
  /** The files that have uncommitted work now, which may be older than the run. Nothing else is known of them. */
  doubtful: Set<string>
}

/** An effect with its paths from the top of the checkout, where they lie in it. */
function effectUnder(roots: readonly string[], effect: FileEffect): FileEffect {
  const named = (path: string): string => pathUnder(roots, path.replace(/\/$/, '')) ?? path
  if (effect.kind !== 'move') return { ...effect, path: named(effect.path) }
  // A last slash says that the target is a directory.
  const isTop = roots.includes(effect.to.replace(/\/$/, ''))
  const to = isTop ? './' : named(effect.to).replace(/\/?$/, effect.to.endsWith('/') ? '/' : '')
  return { ...effect, path: named(effect.path), to }
}

/** What each move of `HEAD` shows of the files in which its two commits differ. */
async function factsOfMoves({ git, heads }: Site): Promise<[path: string, fact: Fact][]> {
  const facts: [string, Fact][] = []
  const budget = new Budget()
  for (const [index, { position, id, files }] of heads.moves.entries()) {
    const changes = files === 'left' ? [] : await changesBetween(git, heads.moves[index - 1]?.id ?? heads.start, id)
    const entries = changes.map(({ after }) => after)
    for (const version of await readVersions(git, entries, 'checked-out', budget))
      facts.push([version.path, { kind: files === 'held' ? 'version' : 'write', version, position }])
  }
  return facts
}

/** The files of the start's commit at these paths, or below them. */
async function committedVersions({ git, tree }: Site, paths: ReadonlySet<string>): Promise<Map<string, Version>> {
  const entries = [...tree.values()].filter(({ path }) => [path, ...parentsOf(path)].some((one) => paths.has(one)))
  const versions = await readVersions(git, entries, 'checked-out', new Budget())
  return new Map(versions.map((version) => [version.path, version]))
}

/** `dirty` are the files that the log says had uncommitted work at the start. */
export async function gatherEvidence(
  moments: readonly Moment[],
  roots: readonly string[],
  site: Site | undefined,
  dirty: readonly string[],
): Promise<Evidence> {
  const effects = moments.flatMap(({ deeds }, position) =>
    deeds.flatMap((deed) => deed.effects.map((effect) => ({ position, deed, effect: effectUnder(roots, effect) }))),
  )
  const ofMoves = site ? await factsOfMoves(site) : []
  const named = new Set([
    ...effects.flatMap(({ effect }) =>
      effect.kind === 'move' ? [effect.path, effect.to.replace(/\/$/, '')] : effect.path,
    ),
    ...ofMoves.map(([path]) => path),
    ...dirty,
  ])
  const { lasting = [], doubtful = [] } = site?.isOwn ? await presentFiles(site, moments, named) : {}
  const wanted = new Set([...named, ...doubtful, ...lasting.map(({ version }) => version.path)])
  const directories = new Set([...(site?.tree.keys() ?? [])].flatMap(parentsOf))
  const facts = new Facts(site && (await committedVersions(site, wanted)), (path) => directories.has(path))
  const additions = [
    ...effects.map(({ position, deed, effect }) => ({ position, add: () => facts.addEffect(deed, effect, position) })),
    ...ofMoves.map(([path, fact]) => ({ position: fact.position, add: () => facts.add(path, fact) })),
  ]
  for (const { add } of additions.toSorted((a, b) => a.position - b.position)) add()
  for (const file of lasting) facts.addLasting(file, moments)
  // An untracked file that is older than the run's end was there then.
  const differing = new Set([...dirty, ...doubtful.filter((path) => !site!.tree.has(path) && !facts.ofFile.has(path))])
  const files = [...new Set([...facts.ofFile.keys(), ...dirty, ...doubtful])].map((path) => ({
    path,
    committed: facts.committed(path),
    isDirty: differing.has(path),
    facts: facts.ofFile.get(path) ?? [],
  }))
  return { files, changes: facts.changes, doubtful: new Set(doubtful.filter((path) => !facts.ofFile.has(path))) }
}

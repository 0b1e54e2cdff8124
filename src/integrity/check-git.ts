// What git has of a session, where that would give a clone less than is here.
import { join, relative, sep } from 'node:path'
import type { Ancestor } from '../log/lineage.ts'
import {
  BLOBS,
  cliName,
  FIXTURE_FILES,
  isOwnFile,
  MANIFEST,
  ownerOf,
  segmentName,
  segmentPath,
  SEGMENTS,
  type SessionDir,
  sessionDir,
  TOOL_SETTINGS,
} from '../storage/layout.ts'
import { splitTornTail } from '../storage/lines.ts'
import { firstOpenSeq, parseManifest } from '../storage/manifest.ts'
import { ignoredExtent, ignoresFile, isPrivate } from '../storage/withholding.ts'
import type { Finding } from './findings.ts'
import type { GitIndex, Unmerged } from './git.ts'

/** git leaves our side in place, so the files can be sound while the other side's events are about to be dropped. */
export function conflictFindings(session: SessionDir, conflicts: Unmerged[]): Finding[] {
  const conflict = conflicts.find(({ path }) => isOwnFile(session, join(session.volume.root, path)))
  if (!conflict) return []
  return [
    {
      severity: 'error',
      code: 'GIT_CONFLICT',
      problem: 'git has an unresolved conflict in this session',
      remedy: `Run "dsl repair ${cliName(session)}" to keep both sides, then "git add" the store.`,
      file: join(session.volume.root, conflict.path),
    },
  ]
}

/** The segments that the staged manifest lists, short of the withheld part, and that are not staged with it. */
function unstagedSegments(session: SessionDir, staged: Buffer, index: GitIndex): string[] {
  const { manifest } = parseManifest(splitTornTail(staged).intact, { file: '', remedy: '' })
  if (!manifest) return []
  const open = manifest.hasOpen ? [{ firstSeq: firstOpenSeq(manifest), file: segmentName(firstOpenSeq(manifest)) }] : []
  return [...manifest.sealed, ...open]
    .filter(({ firstSeq }) => firstSeq < (manifest.withheld?.firstSeq ?? Infinity))
    .filter(
      ({ firstSeq, file }) => ![file, segmentName(firstSeq)].some((name) => index.tracks(segmentPath(session, name))),
    )
    .map(({ file }) => segmentPath(session, file))
}

/** The manifests that a clone needs besides this session's: its parent's, and that of the folder that it lies in. */
function neededManifests(session: SessionDir, parent: SessionDir | undefined): string[] {
  const owner = ownerOf(session)
  const needed = [parent, owner === undefined ? undefined : sessionDir(session.volume, owner)]
  return needed.flatMap((one) => (one ? join(one.dir, MANIFEST) : []))
}

/** Returns the files that git lacks although it has the manifest. `blobs` are those that the rows name. */
function lackingFiles([session, parent]: Ancestor[], staged: Buffer, blobs: string[], index: GitIndex): string[] {
  const { dir, volume } = session!
  const isWanted = (path: string): boolean => !index.tracks(path) && volume.disk.stat(path) !== undefined
  // Rows that are not staged yet may name blobs that need not be either.
  const named = index.hasChanged(dir) ? [] : blobs.map((name) => join(dir, BLOBS, name))
  // Rules that were saved a moment ago are merely not staged yet. Ignored ones will never be.
  const forReplay = [FIXTURE_FILES.rules, FIXTURE_FILES.command].map((name) => join(dir, name))
  return [
    ...unstagedSegments(session!, staged, index),
    ...named.filter((path) => isWanted(path) && !ignoresFile(session!, path)),
    ...neededManifests(session!, parent).filter((path) => !index.tracks(path)),
    ...forReplay.filter((path) => isWanted(path) && !ignoresFile(session!, path) && index.ignoreRuleFor(path)),
  ]
}

/** Whether git has a part of a session whose manifest it lacks: one of its files, or the session whose folder it lies in. */
function isPartlyTracked(session: SessionDir, index: GitIndex): boolean {
  const { dir, volume } = session
  const files = [...TOOL_SETTINGS, ...Object.values(FIXTURE_FILES)]
  if (files.some((name) => index.tracks(join(dir, name)))) return true
  if ([SEGMENTS, BLOBS].some((name) => index.tracksAnyIn(join(dir, name)))) return true
  const owner = ownerOf(session)
  const ownerDir = owner === undefined || ignoredExtent(session) === 'all' ? undefined : sessionDir(volume, owner).dir
  return ownerDir !== undefined && index.tracks(join(ownerDir, MANIFEST)) && !index.hasChanged(ownerDir)
}

function remedyFor(session: SessionDir, file: string, index: GitIndex): string {
  if (isOwnFile(session, file) && ignoresFile(session, file))
    return `It is withheld, and the manifest in git does not say so. Run "dsl seal ${cliName(session)}", then "git add -A" the store.`
  const rule = index.ignoreRuleFor(file)
  if (!rule) return 'Run "git add -A" on the store. "git commit -a" leaves new files out.'
  // "git add -f" is no remedy, since it would also take the withheld files.
  const { disk, root } = session.volume
  const store = relative(disk.realPath(index.checkout!)!, disk.realPath(root)!).split(sep).filter(Boolean)
  return `git ignores it by the rule ${rule}. Add the line "!/${[...store, '**'].join('/')}" to the end of the checkout's .gitignore, then run "git add -A".`
}

/** Finds that git has only part of a session, as after `git commit -a`, or in a repository that ignores `*.jsonl`. */
export function untrackedFindings(lineage: Ancestor[], blobs: string[], index: GitIndex): Finding[] {
  const [session] = lineage
  if (!session) return []
  const manifest = join(session.dir, MANIFEST)
  const staged = index.read(manifest)
  const withoutManifest = (): string[] => (isPartlyTracked(session, index) ? [manifest] : [])
  const [file, ...more] = staged ? lackingFiles(lineage, staged, blobs, index) : withoutManifest()
  if (!file) return []
  const problem = `git has part of the session, but lacks this file${more.length > 0 ? ` and ${more.length} more` : ''}, so a clone would be broken`
  return [{ severity: 'error', code: 'GIT_INCOMPLETE', problem, remedy: remedyFor(session, file, index), file }]
}

/** Whether git tracks a file of a session, would take it with `git add -A`, or ignores it. */
export function exposureOf(session: SessionDir, file: string, index: GitIndex): 'tracked' | 'exposed' | 'ignored' {
  if (index.tracks(file)) return 'tracked'
  return ignoresFile(session, file) || isPrivate(session) || index.ignoreRuleFor(file) ? 'ignored' : 'exposed'
}

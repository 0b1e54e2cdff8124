// Keeps a second copy of each withheld session in git's common directory. git ignores the withheld part, so no commit
// has it, and `git clean -X` and `git worktree remove` delete it without asking. Neither reaches the common directory.
import { basename, dirname, join, relative, sep } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { replaceFile, writeFile } from '../io/durable.ts'
import { checkoutOf, commonDirOf } from '../io/git.ts'
import { sha256 } from '../io/hash.ts'
import { LF } from '../io/line-splitter.ts'
import { expected, orElse } from '../model/errors.ts'
import { asObject, asText, tryParseJson } from '../model/json.ts'
import {
  BLOBS,
  FIXTURE_FILES,
  LINKED,
  MANIFEST,
  ownerOf,
  segmentName,
  SEGMENTS,
  type SessionDir,
  sessionDir,
  SET_ASIDE,
  temporaryPath,
  WITHHELD_COMMAND,
} from './layout.ts'
import { splitTornTail } from './lines.ts'
import { firstOpenSeq, type Manifest, parseManifest } from './manifest.ts'
import { blobsNamedIn, ignore, ignoredExtent, isPrivate } from './withholding.ts'

/** In a backup, this file says where the session was. */
const ORIGIN = 'origin.json'

interface Origin {
  checkout: string
  /** The session's directory, from the top of the checkout. */
  path: string
}

/** Returns the directory of the backups, and where the session lies. Outside a git checkout there are no backups. */
function placeOf({ volume: { disk, root, isStandIn }, dir }: SessionDir): (Origin & { backups: string }) | undefined {
  const realRoot = disk.realPath(root) ?? root
  const checkout = isStandIn ? undefined : checkoutOf(disk, realRoot)
  if (!checkout) return undefined
  const path = relative(checkout, join(realRoot, relative(root, dir)))
  return { checkout, path, backups: join(commonDirOf(disk, checkout), 'dsl', 'withheld') }
}

function originOf(disk: Disk, backup: string): Origin {
  const { checkout, path } = asObject(tryParseJson(String(disk.read(join(backup, ORIGIN)))))
  return { checkout: asText(checkout), path: asText(path) }
}

/**
 * A backup is named for the session's header, by which it is found after a rename or a merge. It is also named for the
 * session's place, since a copy of the folder has the same header.
 */
function ownBackup(session: SessionDir): string | undefined {
  const place = placeOf(session)
  const path = join(session.dir, MANIFEST)
  if (!place || !session.volume.disk.stat(path)?.size) return undefined
  const [start = Buffer.alloc(0)] = session.volume.disk.stream(path)
  const header = sha256(start.subarray(0, start.indexOf(LF))).slice(0, 32)
  return join(place.backups, `${header}-${sha256(join(place.checkout, place.path)).slice(0, 8)}`)
}

/** Returns the backups of all the sessions with this one's header. Its own is first. */
function backupsByHeader(session: SessionDir): string[] {
  const own = ownBackup(session)
  if (!own) return []
  const [header] = basename(own).split('-')
  const names = session.volume.disk.list(dirname(own)).filter((name) => name.startsWith(`${header}-`))
  return names.map((name) => join(dirname(own), name)).toSorted((a, b) => Number(b === own) - Number(a === own))
}

/** Returns the backups of the sessions that were at this path or in its folder, in any worktree. The newest is first. */
function backupsByPath(session: SessionDir): (Origin & { dir: string; isHere: boolean; linkedName?: string })[] {
  const { disk } = session.volume
  const place = placeOf(session)
  if (!place) return []
  const writtenAt = (dir: string): number => disk.stat(join(dir, MANIFEST))?.modifiedAt ?? 0
  return orElse(() => disk.list(place.backups), [])
    .map((name) => join(place.backups, name))
    .flatMap((dir) => {
      const { checkout, path } = originOf(disk, dir)
      const linkedName = dirname(path) === join(place.path, LINKED) ? path.split(sep).at(-1) : undefined
      return path === place.path || linkedName
        ? { checkout, path, dir, isHere: checkout === place.checkout, linkedName }
        : []
    })
    .toSorted((a, b) => Number(b.isHere) - Number(a.isHere) || writtenAt(b.dir) - writtenAt(a.dir))
}

/** Whether a backup has a session of this name, or one that lay in its folder. */
export function hasBackupByPath(session: SessionDir): boolean {
  return backupsByPath(session).length > 0
}

/** Returns the ids of the sessions in this one's folder that have a backup. They may all be gone from the folder. */
export function linkedIdsInBackups(session: SessionDir): string[] {
  return backupsByPath(session).flatMap(({ linkedName }) => (linkedName ? `${session.id}-${linkedName}` : []))
}

/** Lists the files of one session, from its directory. */
function filesIn(disk: Disk, dir: string): string[] {
  const subdirectories = [SEGMENTS, BLOBS, SET_ASIDE]
  const top = disk.list(dir).filter((name) => ![...subdirectories, LINKED, ORIGIN].includes(name))
  return [...subdirectories.flatMap((sub) => disk.list(join(dir, sub)).map((name) => join(sub, name))), ...top]
}

/**
 * Brings the backup of a withheld session up to date. Its files are hard links where the disk allows, so they take no
 * space, and the open segment grows with the original. A caller that does this often passes the same `done` each time.
 */
export function backUp(session: SessionDir, warn: (message: string) => void, done = new Set<string>()): void {
  const { volume, id, dir } = session
  const { disk } = volume
  try {
    // A session that is still being built may be abandoned. A private one is an import, whose source remains.
    if (dir !== sessionDir(volume, id).dir || isPrivate(session)) return
    // A withheld fixture comes back whole only with the other sessions in its folder.
    if ([id, ownerOf(session) ?? id].every((one) => ignoredExtent(sessionDir(volume, one)) === undefined)) return
    const backup = ownBackup(session)
    if (!backup) return
    if (done.size === 0) {
      const { checkout, path } = placeOf(session)!
      disk.makeDir(backup)
      writeFile(disk, join(backup, ORIGIN), `${JSON.stringify({ checkout, path })}\n`, { sync: false })
      done.add(ORIGIN)
    }
    for (const name of filesIn(disk, dir).filter((one) => !done.has(one))) {
      const [from, to] = [join(dir, name), join(backup, name)]
      const [own, kept] = [disk.stat(from), disk.stat(to)]
      if (!own || own.isDirectory) continue
      if (own.id !== kept?.id && (own.size !== kept?.size || own.modifiedAt >= kept.modifiedAt)) {
        disk.makeDir(dirname(to))
        disk.linkOrCopy(from, to)
      }
      // A file that is named for its hash never changes.
      if (/[0-9a-f]{16}(\.jsonl)?$/.test(name)) done.add(name)
    }
  } catch (error) {
    warn(
      `the withheld part of "${id}" has no backup, so "git clean -X" would delete it for good: ${expected(error).message}`,
    )
  }
}

function manifestIn(disk: Disk, dir: string): Manifest | undefined {
  const bytes = disk.read(join(dir, MANIFEST))
  return bytes && parseManifest(splitTornTail(bytes).intact, { file: '', remedy: '' }).manifest
}

interface Restoration {
  backup: string
  /** The files to copy back, in order. */
  names: string[]
  ignoredFrom: Parameters<typeof ignore>[1]
}

/** Works out what a backup has that the session lacks. Without a manifest, that is the whole session. */
function restorationFrom(backup: string, session: SessionDir, isWhole: boolean): Restoration | undefined {
  const { disk } = session.volume
  const manifest = manifestIn(disk, isWhole ? backup : session.dir)
  if (!manifest || !(isWhole || manifest.withheld)) return undefined
  const isIn = (dir: string, name: string): boolean => disk.stat(join(dir, name)) !== undefined
  const open = manifest.hasOpen ? [{ firstSeq: firstOpenSeq(manifest), file: segmentName(firstOpenSeq(manifest)) }] : []
  const segments = [...manifest.sealed, ...open]
    .filter(({ firstSeq }) => isWhole || firstSeq >= manifest.withheld!.firstSeq)
    .filter(
      ({ firstSeq, file }) => ![file, segmentName(firstSeq)].some((name) => isIn(session.dir, join(SEGMENTS, name))),
    )
    .map(({ file }) => join(SEGMENTS, file))
  if ((segments.length === 0 && !isWhole) || !segments.every((name) => isIn(backup, name))) return undefined
  const blobs = new Set(segments.flatMap((name) => blobsNamedIn(disk.read(join(backup, name)))))
  const isWanted = (name: string): boolean => {
    const [first, second] = name.split(sep)
    if (second !== undefined) return first === SET_ASIDE || (first === BLOBS && blobs.has(second))
    // The text may be older than the log, and is written anew.
    return name === WITHHELD_COMMAND || (isWhole && ![MANIFEST, FIXTURE_FILES.text].includes(name))
  }
  const others = filesIn(disk, backup).filter((name) => isWanted(name) && !isIn(session.dir, name))
  const ignoredFrom = ignoredExtent({ ...session, dir: backup }) ?? manifest.withheld?.firstSeq
  return { backup, names: [...others, ...segments, ...(isWhole ? [MANIFEST] : [])], ignoredFrom }
}

function restorationOf(session: SessionDir): Restoration | undefined {
  const isWhole = !session.volume.disk.stat(join(session.dir, MANIFEST))
  const backups = isWhole
    ? backupsByPath(session).flatMap(({ dir, linkedName }) => (linkedName ? [] : dir))
    : backupsByHeader(session)
  return backups.map((backup) => restorationFrom(backup, session, isWhole)).find(Boolean)
}

export function canRestore(session: SessionDir): boolean {
  return orElse(() => restorationOf(session) !== undefined, false)
}

/** Copies back what git has deleted of a withheld session, and returns whether there was any. The caller has its lock. */
export function restore(session: SessionDir): boolean {
  const { disk } = session.volume
  const restoration = restorationOf(session)
  if (!restoration) return false
  const { backup, names, ignoredFrom } = restoration
  // git must ignore the files before they are there.
  const present = ignoredExtent(session)
  const coversLess = typeof present === 'number' && (ignoredFrom === 'all' || (ignoredFrom ?? Infinity) < present)
  if (ignoredFrom !== undefined && (present === undefined || coversLess)) ignore(session, ignoredFrom)
  for (const name of names)
    replaceFile(disk, join(session.dir, name), disk.read(join(backup, name))!, temporaryPath(session, 'restored'))
  return true
}

/**
 * Removes the backup of this one session, and those from where it was before a move. A copy that is still there keeps
 * its own. Call while the session's manifest is still there.
 */
export function removeBackup(session: SessionDir): void {
  const { disk } = session.volume
  for (const backup of orElse(() => backupsByHeader(session), [])) {
    const { checkout, path } = originOf(disk, backup)
    if (backup === ownBackup(session) || !disk.stat(join(checkout, path, MANIFEST))) disk.remove(backup)
  }
}

/**
 * Removes the backups of the earlier sessions of this name in this worktree. If the session has no manifest to know it
 * by, those of the other worktrees go too.
 */
export function removeBackupsByPath(session: SessionDir): void {
  const { disk } = session.volume
  const isUnknown = !disk.stat(join(session.dir, MANIFEST))
  for (const { dir, isHere } of backupsByPath(session)) if (isHere || isUnknown) disk.remove(dir)
}

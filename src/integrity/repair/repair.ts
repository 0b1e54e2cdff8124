// The course of a repair: of one session, and then of its forks.
import { join } from 'node:path'
import { writeFile } from '../../io/durable.ts'
import { blobRef, xxh64 } from '../../io/hash.ts'
import { runNow } from '../../io/syncs.ts'
import { forkLinks } from '../../log/dependents.ts'
import { absentPart } from '../../log/withheld.ts'
import { DslError } from '../../model/errors.ts'
import { checkSessionId } from '../../model/ids.ts'
import { backUp } from '../../storage/backups.ts'
import { writingBlob } from '../../storage/blobs.ts'
import {
  BLOBS,
  MANIFEST,
  REPAIR,
  segmentPath,
  type SessionDir,
  sessionDir,
  SET_ASIDE,
  temporaryPath,
} from '../../storage/layout.ts'
import { lockSession, withLock } from '../../storage/lock.ts'
import { isSession, notFound, readManifest, unfinishedRepair } from '../../storage/session-files.ts'
import { setAside } from '../../storage/set-aside.ts'
import { ignoredExtent, ignoresFile } from '../../storage/withholding.ts'
import type { Store } from '../../store/store.ts'
import type { Finding } from '../findings.ts'
import { unmergedFiles } from '../git.ts'
import { verify } from '../verify.ts'
import { withholdExposed } from '../withhold.ts'
import type { Assembler } from './assembler.ts'
import { Blobs } from './blobs.ts'
import { chainsOf } from './chains.ts'
import { Evidence } from './evidence.ts'
import { isRestorable, restoreFamily } from './from-backup.ts'
import { finishInstall, install } from './install.ts'
import { unconvertedFile } from './intact.ts'
import { Rebuild } from './rebuild.ts'
import type { RepairReport } from './report.ts'

type Source = [name: string, read: () => Buffer]

function needsRepair({ severity, code }: Finding): boolean {
  return code === 'LEFT_OVER' || (severity === 'error' && !['CREDENTIAL', 'EXPOSED', 'GIT_INCOMPLETE'].includes(code))
}

/**
 * The files that hold something which the rebuilt sessions do not. A file whose rows have only moved is not among them:
 * git would take its copy for a rename, and merge later commits into that.
 */
function replacedFiles({ manifest, onDisk }: Evidence, assembler: Assembler, report: RepairReport): Source[] {
  const kept = new Set([...assembler.hashes, xxh64(assembler.manifest.join('')), xxh64('')])
  const segments = onDisk.filter(
    ({ versions }) => report.outcome === 'salvaged' || !versions.every(({ isWhole }) => isWhole),
  )
  const files: Source[] = [[MANIFEST, () => manifest], ...segments.map(({ name, read }): Source => [name, read])]
  return files.filter(([, read]) => !kept.has(xxh64(unconvertedFile(read()))))
}

/** For a session that is withheld no longer, since the withheld history went to a branch. What it leaves must not reach git. */
function hideRemains(session: SessionDir, named: ReadonlySet<string>): void {
  const { disk } = session.volume
  disk.makeDir(join(session.dir, SET_ASIDE))
  writeFile(disk, join(session.dir, SET_ASIDE, '.gitignore'), '*\n')
  for (const name of disk.list(join(session.dir, BLOBS))) {
    const path = join(session.dir, BLOBS, name)
    if (!named.has(name) && ignoresFile(session, path)) disk.rename(path, join(session.dir, SET_ASIDE, name))
  }
}

async function rebuild(store: Store, session: SessionDir, report: RepairReport, dryRun: boolean): Promise<void> {
  const { disk } = session.volume
  const evidence = new Evidence(session)
  const blobs = new Blobs(session, evidence)
  const dir = dryRun ? undefined : temporaryPath(session, 'repair')
  if (dir) disk.remove(dir)
  const { assembler, withheld } = await new Rebuild(store, session, report, blobs, chainsOf(evidence)).run(dir)
  report.outcome = report.lost.length + report.altered.length > 0 ? 'salvaged' : 'restored'
  if (evidence.conflicts.length > 0) report.conflict = true
  const kept = [
    ...replacedFiles(evidence, assembler, report),
    ...[...blobs.damaged].map(([name, bytes]): Source => [name, () => bytes]),
  ]
  report.setAside = kept.map(([label, read]) =>
    dir ? setAside(session, label, read()) : join(session.dir, SET_ASIDE, label),
  )
  if (!dir) return
  for (const name of blobs.damaged.keys()) disk.remove(join(session.dir, BLOBS, name))
  for (const bytes of blobs.restored.values()) runNow(writingBlob(session, blobRef(bytes, ''), bytes))
  if (typeof ignoredExtent(session) === 'number' && !withheld) hideRemains(session, blobs.named)
  install(session, dir)
}

function emptyReport(id: string, outcome: RepairReport['outcome'], events: number): RepairReport {
  return { id, outcome, events, lost: [], altered: [], forks: [], setAside: [] }
}

async function repairOne(store: Store, session: SessionDir, dryRun: boolean): Promise<RepairReport> {
  const interrupted = session.volume.disk.stat(segmentPath(session, REPAIR)) !== undefined
  if (interrupted && dryRun) throw unfinishedRepair(session)
  if (interrupted) finishInstall(session)
  const { events, findings } = (await verify(store, { sessions: [session.id] }))[0]!
  const report = emptyReport(session.id, interrupted ? 'restored' : 'sound', events)
  if (!findings.some(needsRepair)) return report
  const tooNew = findings.find(({ code }) => code === 'UNSUPPORTED_FORMAT')
  if (tooNew) throw new DslError('UNSUPPORTED_FORMAT', tooNew.problem, tooNew)
  // Without the history that it inherits, a fork would be rebuilt as if that were lost.
  const { manifest } = readManifest(session)
  if (manifest?.withheld?.fork && manifest.fork === manifest.withheld.fork)
    throw absentPart(session, manifest.absentFrom!)
  await rebuild(store, session, report, dryRun)
  return report
}

/** The session, and then each fork whose pin that moved. */
export async function repair(store: Store, id: string, dryRun: boolean): Promise<RepairReport[]> {
  const { volume } = store.context
  const first = sessionDir(volume, checkSessionId(id))
  if (dryRun && isRestorable(first)) return [{ ...emptyReport(id, 'restored', 0), fromBackup: true }]
  if (!isSession(first) && !isRestorable(first)) throw notFound(first)
  if (dryRun) return [await repairOne(store, first, true)]
  return withLock(volume, 'lineage', 'exclusive', async () => {
    const reports: RepairReport[] = []
    const restored = restoreFamily(first)
    const queue = new Set([id, ...restored])
    for (const next of queue) {
      const session = sessionDir(volume, next)
      const lock = lockSession(session)
      const report = await repairOne(store, session, false).finally(() => lock.close())
      const outcome = report.outcome === 'sound' ? 'restored' : report.outcome
      reports.push(restored.includes(next) ? { ...report, outcome, fromBackup: true } : report)
      if (await withholdExposed(store, session)) reports.at(-1)!.withheld = true
      for (const one of [next, ...report.forks.map((fork) => fork.id)])
        backUp(sessionDir(volume, one), store.context.warn)
      // git follows a file into the branch that an earlier repair moved it to, so the conflict may be there too.
      const inConflict = new Set(unmergedFiles(volume.disk, volume.root).map(({ path }) => path.split('/')[0]))
      for (const link of forkLinks(volume).links)
        if (link.parent === next && (!link.isIntact || inConflict.has(link.id))) queue.add(link.id)
    }
    return reports
  })
}

// Checks the sessions of a store.
import { join } from 'node:path'
import { FalseAlarms } from '../log/false-alarms.ts'
import { orElse } from '../model/errors.ts'
import { checkSessionId } from '../model/ids.ts'
import { memoryCache } from '../storage/cache.ts'
import { MANIFEST, segmentPath, SEGMENTS, type SessionDir, sessionDir } from '../storage/layout.ts'
import { firstOpenSeq, headOf } from '../storage/manifest.ts'
import { isSession, linkedIds, notFound, sessionIds } from '../storage/session-files.ts'
import type { Store } from '../store/store.ts'
import { Kin } from '../store/subagents.ts'
import { conflictFindings, untrackedFindings } from './check-git.ts'
import type { CheckContext, SessionCheck } from './check-session.ts'
import { Checks } from './checks.ts'
import { withFewCredentials } from './credentials.ts'
import type { Finding } from './findings.ts'
import { GitIndex, unmergedFiles } from './git.ts'
import { Helper } from './helper.ts'

export interface VerifyReport {
  id: string
  ok: boolean
  events: number
  /** Keep this elsewhere, and you can later prove that the log only grew. */
  head?: string
  /** The seqs in the open segment, which the head does not cover until they are sealed. */
  uncovered?: [first: number, last: number]
  findings: Finding[]
}

export interface VerifyOptions {
  /** Default: every session. Those in a named one's folder are checked too. */
  sessions?: string[]
  /** A head from an earlier run, which the log must still contain. */
  head?: string
  /** Gets the share of the work that is done, from 0 to 1. */
  onProgress?: (share: number) => void
}

function headFindings({ lineage: [session] }: SessionCheck, head: string | undefined): Finding[] {
  if (!session || head === undefined) return []
  const { baseHead, sealed } = session.manifest
  if (baseHead === head || sealed.some((segment) => segment.head === head)) return []
  const problem = `the log does not contain the head ${head}: it was cut back or rewritten since`
  const remedy = 'Restore the session from git or a backup, or check that the head is of this session.'
  return [{ severity: 'error', code: 'HEAD_MISMATCH', problem, remedy, file: join(session.dir, MANIFEST) }]
}

/** A warning, since the session itself is whole, and an imported log often names subagents whose files are long gone. */
function subagentFindings({ lineage: [session], spawns }: SessionCheck, kin: () => Kin): Finding[] {
  if (!session || spawns.length === 0) return []
  const missing = kin().missingOf({ id: session.id, header: session.manifest.header, spawns })
  return spawns
    .filter((spawn) => missing.includes(spawn))
    .map(({ session: child, file, line, seq }) => ({
      severity: 'warning',
      code: 'SUBAGENT_MISSING',
      problem: `the subagent ${JSON.stringify(child)} that was started here is not in the store`,
      remedy: 'Copies, exports and replays go without it. Restore it from git or a backup, or import its log.',
      file,
      line,
      seq,
    }))
}

/** @internal What would be a warning elsewhere is a finding here. */
export function checkContext({ context }: Store): CheckContext & { falseAlarms: FalseAlarms } {
  const index = new GitIndex(context.volume.disk, context.volume.root)
  return { ...context, cache: memoryCache(), warn: () => {}, falseAlarms: new FalseAlarms(context), index }
}

/** 0 if they cannot be read. The check of that session reports it. */
function segmentBytes(session: SessionDir): number {
  const { disk } = session.volume
  const addSize = (sum: number, name: string): number => sum + (disk.stat(segmentPath(session, name))?.size ?? 0)
  return orElse(() => disk.list(join(session.dir, SEGMENTS)).reduce(addSize, 0), 0)
}

/** The logs alone, without the files that are derived from them. */
export async function verify(store: Store, options: VerifyOptions = {}): Promise<VerifyReport[]> {
  const context = checkContext(store)
  const { volume } = context
  const named = options.sessions?.map(checkSessionId) ?? sessionIds(volume)
  const ids = new Set([...named, ...(options.sessions ?? []).flatMap((id) => linkedIds(volume, id))])
  const sessions = [...ids].map((id) => sessionDir(volume, id))
  for (const session of options.sessions ? sessions : []) if (!isSession(session)) throw notFound(session)
  const totalBytes = options.onProgress ? sessions.reduce((sum, session) => sum + segmentBytes(session), 1) : 1
  let doneBytes = 0
  const onBytes = (count: number): void => options.onProgress?.(Math.min((doneBytes += count) / totalBytes, 1))
  const helper = new Helper(context, sessions)
  const checks = new Checks(context, helper, onBytes)
  try {
    // The helper works from the other end.
    for (const { id } of sessions.toReversed()) await checks.of(id)
  } finally {
    helper.stop()
  }
  const conflicts = unmergedFiles(volume.disk, volume.root)
  let known: Kin | undefined
  const kin = (): Kin => (known ??= new Kin(volume))
  const reports: VerifyReport[] = []
  for (const { id } of sessions) {
    const own = await checks.of(id)
    const conflict = conflictFindings(sessionDir(volume, id), conflicts)
    const inGit = conflict.length > 0 ? conflict : untrackedFindings(own.lineage, own.blobs, context.index)
    const head = options.head !== undefined && named.includes(id) ? options.head : undefined
    const all = [...own.findings, ...headFindings(own, head), ...inGit, ...subagentFindings(own, kin), ...own.inherited]
    const findings = withFewCredentials(all, sessionDir(volume, id))
    const manifest = own.lineage[0]?.manifest
    const ok = findings.every(({ severity }) => severity !== 'error')
    const report: VerifyReport = { id, ok, events: own.lastSeq + 1, findings }
    if (manifest && ok) report.head = headOf(manifest)
    if (manifest && ok && firstOpenSeq(manifest) <= own.lastSeq)
      report.uncovered = [firstOpenSeq(manifest), own.lastSeq]
    reports.push(report)
  }
  return reports
}

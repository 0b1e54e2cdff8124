// What `verify` checks in a session's files.
import { basename, join } from 'node:path'
import { Branches } from '../fold/branches.ts'
import type { Fold } from '../fold/fold.ts'
import { LF } from '../io/line-splitter.ts'
import { catchUp, type StoreContext } from '../log/context.ts'
import { learnFromWithheld } from '../log/credentials.ts'
import { branchesAfter } from '../log/fold-at.ts'
import { historyThrough } from '../log/history.ts'
import { type Ancestor, lineageOf } from '../log/lineage.ts'
import { absentPart, leftOverPart } from '../log/withheld.ts'
import { expected, type Place, rethrowIfBug } from '../model/errors.ts'
import { isCount, isObject, tryParseJson } from '../model/json.ts'
import type { Secret } from '../secrets/secret.ts'
import { nextHead } from '../storage/heads.ts'
import {
  cliName,
  MANIFEST,
  parseSegmentName,
  REPAIR,
  repairRemedy,
  segmentName,
  segmentPath,
  SEGMENTS,
  type SessionDir,
} from '../storage/layout.ts'
import { checkSum, splitLines, splitTornTail } from '../storage/lines.ts'
import { firstOpenSeq, firstOwnSeq, headOf, type Manifest, manifestThrough } from '../storage/manifest.ts'
import { REWIND_MARK } from '../storage/segment.ts'
import {
  findSealed,
  matchesHash,
  readLogFile,
  readManifest,
  unfinishedRepair,
  unlistedSegments,
} from '../storage/session-files.ts'
import type { Spawn } from '../trajectory/marks.ts'
import { exposureOf } from './check-git.ts'
import { RowChecker } from './check-rows.ts'
import { type CredentialContext, CredentialFindings } from './credentials.ts'
import { errorFinding, type Finding } from './findings.ts'

export type CheckContext = StoreContext & CredentialContext

export interface SessionCheck {
  findings: Finding[]
  /** The session and its ancestors, as far as they could be found. */
  lineage: Ancestor[]
  lastSeq: number
  endsInStream: boolean
  /** The credentials, by the fingerprints in the findings. */
  secrets: Map<string, Secret>
  /** The hashes that its own rows name. */
  blobs: string[]
  spawns: (Spawn & Place)[]
  /** The state at each seq where a fork leaves it. */
  forkedAt: Map<number, Fold | undefined>
}

/** With this, a fork starts from its parent's check, and the cost of a chain of forks grows only with its length. */
export interface Family {
  parent?: SessionCheck
  /** Those of its own forks. */
  boundaries?: number[]
}

/** A range of a session's sealed segments, by index. Without `to`, it goes on through the open one. */
interface Part {
  from?: number
  to?: number
}

/** Each sealed segment is read into this. To get fresh memory for it takes three times as long as the read. */
const scratch = Buffer.allocUnsafe(2 * 1024 * 1024)

function rewindTargets(bytes: Buffer | undefined): number[] {
  const targets: number[] = []
  for (let at = -1; bytes && (at = bytes.indexOf(REWIND_MARK, at + 1)) >= 0;) {
    const end = bytes.indexOf(LF, at)
    const row = tryParseJson(bytes.toString('utf8', bytes.lastIndexOf(LF, at) + 1, end))
    const to = isObject(row) && row.type === 'session/rewind' && isObject(row.data) ? row.data.to : undefined
    if (to === -1 || isCount(to)) targets.push(to)
    at = end < 0 ? bytes.length : end
  }
  return targets
}

/** Checks one session's own files. Its ancestors are read only for the state that it starts from. */
class SessionChecker {
  readonly findings: Finding[] = []
  readonly #context: CheckContext
  readonly #session: SessionDir
  readonly #onBytes: (count: number) => void
  readonly #family: Family

  constructor(context: CheckContext, session: SessionDir, onBytes: (count: number) => void, family: Family) {
    this.#family = family
    this.#context = context
    this.#session = session
    this.#onBytes = onBytes
  }

  async run({ from = 0, to }: Part): Promise<SessionCheck> {
    const session = this.#session
    const { findings } = this
    // As in any reader: the listing, then the manifest, then at once the open segment.
    const names = session.volume.disk.list(join(session.dir, SEGMENTS))
    if (names.includes(REPAIR)) throw unfinishedRepair(session)
    const { manifest: whole, sound } = this.#checkManifest()
    const manifest = whole && to !== undefined ? manifestThrough(whole, to) : whole
    const openPath = manifest?.hasOpen ? segmentPath(session, segmentName(firstOpenSeq(manifest))) : undefined
    const openBytes = openPath && sound ? readLogFile(session, openPath) : undefined
    const lineage = manifest ? (this.#attempt(() => this.#lineage({ ...session, manifest })) ?? []) : []
    const branches =
      manifest && sound && lineage.length > 0 ? await this.#branches(manifest, from, openBytes) : undefined
    const owners = lineage.length > 0 ? lineage : [session]
    const credentials = new CredentialFindings(this.#context, session, manifest?.header, findings)
    // What is learnt later in the session, or in its kin, is a secret in its earlier rows too.
    learnFromWithheld(this.#context, [session.id], credentials.scanner.known)
    credentials.addOthers()
    const rows = new RowChecker(
      owners,
      manifest ? firstOpenSeq(manifestThrough(manifest, from)) : 0,
      branches,
      this.#context.allowTypes,
      findings,
      credentials,
    )
    if (manifest) this.#checkSealed(manifest, from, rows)
    if (openBytes) {
      const { intact, torn } = splitTornTail(openBytes)
      rows.checkSegment(openPath!, intact, firstOpenSeq(manifest!))
      this.#noteTorn(openPath!, intact, torn, rows.due)
    } else if (openPath && sound) this.#fail('the open segment is missing', openPath, firstOpenSeq(manifest!))
    const endsInStream = credentials.scanner.isInStream
    rows.finish()
    if (whole && sound) this.#checkUnlisted(whole, names)
    const lastSeq = (rows.due ?? (manifest ? firstOpenSeq(manifest) : 0)) - 1
    const forkedAt = new Map(this.#family.boundaries?.map((seq) => [seq, rows.foldAt(seq)]))
    return {
      findings,
      lineage,
      lastSeq,
      endsInStream,
      secrets: credentials.secrets,
      blobs: [...rows.blobs],
      spawns: rows.spawns,
      forkedAt,
    }
  }

  #lineage(session: Ancestor): Ancestor[] {
    const above = this.#family.parent?.lineage
    return above?.length ? [session, ...above] : lineageOf(session)
  }

  #checkUnlisted(manifest: Manifest, names: string[]): void {
    const session = this.#session
    const { stray, leftOver } = unlistedSegments(session, manifest, names)
    for (const name of stray)
      this.#fail('the manifest does not list this segment', segmentPath(session, name), Number.parseInt(name, 10))
    const { absentFrom, withheld } = manifest
    const fallback = { file: join(session.dir, MANIFEST), remedy: '' }
    if (leftOver.length > 0)
      this.findings.push({ ...errorFinding(leftOverPart(session), fallback), severity: 'warning', code: 'LEFT_OVER' })
    else if (absentFrom !== undefined)
      this.findings.push({ ...errorFinding(absentPart(session, absentFrom), fallback), severity: 'warning' })
    else if (withheld && !this.findings.some(({ code }) => code === 'CREDENTIAL')) {
      const last = segmentPath(session, names.toSorted().at(-1) ?? '')
      const isWithheld = (parseSegmentName(basename(last))?.firstSeq ?? -1) >= withheld.firstSeq
      if (isWithheld && exposureOf(session, last, this.#context.index) === 'exposed') {
        const problem = 'this part may hold a credential, and nothing keeps it out of git'
        const remedy = `"dsl repair ${cliName(session)}" withholds it again.`
        return void this.findings.push({ severity: 'error', code: 'EXPOSED', problem, remedy, file: last })
      }
      const problem = `from seq ${withheld.firstSeq} on, the session is withheld from git`
      const remedy = `If it holds no credential, "dsl allow ${cliName(session)}" lets git have it.`
      this.findings.push({ ...fallback, severity: 'note', code: 'WITHHELD', problem, remedy })
    }
  }

  #checkManifest(): { manifest?: Manifest; sound: boolean } {
    const { manifest, fault, file } = readManifest(this.#session)
    const path = join(this.#session.dir, MANIFEST)
    this.#noteTorn(path, file.intact, file.torn)
    if (!fault) return { manifest, sound: true }
    this.findings.push(errorFinding(fault, { remedy: repairRemedy(this.#session) }))
    // The later rows can no longer be placed, but each still has its sum.
    for (const [index, line] of [...splitLines(file.intact)].entries()) {
      if (index >= (fault.line ?? 0) && line.at(-1) !== 0x0d)
        this.#attempt(() => checkSum(line), { file: path, line: index + 1 })
    }
    return { manifest, sound: false }
  }

  async #branches(manifest: Manifest, from: number, openBytes: Buffer | undefined): Promise<Branches | undefined> {
    const { parent, boundaries = [] } = this.#family
    const sealed = manifest.sealed.slice(from)
    if (sealed.length === 0 && !openBytes && boundaries.length === 0) return undefined
    try {
      const inSealed = sealed.flatMap((segment) => rewindTargets(findSealed(this.#session, segment, scratch)?.bytes))
      const targets = [...inSealed, ...rewindTargets(openBytes), ...boundaries]
      const start = manifest.fork && parent?.forkedAt.get(manifest.fork.boundary)
      if (start && targets.every((seq) => seq >= firstOwnSeq(manifest)))
        return new Branches(start.clone(), targets, new Map())
      const before = historyThrough({ ...this.#session, manifest }, from)
      return await branchesAfter(before, targets, this.#context.cache)
    } catch (error) {
      // The check of whichever session owns the damaged file reports it.
      rethrowIfBug(error)
      return undefined
    }
  }

  #checkSealed(manifest: Manifest, from: number, rows: RowChecker): void {
    for (const [index, sealed] of [...manifest.sealed.entries()].slice(from)) {
      const found = this.#attempt(() => findSealed(this.#session, sealed, scratch) ?? null)
      if (!found) {
        if (found === null)
          this.#fail('the segment is missing', segmentPath(this.#session, sealed.file), sealed.firstSeq)
        rows.skip()
        continue
      }
      const { path, bytes } = found
      const before = this.findings.length
      rows.checkSegment(path, bytes, sealed.firstSeq)
      const areRowsSound = this.findings.slice(before).every(({ severity }) => severity !== 'error')
      this.#onBytes(bytes.length)
      if (areRowsSound && rows.due !== sealed.lastSeq + 1) {
        this.#fail(`the segment ends at seq ${rows.due! - 1}, but the manifest says ${sealed.lastSeq}`, path, rows.due)
      } else if (!matchesHash(sealed, bytes)) {
        if (areRowsSound) this.#fail('the segment does not match the hash in its name', path, sealed.firstSeq)
      } else if (nextHead(headOf(manifest, index), bytes) !== sealed.head) {
        this.#fail(
          'the head in the manifest does not follow from this segment and the head before it',
          path,
          sealed.firstSeq,
        )
      }
    }
  }

  #noteTorn(file: string, intact: Buffer, torn: Buffer, seq?: number): void {
    if (torn.length === 0) return
    const problem = `the last line is unfinished (${torn.length} bytes): an append is in progress, or was cut short`
    const remedy = 'Readers ignore it, and the next writer sets it aside.'
    this.findings.push({
      severity: 'warning',
      code: 'TORN_TAIL',
      problem,
      remedy,
      file,
      line: [...splitLines(intact)].length + 1,
      seq,
    })
  }

  #fail(problem: string, file: string, seq?: number): void {
    this.findings.push({ severity: 'error', code: 'DAMAGED', problem, remedy: repairRemedy(this.#session), file, seq })
  }

  #attempt<T>(action: () => T, place = {}): T | undefined {
    try {
      return action()
    } catch (error) {
      this.findings.push(errorFinding(expected(error), { ...place, remedy: repairRemedy(this.#session) }))
      return undefined
    }
  }
}

export async function checkOnce(
  context: CheckContext,
  session: SessionDir,
  onBytes: (count: number) => void,
  family: Family,
  part: Part = {},
): Promise<SessionCheck> {
  catchUp(context, session.id)
  try {
    return await new SessionChecker(context, session, onBytes, family).run(part)
  } catch (error) {
    const findings = [errorFinding(expected(error), { file: session.dir, remedy: repairRemedy(session) })]
    return {
      findings,
      lineage: [],
      lastSeq: -1,
      endsInStream: false,
      secrets: new Map(),
      blobs: [],
      spawns: [],
      forkedAt: new Map(),
    }
  }
}

/** A fault may be a writer at work, so it counts only once it shows twice. */
export async function checkSession(
  context: CheckContext,
  session: SessionDir,
  onBytes: (count: number) => void = () => {},
  family: Family = {},
): Promise<SessionCheck> {
  for (let previous: string | undefined; ;) {
    const check = await checkOnce(context, session, previous ? () => {} : onBytes, family)
    const first = JSON.stringify(check.findings.find(({ severity }) => severity === 'error'))
    if (first === undefined || first === previous) return check
    previous = first
  }
}

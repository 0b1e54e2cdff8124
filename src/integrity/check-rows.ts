// What `verify` checks in each row.
import { join } from 'node:path'
import type { Branches } from '../fold/branches.ts'
import type { Fold } from '../fold/fold.ts'
import { brokenRule } from '../fold/turns.ts'
import { type DslError, expected, type Place } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import type { Fields } from '../model/json.ts'
import { findBlobRefs } from '../model/messages.ts'
import { checkKnownType } from '../model/registry.ts'
import { isCoreType } from '../model/shapes.ts'
import { isRunType } from '../model/stream.ts'
import { mayHoldSecret } from '../secrets/find.ts'
import { BLOB_MARK, readBlob } from '../storage/blobs.ts'
import { BLOBS, repairRemedy, type SessionDir } from '../storage/layout.ts'
import { checkSum, readLine, splitLines } from '../storage/lines.ts'
import { countEvents, decodeRow } from '../storage/rows.ts'
import { checkStart, peekRow, wrongSeq } from '../storage/segment.ts'
import type { Spawn } from '../trajectory/marks.ts'
import type { CredentialFindings } from './credentials.ts'
import { errorFinding, type Finding } from './findings.ts'

/** A lone surrogate can only be in a row as an escape. */
function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === 'string') return !value.isWellFormed()
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLoneSurrogate)
}

/** Checks a session's rows in order, and goes on past every fault. */
export class RowChecker {
  /** The seq that should come next. Unknown after an unreadable row, which may have held any number of events. */
  due: number | undefined
  readonly #lineage: SessionDir[]
  readonly #allowTypes: readonly string[]
  readonly #findings: Finding[]
  readonly #seen = new Set<string>()
  /** Dropped at the first lost event: each later break of a rule might only be its echo. */
  #branches: Branches | undefined
  /** Which of the rarer checks the current segment can fail. */
  #mayHold = { blobs: false, surrogates: false }
  readonly #credentials: CredentialFindings
  #lastPlace: Place = {}
  /** The hashes that the rows name. */
  readonly blobs = new Set<string>()
  readonly spawns: (Spawn & Place)[] = []

  constructor(
    lineage: SessionDir[],
    firstSeq: number,
    branches: Branches | undefined,
    allowTypes: readonly string[],
    findings: Finding[],
    credentials: CredentialFindings,
  ) {
    this.#lineage = lineage
    this.due = firstSeq
    this.#branches = branches
    this.#allowTypes = allowTypes
    this.#findings = findings
    this.#credentials = credentials
  }

  /** The state at a seq that `branches` was told to keep, unless an event has been lost. */
  foldAt(seq: number): Fold | undefined {
    return this.#branches?.at(seq)
  }

  /** For a segment that could not be read. */
  skip(): void {
    this.due = undefined
    this.#branches = undefined
  }

  checkSegment(file: string, bytes: Buffer, firstSeq: number): void {
    this.due = firstSeq
    this.#mayHold = {
      blobs: bytes.includes(BLOB_MARK),
      surrogates: bytes.includes('\\ud'),
    }
    let line = 0
    let previous: Finding | undefined
    for (const text of splitLines(bytes)) {
      line++
      try {
        checkSum(text)
        this.#checkRow(text, { file, line })
      } catch (error) {
        const place = { file, line, seq: this.due ?? peekRow(text)?.seq, remedy: repairRemedy(this.#lineage[0]!) }
        const finding = errorFinding(expected(error), place)
        this.skip()
        // A converted file fails on every line for one cause.
        if (finding.problem === previous?.problem && finding.problem.includes('CRLF')) continue
        this.#findings.push((previous = finding))
      }
    }
  }

  /** After the last segment. */
  finish(): void {
    this.#credentials.add(this.#credentials.scanner.finish(), this.#lastPlace)
  }

  #checkRow(text: Buffer, place: Place): void {
    const { json, fields: row } = readLine(text)
    const count = countEvents(row)
    const seq = row.seq as number
    checkStart(peekRow(text), row)
    if (seq !== (this.due ?? seq)) {
      this.#findings.push(errorFinding(wrongSeq(seq, this.due!), { ...place, remedy: repairRemedy(this.#lineage[0]!) }))
      this.#branches = undefined
    }
    this.due = seq + count
    // The members of a packed row are alike in all that the rules look at.
    const packed = isRunType(row.type)
    // After a fault the seq is not to be trusted, and so cannot bound a run of cited seqs.
    const cited = this.#branches ? row : { ...row, sourceEventSeqs: undefined }
    const event = packed ? ({ seq, type: 'assistant/chunk', data: row.data } as SessionEvent) : decodeRow(cited)[0]!
    const run = row.data as Fields
    const { scanner } = this.#credentials
    const secrets = packed
      ? scanner.deltas(run.index, ((run.texts ?? run.args) as string[]).join(''))
      : scanner.event(event, mayHoldSecret(json))
    place.seq = seq
    this.#credentials.add(secrets, (this.#lastPlace = place))
    this.#checkContent(event, place)
    this.#checkRules(event, place)
    if (packed) this.#branches?.pass(seq + 1, seq + count - 1)
  }

  #checkRules(event: SessionEvent, place: Place): void {
    if (!this.#branches) return
    const rule = brokenRule(this.#branches.fold.facts.turns, event)
    if (rule) {
      const remedy = 'Imported history may do this. Messages can still be derived, and nothing needs to be done.'
      this.#warnOnce('TURN_RULE', `${event.type} breaks a turn rule: ${rule}`, remedy, place)
    }
    try {
      this.#branches.apply(event)
    } catch (error) {
      this.#findings.push(errorFinding(expected(error), { ...place, remedy: repairRemedy(this.#lineage[0]!) }))
    }
  }

  #checkContent(event: SessionEvent, place: Place): void {
    if (event.type === 'agent/subagent-spawned')
      this.spawns.push({ ...place, seq: event.seq, session: event.data.session, tie: event.data.tie })
    if (!event.ignorable && !isCoreType(event.type)) {
      try {
        checkKnownType(event.type, event.seq, this.#allowTypes)
      } catch (error) {
        const { code, problem, remedy } = error as DslError
        this.#warnOnce(code, problem, remedy!, place)
      }
    }
    if (this.#mayHold.surrogates && event.surfaceOp && hasLoneSurrogate(event.data)) {
      const remedy = 'It is stored unchanged. A provider request gets U+FFFD in its place.'
      this.#findings.push({
        severity: 'warning',
        code: 'LONE_SURROGATE',
        problem: 'the message holds half of a surrogate pair',
        remedy,
        ...place,
      })
    }
    for (const ref of this.#mayHold.blobs ? findBlobRefs(event.data) : []) {
      if (this.blobs.has(ref.$blob)) continue
      this.blobs.add(ref.$blob)
      try {
        const file = join(this.#lineage[0]!.dir, BLOBS, ref.$blob)
        this.#credentials.addBytes(readBlob(this.#lineage, ref), { file, seq: event.seq })
      } catch (error) {
        const problem = `the blob ${ref.$blob} is missing, or does not match its hash`
        this.#findings.push({
          severity: 'error',
          code: expected(error).code,
          problem,
          remedy: repairRemedy(this.#lineage[0]!),
          ...place,
        })
      }
    }
  }

  #warnOnce(code: string, problem: string, remedy: string, place: Place): void {
    if (!this.#seen.has(problem)) this.#findings.push({ severity: 'warning', code, problem, remedy, ...place })
    this.#seen.add(problem)
  }
}

// Reads the lines of a Codex thread. They may lie in several files: a fork names its base, and a revert starts a new file.
import { basename, dirname, join, resolve } from 'node:path'
import type { Disk } from '../../io/disk.ts'
import { type SourceFile, sourceFile, type SourceRecord } from '../../io/records.ts'
import { DslError } from '../../model/errors.ts'
import { type Fields, isObject } from '../../model/json.ts'
import type { Damage } from '../damage.ts'
import { fitted, type LineShapes } from '../line-shapes.ts'
import { timeOf } from '../time.ts'
import { copyDetector } from './copies.ts'
import { isKnownType, Line, Meta, type ParsedLine, type Payload, type RolloutMeta } from './schemas.ts'

export interface RolloutLine extends SourceRecord {
  type: string
  /** The parts of the payload that fit its schema. */
  payload: Payload
  /** The whole payload, which for an item goes on to the provider's decoder. */
  given: Fields
  ordinal: number
  metadata: ParsedLine['metadata']
  /** It is the first line of its file. */
  isHeader: boolean
  /** It is a copy of the parent's line, or the base's own. Another session paid for it. */
  inherited: boolean
  /** On a user message, if the rollout says. */
  isTyped?: boolean
  /** It is the last line, and the next may say who typed it. */
  isUndecided?: boolean
  /** Reverts count from 1. This is on the header of one's file, and `endsBaseOf` on the last line that it keeps. */
  revert?: number
  endsBaseOf?: number[]
}

interface Rollout {
  file: SourceFile
  meta: RolloutMeta
}

/** The oldest files have no envelope: a header, then bare items and filler. */
export function enveloped(fields: Fields): { type: string; payload: Fields } {
  const { type, payload } = fields
  if (isObject(payload)) return { type: typeof type === 'string' ? type : '', payload }
  if (isKnownType(type)) return { type: type as string, payload: {} }
  if (typeof type === 'string') return { type: 'response_item', payload: fields }
  return { type: 'instructions' in fields ? 'session_meta' : 'state', payload: fields }
}

export const metaOf = (header: Fields): RolloutMeta => fitted(Meta, enveloped(header).payload)

function rolloutOf(file: SourceFile): Rollout {
  const [first] = file.records()
  return { file, meta: metaOf(first?.fields ?? {}) }
}

/** Where a read says what it could not make out. */
export interface Reports {
  damage: Damage
  shapes: LineShapes
}

/** The Codex home in whose folders of rollouts a path lies. */
export function homeAbove(path: string): string | undefined {
  return /^(.*)[\\/](archived_)?sessions([\\/]\d+){0,3}([\\/][^\\/]+)?$/.exec(resolve(path))?.[1]
}

/** The files in the Codex home of this one. */
export function neighbours({ disk, path }: { disk: Pick<Disk, 'list'>; path: string }): string[] {
  const search = (dir: string, depth: number): string[] =>
    disk.list(dir).flatMap((name) => {
      if (name.includes('.jsonl')) return join(dir, name)
      // The folders of a year, a month and a day.
      return /^\d+$/.test(name) && depth < 3 ? search(join(dir, name), depth + 1) : []
    })
  const home = homeAbove(path)
  const roots = home ? ['sessions', 'archived_sessions'].map((name) => join(home, name)) : [dirname(resolve(path))]
  return roots.flatMap((root) => search(root, 0))
}

/** A file's name ends in the id of its thread, and after a revert in one of its own. */
const stem = (path: string): string => basename(path).replace(/\.jsonl[.\w]*$/, '')

function refusal({ file, meta }: Rollout, problem: string): DslError {
  return new DslError('BAD_SOURCE', `it goes on from the rollout ${meta.history_base?.thread_id ?? ''}, ${problem}`, {
    file: file.path,
    line: 1,
    remedy: 'Import it from its place in the Codex home, with that rollout.',
  })
}

/** The rollout that one names as its base, and the ordinal that it leaves it at. */
function baseOf(rollout: Rollout): { base: Rollout; end: number } | undefined {
  const { file, meta } = rollout
  if (!meta.history_base) return undefined
  const id = meta.history_base.thread_id
  const path = id && neighbours(file).find((other) => other !== resolve(file.path) && stem(other).endsWith(id))
  if (!path) throw refusal(rollout, 'which is not there')
  return { base: rolloutOf(sourceFile(file.disk, path)), end: meta.history_base.end_ordinal_exclusive ?? 0 }
}

function* ownLines({ file, meta }: Rollout, { damage, shapes }: Reports): Generator<RolloutLine> {
  const isCopied = copyDetector(meta)
  for (const { fields, line, nth, gap, offset } of file.records(damage.add)) {
    const { type, payload: given } = enveloped(fields)
    const whole = given === fields ? { type, payload: given } : fields
    const { payload = {}, ordinal = 0, metadata } = shapes.parse(Line, whole, line, meta.cli_version)
    const isHeader = nth === 0
    const inherited = !isHeader && isCopied(type, payload, fields.timestamp)
    yield { fields, line, nth, gap, offset, type, payload, given, ordinal, metadata, isHeader, inherited }
  }
}

/** The history that a rollout stands for. It has the header of the first base, so that a fork starts as its parent does. */
function* historyLines(rollout: Rollout, reports: Reports, seen: string[] = []): Generator<RolloutLine> {
  const { base, end = 0 } = baseOf(rollout) ?? {}
  let reached = 0
  if (base && seen.includes(base.file.path)) throw refusal(rollout, 'which leads back to it')
  for (const line of base ? historyLines(base, reports, [...seen, base.file.path]) : []) {
    if (!line.isHeader && line.ordinal >= end) {
      reached = end
      break
    }
    reached = line.ordinal + 1
    yield { ...line, inherited: true }
  }
  if (reached < end && end > 1) throw refusal(rollout, 'which ends too early')
  for (const line of ownLines(rollout, reports)) if (!base || !line.isHeader) yield line
}

/** The files of a thread up to this one, oldest first. */
function segmentsOf(last: Rollout): Rollout[] {
  const { file, meta } = last
  if (baseOf(last)?.base.meta.id !== meta.id) return [last]
  const age = ({ meta: { timestamp }, file: { path } }: Rollout): string =>
    `${String(timeOf(timestamp) ?? 0).padStart(16, '0')} ${stem(path)}`
  // An archived file may also still be in its old place.
  const others = [...new Map(neighbours(file).map((path) => [stem(path), path]))]
    .flatMap(([name, path]) => (name.includes(meta.id!) && name !== stem(file.path) ? [path] : []))
    .map((path) => rolloutOf(sourceFile(file.disk, path)))
    .filter((other) => other.meta.id === meta.id && age(other) < age(last))
  const [first, ...later] = others.toSorted((a, b) => (age(a) < age(b) ? -1 : 1))
  return first ? [first, ...later.filter((other) => other.meta.history_base), last] : [last]
}

/** The lines of a thread, with what its reverts have abandoned. */
export function* threadLines(file: SourceFile, reports: Reports): Generator<RolloutLine> {
  const segments = segmentsOf(rolloutOf(file))
  const bases = segments.map((segment, index) => (index > 0 ? baseOf(segment) : undefined))
  const found = new Set<number>()
  let nth = 0
  for (const [index, segment] of segments.entries()) {
    if (index > 0 && !found.has(index)) throw refusal(segment, 'which ends too early')
    const reverts = bases.flatMap((one, revert) =>
      one && stem(one.base.file.path) === stem(segment.file.path) ? [revert] : [],
    )
    for (const line of index > 0 ? ownLines(segment, reports) : historyLines(segment, reports)) {
      line.endsBaseOf = reverts.filter((revert) => !found.has(revert) && line.ordinal + 1 >= bases[revert]!.end)
      for (const revert of line.endsBaseOf) found.add(revert)
      if (index > 0 && line.isHeader) line.revert = index
      // Where a thread has several files, the lines are counted through, and no read can start at one.
      yield segment.meta.history_base || segments.length > 1 ? { ...line, nth: nth++, offset: undefined } : line
    }
  }
}

// Cuts a transcript into the stretches that are converted at once. Lines change places only within one.
import type { SourceRecord } from '../../io/records.ts'
import { asObject, asText, type Fields } from '../../model/json.ts'
import { ReachesBack } from '../chapters.ts'
import { isMessageLine } from './lines.ts'

export interface Stretch {
  records: SourceRecord[]
  /** If it ends at a pause or with the file: after how many records. */
  end?: number
}

export const isBoundary = (line: Fields): boolean => line.subtype === 'compact_boundary'

/** Whether a line is of a version that records its requests. */
export function showsRequests({ fields }: SourceRecord): boolean {
  return asText(fields.type).startsWith('api-request') || 'renderedRole' in fields
}

export function settingOf(line: Fields): string | undefined {
  const { type, tools } = asObject(line.attachment)
  if (line.type === 'api-request-shape') return `shape ${JSON.stringify(line.shapeHash)}`
  if (type === 'prompt_snapshot') return tools ? 'tools' : 'prompt'
  return 'renderedRole' in line ? 'wording' : undefined
}

export function* stretchesOf(
  records: Iterable<SourceRecord>,
  pauses: readonly number[],
  inChapters: boolean,
): Generator<Stretch> {
  const stretch: SourceRecord[] = []
  let count = 0
  for (const record of records) {
    stretch.push(record)
    count = inChapters ? record.nth + 1 : count + 1
    if (pauses.includes(count)) yield { records: stretch.splice(0), end: count }
    else if (inChapters && isBoundary(record.fields)) yield { records: stretch.splice(0) }
  }
  if (!pauses.includes(count)) yield { records: stretch, end: count }
}

/** Subagents in the file are sessions of their own, which takes all of it at hand. */
export function* oneConversation(records: Iterable<SourceRecord>, isSidechain: boolean): Generator<SourceRecord> {
  for (const record of records) {
    if (!isSidechain && record.fields.isSidechain === true) throw new ReachesBack()
    yield record
  }
}

/** The records through the first message. */
export function opening(records: Iterable<SourceRecord>): SourceRecord[] {
  const first: SourceRecord[] = []
  for (const record of records) if (first.push(record) && isMessageLine(record.fields)) break
  return first
}

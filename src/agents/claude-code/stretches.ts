// Cuts a transcript into the stretches that are converted at once. Lines change places only within one.
import { ReachesBack } from '../chapters.ts'
import { isMessageLine } from './lines.ts'
import type { ParsedLine, TranscriptLine } from './schemas.ts'

export interface Stretch {
  records: TranscriptLine[]
  /** If it ends at a pause or with the file: after how many records. */
  end?: number
}

export const isBoundary = (line: ParsedLine): boolean => line.subtype === 'compact_boundary'

/** Whether a line is of a version that records its requests. */
export function showsRequests({ parsed }: TranscriptLine): boolean {
  return parsed.type?.startsWith('api-request') || 'renderedRole' in parsed
}

export function settingOf(line: ParsedLine): string | undefined {
  const { type, tools } = line.attachment ?? {}
  if (line.type === 'api-request-shape') return `shape ${JSON.stringify(line.shapeHash)}`
  if (line.leafUuid) return `summary ${line.leafUuid}`
  if (type === 'prompt_snapshot') return tools ? 'tools' : 'prompt'
  return 'renderedRole' in line ? 'wording' : undefined
}

export function* stretchesOf(
  records: Iterable<TranscriptLine>,
  pauses: readonly number[],
  inChapters: boolean,
): Generator<Stretch> {
  const stretch: TranscriptLine[] = []
  let count = 0
  for (const record of records) {
    stretch.push(record)
    count = inChapters ? record.nth + 1 : count + 1
    if (pauses.includes(count)) yield { records: stretch.splice(0), end: count }
    else if (inChapters && isBoundary(record.parsed)) yield { records: stretch.splice(0) }
  }
  if (!pauses.includes(count)) yield { records: stretch, end: count }
}

/** Subagents in the file are sessions of their own, which takes all of it at hand. */
export function* oneConversation(records: Iterable<TranscriptLine>, isSidechain: boolean): Generator<TranscriptLine> {
  for (const record of records) {
    if (!isSidechain && record.parsed.isSidechain === true) throw new ReachesBack()
    yield record
  }
}

/** The records through the first message. */
export function opening(records: Iterable<TranscriptLine>): TranscriptLine[] {
  const first: TranscriptLine[] = []
  for (const record of records) if (first.push(record) && isMessageLine(record.parsed)) break
  return first
}

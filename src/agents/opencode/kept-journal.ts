// A journal as the lines that an import keeps, and back. A message and each of its parts are lines of their own.
import { Fold } from '../../fold/fold.ts'
import type { SourceRecord } from '../../io/records.ts'
import type { Snapshot } from '../../log/snapshot.ts'
import { orElse } from '../../model/errors.ts'
import { asCount, asList, asObject, asText, defined, type Fields } from '../../model/json.ts'
import { lineReader } from '../write-back.ts'
import type { Change } from './journal.ts'
import type { RawMessage, StoredMessage } from './session.ts'

/** The lines of a change, numbered from `nth` on. */
export function recordsOf(change: Change, nth: number): SourceRecord[] {
  const lines: Fields[] =
    change.type === 'message'
      ? [
          { type: 'message', message: change.message.raw },
          ...change.message.parts.map(({ raw }) => ({ type: 'part', part: raw })),
        ]
      : [defined(change)]
  return lines.map((fields, index) => ({ fields, nth: nth + index, line: 0 }))
}

/** A stored log is untrusted too, so each field is given its type. A line of another kind gives nothing. */
function changeOf({ type, to, time, updated, parts, title }: Fields): Change | [] {
  if (type === 'prune') return { type, parts: asList(parts).map(asText), time: asCount(time) }
  if (type === 'title') return { type, title: asText(title), updated: asCount(updated) }
  if (type !== 'revert') return []
  return { type, to: asText(to) || undefined, time: asCount(time) || undefined, updated: asCount(updated) }
}

/** The journal behind all branches of an earlier import. */
export function keptJournal(earlier: Snapshot, parse: (raw: RawMessage) => StoredMessage): Change[] {
  // A line whose blob is missing then differs from the source's, as it should.
  const linesOf = lineReader((ref) => orElse(() => earlier.blob(ref), new Uint8Array()))
  // No line here repeats a request, so none needs the state.
  const fold = new Fold()
  const lines = [...earlier.read()].flatMap((event) => linesOf(event, fold)).toSorted((a, b) => a.nth - b.nth)
  const grouped: { line: Fields; parts: Fields[] }[] = []
  for (const { line } of lines) {
    if (line.type === 'part') grouped.at(-1)?.parts.push(asObject(line.part))
    else grouped.push({ line, parts: [] })
  }
  return grouped.flatMap(({ line, parts }) =>
    line.type === 'message'
      ? { type: 'message', message: parse({ info: asObject(line.message), parts }) }
      : changeOf(line),
  )
}

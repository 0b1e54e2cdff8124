// Recognises a pi session, and says whose fork it is.
import type { SourceRecord } from '../../io/records.ts'
import { asText, defined, omit } from '../../model/json.ts'
import { Damage } from '../damage.ts'
import { timeOf } from '../scribe.ts'
import type { Importer } from '../source.ts'
import { convertEntries } from './convert.ts'

/** Some builds keep a title on the first line, and write it anew in place. So it is no event. */
function fromHeader(records: SourceRecord[]): SourceRecord[] {
  return records.slice(records[0]?.fields.type === 'title' ? 1 : 0)
}

/** A fork names its parent by the path of its file, which ends in the id. */
function identify(first: SourceRecord[]): { id: string; createdAt: number; parent?: string } {
  const { id, timestamp, parentSession, branchedFrom } = fromHeader(first)[0]!.fields
  const path = asText(parentSession ?? branchedFrom)
  return {
    id: asText(id),
    createdAt: timeOf(timestamp) ?? 0,
    parent: path ? path.replace(/^.*[_\\/]|\.jsonl$/g, '') : undefined,
  }
}

/** pi sessions, versions 1 to 3. Their lines form a tree, so a file is held in memory. */
export const pi: Importer = {
  format: 'pi',

  recognises(first) {
    const { type, id, timestamp } = fromHeader(first)[0]?.fields ?? {}
    return type === 'session' && typeof id === 'string' && timestamp !== undefined
  },

  kinship: identify,

  read(file, first) {
    const { id, createdAt, parent } = identify(first)
    const damage = new Damage()
    const records = fromHeader([...file.records(damage.add)])
    const above = first[0]!.line < records[0]!.line ? [first[0]!.fields] : undefined
    const details = defined({ header: omit(records[0]!.fields, 'type', 'id'), above })
    const events = (): ReturnType<typeof convertEntries> =>
      convertEntries(records, createdAt, parent !== undefined, damage)
    return [
      {
        id,
        createdAt,
        details,
        inherits: parent === undefined ? undefined : { id: parent },
        damage,
        isConverted: true,
        events,
      },
    ]
  },
}

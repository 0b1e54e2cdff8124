// Recognises a pi session, and says whose fork it is.
import type { SourceRecord } from '../../io/records.ts'
import { defined, omit } from '../../model/json.ts'
import { Damage } from '../damage.ts'
import { fitted, LineShapes } from '../line-shapes.ts'
import { timeOf } from '../time.ts'
import type { LineImporter } from '../line-importer.ts'
import { convertEntries } from './convert.ts'
import { Header } from './schemas.ts'
import { sessionDirs } from './settings.ts'

/** Some builds keep a title on the first line, and write it anew in place. So it is no event. */
function fromHeader(records: SourceRecord[]): SourceRecord[] {
  return records.slice(records[0]?.fields.type === 'title' ? 1 : 0)
}

/** A fork names its parent by the path of its file, which ends in the id. */
function identify(first: SourceRecord[]): { id: string; createdAt: number; parent?: string } {
  const { fields } = fromHeader(first)[0]!
  const { id, parentSession, branchedFrom } = fitted(Header, fields)
  const path = parentSession ?? branchedFrom
  return {
    id: id!,
    createdAt: timeOf(fields.timestamp) ?? 0,
    parent: path ? path.replace(/^.*[_\\/]|\.jsonl$/g, '') : undefined,
  }
}

/** pi sessions, versions 1 to 3. */
export const pi: LineImporter = {
  format: 'pi',

  homes: sessionDirs,

  recognises(first) {
    const { type, id, timestamp } = fromHeader(first)[0]?.fields ?? {}
    return type === 'session' && typeof id === 'string' && timestamp !== undefined
  },

  kinship: identify,

  read(file, first, chapters) {
    const { id, createdAt, parent } = identify(first)
    const damage = new Damage()
    const shapes = new LineShapes(damage.notes, 'pi format')
    const header = fromHeader(first)[0]!
    const above = header === first[0] ? undefined : [first[0]!.fields]
    const details = defined({ header: omit(header.fields, 'type', 'id'), above })
    const events = (): ReturnType<typeof convertEntries> => {
      damage.restart()
      return convertEntries(header, file.records(damage.add), {
        createdAt,
        isFork: parent !== undefined,
        damage,
        shapes,
        chapters,
      })
    }
    return [
      {
        id,
        createdAt,
        details,
        hasHeaderLine: true,
        inherits: parent === undefined ? undefined : { id: parent },
        damage,
        isConverted: true,
        events,
      },
    ]
  },
}

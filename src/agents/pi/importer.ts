// Recognises a pi session, and says whose fork it is.
import { join } from 'node:path'
import type { SourceRecord } from '../../io/records.ts'
import { asText, defined, omit } from '../../model/json.ts'
import { Damage } from '../damage.ts'
import { timeOf } from '../time.ts'
import type { LineImporter } from '../line-importer.ts'
import { convertEntries } from './convert.ts'
import { agentDir } from './settings.ts'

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

/** pi sessions, versions 1 to 3. */
export const pi: LineImporter = {
  format: 'pi',

  homes: (machine) => [machine.env.PI_CODING_AGENT_SESSION_DIR || [], join(agentDir(machine), 'sessions')].flat(),

  recognises(first) {
    const { type, id, timestamp } = fromHeader(first)[0]?.fields ?? {}
    return type === 'session' && typeof id === 'string' && timestamp !== undefined
  },

  kinship: identify,

  read(file, first, chapters) {
    const { id, createdAt, parent } = identify(first)
    const damage = new Damage()
    const header = fromHeader(first)[0]!
    const above = header === first[0] ? undefined : [first[0]!.fields]
    const details = defined({ header: omit(header.fields, 'type', 'id'), above })
    const events = (): ReturnType<typeof convertEntries> => {
      damage.restart()
      return convertEntries(header, file.records(damage.add), {
        createdAt,
        isFork: parent !== undefined,
        damage,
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

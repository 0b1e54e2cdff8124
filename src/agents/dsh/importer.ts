// Recognises a dsh log, and finds the sessions in it.
import { join } from 'node:path'
import { xxh64 } from '../../io/hash.ts'
import type { SourceRecord } from '../../io/records.ts'
import { DslError } from '../../model/errors.ts'
import { type Fields, isCount, omit } from '../../model/json.ts'
import { Damage } from '../damage.ts'
import type { LineImporter } from '../line-importer.ts'
import { LineShapes } from '../line-shapes.ts'
import { timeOf } from '../time.ts'
import { passesOver } from './directory.ts'
import { planLog, strandEvents } from './log.ts'

type Header = Fields & { version: number; id: string; createdAt: number }

const NEWEST_VERSION = 4

function readHeader({ fields, line }: SourceRecord, file: string): Header {
  const { version, id, createdAt } = fields
  if (!isCount(version) || version > NEWEST_VERSION) {
    throw new DslError(
      'UNSUPPORTED_FORMAT',
      `the log has dsh format ${JSON.stringify(version)}, and dsl reads 0 to ${NEWEST_VERSION}`,
      {
        file,
        line,
        remedy: 'Upgrade dsl.',
      },
    )
  }
  if (typeof id !== 'string' || !Number.isSafeInteger(createdAt)) {
    throw new DslError('BAD_SOURCE', 'the header needs an id and a createdAt', {
      file,
      line,
      remedy: 'Restore the file from a backup.',
    })
  }
  return fields as Header
}

/** Late format 4 does not name a fork's parent. This hash of the first event finds the sessions that begin the same way. */
function startOf([, event]: SourceRecord[]): string {
  const { type, time, data } = event?.fields ?? {}
  return xxh64(JSON.stringify([type, time, data]))
}

/** DeepSeek Harness, formats 0 to 4. */
export const dsh: LineImporter = {
  format: 'dsh',

  homes: ({ env, home }) => [join(env.DSH_HOME || join(home, '.dsh'), 'sessions')],

  passesOver,

  recognises: ([first]) =>
    first!.fields.type === 'session' && 'version' in first!.fields && 'createdAt' in first!.fields,

  kinship(first, path) {
    const { id, createdAt, parentSession } = readHeader(first[0]!, path)
    const parent = typeof parentSession === 'string' ? parentSession : undefined
    return { id, createdAt, parent, start: startOf(first), startedAt: timeOf(first[1]?.fields.time) }
  },

  read(file, first) {
    const header = readHeader(first[0]!, file.path)
    const { id, createdAt, version } = header
    const parent = typeof header.parentSession === 'string' ? header.parentSession : undefined
    const plan = planLog(file)
    const seedLength = isCount(header.seedLength) ? header.seedLength : undefined
    const count = header.isSeeded ? plan.seedMarker : seedLength
    const start = startOf(first)
    return plan.live.map((strand) => {
      const damage = new Damage()
      const shapes = new LineShapes(damage.notes, 'dsh format')
      if (plan.live.length > 1)
        damage.notes.add(`${plan.live.length} writers went on from the same seq, and each one's work is kept`)
      return {
        id,
        createdAt,
        // Converting a log to a newer format renumbers it, and the maker's snapshots share ids.
        details: {
          version,
          edition: `${version} ${createdAt}`,
          start,
          header: omit(header, 'type', 'version', 'id', 'createdAt'),
        },
        hasHeaderLine: true,
        inherits: count === undefined ? undefined : { id: parent, count },
        subagentOf: parent !== undefined && header.origin !== undefined ? { id: parent } : undefined,
        damage,
        events: () => strandEvents(file, header, plan, strand, { damage, shapes }),
      }
    })
  },
}

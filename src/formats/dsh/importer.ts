import { DslError, located } from '../../model/errors.ts'
import type { SessionEvent } from '../../model/events.ts'
import { type Fields, isCount, isObject, omit } from '../../model/json.ts'
import { checkShape } from '../../model/shapes.ts'
import { Fold } from '../../projection/fold.ts'
import { xxh64 } from '../../storage/hash.ts'
import type { SourceFile, SourceRecord } from '../input/records.ts'
import type { Importer, SourceEvent, SourceSession } from '../source.ts'
import { convertEvent } from './convert.ts'
import { expandRow, rowSpan } from './rows.ts'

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

function* convertRows(file: SourceFile, header: Header): Generator<SourceEvent> {
  const fold = new Fold()
  const conversion = { version: header.version, sessionId: header.id, file, surface: fold.surface }
  let [due, time] = [0, header.createdAt]
  const records = file.records(({ problem, line, unfinished }) => {
    if (!unfinished) throw new DslError('BAD_SOURCE', problem, { file: file.path, line })
  })
  records.next()
  for (const { fields, line } of records) {
    try {
      const span = rowSpan(fields, due)
      if (span?.seq !== due) throw new DslError('BAD_SOURCE', `seq ${due} is due here`)
      for (const original of expandRow(fields, due, time)) {
        const event = convertEvent(original, conversion)
        fold.apply(checkShape(event as SessionEvent))
        ;[due, time] = [due + 1, event.time]
        yield { ...event, line }
      }
    } catch (error) {
      throw located(error, { file: file.path, line, remedy: 'Restore the file from a backup.' })
    }
  }
}

function inheritedCount(file: SourceFile, header: Header): number | undefined {
  if (!header.isSeeded) return isCount(header.seedLength) ? header.seedLength : undefined
  let count: number | undefined
  for (const { type, data, seq } of convertRows(file, header)) {
    if (type === 'session/end-seed' && isObject(data) && data.inherited === true) count = seq
  }
  return count
}

/** DeepSeek Harness, formats 0 to 4. */
export const dsh: Importer = {
  format: 'dsh',

  recognises: ([first]) =>
    first!.fields.type === 'session' && 'version' in first!.fields && 'createdAt' in first!.fields,

  kinship([first], path) {
    const { id, createdAt, parentSession } = readHeader(first!, path)
    return { id, createdAt, parent: typeof parentSession === 'string' ? parentSession : undefined }
  },

  read(file, first) {
    const header = readHeader(first[0]!, file.path)
    const { id, createdAt, version } = header
    const parent = typeof header.parentSession === 'string' ? header.parentSession : undefined
    const count = inheritedCount(file, header)
    const { type, time, data } = first[1]?.fields ?? {}
    const session: SourceSession = {
      id,
      createdAt,
      // Late format 4 does not name a fork's parent. `start` finds the sessions that begin the same way.
      details: {
        version,
        start: xxh64(JSON.stringify([type, time, data])),
        header: omit(header, 'type', 'version', 'id', 'createdAt'),
      },
      inherits: count === undefined ? undefined : { id: parent, count },
      subagentOf: parent !== undefined && header.origin !== undefined ? { id: parent } : undefined,
      notes: new Set(),
      events: () => convertRows(file, header),
    }
    return [session]
  },
}

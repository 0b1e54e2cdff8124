// Reads sessions from opencode's database, in the form that `opencode export` gives them.
import type { SourceFile } from '../../io/records.ts'
import { type Query, readDatabase } from '../../io/sqlite.ts'
import { DslError } from '../../model/errors.ts'
import { addTo, asObject, defined, type Fields, isObject, parseJson, tryParseJson } from '../../model/json.ts'
import type { Damage } from '../damage.ts'
import type { Log } from '../source.ts'
import type { RawMessage, RawSession } from './session.ts'

function tablesOf(query: Query): unknown[] {
  return query(`SELECT name FROM sqlite_schema WHERE type = 'table'`).map(({ name }) => name)
}

export function holdsSessions(file: SourceFile): boolean {
  const tables = readDatabase(file, tablesOf)
  return ['session', 'message', 'part'].every((name) => tables.includes(name))
}

/** `octet_length` reads no content, so this costs little even where the rows are large. */
const summaryOf = (table: string): string =>
  `(SELECT session_id AS id, count(*) || ' ' || max(time_updated) AS stamp, sum(octet_length(data)) AS size FROM ${table} GROUP BY 1)`

export function logsIn(file: SourceFile): Log[] {
  const rows = readDatabase(file, (query) =>
    query(`
      SELECT s.id, s.parent_id, s.time_created, coalesce(m.size, 0) + coalesce(p.size, 0) AS size,
        hex(json_array(s.time_updated, s.title, s.revert ->> 'messageID', m.stamp, p.stamp)) AS stamp
      FROM session s LEFT JOIN ${summaryOf('message')} m USING (id) LEFT JOIN ${summaryOf('part')} p USING (id)`),
  )
  return rows.map(({ id, parent_id: parent, time_created: createdAt, size, stamp }) => ({
    id: String(id),
    parent: parent === null ? undefined : String(parent),
    createdAt: Number(createdAt),
    part: { stamp: `${size} ${stamp}`, size: Number(size) },
  }))
}

/** A row's JSON. One that cannot be read is set aside. */
function dataOf({ data }: Fields, damage: Damage): Fields | undefined {
  try {
    const value = parseJson(String(data))
    if (isObject(value)) return value
  } catch (error) {
    if (!(error instanceof DslError)) throw error
  }
  damage.notes.add('some of its rows are damaged; their bytes are kept in set-aside/')
  damage.keep(Buffer.from(String(data)))
  return undefined
}

function messagesOf(query: Query, sessionID: string, damage: Damage): RawMessage[] {
  const parts = new Map<unknown, Fields[]>()
  for (const row of query('SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id', sessionID)) {
    const data = dataOf(row, damage)
    if (data) addTo(parts, row.message_id, { ...data, id: row.id, sessionID, messageID: row.message_id })
  }
  return query('SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id', sessionID).map((row) => ({
    info: { ...dataOf(row, damage), id: row.id, sessionID },
    parts: parts.get(row.id) ?? [],
  }))
}

const REMOVALS = `FROM event WHERE aggregate_id = ?1 AND type GLOB 'message.removed.*'`

/** A revert deletes its messages at the next prompt. Newer versions still have them in the table of events. */
function removedFrom(query: Query, id: string, damage: Damage): RawMessage[][] {
  const removals = query(`SELECT seq, data ->> 'messageID' AS id ${REMOVALS} ORDER BY seq`, id)
  if (removals.length === 0) return []
  const updates = query(
    `SELECT data FROM event WHERE aggregate_id = ?1 AND type GLOB 'message.*updated.*'
      AND coalesce(data ->> '$.info.id', data ->> '$.part.messageID') IN (SELECT data ->> 'messageID' ${REMOVALS})
    ORDER BY seq`,
    id,
  )
  const [infos, latestParts] = [new Map<unknown, Fields>(), new Map<string, Fields>()]
  for (const { info, part } of updates.map((row) => dataOf(row, damage) ?? {})) {
    if (isObject(info)) infos.set(info.id, info)
    else if (isObject(part)) latestParts.set(String(part.id), part)
  }
  const parts = new Map<unknown, Fields[]>()
  for (const [, part] of [...latestParts].toSorted(([a], [b]) => (a < b ? -1 : 1))) addTo(parts, part.messageID, part)
  const reverts: RawMessage[][] = []
  for (const [index, { seq, id: message }] of removals.entries()) {
    // One revert removes its messages one right after the other.
    if (removals[index - 1]?.seq !== Number(seq) - 1) reverts.push([])
    if (infos.has(message)) reverts.at(-1)!.push({ info: infos.get(message)!, parts: parts.get(message) ?? [] })
  }
  return reverts
}

/** A fork names no parent, but its copies keep their times. The oldest session with the last of those is its parent. */
function originalOf(query: Query, id: string, createdAt: number): string | undefined {
  const [last] = query(
    'SELECT max(time_created) AS time FROM message WHERE session_id = ? AND time_created < ?',
    id,
    createdAt,
  )
  if (last!.time === null) return undefined
  const [original] = query(
    `SELECT id FROM session s WHERE time_created < ?
      AND EXISTS (SELECT 1 FROM message WHERE session_id = s.id AND time_created = ?) ORDER BY time_created LIMIT 1`,
    createdAt,
    Number(last!.time),
  )
  return original && String(original.id)
}

const NEWER_TABLE = 'session_message'

/** Never reads the other tables, which hold the user's logins. */
export function readSession(file: SourceFile, id: string, damage: Damage): RawSession {
  return readDatabase(file, (query) => {
    const [row] = query('SELECT * FROM session WHERE id = ?', id)
    if (!row)
      throw new DslError('FILES_CHANGED', 'a session was deleted during the import', { remedy: 'Import again.' })
    const tables = tablesOf(query)
    const newer = `SELECT 1 FROM ${NEWER_TABLE} WHERE session_id = ? AND type = 'assistant' LIMIT 1`
    const messages = messagesOf(query, id, damage)
    if (messages.length === 0 && tables.includes(NEWER_TABLE) && query(newer, id).length > 0)
      damage.notes.add(`the messages of some sessions are in the table ${NEWER_TABLE}, which dsl does not read`)
    const info = defined({
      id,
      parentID: row.parent_id ?? undefined,
      directory: row.directory,
      title: row.title,
      version: row.version,
      revert: row.revert ? asObject(tryParseJson(String(row.revert))) : undefined,
      time: { created: row.time_created, updated: row.time_updated },
    })
    return {
      info,
      messages,
      removed: tables.includes('event') ? removedFrom(query, id, damage) : [],
      forkOf: originalOf(query, id, Number(row.time_created)),
    }
  })
}

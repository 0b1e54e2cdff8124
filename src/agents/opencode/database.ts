// Reads sessions from opencode's database, in the form that `opencode export` gives them.
import { xxh64 } from '../../io/hash.ts'
import type { SourceFile } from '../../io/records.ts'
import { type Query, readDatabase } from '../../io/sqlite.ts'
import { DslError, orElse } from '../../model/errors.ts'
import { addTo, defined, type Fields, isObject, parseJson, tryParseJson } from '../../model/json.ts'
import type { Damage } from '../damage.ts'
import type { Log } from '../source.ts'
import type { RawMessage, RawSession } from './session.ts'

function tablesOf(query: Query): unknown[] {
  return query(1, `SELECT name FROM sqlite_schema WHERE type = 'table'`).flat()
}

export function holdsSessions(file: SourceFile): boolean {
  const tables = readDatabase(file, tablesOf)
  return ['session', 'message', 'part'].every((name) => tables.includes(name))
}

/** `octet_length` reads no content, so this costs little even where the rows are large. */
const summaryOf = (table: string): string =>
  `(SELECT session_id AS id, count(*) AS count, max(time_updated) AS time, sum(octet_length(data)) AS size
    FROM ${table} GROUP BY 1)`

export function listSessions(file: SourceFile): Log[] {
  const sql = `SELECT s.id, s.parent_id, s.time_created, coalesce(m.size, 0) + coalesce(p.size, 0),
      max(s.time_updated, coalesce(m.time, 0), coalesce(p.time, 0)),
      json_array(s.time_updated, s.title, s.revert, m.count, m.time, p.count, p.time)
    FROM session s LEFT JOIN ${summaryOf('message')} m USING (id) LEFT JOIN ${summaryOf('part')} p USING (id)`
  return readDatabase(file, (query) => query(6, sql)).map(([id, parent, createdAt, size, updatedAt, state]) => ({
    id: String(id),
    parent: parent === null ? undefined : String(parent),
    createdAt: Number(createdAt),
    oneOfMany: { stamp: xxh64(`${size} ${state}`), size: Number(size), updatedAt: Number(updatedAt) },
  }))
}

/** A row's JSON. One that cannot be read is set aside. */
function dataOf(data: unknown, damage: Damage): Fields | undefined {
  const value = orElse(() => parseJson(String(data)), undefined)
  if (isObject(value)) return value
  damage.notes.add('some of its rows are damaged; their bytes are kept in set-aside/')
  damage.keep(Buffer.from(String(data)))
  return undefined
}

function messagesOf(query: Query, sessionID: string, damage: Damage): RawMessage[] {
  const parts = new Map<unknown, Fields[]>()
  const partRows = query(3, 'SELECT id, message_id, data FROM part WHERE session_id = param(0) ORDER BY id', sessionID)
  for (const [id, messageID, json] of partRows) {
    const data = dataOf(json, damage)
    if (data) addTo(parts, messageID, { ...data, id, sessionID, messageID })
  }
  const rows = query(2, 'SELECT id, data FROM message WHERE session_id = param(0) ORDER BY time_created, id', sessionID)
  return rows.map(([id, json]) => ({ info: { ...dataOf(json, damage), id, sessionID }, parts: parts.get(id) ?? [] }))
}

const eventsOf = (type: string): string =>
  `FROM event WHERE aggregate_id = param(0) AND type GLOB '${type}.*' AND json_valid(data)`

/** A revert deletes its messages at the next prompt. Newer versions still have them in the table of events. */
function removedFrom(query: Query, id: string, damage: Damage): RawMessage[][] {
  const removals = query(2, `SELECT seq, data ->> 'messageID' ${eventsOf('message.removed')} ORDER BY seq`, id)
  if (removals.length === 0) return []
  const updates = `SELECT data ${eventsOf('message.*updated')}
    AND coalesce(data ->> '$.info.id', data ->> '$.part.messageID') IN (SELECT data ->> 'messageID' ${eventsOf('message.removed')})
    ORDER BY seq`
  const [infos, latestParts] = [new Map<unknown, Fields>(), new Map<string, Fields>()]
  for (const { info, part } of query(1, updates, id).map(([json]) => dataOf(json, damage) ?? {})) {
    if (isObject(info)) infos.set(info.id, info)
    else if (isObject(part)) latestParts.set(String(part.id), part)
  }
  const parts = new Map<unknown, Fields[]>()
  for (const [, part] of [...latestParts].toSorted(([a], [b]) => (a < b ? -1 : 1))) addTo(parts, part.messageID, part)
  const reverts: RawMessage[][] = []
  for (const [index, [seq, message]] of removals.entries()) {
    // One revert removes its messages one right after the other.
    if (removals[index - 1]?.[0] !== Number(seq) - 1) reverts.push([])
    if (infos.has(message)) reverts.at(-1)!.push({ info: infos.get(message)!, parts: parts.get(message) ?? [] })
  }
  return reverts
}

/** A fork names no parent, but its copies keep their times. The oldest session with the last of those is its parent. */
function originalOf(query: Query, id: string, createdAt: number): string | undefined {
  const lastCopy = 'SELECT max(time_created) FROM message WHERE session_id = param(0) AND time_created < param(1)'
  const [time] = query(1, lastCopy, id, createdAt).flat()
  if (time === null) return undefined
  const oldest = `SELECT id FROM session s WHERE time_created < param(0)
    AND EXISTS (SELECT 1 FROM message WHERE session_id = s.id AND time_created = param(1)) ORDER BY time_created LIMIT 1`
  return query(1, oldest, createdAt, Number(time)).flat().map(String)[0]
}

/** opencode has begun to move its messages to this table, in another form. */
const NEWER_TABLE = 'session_message'

function usesNewerTable(query: Query, id: string): boolean {
  return (
    query(1, `SELECT 1 FROM ${NEWER_TABLE} WHERE session_id = param(0) AND type = 'assistant' LIMIT 1`, id).length > 0
  )
}

/** The other tables hold the user's logins, and are never read. */
export function readSession(file: SourceFile, id: string, damage: Damage): RawSession {
  return readDatabase(file, (query) => {
    const columns = 'parent_id, directory, title, version, revert, time_created, time_updated'
    const [row] = query(7, `SELECT ${columns} FROM session WHERE id = param(0)`, id)
    if (!row)
      throw new DslError('FILES_CHANGED', 'a session was deleted during the import', { remedy: 'Import again.' })
    const [parentID, directory, title, version, revert, created, updated] = row.map((value) => value ?? undefined)
    const tables = tablesOf(query)
    const messages = messagesOf(query, id, damage)
    if (messages.length === 0 && tables.includes(NEWER_TABLE) && usesNewerTable(query, id))
      damage.notes.add(`the messages of some sessions are in the table ${NEWER_TABLE}, which dsl does not read`)
    const own = { id, parentID, directory, title, version, time: { created, updated } }
    return {
      info: defined({ ...own, revert: revert && (tryParseJson(String(revert)) ?? revert) }),
      messages,
      removed: tables.includes('event') ? removedFrom(query, id, damage) : [],
      forkOf: originalOf(query, id, Number(created)),
    }
  })
}

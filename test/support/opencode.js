// A small invented opencode database, written as opencode writes it: in WAL mode, with rows that change in place.
import { join } from 'node:path'
import { DatabaseSync } from '@photostructure/sqlite'

const TABLES = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = OFF;
  CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, version TEXT, revert TEXT,
    time_created INTEGER, time_updated INTEGER);
  CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
  CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
  CREATE INDEX message_session ON message (session_id, time_created, id);
  CREATE INDEX part_session ON part (session_id);`

const EVENTS = `CREATE TABLE event (aggregate_id TEXT, seq INTEGER PRIMARY KEY, type TEXT, data TEXT);
  CREATE INDEX event_type ON event (aggregate_id, type, seq);`

export const TOKENS = { total: 118, input: 10, output: 5, reasoning: 3, cache: { read: 100, write: 0 } }

/** Older versions have no table of events. */
export function opencodeDatabase(dir, { name = 'opencode.db', hasEvents = true, clock = Date.UTC(2026, 0, 1) } = {}) {
  const path = join(dir, name)
  const db = new DatabaseSync(path)
  db.exec(TABLES + (hasEvents ? EVENTS : ''))
  const literal = (value) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value))
  // A prepared statement would keep the database open after `close`.
  const run = (sql, ...values) => db.exec(sql.replaceAll('?', () => literal(values.shift())))
  const now = () => (clock += 10)
  const idOf = (kind) => `${kind}_${now().toString(16)}InventedForTest`

  function session(id, { parent = null, title = 'New session - 2026-01-01T00:00:00.000Z' } = {}) {
    run(`INSERT INTO session VALUES (?, ?, '/work/shop', ?, '1.19.5', NULL, ?, ?)`, id, parent, title, now(), clock)
    const messages = []
    const time = { created: clock, updated: clock }
    let revert
    const publish = (type, data) =>
      hasEvents && run('INSERT INTO event VALUES (?, NULL, ?, ?)', id, `${type}.1`, JSON.stringify(data))
    const touch = () =>
      run(
        'UPDATE session SET revert = ?, time_updated = ? WHERE id = ?',
        revert ? JSON.stringify(revert) : null,
        (time.updated = now()),
        id,
      )

    /** Writes a message and its parts as they are now. */
    function save(message) {
      const { id: messageID, sessionID: _session, ...info } = message.info
      run('REPLACE INTO message VALUES (?, ?, ?, ?, ?)', messageID, id, info.time.created, now(), JSON.stringify(info))
      publish('message.updated', { info: message.info })
      for (const part of message.parts) {
        Object.assign(part, { id: part.id ?? idOf('prt'), sessionID: id, messageID })
        const { id: partId, sessionID: _id, messageID: _message, ...data } = part
        run('REPLACE INTO part VALUES (?, ?, ?, ?, ?, ?)', partId, messageID, id, clock, clock, JSON.stringify(data))
        publish('message.part.updated', { part })
      }
      return message
    }

    function add(info, parts) {
      const message = { info: { id: idOf('msg'), sessionID: id, time: { created: clock }, ...info }, parts }
      messages.push(message)
      return save(message)
    }

    function removeFrom(index) {
      for (const { info } of messages.splice(index)) {
        run('DELETE FROM message WHERE id = ?', info.id)
        run('DELETE FROM part WHERE message_id = ?', info.id)
        publish('message.removed', { messageID: info.id })
      }
    }

    function prompt(...parts) {
      const from = revert ? messages.findIndex(({ info }) => info.id === revert.messageID) : messages.length
      removeFrom(from)
      revert = undefined
      touch()
      return add(
        { role: 'user' },
        parts.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part)),
      )
    }

    /** An answer that is under way. Each of `commands` is a call of the shell tool. */
    function begin(text, commands = [], more = {}) {
      const parentID = messages.findLast(({ info }) => info.role === 'user').info.id
      const calls = commands.map((command) => ({
        type: 'tool',
        tool: 'bash',
        callID: idOf('call'),
        state: { status: 'running', input: { command }, time: { start: clock + 100 } },
      }))
      const info = { role: 'assistant', parentID, providerID: 'anthropic', modelID: 'claude-sonnet-4-6', ...more }
      Object.assign(info, { tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } }, cost: 0 })
      return add(info, [{ type: 'step-start' }, { type: 'text', text, time: { end: clock } }, ...calls])
    }

    function finish(message, tokens = TOKENS) {
      const calls = message.parts.filter(({ type }) => type === 'tool')
      for (const { state } of calls) {
        const metadata = { exit: Number(state.input.command === 'false'), ...state.metadata }
        Object.assign(state, { status: 'completed', output: `ran ${state.input.command}`, metadata })
        state.time.end = clock += 100
      }
      message.parts.push({ type: 'step-finish', tokens, cost: 0.25 })
      Object.assign(message.info, { tokens, cost: 0.25 })
      message.info.finish = calls.length > 0 ? 'tool-calls' : 'stop'
      message.info.time.completed = now()
      return save(message)
    }

    return {
      messages,
      add,
      save,
      removeFrom,
      prompt,
      begin,
      finish,
      answer: (...args) => finish(begin(...args)),
      /** Without a message, it undoes the revert. */
      revert(message) {
        revert = message && { messageID: message.info.id }
        touch()
      },
      prune(message) {
        for (const { state } of message.parts) if (state?.status === 'completed') state.time.compacted ??= now()
        save(message)
      },
      rename: (name) => run('UPDATE session SET title = ? WHERE id = ?', (title = name), id),
      /** What `opencode export` prints. */
      exported() {
        const info = { id, directory: '/work/shop', title, version: '1.19.5', revert, time }
        return JSON.stringify({ info, messages }, null, 2)
      },
    }
  }
  return { path, session, run, close: () => db.isOpen && db.close() }
}

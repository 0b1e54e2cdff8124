// Recognises opencode's database and its exports, and finds the sessions in them.
import { basename, dirname, join, resolve } from 'node:path'
import * as v from 'valibot'
import { readDocument, startOf } from '../../io/document.ts'
import type { SourceFile } from '../../io/records.ts'
import { isDatabase, walOf } from '../../io/sqlite.ts'
import { DslError, orElse } from '../../model/errors.ts'
import { defined, freezeJson } from '../../model/json.ts'
import { Damage } from '../damage.ts'
import { anyObject, LineShapes } from '../line-shapes.ts'
import { DEFERRED } from '../pauses.ts'
import { savedOutputsIn } from '../saved-outputs.ts'
import type { Importer, SourceSession } from '../source.ts'
import { dataDirOf } from './agent.ts'
import { Converter } from './convert.ts'
import { holdsSessions, listSessions, readSession } from './database.ts'
import { type Journal, journalOf } from './journal.ts'
import { keptJournal } from './kept-journal.ts'
import { parseInfo, parseMessage, type RawMessage, type RawSession, type StoredMessage } from './session.ts'

const DATABASE = 'opencode.db'

/** A build of another channel than the usual one has a database of its own. */
const isDatabaseName = (name: string): boolean => /^opencode(-[\w.-]+)?\.db$/.test(name)

const isExport = (file: SourceFile): boolean => /^\s*\{\s*"info"\s*:\s*\{[^]*"ses_/.test(startOf(file))

const Export = v.object({
  info: v.looseObject({ id: v.string() }),
  messages: v.array(v.object({ info: anyObject, parts: v.array(anyObject) })),
})

function readExport(file: SourceFile): RawSession {
  const document = freezeJson(readDocument(file, "Import opencode's database."))
  const { success, output, issues } = v.safeParse(Export, document, { abortEarly: true })
  if (success) return { ...output, removed: [] }
  throw new DslError('BAD_SOURCE', `the export has no ${v.getDotPath(issues[0])} in the form that dsl knows`, {
    remedy: 'Export the session again. If that gives the same, a newer dsl may read it.',
  })
}

function sourceOf({ disk, path }: SourceFile, raw: RawSession, damage: Damage): SourceSession {
  const shapes = new LineShapes(damage.notes, 'opencode', 'message')
  const info = parseInfo(raw.info, shapes)
  const createdAt = info.time?.created ?? 0
  const parser = (): ((message: RawMessage) => StoredMessage) => {
    let number = 0
    return (message) => parseMessage(message, ++number, shapes, info.version)
  }
  const parse = parser()
  const state = { info, messages: raw.messages.map(parse), removed: raw.removed.map((some) => some.map(parse)) }
  const whole = journalOf(state, [])!
  if (whole.isDeferred) damage.notes.add(DEFERRED)
  const withJournal = ({ changes }: Journal): SourceSession => ({
    id: info.id!,
    createdAt,
    details: defined({ cwd: info.directory, version: info.version }),
    // A fork gives its copies new ids, so none of its events is its parent's.
    inherits: raw.forkOf === undefined ? undefined : { id: raw.forkOf, count: 0 },
    subagentOf: info.parentID === undefined ? undefined : { id: info.parentID },
    damage,
    isConverted: true,
    events: () => new Converter(createdAt, savedOutputsIn(disk, dirname(path), 'tool-output', damage)).events(changes),
    after: (earlier) => withJournal(journalOf(state, keptJournal(earlier, parser())) ?? whole),
  })
  return withJournal(whole)
}

/** opencode's SQLite database, and what `opencode export` prints. */
export const opencode: Importer = {
  format: 'opencode',

  homes(machine) {
    const dir = dataDirOf(machine)
    const { OPENCODE_DB: own } = machine.env
    const names = [own && own !== ':memory:' ? own : DATABASE, ...machine.list(dir).filter(isDatabaseName)]
    return [...new Set(names.map((name) => resolve(dir, name)))]
  },

  mayBeLog: (file) =>
    isDatabaseName(basename(file.path)) ||
    (file.path.endsWith('.json') && orElse(() => Boolean(file.disk.stat(file.path)?.size) && isExport(file), false)),

  // The folders beside the database hold copies of the user's projects.
  passesOver: ({ disk, path, names }) =>
    names.includes(DATABASE) && names.includes('log')
      ? names.filter((name) => disk.stat(join(path, name))?.isDirectory)
      : [],

  recognises: (file) => isExport(file) || (isDatabase(file) && holdsSessions(file)),

  logsIn(file) {
    if (isDatabase(file)) return listSessions(file)
    const { id, createdAt, subagentOf } = sourceOf(file, { ...readExport(file), messages: [] }, new Damage())
    return [{ id, createdAt, parent: subagentOf?.id }]
  },

  companionsOf: (path) => (/\.(db|sqlite3?)$/.test(path) ? [walOf(path)] : []),

  read(file, log) {
    const damage = new Damage()
    return [sourceOf(file, log.oneOfMany ? readSession(file, log.id, damage) : readExport(file), damage)]
  },
}

// Reads another program's SQLite database, which that program may be writing.
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import { DslError } from '../model/errors.ts'
import { type Fields, sameJson } from '../model/json.ts'
import { startOf } from './document.ts'
import type { SourceFile } from './records.ts'

/** Runs a statement, and gives its rows. */
export type Query = (sql: string, ...parameters: (string | number)[]) => Fields[]

/** Node has had SQLite of its own only since version 22. */
const PACKAGE = '@photostructure/sqlite'
const load = createRequire(import.meta.url)

/** A reader waits only while a writer recovers or resets the write-ahead log. */
const BUSY_MS = 5000

export const isDatabase = (file: SourceFile): boolean => startOf(file).startsWith('SQLite format 3\0')

/** The latest changes to a database stand in its write-ahead log. */
export const walOf = (path: string): string => `${path}-wal`

function library(file: string): typeof import('@photostructure/sqlite') {
  try {
    return load(PACKAGE)
  } catch (cause) {
    throw new DslError('UNSUPPORTED_PLATFORM', 'dsl cannot read a SQLite database here', {
      file,
      remedy: `Install dsl with its optional package ${PACKAGE}, on Linux, macOS or Windows.`,
      cause,
    })
  }
}

/** Every query of `read` sees the same state of the database. */
export function readDatabase<T>({ disk, path }: SourceFile, read: (query: Query) => T): T {
  const { DatabaseSync } = library(path)
  const before = disk.stat(path)
  // Without a write-ahead log no program has the database open. SQLite would make one even to read, and leave it behind.
  const isIdle = !disk.stat(walOf(disk.realPath(path) ?? path))
  const url = `${pathToFileURL(path).href}?mode=ro${isIdle ? '&immutable=1' : ''}`
  let database: InstanceType<typeof DatabaseSync> | undefined
  try {
    const opened = (database = new DatabaseSync(url, { readOnly: true, timeout: BUSY_MS }))
    opened.exec('BEGIN')
    const result = read((sql, ...parameters) => opened.prepare(sql).all(...parameters) as Fields[])
    if (!isIdle || sameJson(before, disk.stat(path))) return result
    throw new DslError('FILES_CHANGED', 'the database changed while it was read', { file: path, remedy: 'Try again.' })
  } catch (error) {
    if (error instanceof DslError || !('errcode' in (error as Error))) throw error
    throw new DslError('BAD_SOURCE', `SQLite cannot read it: ${(error as Error).message}`, {
      file: path,
      remedy: 'If its own program still opens it, a newer dsl may read it. Otherwise restore it from a backup.',
    })
  } finally {
    database?.close()
  }
}

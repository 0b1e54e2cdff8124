// Reads another program's SQLite database, which that program may be writing.
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import { DslError } from '../model/errors.ts'
import { sameJson } from '../model/json.ts'
import { startOf } from './document.ts'
import type { SourceFile } from './records.ts'

/** Gives the rows of a SELECT as lists of `width` values. In `sql`, `param(0)` stands for the first parameter. */
export type Query = (width: number, sql: string, ...parameters: (string | number)[]) => unknown[][]

type Library = typeof import('@photostructure/sqlite')
type Database = InstanceType<Library['DatabaseSync']>

/** Node has had SQLite of its own only since version 22. */
const PACKAGE = '@photostructure/sqlite'
const load = createRequire(import.meta.url)

/** A reader waits only while a writer recovers or resets the write-ahead log. */
const BUSY_MS = 5000

export const isDatabase = (file: SourceFile): boolean => startOf(file).startsWith('SQLite format 3\0')

/** The latest changes to a database stand in its write-ahead log. */
export const walOf = (path: string): string => `${path}-wal`

function library(file: string): Library {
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

/**
 * The package frees a prepared statement only when it is collected, and until then `close` leaves the connection open,
 * with its locks and files. So a query goes through `exec`, and its values through functions.
 */
function queriesOn(database: Database): Query {
  let [rows, values]: [unknown[][], (string | number)[]] = [[], []]
  database.function('param', { deterministic: true }, (index: number) => values[index])
  database.function('emit', { varargs: true }, (...row: unknown[]) => rows.push(row))
  return (width, sql, ...parameters) => {
    const columns = Array.from({ length: width }, (_, index) => `c${index}`).join()
    ;[rows, values] = [[], parameters]
    database.exec(`WITH found (${columns}) AS MATERIALIZED (${sql}) SELECT emit(${columns}) FROM found`)
    return rows
  }
}

/** Every query of `read` sees the same state of the database. */
export function readDatabase<T>({ disk, path }: SourceFile, read: (query: Query) => T): T {
  const { DatabaseSync } = library(path)
  const before = disk.stat(path)
  // Without a write-ahead log no program has the database open. SQLite would make one even to read, and leave it behind.
  const isIdle = !disk.stat(walOf(disk.realPath(path) ?? path))
  const url = `${pathToFileURL(path).href}?mode=ro${isIdle ? '&immutable=1' : ''}`
  let database: Database | undefined
  try {
    database = new DatabaseSync(url, { readOnly: true, timeout: BUSY_MS })
    // Sorting must not spill another program's data into temporary files.
    database.exec('PRAGMA temp_store = MEMORY; BEGIN')
    const result = read(queriesOn(database))
    if (!isIdle || sameJson(before, disk.stat(path))) return result
    throw new DslError('FILES_CHANGED', 'the database changed while it was read', { file: path, remedy: 'Try again.' })
  } catch (error) {
    if (error instanceof DslError || !('errcode' in (error as Error))) throw error
    throw new DslError('BAD_SOURCE', `SQLite cannot read it: ${(error as Error).message}`, {
      file: path,
      remedy:
        !isIdle && !disk.stat(`${path}-shm`)
          ? 'SQLite must make an index of its -wal file. Copy both to a folder that you can write to.'
          : 'If its own program still opens it, a newer dsl may read it. Otherwise restore it from a backup.',
    })
  } finally {
    database?.close()
  }
}

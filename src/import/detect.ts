// Tells whose log a file is.
import { claudeCode } from '../agents/claude-code/importer.ts'
import { codex } from '../agents/codex/importer.ts'
import { dsh } from '../agents/dsh/importer.ts'
import { fromLines, openingOf } from '../agents/line-importer.ts'
import { opencode } from '../agents/opencode/importer.ts'
import { pi } from '../agents/pi/importer.ts'
import type { Importer, Log } from '../agents/source.ts'
import type { Disk } from '../io/disk.ts'
import { type SourceFile, sourceFile } from '../io/records.ts'
import { isDatabase } from '../io/sqlite.ts'
import { DslError } from '../model/errors.ts'
import { dslExport } from './own-export.ts'

/** Those that judge by a file's first bytes come first, since their files cannot be read as lines. */
export const IMPORTERS: Importer[] = [dslExport, opencode, ...[dsh, pi, codex, claudeCode].map(fromLines)]

/** The file is sound, and is no log. Agents keep journals and indexes beside theirs. */
export class NoLog extends DslError {}

export function detect(file: SourceFile): Importer {
  const importer = IMPORTERS.find((candidate) => candidate.recognises(file))
  if (importer) return importer
  const remedy =
    'dsl imports the JSONL logs of dsh, Claude Code, Codex and pi, one object a line, the database and exports of opencode, and its own JSON exports. For events in its own format, use "dsl append".'
  if (isDatabase(file))
    throw new NoLog('BAD_SOURCE', 'this is a SQLite database, but none that dsl knows', { file: file.path, remedy })
  const { first, damage } = openingOf(file)
  const problem =
    damage?.problem ?? (first.length > 0 ? 'this is not a session log that dsl knows' : 'the file is empty')
  const line = damage?.line ?? first[0]?.line
  throw new (damage ? DslError : NoLog)('BAD_SOURCE', problem, { file: file.path, line, remedy })
}

/** A log, with where it is and whose. It can be sent to another thread. */
export interface Found extends Log {
  path: string
  format: string
  size: number
}

export function importerOf({ format }: Found): Importer | undefined {
  return IMPORTERS.find((importer) => importer.format === format)
}

export function findLogs(disk: Disk, path: string): Found[] {
  const file = sourceFile(disk, path)
  const importer = detect(file)
  const { format } = importer
  return importer
    .logsIn(file)
    .map((log) => ({ ...log, path, format, size: log.oneOfMany?.size ?? disk.stat(path)?.size ?? 0 }))
}

/** The files that an import of this one may read too, and that change without it. */
export function companionsOf(path: string): string[] {
  return IMPORTERS.flatMap((importer) => importer.companionsOf?.(path) ?? [])
}

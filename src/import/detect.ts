// Tells whose log a file is.
import { claudeCode } from '../agents/claude-code/importer.ts'
import { codex } from '../agents/codex/importer.ts'
import { dsh } from '../agents/dsh/importer.ts'
import { pi } from '../agents/pi/importer.ts'
import type { Importer } from '../agents/source.ts'
import type { SourceDamage, SourceFile, SourceRecord } from '../io/records.ts'
import { DslError } from '../model/errors.ts'
import { dslExport, isExport } from './own-export.ts'

export const IMPORTERS: Importer[] = [dsh, pi, codex, claudeCode]

/** The file is sound, and is no log. Agents keep journals and indexes beside theirs. */
export class NoLog extends DslError {}

export function detect(file: SourceFile): { importer: Importer; first: SourceRecord[] } {
  const first: SourceRecord[] = []
  if (isExport(file)) return { importer: dslExport, first }
  let damage: SourceDamage | undefined
  for (const record of file.records((found) => (damage ??= found))) if (first.push(record) >= 20) break
  const importer = first.length > 0 && IMPORTERS.find((candidate) => candidate.recognises(first))
  if (importer) return { importer, first }
  const problem =
    damage?.problem ?? (first.length > 0 ? 'this is not a session log that dsl knows' : 'the file is empty')
  throw new (damage ? DslError : NoLog)('BAD_SOURCE', problem, {
    file: file.path,
    line: damage?.line ?? first[0]?.line,
    remedy:
      'dsl imports the JSONL logs of dsh, Claude Code, Codex and pi, one object a line, and its own JSON exports. For events in its own format, use "dsl append".',
  })
}

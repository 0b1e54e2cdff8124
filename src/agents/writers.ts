// The agents whose session files dsl can write.
import { claudeCodeWriter } from './claude-code/writer.ts'
import { codexWriter } from './codex/writer.ts'
import { dshWriter } from './dsh/writer.ts'
import { piWriter } from './pi/writer.ts'
import type { Resumer, Writer } from './writer.ts'

export const RESUMERS: readonly Resumer[] = [claudeCodeWriter, codexWriter, piWriter]

export function writerFor(format: string): Writer | undefined {
  return [...RESUMERS, dshWriter].find(({ importer }) => importer.format === format)
}

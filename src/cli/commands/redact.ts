// `dsl redact`
import { redact } from '../../export/redact.ts'
import { counted } from '../../model/words.ts'
import { locate, locateExact, type OneSession } from '../locate.ts'
import { note } from '../notes.ts'
import { printJsonLines, printLines } from '../output.ts'
import { exitOnSignals } from '../signals.ts'
import { patternOf } from '../values.ts'

export async function run(args: OneSession & { new: string; pattern?: string[] }): Promise<void> {
  exitOnSignals()
  const source = await locate(args, args.session)
  const target = await locateExact(args, args.new)
  const result = await redact(source.store, source.id, target.id, {
    to: target.store,
    patterns: args.pattern?.map((text) => patternOf(text)),
  })
  await (args.json ? printJsonLines([result]) : printLines(result.placeholders))
  note(
    `Wrote ${result.id} in ${target.store.dir}, with ${counted(result.placeholders.length, 'placeholder')}. Read it before you share it: a secret in prose or in an encoding is not found.`,
  )
}

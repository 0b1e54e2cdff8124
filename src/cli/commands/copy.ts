// `dsl copy`
import { writeText } from '../../export/fixture-text.ts'
import { counted } from '../../model/words.ts'
import { locate, locateExact, type OneSession } from '../locate.ts'
import { note } from '../notes.ts'
import { printJsonLines } from '../output.ts'
import { exitOnSignals } from '../signals.ts'

export async function run(args: OneSession & { new: string }): Promise<void> {
  exitOnSignals()
  const source = await locate(args, args.session)
  const target = await locateExact(args, args.new)
  const copies = await source.store.copy(source.id, target.id, { to: target.store })
  await writeText(target.store, target.id)
  if (args.json) await printJsonLines(copies)
  for (const { id, from, events } of copies)
    note(`Copied ${from} to ${id} in ${target.store.dir}: ${counted(events, 'event')}.`)
}

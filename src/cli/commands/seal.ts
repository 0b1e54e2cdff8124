// `dsl seal`
import { counted } from '../../model/words.ts'
import { locate, type OneSession } from '../locate.ts'
import { printJsonLines, printLines, tell } from '../output.ts'

export async function run(args: OneSession): Promise<void> {
  const { store, id } = await locate(args, args.session)
  const { events, head } = await store.seal(id)
  await (args.json ? printJsonLines([{ id, events, head }]) : printLines([head]))
  tell(`Sealed ${id}. This head covers ${counted(events, 'event')}.`)
}

// `dsl fork`
import type { MidTurn } from '../../model/events.ts'
import { locate, type OneSession } from '../locate.ts'
import { note } from '../notes.ts'
import { goOnAdvice, midTurnNotice } from '../notices.ts'
import { printJsonLines, printLines, tell } from '../output.ts'

export async function run(args: OneSession & { child?: string; at?: string; midTurn: MidTurn }): Promise<void> {
  const { store, id } = await locate(args, args.session)
  const child = await store.fork(id, args.at, args.child, { midTurn: args.midTurn })
  await child.close()
  const { parent, boundary, midTurn } = child.writer.fork!
  await (args.json ? printJsonLines([{ id: child.id, parent, boundary, midTurn }]) : printLines([child.id]))
  note(`Forked ${id} at seq ${boundary}.${midTurnNotice(midTurn)}`)
  tell(goOnAdvice(store, child.id))
}

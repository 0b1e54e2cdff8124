// `dsl rewind`
import type { MidTurn } from '../../model/events.ts'
import { locate, type OneSession } from '../locate.ts'
import { note } from '../notes.ts'
import { goOnAdvice, midTurnNotice } from '../notices.ts'
import { printJsonLines, tell } from '../output.ts'

export async function run(args: OneSession & { to: string; midTurn: MidTurn }): Promise<void> {
  const { store, id } = await locate(args, args.session)
  // A turn that a crash left open is about to be left behind, as it is.
  const session = await store.open(id, { repair: false })
  // The way back must leave a turn as open as it is now, so that its calls can still get their results.
  const reopening = session.openTurn ? ' --mid-turn continue' : ''
  const { seq, data } = await session.rewind(args.to, { midTurn: args.midTurn }).finally(() => session.close())
  if (args.json) await printJsonLines([{ id, ...data, back: seq - 1 }])
  note(`Rewound ${id} to seq ${data.to}.${midTurnNotice(data.midTurn)}`)
  tell(goOnAdvice(store, id))
  tell(`The way back: dsl rewind ${store.pathOf(id)} --to ${seq - 1}${reopening}`)
}

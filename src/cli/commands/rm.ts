import { type Common, locateAll, locateExact } from '../locate.ts'
import { printJsonLines, tell } from '../output.ts'

export async function run(args: Common & { names: string[]; force?: boolean }): Promise<void> {
  // No prefixes here: a slip of the hand must not remove a session.
  const { store, ids } = await locateAll(args, args.names, locateExact)
  await store.remove(ids, { force: args.force })
  if (args.json) await printJsonLines(ids.map((id) => ({ id })))
  tell(`Removed ${ids.join(', ')}.`)
}

import { DslError } from '../../model/errors.ts'
import { type Common, locateExact } from '../locate.ts'
import { printJsonLines, tell } from '../output.ts'

export async function run(args: Common & { names: string[]; force?: boolean }): Promise<void> {
  // No prefixes here: a slip of the hand must not remove a session.
  const found = await Promise.all(args.names.map((name) => locateExact(args, name)))
  const { store } = found[0]!
  if (found.some((other) => other.store.dir !== store.dir)) {
    throw new DslError('USAGE', 'these sessions are in different stores', {
      remedy: 'Remove them one store at a time.',
    })
  }
  const ids = found.map(({ id }) => id)
  await store.remove(ids, { force: args.force })
  if (args.json) await printJsonLines(ids.map((id) => ({ id })))
  tell(`Removed ${ids.join(', ')}.`)
}

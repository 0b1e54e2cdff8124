// `dsl rm`
import { counted } from '../../model/words.ts'
import { locateAll, locateWhole } from '../locate.ts'
import { printJsonLines, tell } from '../output.ts'
import type { Common } from '../stores.ts'

export async function run(args: Common & { names: string[]; force?: boolean }): Promise<void> {
  // No prefixes here: a slip of the hand must not remove a session.
  const { store, ids } = await locateAll(args, args.names, locateWhole)
  const { removed, kept } = await store.remove(ids, { force: args.force })
  if (args.json) await printJsonLines(removed.map((id) => ({ id })))
  const subagents = removed.filter((id) => !ids.includes(id))
  tell(
    `Removed ${ids.join(', ')}${subagents.length > 0 ? `, with ${counted(subagents.length, 'subagent')}: ${subagents.join(', ')}` : ''}.`,
  )
  for (const { id, subagentOf, reason } of kept) {
    const why = reason === 'needed' ? 'a fork needs it' : 'nothing proves that this was the same session'
    tell(`Kept ${id}, which names ${subagentOf} as its parent: ${why}.`)
  }
}

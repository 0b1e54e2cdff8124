// `dsl allow`
import { allow } from '../../fixture/checked.ts'
import { counted } from '../../model/words.ts'
import { locate, type OneSession } from '../locate.ts'
import { printJsonLines, tell } from '../output.ts'

export async function run(args: OneSession & { fingerprints: string[] }): Promise<void> {
  const { store, id } = await locate(args, args.session)
  const { allowed, released, withheld } = await allow(store, id, args.fingerprints)
  if (args.json) await printJsonLines([{ id, allowed, released }])
  const outcomes = [
    `Allowed ${counted(allowed.length, 'false alarm')}.`,
    released.length > 0 && `git will now add ${released.join(', ')}.`,
    withheld && `${id} is still kept out of git; "dsl verify" says why.`,
  ]
  tell(outcomes.filter(Boolean).join(' '))
}

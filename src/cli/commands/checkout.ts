// `dsl checkout`
import { checkout, describeFiles, type NewCheckoutOptions } from '../../run/index.ts'
import { locate, type OneSession } from '../locate.ts'
import { printJsonLines, tell } from '../output.ts'
import { onThisTerminal } from '../running.ts'

export async function run(args: OneSession & NewCheckoutOptions & { dir: string; at?: string }): Promise<number> {
  const { store, id } = await locate(args, args.session)
  const { at, link } = args
  return onThisTerminal(
    async ({ cwd, env, signal }) => {
      const result = await checkout(store, id, args.dir, { at, with: args.with, link, cwd, env, signal })
      if (args.json) await printJsonLines([result])
      tell(`Wrote the files of ${id} at ${at ?? 'its end'} to ${result.dir}. HEAD is at ${result.head.slice(0, 7)}.`)
      for (const line of describeFiles(result)) tell(line)
      return 0
    },
    { leavesInterrupt: false },
  )
}

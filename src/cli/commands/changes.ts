// `dsl changes`
import { changes, describeFiles } from '../../run/index.ts'
import { changeLines, patchLines } from '../changes-text.ts'
import { locate, type OneSession } from '../locate.ts'
import { note, noteWarning } from '../notes.ts'
import { printJsonLines, printLines, write } from '../output.ts'

interface Args extends OneSession {
  from?: string
  to?: string
  patch?: boolean
  '--'?: string[]
}

export async function run(args: Args): Promise<void> {
  const { store, id } = await locate(args, args.session)
  const { from, to, '--': paths } = args
  const result = await changes(store, id, { from, to, paths, patch: args.patch, cwd: process.cwd(), env: process.env })
  const { steps, labels, patch, notInPatch = [] } = result
  if (args.json) return printJsonLines(patch === undefined ? steps : [result])
  if (patch === undefined) {
    await printLines(changeLines(steps))
    if (steps.length === 0) note('No file changed.')
    if (labels) note('This session has no snapshots, so the log does not show all that its commands wrote.')
    return
  }
  await (process.stdout.isTTY ? printLines(patchLines(patch)) : write(patch))
  for (const line of describeFiles({ labels })) note(line)
  if (notInPatch.length > 0)
    noteWarning(`not in the patch, since the log lacks their content: ${notInPatch.join(', ')}.`)
}

// `dsl record`
import { counted } from '../../model/words.ts'
import { recordCommand } from '../../run/index.ts'
import { type Common, locateExact } from '../locate.ts'
import { complain, tell } from '../output.ts'
import { type CommandArgs, commandOf, onThisTerminal, type RuleArgs, rulesOf } from '../running.ts'

interface Args extends Common, CommandArgs, RuleArgs {
  name: string
  force?: boolean
  files?: boolean
  projectOnly?: boolean
}

export async function run(args: Args): Promise<number> {
  const ignore = rulesOf(args)
  const { store, id } = await locateExact(args, args.name)
  return onThisTerminal(async (terminal, interrupt) => {
    const { force, files, projectOnly } = args
    const options = { ...terminal, ...commandOf(args), force, files, projectOnly, ignore, interrupt }
    const { status, exitCode, calls, problem, hasFiles } = await recordCommand(store, id, options)
    const name = store.nameOf(id)
    if (status === 'recorded') {
      tell(
        `Recorded ${counted(calls, 'call')}${hasFiles ? ' and the working files' : ''}. See them with "dsl show ${name}".`,
      )
      return exitCode
    }
    complain(status === 'empty' ? `${problem}.` : `${problem}, so the new run is dropped, and ${name} is as it was.`)
    return exitCode || 1
  })
}

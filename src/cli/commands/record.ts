// `dsl record`
import type { Store } from '../../index.ts'
import { DslError } from '../../model/errors.ts'
import { counted } from '../../model/words.ts'
import { recordCommand } from '../../run/index.ts'
import { locateExact } from '../locate.ts'
import { newId } from '../new-id.ts'
import { note } from '../notes.ts'
import { storeText, suggest } from '../notices.ts'
import { complain, tell } from '../output.ts'
import { type CommandArgs, commandOf, onThisTerminal, type RuleArgs, rulesOf } from '../running.ts'
import { type Common, namesStore, personalStore, projectStore } from '../stores.ts'

interface Args extends Common, CommandArgs, RuleArgs {
  name?: string
  force?: boolean
  files?: boolean
  projectOnly?: boolean
}

/** An everyday session stays out of a project's `.dsl` too, unless that is named. */
async function placeUnnamed(args: Args): Promise<{ store: Store; id: string }> {
  if (args.force) throw new DslError('USAGE', '--force records a session again', { remedy: 'Give its name.' })
  const store = await (namesStore(args) ? projectStore(args) : personalStore(args))
  return { store, id: newId(store) }
}

export async function run(args: Args): Promise<number> {
  const ignore = rulesOf(args)
  const isPrivate = args.name === undefined
  const { store, id } = await (args.name === undefined ? placeUnnamed(args) : locateExact(args, args.name))
  return onThisTerminal(async (terminal, interrupt) => {
    const { force, files, projectOnly } = args
    const options = { ...terminal, ...commandOf(args), force, files, projectOnly, ignore, interrupt, isPrivate }
    const { status, exitCode, calls, problem, hasFiles } = await recordCommand(store, id, options)
    const name = store.nameOf(id)
    if (status !== 'recorded') {
      complain(status === 'empty' ? `${problem}.` : `${problem}, so the new run is dropped, and ${name} is as it was.`)
      return exitCode || 1
    }
    const recorded = `Recorded ${counted(calls, 'call')}${hasFiles ? ' and the working files' : ''}`
    if (!isPrivate) {
      tell(`${recorded}. See them with "dsl show ${name}".`)
      return exitCode
    }
    note(`${recorded} as ${id}, privately, in ${storeText(store)}`)
    suggest(store, {
      [`show ${id}`]: 'read it',
      ...(hasFiles && { [`changes ${id}`]: 'the files that each step changed' }),
      [`view ${id}`]: 'step through it in a browser',
    })
    return exitCode
  })
}

// `dsl show`
import { expected } from '../../model/errors.ts'
import type { StepChanges } from '../../model/workspace.ts'
import type { Store } from '../../store/store.ts'
import { Outliner, withChanges } from '../../trajectory/outline.ts'
import { runsOf } from '../../workspace/runs.ts'
import { locate, type OneSession } from '../locate.ts'
import { note, noteWarning } from '../notes.ts'
import { printJsonLines, printLines, write } from '../output.ts'
import { stepLines } from '../steps-text.ts'
import { TranscriptText } from '../transcript-text.ts'

interface Args extends OneSession {
  at?: string
  full?: boolean
  steps?: boolean
}

/** Counting the lines needs git. Without it, the steps are still worth showing. */
async function changesUpTo(store: Store, id: string, seq: number): Promise<StepChanges[]> {
  // The code for working files is large, and a plain transcript should not wait for it.
  const { changes } = await import('../../run/files.ts')
  try {
    return (await changes(store, id, { to: seq, cwd: process.cwd(), env: process.env })).steps
  } catch (error) {
    noteWarning(`the changed lines are only those that the calls state: ${expected(error).message}`)
    return []
  }
}

async function showSteps(store: Store, id: string, { at, json, full = false }: Args): Promise<void> {
  const snapshot = store.snapshot(id)
  const seq = snapshot.resolve(at)
  const outliner = new Outliner(snapshot.failedResults())
  for (const event of snapshot.path(seq)) outliner.take(event)
  const rows = withChanges(outliner.rows, await changesUpTo(store, id, seq))
  if (json) return printJsonLines(rows)
  const cwd = runsOf(snapshot, (ancestor) => store.snapshot(ancestor)).at(-1)?.run.cwd
  await printLines(stepLines(rows, { cwd, full }))
  if (rows.length === 0) note('There is no prompt and no step.')
}

export async function run(args: Args): Promise<void> {
  const { store, id } = await locate(args, args.session)
  if (args.steps) return showSteps(store, id, args)
  const entries = (await store.get(id)).transcript({ at: args.at })
  if (args.json) return printJsonLines(entries)
  const transcript = new TranscriptText({ full: args.full })
  for await (const entry of entries) if (!(await write(transcript.take(entry)))) return
}

// The command that made a recording, which is saved beside its log so that `dsl test` can start it again.
import * as v from 'valibot'
import { AGENTS } from '../agents/agents.ts'
import { fingerprint } from '../log/credentials.ts'
import { DslError } from '../model/errors.ts'
import { tryParseJson } from '../model/json.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import { Masker } from '../secrets/masker.ts'
import type { Store } from '../store/store.ts'

const Saved = v.object({
  agent: v.picklist(AGENTS.map(({ name }) => name)),
  command: v.array(v.pipe(v.string(), v.excludes('\0'))),
  /** The agent was given input, which is not saved. */
  stdin: v.optional(v.boolean()),
})

export type SavedCommand = v.InferOutput<typeof Saved>

/** The words are masked as one line, since a flag shows that the word after it is a secret. */
export async function saveCommand(store: Store, id: string, saved: SavedCommand, known: KnownSecrets): Promise<void> {
  const pieces = new Masker({ known, fingerprint }).pieces(saved.command.flatMap((word) => [word, ' ']))
  const command = pieces.filter((_, at) => at % 2 === 0)
  await store.fixtureFile(id, 'command').write(`${JSON.stringify({ ...saved, command }, null, 2)}\n`)
}

/** A fork has the command of the recording that it comes from. */
export function savedCommand(store: Store, id: string): SavedCommand | undefined {
  for (const owner of store.snapshot(id).history.lineage) {
    const { path: file, read } = store.fixtureFile(owner.id, 'command')
    const text = read()
    if (text === undefined) continue
    const json = tryParseJson(text)
    const { success, output, issues } = v.safeParse(Saved, json)
    if (success) return output
    const reason = json === undefined ? 'it is not valid JSON' : `its ${v.getDotPath(issues[0]) ?? 'form'} is wrong`
    throw new DslError('USAGE', `this is no saved command, since ${reason}`, {
      file,
      remedy: 'Write it as {"agent": "claude", "command": ["claude", "-p", "Fix it"]}, or record the run again.',
    })
  }
  return undefined
}

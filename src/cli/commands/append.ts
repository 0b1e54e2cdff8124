// `dsl append`
import { readEventLines } from '../../import/event-lines.ts'
import type { Session } from '../../log/session.ts'
import { located } from '../../model/errors.ts'
import { counted } from '../../model/words.ts'
import { locateForAppend, type OneSession } from '../locate.ts'
import { printJsonLines, tell } from '../output.ts'

export async function run(args: OneSession): Promise<void> {
  // No prefixes here: a new name must never land in an older session that it happens to start.
  const { store, id } = await locateForAppend(args, args.session)
  let session: Session | undefined = store.has(id) ? await store.open(id, { repair: false }) : undefined
  let added = 0
  if (process.stdin.isTTY) tell('Reading events from stdin, one JSON object a line. End with Ctrl-D.')
  try {
    for await (const { draft, line } of readEventLines(process.stdin, 'stdin')) {
      try {
        // The first event goes in before the session appears, so that bad input leaves no empty session.
        if (!session) session = await store.start(id, { fill: (writer) => void writer.append(draft) })
        else if (draft.type === 'session/rewind') await session.writer.adopt([draft])
        else session.add(draft)
        // The program that pipes these may be about to run the tool.
        if (draft.type === 'tool/call') await session.flush()
        added++
      } catch (error) {
        throw located(error, { file: 'stdin', line })
      }
    }
    session ??= await store.create(id)
  } finally {
    await session?.close()
    tell(`Appended ${counted(added, 'event')} to ${id}.`)
  }
  if (args.json) await printJsonLines([{ id, added, events: session.seq }])
}

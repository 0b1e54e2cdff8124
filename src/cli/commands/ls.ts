// `dsl ls`
import { fingerprint } from '../../log/credentials.ts'
import { type Selection, selectSessions } from '../../query/selection.ts'
import { mayHoldSecret } from '../../secrets/find.ts'
import { Masker } from '../../secrets/masker.ts'
import type { SessionSummary } from '../../store/listing.ts'
import { shortIds } from '../../store/short-ids.ts'
import { fromHome } from '../cells.ts'
import { note, noteError } from '../notes.ts'
import { printJsonLines, printLines } from '../output.ts'
import { sessionLines } from '../sessions-text.ts'
import { type Common, mentionPersonalStore, storeOf, storeOption } from '../stores.ts'

/** The store has masked the title. A credential may also stand in `meta`, or in the URL that names a model. */
function masked(session: SessionSummary): SessionSummary {
  const { meta, model, project } = session
  if (!mayHoldSecret(JSON.stringify([meta, model, project]))) return session
  const masker = new Masker({ fingerprint })
  return { ...session, ...masker.value({ meta, model, project }) }
}

export async function run(args: Common & Selection): Promise<number> {
  const store = await storeOf(args)
  const all = await store.list()
  const sessions = selectSessions(all, args, Date.now())
  const option = storeOption(store)
  if (args.json) await printJsonLines(sessions.map(masked))
  else if (all.length === 0)
    note(
      `There are no sessions in ${fromHome(store.dir)}. Start with "dsl import${option}" or "dsl record${option} -- claude".`,
    )
  else if (sessions.length === 0) note('No session matches.')
  else await printLines(sessionLines(sessions.map(masked), shortIds(all.map(({ id }) => id))))
  await mentionPersonalStore(args, store)
  if (!args.json && store.isPersonal && all.length > 0) note(`This is your personal store, ${fromHome(store.dir)}`)
  for (const { error } of sessions) if (error) noteError(error.message)
  return sessions.some(({ error }) => error) ? 1 : 0
}

// Withholds a stored session whose credentials git would get.
import { join } from 'node:path'
import { openWriter } from '../log/lifecycle.ts'
import { shareSecrets } from '../log/share-secrets.ts'
import { MANIFEST, type SessionDir } from '../storage/layout.ts'
import { ignore, ignoresFile } from '../storage/withholding.ts'
import type { Store } from '../store/store.ts'
import { checkSession } from './check-session.ts'
import { checkContext } from './verify.ts'

/** For credentials that no writer kept out of git: the rules did not know them then, or the `.gitignore` was deleted. Returns whether there were any. */
export async function withholdExposed(store: Store, session: SessionDir): Promise<boolean> {
  const { findings, secrets, lastSeq } = await checkSession(checkContext(store), session)
  const credentials = findings.filter(({ code }) => code === 'CREDENTIAL')
  const files = [...new Set(credentials.map(({ file }) => file!))]
  const exposedFiles = new Set(files.filter((file) => !ignoresFile(session, file)))
  const exposed = credentials.filter(({ file }) => exposedFiles.has(file!))
  // Opening a writer puts back a `.gitignore` that the manifest calls for.
  if (exposed.length === 0 && !findings.some(({ code }) => code === 'EXPOSED')) return false
  const writer = await openWriter(store.context, session.id)
  try {
    if (exposed.some(({ file }) => file === join(session.dir, MANIFEST))) ignore(session, 'all')
    for (const { seq = lastSeq + 1, fingerprint } of exposed) writer.withholdFrom(seq, secrets.get(fingerprint!)!.kind)
    writer.lookBack([...secrets.values()].flatMap(({ value, guessable }) => (guessable ? value : [])))
  } finally {
    writer.release()
  }
  await shareSecrets(store.context, session.id)
  return true
}

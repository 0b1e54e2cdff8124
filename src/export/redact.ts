// The redacted copy: an export that is a session again.
import { homedir } from 'node:os'
import { asList, asObject, asText, tryParseJson } from '../model/json.ts'
import type { Masker } from '../secrets/masker.ts'
import { copySessions } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import { accountAddresses } from './account.ts'
import { writeText } from './fixture-text.ts'
import { masked, maskerFor } from './masking.ts'
import { ruleChecker } from './rule-secrets.ts'

export interface RedactOptions {
  /** More to take out. */
  patterns?: readonly RegExp[]
  /** The store for the copy. By default, the same one. */
  to?: Store
}

export interface Redacted {
  id: string
  placeholders: string[]
  /** The patterns that matched nothing. */
  unmatched: string[]
}

/** Only the words are masked, so that a user's pattern cannot break the file's JSON. */
function maskedCommand(text: string, masker: Masker): string {
  const saved = asObject(tryParseJson(text))
  const command = asList(saved.command).map((word) => masker.text(asText(word)))
  return `${JSON.stringify({ ...saved, command }, null, 2)}\n`
}

/** Writes a self-contained copy without credentials, the user's patterns, the home path, and the account's address and ids. */
export async function redact(
  store: Store,
  id: string,
  newId: string,
  { patterns, to = store }: RedactOptions = {},
): Promise<Redacted> {
  const snapshots = [...store.family(id).values()]
  const masker = maskerFor(snapshots, to.context, { patterns, home: homedir(), addresses: accountAddresses(snapshots) })
  const withoutCredentials = (rules: string): string => {
    const credentialIn = ruleChecker(snapshots, to.context)
    return rules.replace(/.+/g, (line) =>
      credentialIn(line) ? '# A rule that held a credential was taken out.' : line,
    )
  }
  await copySessions(snapshots, to.context, newId, {
    session: ({ header, ...session }) =>
      masked({ ...session, header: { ...header, meta: { ...header.meta, redacted: true } } }, masker),
    file: (text, file) =>
      ({ rules: () => withoutCredentials(text), command: () => maskedCommand(text, masker), text: () => undefined })[
        file
      ](),
  })
  await writeText(to, newId)
  const unmatched = [...masker.unmatched].map(({ source }) => source)
  for (const source of unmatched)
    store.context.warn(`the pattern ${source} matches nothing in "${id}", so it took nothing out of "${newId}".`)
  return { id: newId, placeholders: [...masker.used], unmatched }
}

// Reads and writes the user's rules that are saved with a fixture.
import { ruleChecker } from '../export/rule-secrets.ts'
import { parseRules, type Rule, ruleText } from '../matching/rules.ts'
import type { Store } from '../store/store.ts'

const HEADING = '# What may differ in a replay. One rule a line: a path such as metadata.user_id, or a /pattern/.\n'

/** Returns a session's saved rules. A fork also has the rules of its ancestors. */
export function savedRules(store: Store, id: string): Rule[] {
  return store.snapshot(id).history.lineage.flatMap((owner) => {
    const file = store.fixtureFile(owner.id, 'rules')
    return parseRules(file.read() ?? '', file.path)
  })
}

/** Throws if a rule could not be read back from the rules file. */
export function checkSavable(rules: readonly Rule[]): void {
  parseRules(rules.map(ruleText).join('\n'), '--ignore')
}

/** Adds the rules that the file lacks, but for any that holds a credential, and returns the file's path. */
export async function saveRules(store: Store, id: string, rules: readonly Rule[]): Promise<string> {
  const file = store.fixtureFile(id, 'rules')
  const text = file.read() ?? HEADING
  const known = new Set(parseRules(text, file.path).map(ruleText))
  const credentialIn = ruleChecker([...store.family(id).values()], store.context)
  const lines = [...new Set(rules.map(ruleText))].filter((line) => {
    const kind = credentialIn(line)
    if (kind)
      store.context.warn(
        `a rule was not saved, since it holds a credential (${kind}) and git gets ${file.path}. Write a pattern in the credential's place.`,
      )
    return !kind && !known.has(line)
  })
  const saved = `${text.trimEnd()}\n${lines.map((line) => `${line}\n`).join('')}`
  if (lines.length > 0) await file.write(saved)
  return file.path
}

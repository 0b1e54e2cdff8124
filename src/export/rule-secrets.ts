// Finds credentials in a fixture's rules. git gets `ignore.txt` as it is, and a rule with a placeholder would not match.
import type { StoreContext } from '../log/context.ts'
import { secretsAround } from '../log/credentials.ts'
import { FalseAlarms } from '../log/false-alarms.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { findSecrets } from '../secrets/find.ts'

/** A value with one of these is a pattern for a password, as in `/password=\w+/`, and not the password itself. */
const WILDCARD = /[*+?\\[\]()|]/

/**
 * Returns a function that gives the kind of credential in one line of the rules, if there is one. `snapshots` are the
 * fixture's sessions, whose passwords count too, and `context` is of the store whose false alarms count.
 */
export function ruleChecker(snapshots: StoredSnapshot[], context: StoreContext): (line: string) => string | undefined {
  const known = secretsAround(snapshots)
  const falseAlarms = new FalseAlarms(context)
  return (line) => {
    const source = /^\s*\/(.+)\/[a-z]*\s*$/.exec(line)?.[1] ?? line
    const text = source.replace(/\\(\W)/g, '$1')
    // In `mysql -pPASSWORD*`, the star stands for the rest of the command.
    const readings = [text, text.replace(/(?<=\w{4})\.?\*/g, ' ')]
    const secrets = readings.flatMap((one) => findSecrets(one, known)).filter((secret) => !falseAlarms.has(secret))
    return secrets.find(({ value, guessable }) => !guessable || !WILDCARD.test(value) || known.find(value)[0])?.kind
  }
}

// All the rules together, over every reading of a text.
import { isObject } from '../model/json.ts'
import { COMMAND_RULES, endsInPipe } from './commands.ts'
import { COOKIE_RULES } from './cookies.ts'
import { endsInKey, endsInPem, KEY_RULES } from './keys.ts'
import type { KnownSecrets } from './known.ts'
import { KUBERNETES_RULE } from './kubernetes.ts'
import { lastWord } from './lines.ts'
import { endsInLogin, LOGIN_RULES } from './logins.ts'
import { looksRandom } from './looks.ts'
import { findInField, NAME_RULES } from './named.ts'
import { DISGUISE, readingsOf, withoutHalfEscape } from './readings.ts'
import { type Candidate, type Rule, secretsAmong } from './rule.ts'
import type { Secret } from './secret.ts'
import { Signs } from './signs.ts'
import { NO_PIECES } from './streams.ts'

export const RULES: Rule[] = [
  ...KEY_RULES,
  ...NAME_RULES,
  ...LOGIN_RULES,
  ...COOKIE_RULES,
  KUBERNETES_RULE,
  ...COMMAND_RULES,
  { ...DISGUISE, find: () => [] },
]
const SIGNS = new Signs(...RULES)

/** A quick look at a text, or at a whole row of JSON. If this is false, no rule finds anything in it. */
export function mayHoldSecret(text: string): boolean {
  return SIGNS.areIn(text)
}

function candidatesIn(text: string, signs = SIGNS.positionsIn(text)): Candidate[] {
  return [...signs].flatMap(([rule, positions]) => [...rule.find(text, positions)])
}

/** A known shape says most about a secret, and a value that is merely known least. */
function rank({ guessable, recognised }: Secret): number {
  if (recognised) return 2
  return guessable ? 1 : 0
}

/** One secret is often found several ways. The widest stands for them; of equals, the one that says most. */
function distinct(secrets: Secret[]): Secret[] {
  const kept: Secret[] = []
  const order = (a: Secret, b: Secret): number => a.start - b.start || b.end - a.end || rank(a) - rank(b)
  for (const secret of secrets.toSorted(order)) if (secret.end > (kept.at(-1)?.end ?? 0)) kept.push(secret)
  return kept
}

/** Most keys and many values of a row are one word that is shorter than any key. */
const SHORT_WORD = /^\w{0,19}$/

/** `key` is the name that the text stands under, if it is a field of an object. */
export function findSecrets(text: string, known?: KnownSecrets, key = ''): Secret[] {
  const found = findInField(key, text)
  if (!known?.size && SHORT_WORD.test(text)) return found
  const signs = SIGNS.positionsIn(text)
  if (signs.size === 0 && !known?.size) return found
  const byRules = (plain: string): Secret[] =>
    secretsAmong(candidatesIn(plain, plain === text || signs.size === 0 ? signs : undefined))
  const inReadings = readingsOf(text).flatMap((reading) =>
    [...byRules(reading.text), ...(known?.find(reading.text) ?? [])].map((secret) => ({
      ...secret,
      ...reading.spelt(secret),
    })),
  )
  // A known value may have a backslash or a percent sign of its own, which a reading would take for an escape.
  return distinct([...inReadings, ...found, ...(known?.find(text) ?? [])])
}

/** In every string and key of a JSON value, but for the pieces of a stream, which are judged together. */
export function secretsIn(value: unknown, known?: KnownSecrets, isPiece = NO_PIECES): Secret[] {
  const found: Secret[] = []
  const visit = (part: unknown, key: string): void => {
    if (typeof part === 'string') for (const secret of findSecrets(part, known, key)) found.push(secret)
    else if (Array.isArray(part)) part.forEach((item, index) => isPiece(part, index) || visit(item, key))
    else if (isObject(part)) {
      for (const name of Object.keys(part).filter((one) => !isPiece(part, one))) {
        visit(name, '')
        visit(part[name], nameOf(part, name))
      }
    }
  }
  visit(value, '')
  return found
}

/** The name that a field's value stands under. In `{ name, value }` that is the other field. */
export function nameOf(holder: Record<string, unknown>, key: string): string {
  return key === 'value' && typeof holder.name === 'string' ? holder.name : key
}

/** Whether a text that is still coming ends in what may become a secret. */
export function endsUnfinished(text: string, known: KnownSecrets): boolean {
  const cut = withoutHalfEscape(text)
  return endsInSecret(text, known) || (cut !== text && endsInSecret(cut, known))
}

/** Whether nothing but half a closing quote or tag, or a space that more words may follow, comes after a candidate. */
function isOpen({ value, end }: Candidate, text: string): boolean {
  return !value.startsWith('[REDACTED:') && /^\S{0,12}[ \t]{0,4}$/.test(text.slice(end, end + 20))
}

function endsInSecret(text: string, known: KnownSecrets): boolean {
  if (known.mayContinue(text)) return true
  // Some keys show what they are only halfway through, or in a suffix.
  const [, run] = /([A-Za-z0-9]{10,})(?:[-_.:][\w.-]{0,8})?$/.exec(lastWord(text).slice(-50)) ?? []
  if (run && (looksRandom(run) || /^[\da-f]+$/.test(run))) return true
  return readingsOf(text).some(({ text: plain }) => {
    if (endsInKey(plain) || endsInLogin(plain) || endsInPipe(plain) || known.mayContinue(plain)) return true
    const signs = SIGNS.positionsIn(plain)
    if (signs.size === 0) return false
    return endsInPem(plain) || candidatesIn(plain, signs).some((one) => isOpen(one, plain))
  })
}

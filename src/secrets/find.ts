// All the rules together, over every reading of a text.
import { isObject } from '../model/json.ts'
import { ASSIGNMENT_SIGN } from './assignments.ts'
import { findKeys, KEY_SIGN } from './keys.ts'
import type { KnownSecrets } from './known.ts'
import { endsInLogin, findLogins, LOGIN_SIGN } from './logins.ts'
import { looksRandom } from './looks.ts'
import { endsInValue, findInField, findNamed } from './named.ts'
import { DISGUISE, readingsOf, withoutHalfEscape } from './readings.ts'
import type { Secret } from './secret.ts'
import { Signs } from './signs.ts'
import { NO_PIECES } from './streams.ts'

const SIGNS = new Signs(KEY_SIGN, ASSIGNMENT_SIGN, LOGIN_SIGN, DISGUISE)

/** A quick look at a text, or at a whole row of JSON. If this is false, no rule finds anything in it. */
export function mayHoldSecret(text: string): boolean {
  return SIGNS.areIn(text)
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

/** `key` is the name that the text stands under, if it is a field of an object. */
export function findSecrets(text: string, known?: KnownSecrets, key = ''): Secret[] {
  const found = findInField(key, text)
  const suspect = mayHoldSecret(text)
  if (!suspect && !known?.size) return found
  const inReadings = readingsOf(text).flatMap((reading) =>
    [
      ...(suspect ? [...findKeys(reading.text), ...findNamed(reading.text), ...findLogins(reading.text)] : []),
      ...(known?.find(reading.text) ?? []),
    ].map((secret) => ({ ...secret, ...reading.spelt(secret) })),
  )
  // A known value may have a backslash or a percent sign of its own, which a reading would take for an escape.
  return distinct([...inReadings, ...found, ...(known?.find(text) ?? [])])
}

/** In every string and key of a JSON value, but for the pieces of a stream, which are judged together. */
export function secretsIn(value: unknown, known?: KnownSecrets, isPiece = NO_PIECES, key = ''): Secret[] {
  if (typeof value === 'string') return findSecrets(value, known, key)
  if (Array.isArray(value))
    return value.flatMap((item, index) => (isPiece(value, index) ? [] : secretsIn(item, known, isPiece, key)))
  if (!isObject(value)) return []
  return Object.entries(value).flatMap(([name, field]) =>
    isPiece(value, name) ? [] : [...findSecrets(name, known), ...secretsIn(field, known, isPiece, nameOf(value, name))],
  )
}

/** The name that a field's value stands under. In `{ name, value }` that is the other field. */
export function nameOf(holder: Record<string, unknown>, key: string): string {
  return key === 'value' && typeof holder.name === 'string' ? holder.name : key
}

const KEY_BEGUN = new RegExp(String.raw`${KEY_SIGN.pattern.source}[^\s"']*$`)

/** Whether a text that is still coming ends in what may become a secret. */
export function endsUnfinished(text: string, known: KnownSecrets): boolean {
  const cut = withoutHalfEscape(text)
  return endsInSecret(text, known) || (cut !== text && endsInSecret(cut, known))
}

function endsInSecret(text: string, known: KnownSecrets): boolean {
  if (known.mayContinue(text)) return true
  // Some keys show what they are only halfway through.
  const [run = ''] = /[A-Za-z0-9]{10,}$/.exec(text.slice(-40)) ?? []
  if (run && looksRandom(run)) return true
  if (known.size === 0 && !mayHoldSecret(text) && !/\/\\*\//.test(text)) return false
  return readingsOf(text).some(({ text: plain }) => {
    const pemOpen = plain.lastIndexOf('-----BEGIN') > plain.search(/-----END[^-]+-----(?![^]*-----END)/)
    return pemOpen || KEY_BEGUN.test(plain) || endsInValue(plain) || endsInLogin(plain) || known.mayContinue(plain)
  })
}

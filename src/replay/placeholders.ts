// Lets a redacted log match the requests that it was recorded from.
import { fingerprint } from '../log/credentials.ts'
import { isObject, valueAt } from '../model/json.ts'
import { readingsOf } from '../secrets/readings.ts'
import { PLACEHOLDER } from '../secrets/secret.ts'

/** The longest text that a placeholder is assumed to replace, which is enough for a private key. */
const MAX_FILLING_CHARS = 10_000

/**
 * For each kind of placeholder without a fingerprint, this table gives the text that a request may have in its place.
 */
const STANDS_FOR: Record<string, RegExp> = {
  home: /^([A-Za-z][:-]|[\\/-])[^\n"]{0,200}$/,
  pattern: /^[^]{1,2000}$/,
  device: /^[\w-]+$/,
  email: /^\S+(?:@|%40)\S+$/,
  password: /^.+$/,
  secret: /^.+$/,
  credential: /^.+$/,
}

/**
 * Whether a placeholder can stand for `text`. A placeholder with a fingerprint matches only the key that it replaced.
 */
function fills([placeholder, kind, print]: RegExpExecArray, text: string): boolean {
  if (text === placeholder) return true
  if (Object.hasOwn(STANDS_FOR, kind!)) return STANDS_FOR[kind!]!.test(text)
  return [text, ...readingsOf(text).map((reading) => reading.text)].some((value) => fingerprint(value) === print)
}

/** Whether the logged text equals the sent text, apart from what redaction removed. */
export function isRedactionOf(logged: unknown, sent: unknown): boolean {
  if (typeof logged !== 'string' || typeof sent !== 'string' || !logged.includes('[REDACTED:')) return false
  const holes = [...logged.matchAll(PLACEHOLDER)]
  let at = holes[0]?.index ?? logged.length
  if (!sent.startsWith(logged.slice(0, at))) return false
  for (const [index, hole] of holes.entries()) {
    const literal = logged.slice(hole.index + hole[0].length, holes[index + 1]?.index)
    const isLast = index === holes.length - 1
    let end = isLast ? sent.length - literal.length : sent.indexOf(literal, at + 1)
    // Later occurrences are tried too, because the text after a placeholder may also occur inside the redacted value.
    while (end > at && !(sent.startsWith(literal, end) && fills(hole, sent.slice(at, end)))) {
      const last = isLast || end >= Math.min(at + MAX_FILLING_CHARS, sent.length)
      end = last ? -1 : sent.indexOf(literal, end + 1)
    }
    if (end <= at) return false
    at = end + literal.length
  }
  return at === sent.length
}

/**
 * Copies the sent value, renaming each object key that the log has masked to its masked form, so that the values under
 * the keys can be compared.
 */
export function withRedactedKeys(sent: unknown, logged: unknown): unknown {
  if (Array.isArray(sent)) return sent.map((item, index) => withRedactedKeys(item, valueAt(logged, [index])))
  if (!isObject(sent) || !isObject(logged)) return sent
  const masked = Object.keys(logged).filter((key) => key.includes('[REDACTED:') && !Object.hasOwn(sent, key))
  const entries = Object.entries(sent).map(([key, value]) => {
    const index = Object.hasOwn(logged, key) ? -1 : masked.findIndex((other) => isRedactionOf(other, key))
    const name = index < 0 ? key : masked.splice(index, 1)[0]!
    return [name, withRedactedKeys(value, valueAt(logged, [name]))]
  })
  return Object.fromEntries(entries)
}

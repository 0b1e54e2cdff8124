import { Masker } from '../integrity/masker.ts'
import { PLACEHOLDER } from '../model/secrets.ts'

/** What may stand in a request where a redacted log has each kind of placeholder. A credential must be the same one. */
const STANDS_FOR: Record<string, RegExp> = { home: /^([A-Za-z]:|[\\/])[^\n"]{0,200}$/, pattern: /^[^]{1,2000}$/ }

/** Whether a text of a redacted log is this text, but for what was taken out. */
export function isRedactionOf(logged: unknown, sent: unknown): boolean {
  if (typeof logged !== 'string' || typeof sent !== 'string' || !logged.includes('[REDACTED:')) return false
  const holes = [...logged.matchAll(PLACEHOLDER)].filter(([, kind]) => Object.hasOwn(STANDS_FOR, kind!))
  const text = new Masker().text(sent)
  let at = holes[0]?.index ?? logged.length
  if (!text.startsWith(logged.slice(0, at))) return false
  for (const [index, { 0: placeholder, 1: kind, index: start }] of holes.entries()) {
    const literal = logged.slice(start + placeholder.length, holes[index + 1]?.index)
    const next = index === holes.length - 1 ? text.length - literal.length : text.indexOf(literal, at + 1)
    const filling = text.slice(at, next)
    if (next < at || !text.startsWith(literal, next) || !(filling === placeholder || STANDS_FOR[kind!]!.test(filling)))
      return false
    at = next + literal.length
  }
  return at === text.length
}

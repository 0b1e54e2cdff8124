// A call's arguments, as a person reads them.
import { isObject, tryParseJson } from './json.ts'

/** Strings are matched only to be passed over. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g
const QUOTED_NUMBER = /"\\u0000#([^"]*)"/g

/** JavaScript would round a long number, so each goes through the parser as a marked string. */
function quoteNumbers(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) => (token.startsWith('"') ? token : `"\\u0000#${token}"`))
}

/** Each argument by its name: a string without its escapes, and any other value as JSON. None, if the text is no object. */
export function argumentsOf(json: string, indent?: number): [name: string, text: string][] {
  const input = tryParseJson(quoteNumbers(json))
  if (!isObject(input)) return []
  const textOf = (value: unknown): string =>
    typeof value === 'string' && !value.startsWith('\0#')
      ? value
      : JSON.stringify(value, undefined, indent).replace(QUOTED_NUMBER, '$1')
  return Object.entries(input).map(([name, value]) => [name, textOf(value)])
}

/** The same as lines of text. */
export function argumentLines(json: string, indent?: number): string {
  const lines = argumentsOf(json, indent).map(([name, text]) => `${name}: ${text}`)
  return lines.length > 0 ? lines.join('\n') : json
}

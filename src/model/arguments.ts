// A call's arguments, as a person reads them.
import { isObject, tryParseJson } from './json.ts'

/** Strings are matched only to be passed over. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g
const QUOTED_NUMBER = /"\\u0000#([^"]*)"/g

/** JavaScript would round a long number, so each goes through the parser as a marked string. */
function quoteNumbers(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) => (token.startsWith('"') ? token : `"\\u0000#${token}"`))
}

function textOf(value: unknown, indent?: number): string {
  return typeof value === 'string' && !value.startsWith('\0#')
    ? value
    : JSON.stringify(value, undefined, indent).replace(QUOTED_NUMBER, '$1')
}

/** Each argument by its name: a string without its escapes, and any other value as JSON. None, if the text is no object. */
export function argumentsOf(json: string, indent?: number): [name: string, text: string][] {
  const input = tryParseJson(quoteNumbers(json))
  return isObject(input) ? Object.entries(input).map(([name, value]) => [name, textOf(value, indent)]) : []
}

/** Deeper values stay JSON, so that a log cannot exhaust the stack. */
const MAX_DEPTH = 8

function fieldsIn(value: object, path: string, indent: number, depth: number): [path: string, text: string][] {
  return Object.entries(value).flatMap(([name, part]: [string, unknown]): [string, string][] => {
    const own = Array.isArray(value) ? `${path}[${name}]` : path ? `${path}.${name}` : name
    const text = textOf(part, indent)
    const isSplit = typeof part === 'object' && part !== null && depth < MAX_DEPTH && text.includes('\\')
    return isSplit ? fieldsIn(part, own, indent, depth + 1) : [[own, text]]
  })
}

/**
 * The same for an object or an array, in which a nested value is split too if JSON would escape any of its
 * text. Its parts then have paths such as `edits[0].text`.
 */
export function readableFields(json: string, indent = 2): [path: string, text: string][] {
  const value = tryParseJson(quoteNumbers(json))
  return typeof value === 'object' && value !== null ? fieldsIn(value, '', indent, 0) : []
}

/** The arguments as lines of text. */
export function argumentLines(json: string, indent?: number): string {
  const lines = argumentsOf(json, indent).map(([name, text]) => `${name}: ${text}`)
  return lines.length > 0 ? lines.join('\n') : json
}

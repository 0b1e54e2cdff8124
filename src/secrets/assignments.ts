// The ways in which env files, configuration and code give a name a value.
import { isVariable, KEYWORD, KEYWORDS } from './names.ts'
import type { Sign } from './signs.ts'

/**
 * How a value is written, which says how much doubt is left. After `NAME=` it is data; a `literal` is quoted, or ends a
 * line of YAML; and what is `bare` may well be code.
 */
type Style = 'variable' | 'literal' | 'bare'

export interface Assignment {
  name: string
  value: string
  start: number
  style: Style
  /** The text ends before the value is known to. */
  open: boolean
}

export const SCHEME = '(?:(?:Bearer|Basic|Token) )?'

const TYPE = String.raw`(?:(?:: ?| )[\w&[\]<>|.' ]{1,40} (?==))?`
const OPERATOR = String.raw`(?::-|:=|=>|[:=]|\|\||\?\?)`
/** A YAML block, or a string that a formatter has moved down. Then a list's bracket, or a string's prefix. */
const LEAD_IN = String.raw`(?:[>|][-+]?\r?\n[ \t]+|\r?\n[ \t]*(?=["'\x60])|\r?\n?[ \t]*$)?(?:\[\s{0,40}(?=["'])|[bru](?=["']))?`

const SEPARATORS = [
  String.raw`["']?,?\s{1,40}["']?value["']?[:=] ?`, // name: DB_PASSWORD, and after it, value: x
  String.raw`["'\x60]?\]?${TYPE}[ \t]{0,40}${OPERATOR}[ \t]{0,40}${LEAD_IN}`,
  String.raw`(?<=\(["'][\w-]{1,60})["'], ?(?=["'])`, // getenv("API_KEY", "x")
  String.raw`>(?=[^<]{0,4096}(?:</|<?$))`, // <password>x</password>
  String.raw`(?<=(?:--|ENV |#define )[\w-]{1,40}) +`, // --password x
]
const ASSIGNMENT = new RegExp(String.raw`${KEYWORD}[\w-]{0,30}(${SEPARATORS.join('|')})`, 'gi')

/** A quoted value may hold the other quotes, unless its own is never closed. */
const QUOTED = new RegExp(String.raw`((["'\x60])${SCHEME})(?:((?:(?!\2)\S){1,200})(?=\2)|([^\n"'\x60]{0,4096}))`, 'iy')
const BARE = new RegExp(String.raw`(${SCHEME})([^\s"'\x60]{0,4096})`, 'iy')

/** Found in any text, or any JSON of it, that holds an assignment. */
export const ASSIGNMENT_SIGN: Sign = {
  starts: KEYWORDS,
  pattern: new RegExp(
    String.raw`${KEYWORD}(?<!Token(?=s"))[\w-]{0,30}(?:[\\"'\x60\] \t]{0,50}[:=>|?,]| \w+ =|(?<=(?:--|ENV |#define )[\w-]{1,40}) |(?:\\+[nr"]|[\s"']){1,40}value)`,
    'i',
  ),
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at
  return pattern.exec(text)
}

/** Where a value without quotes ends depends on what it stands in: XML, a query, a connection string or a list. */
function trimmed(value: string, name: string, separator: string, lead: string): string {
  if (separator === '>') return value.split('<')[0]!
  if (separator === ':-') return value.split('}')[0]!
  if (separator === '=' && isVariable(name) && !/[?&;]/.test(lead))
    return lead === '(' ? value.replace(/[,)].*/, '') : value
  return (separator === '=' ? value.split(/[&;]/)[0]! : value).replace(/[,;)}\]]+$/, '')
}

function styleOf(name: string, separator: string, isQuoted: boolean, endsLine: boolean): Style {
  if (isVariable(name) && (separator === '=' || separator === ':-')) return 'variable'
  if (separator.includes(', ')) return 'bare'
  const isData = isQuoted || /^(?:>| +)$/.test(separator) || (endsLine && /^(?::\s|=$)/.test(separator))
  return isData ? 'literal' : 'bare'
}

/** Each assignment to a name that holds a keyword. */
export function* assignmentsIn(text: string): Generator<Assignment> {
  for (const { 0: found, 1: separator = '', index } of text.matchAll(ASSIGNMENT)) {
    const at = index + found.length
    const before = text.slice(Math.max(at - separator.length - 80, 0), at - separator.length)
    // Parts of a placeholder, an ARN or a path of types read like a name and a value.
    if (/(?:\[REDACTED:|\barn:\S*|::)[\w-]+$/.test(before) && /^["']?:/.test(separator)) continue
    const [, lead = '', name = ''] = /([^\w.-]?)[.-]*(\w[\w.-]*)$/.exec(before) ?? []
    const quoted = matchAt(QUOTED, text, at)
    const match = quoted ?? matchAt(BARE, text, at)!
    const written = match.slice(2).findLast((part) => part !== undefined)!
    const value = quoted ? written : trimmed(written, name, separator, lead)
    const end = at + match[0].length
    const endsLine = value === written && /^[ \t]*(?:[\r\n"#]|$)/.test(text.slice(end, end + 8))
    const style = styleOf(name, separator, quoted !== null, endsLine)
    yield { name, value, start: at + match[1]!.length, style, open: end === text.length }
  }
}

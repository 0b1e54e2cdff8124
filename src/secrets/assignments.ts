// The ways in which env files, settings, code and prose give a name a value.
import { lineAfter, lineBefore, linesAround, MARGIN, standsInCode } from './lines.ts'
import { isVariable } from './names.ts'
import { matchAt } from './rule.ts'
import { isProse } from './values.ts'

/**
 * Where a value stands, which says how much doubt is left:
 *
 * - `variable`: after `NAME=`, where it is data.
 * - `setting`: in a line of a settings file, an option, an XML element or the like, where it is data or describes it.
 * - `string`: in quotes, in code or in a sentence.
 * - `mention`: without quotes, in a sentence or a line of a log.
 * - `code`: without quotes, in code.
 */
export type Place = 'variable' | 'setting' | 'string' | 'mention' | 'code'

export interface Assigned {
  value: string
  start: number
  place: Place
}

/** A name where a text has it. */
export interface Name {
  name: string
  start: number
  end: number
}

export const SCHEME = '(?:(?:Bearer|Basic|Token) )?'

const NEXT_LINE = String.raw`\r?\n${MARGIN}?[ \t]{0,40}`
const TYPE = String.raw`(?:(?:: ?| )[\w&[\]<>|.' ]{1,40} (?==))?`
const OPERATOR = String.raw`(?::-|[:?]=|=>|===?(?= ?["'])|[:=]|(?<!["'] ?)(?:\|\||\?\?))`
/** A YAML block, or a string that a formatter has moved down. Then a YAML anchor, a list's bracket, or a string's prefix. */
const LEAD_IN = String.raw`(?:[>|][-+]?${NEXT_LINE}|${NEXT_LINE}(?=["'\x60][^"'\n]*["'\x60](?!:))|\r?\n?[ \t]{0,40}$)?(?:&[\w-]{1,40} (?=\S)|\[\s{0,40}(?=["'])|[bruN@](?=["']))?`

/** What may stand between a name and its value, in the order in which it is tried. */
const JOINS = Object.entries({
  // name: DB_PASSWORD, and after it, value: x. A variable of Terraform has a few other fields between.
  field: String.raw`["']?(?:,| \{(?:${NEXT_LINE}(?:type|description|sensitive) [^\r\n]{1,200}){0,3})?(?:${NEXT_LINE}| {1,40})?(?<!\w)["']?(?:value|default)["']? ?[:=] ?`,
  // <password>x</password>, <entry name="password">x</entry> and <key>Password</key><string>x</string>
  element: String.raw`(?:"?|</(?:key|name)>(?:${NEXT_LINE})?<(?:string|value))>(?:<!\[CDATA\[)?(?=[^<]{0,4096}</|[^<\n]{0,300}<?$)`,
  // Password in a cell of HTML or as a heading, and x in the next cell or line
  label: String.raw`:?</t[dh]>(?:${NEXT_LINE})?<td[^>]{0,80}>(?:<code>)?|:?\*{0,2}(?:${NEXT_LINE}){1,2}(?:\x60{3}\w*${NEXT_LINE}|(?=\x60\w))`,
  // password = x, and in Markdown, **Password** (staging): x
  operator: String.raw`["'\x60]?\]?\*{0,2}(?: \([\w ]{1,30}\))?${TYPE}[ \t]{0,40}${OPERATOR}(?:\*{1,2}(?= ))?[ \t]{0,40}${LEAD_IN}`,
  // define('DB_PASSWORD', 'x') and ["--password", "x"]
  argument: String.raw`["'],[ \t]{0,20}(?=["'])`,
  // setPassword("x")
  call: String.raw`\((?=["'])`,
  // The password for staging is x
  sentence: String.raw`\*{0,2}(?:(?: is generated)? (?:for|of|on|to) [\w .@/'\x60-]{1,40}?)?(?: (?:is|was|to)(?: now| set to)?:?|:| [-–—]) `,
  // password x. Network devices put a digit for the encoding between.
  space: String.raw` [057] (?=\S+(?![^\r\n"]))|[ \t]{1,40}`,
}).map(([join, source]) => [join as Join, new RegExp(source, 'iy')] as const)

type Join = 'field' | 'element' | 'label' | 'operator' | 'argument' | 'call' | 'sentence' | 'space'

/** A quoted value may hold the other quotes, unless its own is never closed. */
const QUOTED = new RegExp(
  String.raw`((["'\x60]|\*\*(?=\w))${SCHEME})(?:((?:(?!\2)[^\r\n]){0,200})(?=\2)|([^\r\n"'\x60]{0,4096}))`,
  'iy',
)
const BARE = new RegExp(String.raw`(${SCHEME})((?:[\w+/.~-]{300,4096}|(?:[^\s"'\x60]|\b'\b){0,300})=*)`, 'iy')

/** What may stand before a name in a line that does nothing but give it a value. */
const LINE_START =
  /^[ \t]*(?:[-*#;>•] +|\/\/ *|#)?(?:export |set |ENV |ARG |\$env:|\$)?["'\x60*]{0,2}(?:(?:admin|root|db|database|wi-?fi|user|login|temporary|default|generated|master|client|ssh|smtp|sudo|staging|production|prod|aws|secret) ){0,2}$/i

const CONNECTION_FIELD =
  '(?:server|host|port|user(?: ?id|name)?|uid|database|dbname|data source|initial catalog|sslmode)='
const AFTER_CONNECTION_FIELD = new RegExp(String.raw`\b${CONNECTION_FIELD}[^\s;(]*(?:; ?|[ ,])$|[?&]$`, 'i')
const BEFORE_CONNECTION_FIELD = new RegExp(String.raw`^(?:; ?|[ ,&])${CONNECTION_FIELD}`, 'i')

const SERVER_SETTING =
  /\b(?:host(?:name)?|server|port|database|dbname|ssid)["']? ?(?:=>|[:=]) ?["'\d]|\bdb\.createUser/i

const OPTION = /(?:^|[\s"'[])--?$|--(?:set(?:-string)?|from-literal|env|build-arg|var)[ =]["']?$/
const SETTING_COMMAND =
  /(?:\bENV|\bsetx|\bsetenv|\bset -\w+|\bCONFIG SET|\b(?:config|configure)(?: set)?(?: --?[\w-]+)*|\bnmcli .*|^(?:enable|username \S+(?: privilege \d+)?)) (?:\S*[/:])?$/
const SETTING_FUNCTION = /(?:define|env|ENV\.fetch|environ\.get|setdefault|Property|\.put|[._]set|config)\( ?["']$/i

/** What follows `NAME=value` when that sets a variable for one command, and is not a value with spaces. */
const COMMAND =
  /^ +(?:\S*[=/\\$&|;<>]|(?:psql|pg_\w+|mysql\w*|npm|npx|node|yarn|pnpm|python3?|docker|make|go|cargo|bundle|rails|sh|bash|java|ssh|sshpass|sudo|restic|borg|pytest)\b)| -{1,2}\w/

/** A value as it is written, with what stands around it. */
interface Written {
  name: string
  join: Join
  /** The text between the name and the value. */
  joint: string
  value: string
  isQuoted: boolean
  /** The line up to the name. */
  before: string
  /** The line after the value. */
  after: string
}

const isEnv = ({ name, joint, before }: Written): boolean =>
  isVariable(name) && /^(?:=|:-)$/.test(joint) && !/[?&(,]$|, $/.test(before)

/** Where a value without quotes ends depends on what it stands in: XML, a query, a connection string or a list. */
function trimmed(written: Written): string {
  const { join, joint, value: word, before, after } = written
  if (join === 'element') return (word + after).split(/<|\]\]>/)[0]!.trimEnd()
  if (join === 'label') return word.split('<')[0]!
  if (joint === ':-') return word.split('}')[0]!
  if (/\bsed .*\bs\/.*\/$/.test(before)) return word.replace(/\/g?$/, '')
  if (isEnv(written) && !before.endsWith(';')) return word.replace(/[;,]$/, '')
  const value = LINE_START.test(before) ? word : word.split(joint === '=' ? /[&;]|,(?=\w+=)/ : /,(?=\w+:)|\|/)[0]!
  return value.replace(join === 'sentence' || join === 'space' ? /[,;)}\].]+$/ : /[,;)}\]]+$/, '')
}

/** In a line of its own, a value without quotes runs on to the line's end or a comment. */
function restOfValue(written: Written): string {
  const { name, join, joint, before, after } = written
  const quote = /["']$/.exec(before)?.[0]
  const isOwnLine = join === 'operator' && (LINE_START.test(before) || (quote !== undefined && isEnv(written)))
  // After a label such as `Password:`, several words are a remark.
  if (!isOwnLine || !after.startsWith(' ') || (/^[A-Z].*[a-z]$/.test(name) && joint.includes(':'))) return ''
  const rest = after.split(/\s[#;(]|\s\/\/|\s\s|["'\x60]/)[0]!.trimEnd()
  return isVariable(name) && COMMAND.test(rest) ? '' : rest
}

const endsLine = (after: string): boolean => /^,?(?:\s*$|\s+(?:[#;(]|\/\/)|["'](?: >|$))/.test(after)

/** A line of `.netrc` or of a mail client's settings, or the header of a list of names and values. */
const LOGIN_LINE = /^(?:machine \S+(?: login | password |$)|login \S+(?: password |$)|user(?:name)? +\S+$|Key +Value$)/
const DIRECTIVE = /^[a-z]+[_.-]\w|^[a-z]+(?:pass|auth|pw)$/

function placeAfterSpace(
  { name, value, before, after, isQuoted }: Written,
  text: string,
  at: number,
): Place | undefined {
  // By custom, the password of an anonymous login is an e-mail address.
  if (/\banonymous $/.test(before)) return undefined
  if (/^--?[A-Za-z]/.test(value)) return undefined
  if (/# *define $/.test(before)) return isQuoted ? 'setting' : 'code'
  const isAlone = /^\s*$/.test(before) && (endsLine(after) || after === ';')
  const isAmongLogins = (): boolean =>
    (isAlone || /\b(?:login|machine) \S+ $/.test(before)) && linesAround(text, at).some((line) => LOGIN_LINE.test(line))
  const isDirective = isAlone && (isQuoted || DIRECTIVE.test(name))
  // A usage text has an option first in its line, and a sentence about one has grammar around it.
  const isOption =
    OPTION.test(before) &&
    !/^\s*(?:-\w, )?--?$/.test(before) &&
    !isProse(`${before} ${isQuoted ? '' : value}${after}`.replace(/\bset\b/, ''))
  if (isOption || SETTING_COMMAND.test(before) || isDirective || isAmongLogins()) return 'setting'
  // After a file's name comes another argument.
  if (/[./]$/.test(before)) return undefined
  // The next word of a sentence may well end in a digit, or be the name of a stored secret.
  return !isQuoted && (standsInCode(text, at) || /^[a-z]+\d$|^[a-z][a-z\d]*(?:[-/][a-z\d]+)+$|^v\d+$/.test(value))
    ? 'code'
    : 'mention'
}

function placeAfterOperator(written: Written, text: string, at: number): Place {
  const { name, joint, before, after, isQuoted } = written
  if (isEnv(written)) return 'variable'
  if (joint === '=' && (OPTION.test(before) || AFTER_CONNECTION_FIELD.test(before))) return 'setting'
  if (joint === '=' && BEFORE_CONNECTION_FIELD.test(after)) return 'setting'
  const isOwnLine = LINE_START.test(before) && endsLine(after)
  if (isQuoted) {
    // Tests pass made-up passwords to functions. JSON, constants and the settings of a connection hold real ones.
    const isConstant = isVariable(name) || (/^ :?= $/.test(joint) && /^;?\s*$/.test(after))
    const isSql = /\b(?:SET|WHERE|AND) $/.test(before)
    const isData = isSql || /^["']: ?$/.test(joint) || isConstant || !standsInCode(text, at)
    return isData || linesAround(text, at).some((line) => SERVER_SETTING.test(line)) ? 'setting' : 'string'
  }
  if (after.startsWith(',') && isOwnLine) return 'code'
  // A member of an object or a class is indented.
  const isTopLevel = before === '' && joint.startsWith(':')
  if (!isTopLevel && standsInCode(text, at)) return 'code'
  return isOwnLine ? 'setting' : 'mention'
}

function placeOf(written: Written, text: string, at: number): Place | undefined {
  const { join, before } = written
  switch (join) {
    case 'field':
      if (!/(?:name|key|variable)["']? ?[:=]? ?["']?$/i.test(before)) return undefined
      return written.isQuoted || !standsInCode(text, at) ? 'setting' : 'code'
    case 'element':
      // In `Partial<Secret>`, the name is a type's argument.
      return /\w<$/.test(before) ? undefined : 'setting'
    case 'operator':
      return placeAfterOperator(written, text, at)
    case 'argument':
      if (SETTING_FUNCTION.test(before) || OPTION.test(before)) return 'setting'
      return /\( ?["']#?$/.test(before) ? 'mention' : undefined
    case 'label':
    case 'call':
    case 'sentence':
      return 'mention'
    case 'space':
      return placeAfterSpace(written, text, at)
  }
}

function joinAt(text: string, at: number): [Join, string] | undefined {
  for (const [join, pattern] of JOINS) {
    const match = matchAt(pattern, text, at)
    if (match) return [join, match[0]]
  }
  return undefined
}

/** The value that a text gives to a name, if it gives one. */
export function assignedTo({ name, start: nameStart, end }: Name, text: string): Assigned | undefined {
  const [join, joint] = joinAt(text, end) ?? []
  if (!join || joint === undefined) return undefined
  const before = lineBefore(text, nameStart)
  // Parts of a placeholder, an ARN or a path of types read like a name and a value. So does a test's verdict.
  if (/^["']?:/.test(joint) && (/(?:\[REDACTED:|\barn:\S*|::)$/.test(before) || name === 'PASS')) return undefined
  const at = end + joint.length
  // In a shell, backticks run a command.
  if (joint === '=' && text[at] === '`') return undefined
  const quoted = join === 'element' ? null : matchAt(QUOTED, text, at)
  // In `"password: " + given`, the quote closes a string and opens no value.
  const quote = quoted?.[2]
  if (quote && !joint.includes(quote) && before.split(quote).length % 2 === 0 && /^.[\s,;)+.]/.test(quoted[0]))
    return undefined
  const match = quoted ?? matchAt(BARE, text, at)!
  const word = match.slice(2).findLast((part) => part !== undefined)!
  const start = at + match[1]!.length
  const after = lineAfter(text, start + word.length + (quote?.length ?? 0))
  const written = { name, join, joint, value: word, isQuoted: quoted !== null, before, after }
  const cut = quoted ? word : trimmed(written)
  const value = !quoted && cut === word ? word + restOfValue(written) : cut
  const place = placeOf(
    quoted ? written : { ...written, value, after: lineAfter(text, start + value.length) },
    text,
    start,
  )
  return place && { value, start, place }
}

// Passwords and tokens that are known by their place in a URL, a statement, a header or a file of logins.
import { lastWord, lineBefore } from './lines.ts'
import { type Candidate, candidate, matchesAt, type Rule } from './rule.ts'
import { PLACEHOLDER } from './secret.ts'
import type { Demand } from './values.ts'

/**
 * A rule of one pattern, which has the secret in its group `value`. `sign` is its start, without anything that JSON
 * escapes. `accepts` may turn a match down.
 */
function rule(
  starts: string,
  sign: RegExp,
  pattern: RegExp,
  [kind, demand]: ['password' | 'secret', Demand],
  accepts: (groups: Record<string, string>, before: string) => boolean = () => true,
): Rule {
  const sticky = new RegExp(pattern, `${pattern.flags}dy`)
  function* find(text: string, positions: number[]): Generator<Candidate> {
    for (const { groups, indices, index } of matchesAt(sticky, text, positions)) {
      if (accepts(groups!, lineBefore(text, index)))
        yield candidate(kind, groups!.value!, indices!.groups!.value![0], demand)
    }
  }
  return { starts: starts.split('|'), pattern: sign, find }
}

const PASSWORD: ['password', Demand] = ['password', 'literal']

/** JSON may escape the slashes. */
const SCHEME_ENDS = '://|:\\/|:\\\\'

const URL_RULES = [
  rule(
    SCHEME_ENDS,
    /:\\*\/\\*\/[^\s:/"'@]{0,200}:[^\s@]{1,200}@/,
    /:\/\/(?<user>[^\s:/"'@[]{0,200}):(?<value>[^\s/"]{1,200}|[^\s"@]{1,200})@(?=[\w[$])/,
    PASSWORD,
    // `host:8080/a@b` has a port, not a password.
    ({ user, value }) => value !== user && user !== 'anonymous' && !/^\d{1,5}(?:[/?#]|$)|\\[ux]/.test(value!),
  ),
  // git takes a token in the place of a user's name.
  rule(SCHEME_ENDS, /:\\*\/\\*\/[\w-]{20,200}@/, /:\/\/(?<value>[\w-]{20,200})@(?=\w)/, ['secret', 'long']),
  // Go's driver for MySQL has no scheme.
  rule('@tcp|@unix', /@(?:tcp|unix)\(/, /@(?<=\b(?<user>[\w.-]{1,60}):(?<value>[^\s"'`:]{1,200})@)/, PASSWORD),
]

const QUOTED = String.raw`[NE]?(?<quote>['"])(?<value>(?:(?!\k<quote>)[^\r\n]){0,200})`
const SQL_VERB = /\b(?:create|alter|grant|set|with|login|encrypted)\b/i

const SQL_RULES = [
  rule(
    'identified',
    /identified (?:by|with) /i,
    new RegExp(String.raw`identified (?:with \w+ )?by (?:password )?${QUOTED}`, 'i'),
    PASSWORD,
    (_, before) => SQL_VERB.test(before) || /^\s*$|['`] $/.test(before),
  ),
  rule(
    'identified',
    /identified by /i,
    /identified by (?<value>[\w#$]{1,60})/i,
    ['password', 'undescriptive'],
    (_, before) => /\b(?:create|alter) user \S+ $/i.test(before),
  ),
  rule(
    'password',
    /password[ (]/i,
    /password(?: for \S{1,100} ?= ?(?:password\()?| |\()[NE]?'(?<value>[^'\r\n]{0,200})/i,
    PASSWORD,
    (_, before) =>
      /\b(?:(?:create|alter) (?:user|role) .*|(?:with|login|encrypted|set) )$/i.test(before) || /= ?$/.test(before),
  ),
]

const OTHER_RULES = [
  // A line of `.pgpass`, which is known by a usual port.
  rule(
    ':5432:|:5433:|:6432:|:*:',
    /:(?:543[23]|6432|\*):/,
    /:(?:543[23]|6432|\*):[\w*-]{1,63}:[\w*.@-]{1,63}:(?<value>[^\s"']{1,200})/,
    PASSWORD,
    (_, before) => /(?:^|["'])(?:\*|[\w.-]+)$/.test(before) && !/\.(?:[jt]sx?|py|go|rs|c|h|json|md|log)$/.test(before),
  ),
  rule(
    'Bearer',
    /Bearer [\w.~+/-]{20}/,
    /Bearer (?<value>[\w.~+/-]{20,4096}={0,2})(?![^\s"'`,;)])/,
    ['secret', 'long'],
    ({ value }) => /\d/.test(value!),
  ),
  // A user and a password, as HTTP clients and mail libraries take them.
  rule(
    'auth|login|credential',
    /(?:auth ?= ?|auth|login|credentials?)\(\\*["']/i,
    new RegExp(String.raw`\w+(?: ?= ?)?\(["'][^"'\s]{1,100}["'], ?${QUOTED}`),
    ['password', 'chosen'],
  ),
  rule(
    'getConnection|mysqli',
    /getConnection\(|mysqli(?:_connect)?\(/,
    new RegExp(String.raw`\w+\([^,\n]{1,200}, ?["'][^"'\s]{1,100}["'], ?${QUOTED}`),
    ['password', 'undescriptive'],
  ),
  // Login: admin / x
  rule(
    'login|cred',
    /(?:login|cred(?:ential)?s)\*{0,2}:\*{0,2} /i,
    /\S+ [`*]{0,2}[\w.@-]{1,60}[`*]{0,2} \/ [`*]{0,2}(?<value>[^\s`*"]{0,200}[^\s`*",.)])/,
    ['password', 'chosen'],
  ),
  // A script for expect answers a prompt.
  rule(
    'assword:',
    /assword: ?\\*"/,
    /assword: ?"[^a-z]{1,60}(?:[\w./]{1,100}:\d+:)?send (?:-- )?"(?<value>[^"\r\n]{0,200})/,
    PASSWORD,
  ),
  rule(
    'AUTH',
    /AUTH \S/,
    /AUTH (?:[a-z]\w{0,30} )?(?<value>[^\s"']{1,200})(?![^\r\n"'])/,
    ['password', 'chosen'],
    (_, before) => /^$|> $|redis-cli .*$/.test(before),
  ),
  rule('ConvertTo-Secure', /ConvertTo-SecureString /, new RegExp(String.raw`\S+ (?:-String )?${QUOTED}`), PASSWORD),
]

const INSERT = /password["`]?(?:, ?["`]?\w+["`]?){0,30}\)\s{1,40}values\s{0,40}\(([^\n]{0,1000})/iy

/** The first row of an `INSERT` that has a column for the password. */
const INSERT_RULE: Rule = {
  starts: ['password'],
  pattern: /password[\\"`]{0,4}[,)]/i,
  *find(text, positions) {
    for (const { 0: found, 1: row = '', index } of matchesAt(INSERT, text, positions)) {
      const column = lineBefore(text, index).split('(').at(-1)!.split(',').length - 1
      const cell = [...row.matchAll(/(?:'[^']*'?|\([^)]*\)|[^,'(])+/g)][column]
      const [, lead = '', value] = /^( ?')([^']*)/.exec(cell?.[0] ?? '') ?? []
      const start = index + found.length - row.length + (cell?.index ?? 0) + lead.length
      // A column of passwords mostly holds their hashes.
      if (value && !value.startsWith('$')) yield candidate('password', value, start, 'chosen')
    }
  },
}

export const LOGIN_RULES = [...URL_RULES, ...SQL_RULES, INSERT_RULE, ...OTHER_RULES]

const URL_BEGUN = /:\/\/[\w-]{10,}@?$|:\/\/[^\s:/"'@]*:(?!\d+\/)[^\s"]*$/
/** Only the `@tcp(` after it shows the login of a Go program for what it is. */
const LOGIN_BEGUN = /\b[a-z]\w*:[A-Za-z][^\s:/"]*\d[^\s:/"]*$/

/** Whether a text that is still coming ends where a login is being given. */
export function endsInLogin(text: string): boolean {
  if (!lastWord(text).includes(':')) return false
  return URL_BEGUN.test(text.slice(-500)) || LOGIN_BEGUN.test(text.slice(-60).replace(PLACEHOLDER, ''))
}

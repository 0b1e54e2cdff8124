// Passwords and tokens that are known by their place in a URL, a statement, a header or a file of logins.
import { lineAfter, lineBefore, linesAfter } from './lines.ts'
import { looksRandom } from './looks.ts'
import { type Candidate, candidate, matchesAt, type Rule } from './rule.ts'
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
    ({ user, value }) => value !== user && !/^\d{1,5}(?:[/?#]|$)|\\[ux]/.test(value!),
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
    'AUTH',
    /AUTH \S/,
    /AUTH (?:[a-z]\w{0,30} )?(?<value>[^\s"']{1,200})(?![^\r\n"'])/,
    ['password', 'chosen'],
    (_, before) => /^$|> $|redis-cli .*$/.test(before),
  ),
  rule('ConvertTo-Secure', /ConvertTo-SecureString /, new RegExp(String.raw`\S+ (?:-String )?${QUOTED}`), PASSWORD),
]

/** Cookies that count visitors or guard a form let nobody in. */
const HARMLESS_COOKIE = /^_(?:ga|gid|gat|gcl|fbp|_utm|_?cf|hj)|[cx]srf|^(?:path|domain|expires)$|consent/i

/** The cookies of a header or an option that starts at `at`, as far as they may be a session's. */
export function cookiesIn(pairs: string, at: number): Candidate[] {
  return [...pairs.matchAll(/(?<=^|; ?)([\w.$-]{1,80})=([^\s;"']*)/g)].flatMap(
    ({ 1: name = '', 2: value = '', index }) => {
      const isSession =
        /sess|sid|auth|token|jwt|login|remember/i.test(name) || (value.length >= 24 && looksRandom(value))
      return isSession && !HARMLESS_COOKIE.test(name)
        ? [candidate('secret', value, at + index + name.length + 1, 'long')]
        : []
    },
  )
}

const COOKIE_HEADER = /cookie["']?\]? ?[:=,] ?\[?["'`]?(?=[\w.$-]{1,80}=)/iy

const COOKIE_RULE: Rule = {
  starts: ['cookie'],
  pattern: /cookie[\\"'\] ]{0,6}[:=,]/i,
  *find(text, positions) {
    let end = 0
    for (const { 0: header, index } of matchesAt(COOKIE_HEADER, text, positions)) {
      if (index < end) continue
      const pairs = lineAfter(text, index + header.length, 8192).split(/["'`]/)[0]!
      end = index + header.length + pairs.length
      yield* cookiesIn(pairs, index + header.length)
    }
  },
}

/** Entries that a secret holds beside the secret. */
export const NO_SECRET_ENTRY =
  /(?:^|[_.-])(?:user(?:name)?|host(?:name)?|port|database|db|name(?:space)?|region|type|url|email|crt|pub)$/i

/** Every entry under `data` or `stringData` of a Kubernetes Secret. kubectl prints `data` before `kind`. */
const KUBERNETES_RULE: Rule = {
  starts: ['ata:'],
  pattern: /ata:(?<!metadata:)(?:\\+[rn]|[\r\n])/,
  *find(text, positions) {
    for (const at of positions) {
      const [, indent] = /^( *)(?:d|stringD)$/.exec(lineBefore(text, at)) ?? []
      if (indent === undefined) continue
      const entries: Candidate[] = []
      let end = at
      for (const line of linesAfter(text, at)) {
        const [, lead = '', name = '', value = ''] = /^( +([\w.-]+): +["']?)([^"']*)/.exec(line.text) ?? []
        if (!lead.startsWith(`${indent} `)) break
        if (!NO_SECRET_ENTRY.test(name))
          entries.push(candidate('secret', value.trimEnd(), line.start + lead.length, 'literal'))
        end = line.start + line.text.length
      }
      const kindBefore = text
        .slice(Math.max(at - 1000, 0), at)
        .split('---')
        .at(-1)!
        .match(/\bkind: \w+/g)
        ?.at(-1)
      const kindAfter = /\bkind: \w+/.exec(text.slice(end, end + 200).split('---')[0]!)?.[0]
      if ((kindAfter ?? kindBefore) === 'kind: Secret') yield* entries
    }
  },
}

export const LOGIN_RULES = [...URL_RULES, ...SQL_RULES, ...OTHER_RULES, COOKIE_RULE, KUBERNETES_RULE]

/** Whether a text that is still coming ends where a URL's login is being given. */
export function endsInLogin(text: string): boolean {
  return /:\/\/[\w-]{10,}@?$|:\/\/[^\s:/"'@]*:(?!\d+\/)[^\s"]*$/.test(text.slice(-500))
}

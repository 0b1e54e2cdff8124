// Secrets without a shape of their own, which are known by the name that they stand under.
import { type Assigned, assignedTo, type Name, type Place, SCHEME } from './assignments.ts'
import { linesAround, standsInDocComment } from './lines.ts'
import { isStandIn, looksGenerated, looksRandom } from './looks.ts'
import { KEYWORD, KEYWORDS, type Meaning, meaningOf, NAME_ENDING } from './names.ts'
import { type Candidate, candidate, matchesAt, type Rule, secretsAmong } from './rule.ts'
import type { Secret } from './secret.ts'
import { cellsUnder } from './tables.ts'
import type { Demand } from './values.ts'

/** What each place demands of a value, by how much its name says. */
const DEMANDS: Record<'password' | 'secret' | 'tokenVariable' | 'token' | 'vague', Record<Place, Demand>> = {
  password: { variable: 'literal', setting: 'undescriptive', string: 'chosen', mention: 'chosen', code: 'chosen' },
  secret: { variable: 'literal', setting: 'undescriptive', string: 'chosen', mention: 'chosen', code: 'long' },
  tokenVariable: { variable: 'undescriptive', setting: 'chosen', string: 'long', mention: 'long', code: 'long' },
  token: { variable: 'chosen', setting: 'long', string: 'long', mention: 'long', code: 'long' },
  vague: { variable: 'long', setting: 'long', string: 'long', mention: 'long', code: 'long' },
}

function demandOf({ kind, isPlain, isExplicit }: Meaning, name: string, place: Place): Demand {
  // A person chooses a secret, but an API key or an access token is issued, and one that is chosen in code is a test's.
  if (kind === 'secret' && place === 'string' && !/secret/i.test(name)) return 'random'
  if (isExplicit) return DEMANDS[kind][place]
  // `pass: 'x'` and `DB_PASSWORD_READONLY=x` hold a password more often than not.
  if (kind === 'password' && place !== 'code' && place !== 'mention') return 'chosen'
  if (name.endsWith('_TOKEN')) return DEMANDS.tokenVariable[place]
  return DEMANDS[isPlain && !/(?:KEYS?|SALT)$/.test(name) ? 'token' : 'vague'][place]
}

/** AWS issues these, so nobody chose them, and they can have a fingerprint like any key. */
function isAwsSecret(name: string, value: string): boolean {
  return /secret[_ ]?access[_ ]?key$/i.test(name) && /^[A-Za-z0-9+/]{40}$/.test(value) && !isStandIn(value)
}

/** A member, a type such as `Uint8Array`, a constant, or more than one token of an expression. */
const EXPRESSION =
  /^\$?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?$|^[A-Z][a-z]+\d+[A-Z][a-z]+$|^[A-Z]+(?:_[A-Z\d]+)+$|[^\w+/=~.!@#$%^&*-]/

function isExpression(value: string): boolean {
  return EXPRESSION.test(value) || (/^[!&*]?\w+!?$/.test(value) && !/\d{4}/.test(value) && !looksRandom(value))
}

function judged(name: string, meaning: Meaning, { value, start, place }: Assigned): Candidate {
  const found = candidate(meaning.kind, value, start, demandOf(meaning, name, place))
  if (isAwsSecret(name, value)) return { ...found, kind: 'aws-secret-key', guessable: false, counts: true }
  // A value that repeats the end of its name is a label or a variable.
  const isEcho = name.toLowerCase().endsWith(value.toLowerCase())
  return { ...found, counts: found.counts && !isEcho && !(place === 'code' && isExpression(value)) }
}

const NAME = new RegExp(KEYWORD, 'i')
const LEADING_SCHEME = new RegExp(`^${SCHEME}`, 'i')

/** The secret in a field of a JSON object, if its key says that it holds one. */
export function findInField(key: string, text: string): Secret[] {
  const meaning = key !== '' && NAME.test(key) && text.length <= 4096 && meaningOf(key)
  if (!meaning) return []
  const start = LEADING_SCHEME.exec(text)![0].length
  return secretsAmong([judged(key, meaning, { value: text.slice(start), start, place: 'setting' })])
}

const NAME_END = new RegExp(String.raw`${KEYWORD}[\w-]{0,30}`, 'iy')
/** Prose and labels write a name as several words. */
const NAME_START =
  /(?:\b(?:api|access|secret(?: access)?|private|auth|bot|license|page) (?=(?:key|token)$))?(?:\w[\w.-]*)?$/i

function nameAt(text: string, at: number, end: number): Name {
  let start = at
  while (start > at - 80 && /[\w.-]/.test(text[start - 1] ?? '')) start--
  const lead = NAME_START.exec(text.slice(start === at ? Math.max(at - 20, 0) : start, end))![0]
  return { name: lead, start: end - lead.length, end }
}

const USER_FIELD = /\b(?:user(?:name)?|uid|login)["']? ?(?:=>|[:=])/i

/** `pass` and `pwd` have other uses, but not beside a user's name. */
function meaningIn(text: string, { name, start }: Name): Meaning | undefined {
  const isLogin = /^(?:[pP]ass|[pP]wd)$/.test(name) || (name === 'PWD' && text[start - 1] === ';')
  return meaningOf(isLogin && linesAround(text, start).some((line) => USER_FIELD.test(line)) ? 'password' : name)
}

function* findNamed(text: string, positions: number[]): Generator<Candidate> {
  let tableEnd = 0
  for (const { 0: found, index } of matchesAt(NAME_END, text, positions)) {
    const name = nameAt(text, index, index + found.length)
    const meaning = meaningIn(text, name)
    if (!meaning) continue
    const cells = cellsUnder(name, text, index >= tableEnd)
    tableEnd = Math.max(tableEnd, cells?.at(-1)?.start ?? 0)
    for (const assigned of cells ?? [assignedTo(name, text) ?? []].flat()) {
      const one = judged(name.name, meaning, assigned)
      const isExample = one.counts && !looksGenerated(one.value) && standsInDocComment(text, index)
      yield isExample ? { ...one, counts: false } : one
    }
  }
}

/** What shows that a value may follow a name, in a text or in any JSON of it. */
const JOIN_SIGN = [
  String.raw`(?!":(?:[{\d]|null|true|false))[\\"'\x60*\] \t]{0,50}[:=>|│?,<]`, // an operator, or the end of a cell or an argument
  String.raw` \w+ =|\*{0,2} \([\w ]{1,30}\)|\(\\*["']`, // a type, a remark or a call
  String.raw`(?: is| was| -)?(?: |\\t|\t){1,40}[\\"'\x60*]{0,4}${SCHEME}[\w+/.~-]{0,30}(?:\d|[^\s"]{16})`, // a value that may be random
  String.raw`(?<=(?:[_.-]|api ?|access ?|auth|master|require|root|bind|smtp)(?:key|token|pass|auth|pw))(?:\s|\\+[nrt"]|")`, // a name of several words
  String.raw`(?:\\+[nr"]|[\s"']){1,40}value`,
].join('|')

export const NAME_RULES: Rule[] = [
  {
    starts: KEYWORDS,
    // A password is rare enough to be looked at wherever it is named.
    pattern: new RegExp(String.raw`pass(?:w|phrase|code)|secret|${KEYWORD}${NAME_ENDING}(?:${JOIN_SIGN})`, 'i'),
    find: findNamed,
  },
  {
    // The name of a variable may go on with any words.
    starts: KEYWORDS.map((keyword) => keyword.toUpperCase()),
    pattern: new RegExp(String.raw`(?:${KEYWORDS.join('|').toUpperCase()})[A-Z]{0,8}_[A-Z\d_]{1,30}(?:${JOIN_SIGN})`),
    find: findNamed,
  },
]

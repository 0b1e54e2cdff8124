// Secrets that a command takes as an argument or as its input. Commands also stand in scripts, histories and prose, so
// these rules read from a program's name on, and need no whole shell line.
import { cookiesIn } from './cookies.ts'
import { lineAfter, lineBefore, linesAfter, MARGIN } from './lines.ts'
import { namesAttribute } from './names.ts'
import { type Candidate, candidate, matchAt, type Rule } from './rule.ts'
import { isProse } from './values.ts'

/** An argument without its quotes. */
interface Word {
  value: string
  start: number
}

const MAX_WORDS = 40

/** A quote at the end of a word closes the string that the whole command stands in. */
const QUOTED = String.raw`(?<=\W|\s-\w)(?:"(?![,}])[^"\r\n]{0,1000}(?:"|$)|'[^'\r\n]{0,1000}(?:'|$))`

/** Decoding the escapes of a call's arguments also takes the backslash from the end of a continued line. */
const WORD = new RegExp(
  String.raw`((?:[ \t]|\\\r?\n${MARGIN}?|(?<= )\n(?= +[-|])){1,100})((?:[^\s"'\x60|;&<>\\]|\\\S|${QUOTED}){1,1000})`,
  'y',
)

/** The arguments that follow `at`, and where they end. */
function wordsAt(text: string, at: number): [Word[], number] {
  const words: Word[] = []
  let end = at
  for (let match; words.length < MAX_WORDS && (match = matchAt(WORD, text, end)); end += match[0].length) {
    words.push({ value: match[2]!, start: end + match[1]!.length })
  }
  return [words.map(unquoted), end]
}

function unquoted(word: Word): Word {
  const quote = /^["']/.exec(word.value)?.[0]
  if (!quote) return word
  return { value: word.value.slice(1, word.value.endsWith(quote) ? -1 : undefined), start: word.start + 1 }
}

/** The part of a word after the first match of `lead`, or nothing without one. */
function after(lead: RegExp, { value, start }: Word): Word[] {
  const match = lead.exec(value)
  const length = match ? match.index + match[0].length : 0
  return match ? [unquoted({ value: value.slice(length), start: start + length })] : []
}

/** The values of some options, written as `-p x`, `-px` or `--password=x`. */
function valuesOf(words: Word[], options: string): Word[] {
  const names = options.split(' ')
  const joined = new RegExp(`^(?:${names.map((name) => (name.length > 2 ? `${name}=` : `${name}=?(?=.)`)).join('|')})`)
  return words.flatMap((word, index) => (names.includes(word.value) ? (words[index + 1] ?? []) : after(joined, word)))
}

const operandsOf = (words: Word[]): Word[] => words.filter(({ value }) => !value.startsWith('-'))
const passwords = (words: Word[]): Candidate[] =>
  words.map(({ value, start }) => candidate('password', value, start, 'literal'))
const secrets = (words: Word[]): Candidate[] =>
  words.map(({ value, start }) => candidate('secret', value, start, 'literal'))

/** Picks the secrets among a command's arguments and the text of its input. */
type Reader = (words: Word[], input: Word[]) => Candidate[]

const option =
  (options: string): Reader =>
  (words) =>
    passwords(valuesOf(words, options))

/** For `-u user:password` and the like. */
const login =
  (options: string, separator: RegExp): Reader =>
  (words) =>
    passwords(valuesOf(words, options).flatMap((word) => after(separator, word)))

const fromInput: Reader = (_, input) => passwords(input)

/** `gh secret set NAME`, and the like in other tools. */
const storedSecret: Reader = (words, input) => {
  const pairs = [...valuesOf(words, '--from-literal'), ...operandsOf(words)]
  const entries = pairs.filter(({ value }) => !namesAttribute(value.split('=')[0]!))
  return secrets([
    ...valuesOf(words, '-b --body --value --secret-string'),
    ...entries.flatMap((word) => after(/^[\w.-]+=/, word)),
    ...input,
  ])
}

/** By the words that start a command, with `|` between those that are read alike. */
const READERS: Record<string, Reader> = {
  sshpass: (words) => passwords(valuesOf(words.slice(0, words[0]?.value === '-p' ? 2 : 1), '-p')),
  // These clients ask for the password if a space follows the option.
  'mysql|mysqldump|mysqladmin|mariadb|mariadb-dump|7z a|7z e|7z x|7za|unrar': (words) =>
    passwords(words.flatMap((word) => after(/^-p(?=.)/, word))),
  'mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport|cqlsh|cypher-shell': option('-p'),
  'redis-cli|valkey-cli': option('-a'),
  'sqlcmd|bcp|zip|unzip|mosquitto_pub|mosquitto_sub|ipmitool': option('-P'),
  'ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami': option('-w'),
  'ssh-keygen': option('-N -P'),
  'security add-generic-password|security add-internet-password': option('-w'),
  'security unlock-keychain|security create-keychain': option('-p'),
  curl: (words) => [
    ...login('-u --user -U --proxy-user', /:/)(words, []),
    ...valuesOf(words, '-b --cookie').flatMap(({ value, start }) => cookiesIn(value, start)),
  ],
  'smbclient|rpcclient': login('-U --user', /%/),
  lftp: login('-u', /,/),
  sqlplus: (words) =>
    passwords(
      operandsOf(words)
        .slice(0, 1)
        .flatMap(({ value, start }) => after(/^\w+\//, { value: value.split('@')[0]!, start })),
    ),
  openssl: (words) =>
    passwords([
      ...words.flatMap((word) => after(/^pass:/, word)),
      ...words.filter((_, index) => words[index - 1]?.value === '-k'),
    ]),
  'htpasswd|mosquitto_passwd': (words, input) =>
    passwords(/^-\w*b/.test(words[0]?.value ?? '') && words.length > 2 ? words.slice(-1) : input),
  'add_user|change_password|wpa_passphrase|net user|user-secrets set': (words) => passwords(words.slice(1, 2)),
  'mc alias set': (words) => passwords(words.slice(3, 4)),
  encrypt_string: (words, input) => secrets([...words.slice(0, 1), ...input]),
  'put-parameter': (words) =>
    words.some(({ value }) => value === 'SecureString') ? secrets(valuesOf(words, '--value')) : [],
  'http -a|https -a|http --auth|https --auth': (words) =>
    passwords(words.slice(0, 1).flatMap((word) => after(/:/, word))),
  'docker login|podman login|nerdctl login|buildah login|skopeo login|oras login|crane auth login|registry login|az login|acr login|oc login|cf login|gh auth login':
    (words, input) => passwords([...valuesOf(words, '-p'), ...input]),
  'vault login': (words) =>
    secrets(
      operandsOf(words)
        .filter(({ value }) => !value.includes('='))
        .slice(0, 1),
    ),
  'secret set|secrets set|secret create|secrets create|create secret|create-secret|put-secret-value|secret put|secrets versions add|kv put|env add':
    storedSecret,
  'sudo -S|sudo -kS|passwd|smbpasswd|kinit|cryptsetup|--passphrase-fd|--password-stdin': fromInput,
  chpasswd: (_, input) => passwords(input.flatMap((word) => after(/:/, word))),
  base64: (_, input) =>
    input
      .flatMap((word) => after(/^[\w.@-]+:/, word))
      .map(({ value, start }) => candidate('password', value, start, 'chosen')),
}

const PIPED = /\b(?:echo|printf)(?= [^|]*\|[^|;&]*$)/g

/** `passwd` asks twice. By now the escaped line break between the answers has been decoded. */
const PIPED_LINES = /\b((?:echo -e|printf) ["'])([^\s"'%]+\n[^\s"']+)\n?["'] ?\| ?(?:sudo )?$/

/** What `echo` or `printf` pipes into the command whose name is at `at`. */
function pipedInto(text: string, at: number): Word[] {
  const from = Math.max(at - 400, 0)
  const near = text.slice(from, at)
  if (!near.includes('|')) return []
  const lines = PIPED_LINES.exec(near)
  if (lines) {
    const start = from + lines.index + lines[1]!.length
    return [...lines[2]!.matchAll(/.+/g)].map(({ 0: value, index }) => ({ value, start: start + index }))
  }
  const lineStart =
    near.replaceAll(/[\\|]\r?\n| \n(?= +\|)/g, (joint) => ' '.repeat(joint.length)).lastIndexOf('\n') + 1
  const printer = [...near.slice(lineStart).matchAll(PIPED)].at(-1)
  if (!printer) return []
  const [words, end] = wordsAt(text, from + lineStart + printer.index + printer[0].length)
  if (!/^[\s\\]*\|(?!\|)/.test(text.slice(end, end + 40))) return []
  const printed = words.filter(({ value }) => !/^-[neE]+$|^%s/.test(value))
  return printed.slice(0, 1).map(({ value, start }) => ({ value: value.replace(/\\n.*/, ''), start }))
}

/** The text of a here-string, or the first line of a here-document, at the end of a command's arguments. */
function hereText(text: string, at: number): Word[] {
  const [operator = '', isString] = /^ *<<(<)?/.exec(lineAfter(text, at, 20)) ?? []
  if (!operator) return []
  const end = at + operator.length
  if (isString)
    return wordsAt(` ${lineAfter(text, end, 1000)}`, 0)[0]
      .slice(0, 1)
      .map(({ value, start }) => ({ value, start: end + start - 1 }))
  const [line] = linesAfter(text, end)
  return line ? [{ value: line.text, start: line.start }] : []
}

function ruleOf([programs, read]: [string, Reader]): Rule {
  const name = new RegExp(String.raw`(?:${programs})(?![\w.:=(/-])`, 'y')
  function* find(text: string, positions: number[]): Generator<Candidate> {
    let end = 0
    for (const at of positions) {
      if (at < end || /[\w.]/.test(text[at - 1] ?? '')) continue
      const [words, wordsEnd] = wordsAt(text, at + matchAt(name, text, at)![0].length)
      end = wordsEnd
      const found = read(words, [...pipedInto(text, at), ...hereText(text, end)])
      // In a sentence about a command, the next word is no argument.
      const isInSentence = ({ value, start }: Candidate): boolean =>
        /^[a-z]+[.,]?$/.test(value) &&
        text[start - 1] === ' ' &&
        isProse(`${lineBefore(text, at)} ${value}`.replace(/["'][^]*/, ''))
      yield* found.filter((one) => !isInSentence(one))
    }
  }
  return { starts: programs.split('|'), pattern: new RegExp(name.source), find }
}

/** Any program that takes `-u USER -p VALUE` is likely to take a password so. For MySQL's clients it is a database. */
const USER_AND_PASSWORD: Rule = {
  starts: [' -p '],
  pattern: / -p \S/,
  find: (text, positions) =>
    positions.flatMap((at) => {
      const before = lineBefore(text, at)
      if (!/ (?:-u|--user(?:name)?) \S+$/.test(before) || /mysql|mariadb|docker (?:run|compose)/.test(before)) return []
      return wordsAt(text, at + ' -p'.length)[0]
        .slice(0, 1)
        .map(({ value, start }) => candidate('password', value, start, 'chosen'))
    }),
}

export const COMMAND_RULES = [...Object.entries(READERS).map(ruleOf), USER_AND_PASSWORD]

/** Whether a text that is still coming ends in one word that `echo` may yet pipe into such a command. */
export function endsInPipe(text: string): boolean {
  return /\b(?:echo|printf) (?:-\w+ |\S{0,2}%s\S{0,3} )?\S+ ?(?:\\\s{0,2}(?:\S{0,100}\s{1,40})?)?(?:\|[^\n|;&]{0,100})?$/.test(
    text.slice(-200),
  )
}

// The files and commands that give out nothing but credentials, and the credentials in their text.
import { cookie } from './cookies.ts'
import { meaningOf, namesAttribute } from './names.ts'
import { type Candidate, candidate } from './rule.ts'
import { PLACEHOLDER } from './secret.ts'
import { isProse } from './values.ts'

/** `isAll` says that the text is a short list of values, and all that the call printed. */
export type Format = (line: string, isAll: boolean) => Candidate[]

const password = (value = ''): Candidate[] => [candidate('password', value, 0, 'literal')]

/** What a shell or a tool says in the place of a file's text. */
const MESSAGE = /: |^[([<]|\b(?:not|no|denied|empty|error|failed)\b/i

/** Other output is full of file names, and these may have digits. */
const FILE_NAME = /\.[a-z]{1,5}$|\/$/

const bareValue: Format = (line, isAll) => {
  // A search of a folder with such a name gives paths.
  if (/^[\w./-]+\/[\w.-]+\.[a-z]{1,5}(?::|$)/.test(line)) return []
  if (isAll && !/^[\w.-]+=[^=]|^[{}#]/.test(line) && !(line.includes(' ') && (MESSAGE.test(line) || isProse(line))))
    return [candidate('secret', line, 0, 'literal')]
  return FILE_NAME.test(line) || /^[\w.-]+[:=][^=]|^["{]/.test(line)
    ? settings(line, isAll)
    : [candidate('secret', line, 0, 'chosen')]
}

const ENTRY = /([A-Za-z_][\w.-]{0,80})["']?[ \t]*[:=][ \t]*(?:"([^"]*)"|'([^']*)'|([^\s"'{[,]+))/g

/** Each entry of INI, YAML or JSON that is named as a secret, or looks like a key and is not named as something else. */
const settings: Format = (line) =>
  [...line.matchAll(ENTRY)].flatMap(({ 1: name = '', 2: double, 3: single, 4: bare }) => {
    const [value, meaning] = [double ?? single ?? bare!, meaningOf(name)]
    if (meaning) return [candidate(meaning.kind, value, 0, 'undescriptive')]
    if (/^(?:value|SecretString)$/i.test(name)) return [candidate('secret', value, 0, 'undescriptive')]
    const isOther = namesAttribute(name) || /cert|expir|uuid|refresh$/i.test(name)
    return isOther || value.length < 20 ? [] : [candidate('secret', value, 0, 'long')]
  })

const pgpass: Format = (line) => password(/^(?!#)[^\s:]+:(?:\d+|\*):[^:]+:[^:]+:(.+)/.exec(line)?.[1])

const netrc: Format = (line) =>
  [...line.matchAll(/(?:^|\s)(?:password|account)\s+(?:"([^"]*)"|(\S+))/g)].flatMap(([, quoted, bare]) =>
    password(quoted ?? bare),
  )

const gitCredentials: Format = (line) => password(/^\w+:\/\/(?:[^:@/]*:)?(.+)@/.exec(line)?.[1])

const cookieJar: Format = (line) => {
  const [name = '', value = ''] = line.split('\t').slice(5)
  return cookie(name, value, 0)
}

/** By a path with forward slashes, in lower case. */
const FILES: [RegExp, Format][] = [
  [/\.pgpass$|pgpass\.conf$/, pgpass],
  [/[._]netrc$|\.authinfo$/, netrc],
  [/\.git-credentials$|git\/credentials$/, gitCredentials],
  [/(?:^|\/)cookies?(?:\.txt|[.-]?jar)$/, cookieJar],
  [
    /(?:^|[/._-])(?:credentials(?:\.(?:json|toml|ya?ml|ini|tfrc\.json))?|secrets?\.(?:json|toml)|service[_-]?account[\w-]*\.json)$|\.docker\/config\.json$|\.kube\/config$|kubeconfig$|gh\/hosts\.yml$|(?:^|\/)auth\.json$|\.(?:pypirc|s3cfg|boto|my\.cnf)$|rclone\.conf$|\.azure\/\w*token\w*\.json$/,
    settings,
  ],
  [
    /\.(?:key|token|secret|pass|passwd|password|erlang\.cookie)$|vpn\/auth\.txt$|(?:^|\/)id_(?:rsa|dsa|ecdsa|ed25519)\w*$|key\.pem$/,
    bareValue,
  ],
  [/(?:^|\/)\.?secrets\/(?:[\w.-]+\/)*(?!readme|makefile|license|namespace)[\w*-]+(?:\.txt)?$/, bareValue],
  [
    /(?:^|[/._-])(?:password|(?<!etc\/)passwd|passphrase|secret|token|api[_-]?key|(?<=[._-])(?:pass|key))(?:[_-]?file)?(?:\.txt)?$/,
    bareValue,
  ],
]

/** Source code and programs are often named for what they handle. */
const CODE_FOLDER = /(?:^|\/)(?:s?bin|node_modules|pam\.d)\//

export function formatOfFile(path: string): Format | undefined {
  const plain = path.slice(-300).replaceAll('\\', '/').toLowerCase()
  return CODE_FOLDER.test(plain) ? undefined : FILES.find(([pattern]) => pattern.test(plain))?.[1]
}

/** The commands of password managers and clouds that print a secret. */
const PRINTS_SECRET = [
  /^op (?:read|item get .*--(?:fields?|reveal))/,
  /^(?:go)?pass (?:show |\S+\/)/,
  /^(?:bw get password|secret-tool lookup|doppler secrets get|security find-\w+-password .*-w)/,
  /^\w+ auth[ :](?:token|(?:application-default )?print-\w+-token)/,
  /^gcloud secrets versions access/,
  /^vault (?:(?:kv get|read) .*-field|print token)/,
  /^aws .*(?:get-secret-value|get-login-password|--with-decryption)/,
  /^az .*(?:secret show|get-access-token)/,
  /^kubectl .*get secrets? .*\.data\b/,
]

/** For the name of a variable, a setting or a field whose value a command prints by itself. */
export function formatOfName(name: string): Format | undefined {
  return meaningOf(name)?.isExplicit ? bareValue : undefined
}

export function formatOfCommand(words: string[]): Format | undefined {
  const line = words.join(' ').slice(0, 1000)
  const variable =
    /^(?:(?:echo|printf)(?: -n| %s\S*)? \$\{?(\w+)\}?|(?:printenv|\w+ config(?:ure)?[ :]get) (\S+))$/.exec(line)
  if (variable) return formatOfName(variable[1] ?? variable[2]!)
  return PRINTS_SECRET.some((pattern) => pattern.test(line)) ? bareValue : undefined
}

/** Takes off a line's number, and the path that grep gives. A line of `.pgpass` would pass for any other margin. */
function withoutNumber(line: string): string {
  const path = /^[\w./~-]+(?=:)/.exec(line)?.[0]
  const own = path && /[./]/.test(path) && formatOfFile(path) ? line.slice(path.length + 1) : line
  return own.replace(/^\ufeff|^ *\d{1,7}(?:[\t→]|[:|] ?)\ufeff?/, '')
}

/** The candidates' positions say nothing. `isAlone` says that the text has no other source. */
export function candidatesInFiles(formats: Format[], text: string, isAlone: boolean): Candidate[] {
  // A private key that shows its first line is found by its shape, and a public key is no secret.
  const lines = text
    .replace(PLACEHOLDER, '***')
    .replace(/-----BEGIN[^]*?(?:-----END[^\n]*|$)/g, '')
    .split('\n')
    .map((line) => withoutNumber(line.slice(0, 8192)).trim())
    .filter((line) => line !== '' && !/^<\/?\w+>|^==> |^\(End of file|^-----END/.test(line))
  const isList = lines.length <= 2 || (lines.length <= 20 && !lines.some((line) => line.includes(' ')))
  return formats.flatMap((format) => lines.flatMap((line) => format(line, isAlone && isList)))
}

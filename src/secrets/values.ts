// Whether a value counts as a secret. The more its place says, the less the value itself has to show.
import { setOf } from '../actions/argv.ts'
import { isStandIn, looksGenerated, looksRandom, wordsOf } from './looks.ts'

/**
 * What a place demands of a value, from least to most:
 *
 * - `literal`: nothing, since only a secret stands there, as after `DB_PASSWORD=`.
 * - `undescriptive`: that it does not describe a secret, as a type, a label or a sentence does.
 * - `chosen`: letters with digits or signs among them, as rules for passwords demand.
 * - `random`: that it is mostly not words.
 * - `long`: that it is random, and long enough for a key.
 */
export type Demand = 'literal' | 'undescriptive' | 'chosen' | 'random' | 'long'

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'))

/** The start of a value tells its form, and a longer look would cost time on long lines. */
const TELLING_CHARS = 200

const REFERENCE = anyOf(
  /^(?:~|\.{0,2}|\$\w+)(?:\/[A-Za-z._-][\w.-]*)+\/?$|^[A-Z]:\\/, // a path
  /^[\w./-]+\.(?:txt|json|ya?ml|toml|pem|key|crt|env|md|conf|ini|log|[jt]sx?|py|sh|html|p12|jks|gpg|enc)$/, // a file
  /^\w+:\/\/|^(?:arn|vault|file|env|ref|secret|projects)[:/+]/, // a URL, or an address in a store of secrets
  /^(?:id|type|source)=/, // the options of a mount
  /^[~^<>=]*v?\d+\.\d+/, // a version
  /^[([{<]|^(?:!!?|[*&])[a-z_]+(?: |$)|^%[sv]\b|^--?[a-z]|^:\w+$|^\$\w+(?:[ /[-]|$)/, // an expression, a YAML tag, an option or a variable
  /^(?:process|os|self|this|settings|config|env|ENV|import|var|local|data|module|args|opts|options|req)\.\w/, // a member
)

/** A generated password may start like anything else, but it mixes the cases and has few words. */
const isJumble = (value: string): boolean =>
  value.length >= 8 && /[a-z]/.test(value) && /[A-Z]/.test(value) && looksRandom(value)

/** The callee is a name and not random text, since a generated password may hold a bracket too. */
function isCall(value: string): boolean {
  const [, callee] = /^[!&*@$-]?(?:new |await )?([A-Za-z_][\w.?:>$-]*)[([<]/.exec(value) ?? []
  if (callee === undefined) return false
  return /^[a-z_.]{3,}$/.test(callee) || (callee.length >= 6 && !looksRandom(callee)) || !isJumble(value)
}

/** What a setting or a report says in the place of a secret. */
const STATES = setOf(
  `yes off never always auto prompt ask enabled disabled hidden masked missing present omitted unknown incorrect correct
  expired changed unchanged updated generated encrypted hashed configured provided inherit sensitive stdin blank found
  exists skipped passed valid error denied n/a tbd fixme include omit same-origin lm-studio`,
)

/** The digits in the names of algorithms and types are no sign of a password. */
const TECHNICAL =
  /(?:sha|utf|base|u?int|float|aes|rsa|pkcs|oauth|argon|pbkdf|bcrypt|http|tls|ssl|ipv|(?<![a-z])(?:md|[ehpr]s|ed|[bvx]))-?(?:25519|509|1024|2048|4096|128|256|384|512|1[0-6]|32|64|[1-8])(?!\d)|\b(?:s3|ec2|k8s|i18n|2fa|auth0|neo4j)\b|^\d+-?(?:bytes?|bits?|char\w*|digits?)$/gi

const SECRET_WORDS =
  /pass(?:w|e\b|ph|code|\b)|pwd|\bpw\b|secret|token|\bkeys?\b|apikey|cred|\bauth|hash|geheim|kennwort|wachtwoord|senha|contrase/

const TYPES = setOf(
  `str string text bytes byte char varchar number int integer bool boolean object any void array buffer list dict map
  optional nullable function callable type field input files compat systemd sss nis`,
)

/** Words that a sentence has and a passphrase seldom does. */
const GRAMMAR = setOf(
  `a an the to of for in on at by as or and if is are was be not no with from that this it its when must should will can
  use used using see set your you via than then instead option flag argument parameter required only`,
)

export function isProse(text: string): boolean {
  return text.split(' ').some((word) => GRAMMAR.has(word.toLowerCase().replace(/[.,:;]$/, '')))
}

function looksChosen(value: string): boolean {
  // Tests add a sign to a stand-in, to get it past a check of its strength.
  if (isStandIn(value.replace(/[!@#$?]{1,2}$/, ''))) return false
  const rest = value.replace(TECHNICAL, '')
  return value.length >= 6 && /^(?=.*[A-Za-z])[!-~]+$/.test(value) && /\d|\w[!@#$%^&*+?]+\w/.test(rest)
}

/** A sentence, a label, a type, or the name of a variable or of a stored secret. */
function isDescriptive(value: string): boolean {
  const words = wordsOf(value)
  if (value.includes(' ') && (isProse(value) || /^[A-Z][a-z]+ [a-z]|[.?:]$|[,|=(]|[^ -~]/.test(value))) return true
  if (/^(?:[a-z]+ )?[a-z]{3,}(?:[^e]ed|ly|tion)$/.test(value)) return true
  if (/^[a-z\d-]+$/.test(value) && /\b(?:certs?|tls)\b/.test(value)) return true
  const untechnical = value.replace(TECHNICAL, '')
  if (untechnical === '') return true
  // Tests number their values, as in `access-token-12` and `refreshed-1`.
  if (/^[a-z]+(?:[-_][a-z]+)*[-_]\d$/.test(value)) return true
  const isNumberedName = /^[a-z]+(?:[-_][a-z]+)*[-_]\d{2,3}$/.test(value)
  if ((/\d\d/.test(untechnical) && !isNumberedName) || (value.length >= 12 && looksGenerated(value))) return false
  const isName = /^[\p{L}\p{M}\w .:/?*[\]-]+$/u.test(value)
  const isForeign = /^[\p{L}\p{M} ]+$/u.test(value) && /[^ -~]/.test(value)
  return isForeign || (isName && (SECRET_WORDS.test(words.join(' ')) || TYPES.has(words.at(-1) ?? '')))
}

function isRandom(value: string, least: number): boolean {
  // Names full of abbreviations look random too, but have few numbers and one case.
  const isMixed = /\d\D+\d/.test(value) || looksGenerated(value) || !/[_.-]/.test(value)
  const isNumbered = /^[A-Za-z]{0,2}[\d.:-]+$/.test(value)
  return value.length >= least && /^[!-~]+$/.test(value) && !isNumbered && isMixed && looksRandom(value)
}

/** Generators of salts draw on all the printable characters, the space too. */
function isSalt(value: string): boolean {
  const packed = value.replaceAll(' ', '')
  const words = wordsOf(value)
  const hasShortRuns = words.join('').length < 3.2 * words.length
  return (
    value.length >= 40 &&
    packed.length > 0.9 * value.length &&
    hasShortRuns &&
    !value.includes('://') &&
    looksGenerated(packed) &&
    !isStandIn(value)
  )
}

const NO_SECRET = anyOf(
  /[\0-\x1f]|^\s|^[ -/:-@[-`{-~]+$/, // no text, or signs alone
  /^\d{1,5}$|^0[xX][\da-fA-F]{1,16}[ulUL]{0,3}$/, // a small number, or a constant of C
  /^\$[A-Z]+_[A-Z_]+\b|^\d?>[&/]/, // a variable with more after it, or a redirection
  /^ENC[[(]|^\.\*\//, // what sops or Jasypt has encrypted, or a pattern of sed
)

function isLiteral(value: string): boolean {
  if (value.length < 4 || NO_SECRET.test(value)) return false
  if (STATES.has(value.toLowerCase()) || isStandIn(value) || isCall(value)) return false
  // A variable that is named for a secret is a reference to one.
  if (/^[A-Z]+(?:_[A-Z]+)+$/.test(value) && isDescriptive(value)) return false
  return !REFERENCE.test(value) || (isJumble(value) && !/^\w+:\/\/|\/.*\.[a-z]{2,4}$/.test(value))
}

export function meets(demand: Demand, whole: string): boolean {
  const value = whole.slice(0, TELLING_CHARS)
  switch (demand) {
    case 'literal':
      return isLiteral(value)
    case 'undescriptive':
      return value.length >= 5 && isLiteral(value) && !isDescriptive(value)
    case 'chosen':
      return (looksChosen(value) || isRandom(value, 12)) && meets('undescriptive', value)
    case 'random':
      return isRandom(value, 8) && meets('undescriptive', value)
    case 'long':
      return (/^[\w+/=~.!@#$%^&*:|-]{12,}$/.test(value) && meets('random', value)) || isSalt(value)
  }
}

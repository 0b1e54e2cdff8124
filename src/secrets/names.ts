// What the name of a variable, a field or a flag says about its value.
import { wordsOf } from './looks.ts'

/** Every name that can mean a secret holds one of these. */
export const KEYWORDS = [
  'pass',
  'pwd',
  '_pw',
  'psk',
  'secret',
  'token',
  'key',
  'auth',
  'cred',
  'sig',
  '_salt',
  '_pin',
  'mnemonic',
]
/** `sig` counts only as a URL has it. */
export const KEYWORD = `(?:${KEYWORDS.join('|')})(?<!sig(?!=))`

const PASSWORD_WORD =
  /(?:password|passwd|passphrase|passcode)$|^(?:require|store|key|db|root|admin|user|ssh)?(?:pass|pwd?)$|^(?:psk|(?:master|redis)auth|rootpw|bindpw)$/
const SECRET_WORD = /(?:secret|apikey|accesskey|secretkey|authtoken|accesstoken)$/
const TOKEN_WORD = /(?:secrets|token|apikeys)$|^(?:credentials?|creds|auth|authorization|sig)$/

const words = (list: string): Set<string> => new Set(list.split(/\s+/))

/** In code, most keys are those of maps, and most tokens those of a parser. These are not. */
const SECRET_KEYS =
  words(`api access secret private auth signing encryption master account license subscription app application client preshared
  shared service admin bot bearer refresh openai anthropic deepseek openrouter groq xai mistral cohere gemini google azure aws
  stripe sendgrid mailgun`)

/** Tokens and keys that are only handles. */
const HANDLES = words(`page next prev continuation pagination cursor sync progress credit csrf xsrf cancel public pub
  publishable cache idempotency partition sort foreign object storage gpg host site bos eos pad unk existing tls pull`)

/** What makes the name that of a switch or an action, as in `SHOW_PASSWORD`. */
const VERBS = words(`use show hide has is no ask require allow enable disable forgot reset change confirm enter min max
  invalid incorrect wrong missing remember save update check validate verify generate get`)

/** What makes a pass one of a compiler or a test. */
const OTHER_PASSES = words(
  'first second third last single multi one two render shadow low high band by all test tests must should always compiler debug depth',
)

/** Most pins are those of a chip. */
const PINS = words('user admin card sim key keystore token hsm security so access')

/** What may follow the telling word and leave it as telling, as in `SECRET_KEY_BASE` and `DB_PASSWORD_PROD`. */
const STAGES = words('v base value prod production live staging dev test old new primary secondary backup')

/** What may follow a keyword in a name that ends in a telling word. */
export const NAME_ENDING = String.raw`(?:(?<!token)s|entials?|orization)?(?:[_-]?(?:${[...STAGES].join('|')}|\d{1,8})){0,3}_{0,2}`

/** What makes the name one of something else, as in `API_KEY_ID`. */
const ATTRIBUTES =
  words(`id ids name arn url uri endpoint path file dir type hash digest fingerprint version prefix header
  regex pattern ref alias label issuer audience algorithm scope user username domain host provider method mode`)

export interface Meaning {
  kind: 'password' | 'secret'
  /** Not if the telling word has other uses (`pass:`), or more follows it. The value must then speak for itself. */
  isPlain: boolean
  /** The name says password, secret or API key. A bare `token` or `credentials` is as often something else. */
  isExplicit: boolean
}

/** In the style of an environment variable. */
export function isVariable(name: string): boolean {
  return /(?:^|\.)[A-Z][A-Z\d_]*$/.test(name)
}

const BESIDE_SECRETS = words('hostname port database db namespace region email crt pub')

/** Whether an entry among secrets only says whose they are, or where they apply. */
export function namesAttribute(name: string): boolean {
  const last = wordsOf(name).at(-1) ?? ''
  return ATTRIBUTES.has(last) || BESIDE_SECRETS.has(last)
}

function meaningAt(name: string, all: string[], index: number): Meaning | undefined {
  const [word, before = ''] = [all[index]!, all[index - 1]]
  const isPlain = all.length > 1 || !/^(?:pass|pwd?|auth|key)$/.test(word)
  const isSwitch = VERBS.has(before) || VERBS.has(all[0]!)
  if (word === 'pass' && OTHER_PASSES.has(before)) return undefined
  if (PASSWORD_WORD.test(word)) return { kind: 'password', isPlain, isExplicit: isPlain && !isSwitch }
  if (word === 'mnemonic' && index > 0) return { kind: 'password', isPlain, isExplicit: isVariable(name) }
  if (word === 'pin' && PINS.has(before)) return { kind: 'password', isPlain, isExplicit: true }
  if (HANDLES.has(before)) return undefined
  const isLastOfVariable = isVariable(name) && index === all.length - 1
  const isQualified = SECRET_KEYS.has(before)
  if (SECRET_WORD.test(word) || (/^(?:key|token)$/.test(word) && isQualified))
    return { kind: 'secret', isPlain, isExplicit: !isSwitch }
  const isKey = /^(?:keys?|salt)$/.test(word) && (isQualified || isLastOfVariable)
  return isKey || TOKEN_WORD.test(word) ? { kind: 'secret', isPlain, isExplicit: false } : undefined
}

/** In the middle of a name, these are parts of a cipher suite or a chip's register. */
const AMBIGUOUS = /^(?:psk|pw|pin|salt|mnemonic)$/

export function meaningOf(name: string): Meaning | undefined {
  if (/^(?:OLD)?PWD$/.test(name)) return undefined
  const all = wordsOf(name).filter((word, index) => index === 0 || !(STAGES.has(word) || /\d/.test(word)))
  const last = all.length - 1
  const meaning = last < 0 ? undefined : meaningAt(name, all, last)
  if (meaning || !isVariable(name) || ATTRIBUTES.has(all[last]!)) return meaning
  // A variable often says whose secret it is last: `API_KEY_OPENAI`.
  const earlier = all
    .map((word, index) => (AMBIGUOUS.test(word) ? undefined : meaningAt(name, all, index)))
    .find(Boolean)
  return earlier && { kind: earlier.kind, isPlain: false, isExplicit: false }
}

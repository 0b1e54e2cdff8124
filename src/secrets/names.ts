// What the name of a variable, a field or a flag says about its value.
import { wordsOf } from './looks.ts'

/** Every name that can mean a secret holds one of these. */
export const KEYWORDS = ['pass', 'pwd', 'secret', 'token', 'key', 'auth', 'credential', 'sig']
/** `sig` counts only as a URL has it. */
export const KEYWORD = `(?:${KEYWORDS.join('|')})(?<!sig(?!=))`

const PASSWORD_WORD = /(?:password|passwd|passphrase)$|^(?:pass|pwd)$/
const SECRET_WORD = /(?:secrets?|token|apikeys?)$|^(?:credentials?|auth|authorization|sig)$/

const words = (list: string): Set<string> => new Set(list.split(/\s+/))

/** In code, most keys are those of maps. These are not. */
const SECRET_KEYS =
  words(`api access secret private auth signing encryption master account license subscription app client
  service admin openai anthropic deepseek openrouter groq xai mistral cohere gemini google azure aws stripe sendgrid mailgun`)

/** Tokens and keys that are only handles. */
const HANDLES = words(`page next prev continuation pagination cursor sync progress credit csrf xsrf cancel public pub
  publishable cache idempotency partition sort foreign object storage gpg host site`)

/** What may follow the telling word and leave it as telling, as in `SECRET_KEY_BASE` and `DB_PASSWORD_PROD`. */
const STAGES = words('v base value prod production live staging dev test old new primary secondary backup')

/** What makes the name one of something else, as in `API_KEY_ID`. */
const ATTRIBUTES =
  words(`id ids name arn url uri endpoint path file dir type hash digest fingerprint version prefix header
  regex pattern ref alias label issuer audience algorithm scope user username domain host provider method mode`)

export interface Meaning {
  kind: 'password' | 'secret'
  /** Not if the telling word has other uses (`PASS:`), or more follows it. The value must then speak for itself. */
  isPlain: boolean
}

/** In the style of an environment variable. */
export function isVariable(name: string): boolean {
  return /(?:^|\.)[A-Z][A-Z\d_]*$/.test(name)
}

function kindAt(name: string, all: string[], index: number): Meaning['kind'] | undefined {
  const [word, before = ''] = [all[index]!, all[index - 1]]
  if (PASSWORD_WORD.test(word)) return 'password'
  if (HANDLES.has(before)) return undefined
  const isKey = /^keys?$/.test(word) && (SECRET_KEYS.has(before) || (isVariable(name) && index === all.length - 1))
  return isKey || SECRET_WORD.test(word) ? 'secret' : undefined
}

export function meaningOf(name: string): Meaning | undefined {
  if (/^(?:OLD)?PWD$/.test(name)) return undefined
  const all = wordsOf(name).filter((word, index) => index === 0 || !(STAGES.has(word) || /\d/.test(word)))
  const last = all.length - 1
  const kind = last < 0 ? undefined : kindAt(name, all, last)
  if (kind) return { kind, isPlain: all.length > 1 || !/^(?:pass|pwd|auth|key)$/.test(all[0]!) }
  // A variable often says whose secret it is last: `API_KEY_OPENAI`.
  const earlier = isVariable(name) && !ATTRIBUTES.has(all[last]!) ? all.map((_, index) => kindAt(name, all, index)) : []
  const found = earlier.find(Boolean)
  return found && { kind: found, isPlain: false }
}

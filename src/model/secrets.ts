import { isObject } from './json.ts'

/**
 * The one rule set: credentials whose shape leaves little doubt. Each prefix ends in `-`, `_` or `A`. Those are
 * rare in text, so one quick pass over a row finds whether it is worth a closer look.
 */
const RULES: [kind: string, prefix: string, rest: string][] = [
  ['anthropic-key', 'sk-ant-', String.raw`[a-z]+\d\d-[\w-]{40,}`],
  ['openrouter-key', 'sk-or-v1-', '[0-9a-f]{64}'],
  ['openai-key', 'sk-(?:proj|svcacct|admin)-', String.raw`[\w-]{40,}`],
  ['api-key', 'sk-', '[A-Za-z0-9]{32,}'],
  ['stripe-key', '[sr]k_live_', '[A-Za-z0-9]{24,}'],
  ['github-token', 'gh[pousr]_', '[A-Za-z0-9]{36,}'],
  ['github-token', 'github_pat_', String.raw`\w{60,}`],
  ['gitlab-token', 'glpat-', String.raw`[\w-]{20,}(?:\.[\w-]{2,})*`],
  ['aws-key-id', 'A[KS]IA', String.raw`[A-Z2-7]{16}\b`],
  ['google-key', 'A(?=Iza)', String.raw`Iza[\w-]{35}`],
  ['slack-token', 'xox[abprs]-', String.raw`\d{8,}-[A-Za-z0-9-]{20,}`],
  ['npm-token', 'npm_', '[A-Za-z0-9]{36}'],
  ['huggingface-token', 'hf_', '[A-Za-z0-9]{34,}'],
  ['groq-key', 'gsk_', '[A-Za-z0-9]{48,}'],
  ['xai-key', 'xai-', '[A-Za-z0-9]{60,}'],
  // A listing may have put line numbers before the key's lines, and may have cut its end off.
  [
    'private-key',
    '-(?=----BEGIN )',
    String.raw`----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?=[^]{0,200}?[A-Za-z0-9+/]{60})(?:[^]{0,8000}?-----END [A-Z ]+-----|(?:[^"\\]|\\[nrt]){0,8000})`,
  ],
]

/** This key has no prefix of its own, and is known by its variable. */
const AWS_NAME = '(?:SECRET_ACCESS_KEY|secret_access_key|SecretAccessKey)'
const AWS_SECRET = String.raw`(?<=${AWS_NAME}[\\"' ]{0,6}[=:][\\"' ]{0,6})[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/])`

/** Not inside a longer word or base64. In JSON text, a word may follow an escaped line break. */
const WORD_START = String.raw`(?:(?<![\w-])|(?<=\\[nrt]))`

const PREFIXES = RULES.map(([, prefix]) => prefix).join('|')
const CANDIDATE = new RegExp(`[-_A](?<=${PREFIXES}|SECRET_(?=ACCESS)|secret_(?=access)|SecretA)`)
const SECRET = new RegExp(
  `${WORD_START}(?:${RULES.map(([, prefix, rest]) => `(${prefix}${rest})`).join('|')})|(${AWS_SECRET})`,
  'g',
)
const UNFINISHED = new RegExp(String.raw`${WORD_START}(?:${PREFIXES})[\w-]*$|(?:-----BEGIN |${AWS_NAME})[^]{0,300}$`)

export interface Secret {
  kind: string
  value: string
  index: number
}

/** `sk-xxxx…` and the keys in AWS's own documentation are what people write in place of a key. */
function isStandIn(value: string): boolean {
  return new Set(value.slice(-16)).size < 6 || /EXAMPLE(KEY)?$/.test(value)
}

export function mayHoldSecret(text: string): boolean {
  return CANDIDATE.test(text)
}

export function findSecrets(text: string): Secret[] {
  if (!mayHoldSecret(text)) return []
  return [...text.matchAll(SECRET)].flatMap((match) => {
    const kind = RULES[match.slice(1).findIndex(Boolean)]?.[0] ?? 'aws-secret-key'
    return kind !== 'private-key' && isStandIn(match[0]) ? [] : [{ kind, value: match[0], index: match.index }]
  })
}

/** In every string and key of a JSON value. */
export function secretsIn(value: unknown): Secret[] {
  if (typeof value === 'string') return findSecrets(value)
  if (Array.isArray(value)) return value.flatMap(secretsIn)
  return isObject(value) ? Object.entries(value).flat().flatMap(secretsIn) : []
}

/** Longer than any rule needs to see before it matches. */
const TAIL_CHARS = 400

/** Finds a secret that a stream has cut into pieces. */
export class StreamScanner {
  readonly #tails = new Map<unknown, string>()

  /** `unfinished` is set while the text ends in what may be the start of a secret. */
  take(block: unknown, more: string): { secrets: Secret[]; unfinished: boolean } {
    const text = (this.#tails.get(block) ?? '') + more
    const tail = text.slice(-TAIL_CHARS)
    this.#tails.set(block, tail)
    return { secrets: findSecrets(text), unfinished: mayHoldSecret(tail) && UNFINISHED.test(tail) }
  }

  /** Call between two answers, whose blocks are numbered alike. */
  reset(): void {
    if (this.#tails.size > 0) this.#tails.clear()
  }
}

/** What stands for something that was taken out: `[REDACTED:openai-key:1a2b3c4d5e6f]`, `[REDACTED:home]`. */
export const PLACEHOLDER = /\[REDACTED:([a-z-]+)(?::\w+)?\]/g

// Credentials whose shape leaves little doubt.
import { literal } from '../model/inert.ts'
import type { Secret } from './secret.ts'
import { type Sign, Signs } from './signs.ts'

/** The prefixes, with spaces between them, are what tells a kind from other text. One comes first, unless `before` is given. */
type Shape = [kind: string, prefixes: string, rest: string, before?: string]

/** `sk-` also ends words, which then go on with a long id. */
const NOT_A_WORD = '(?<!ta|di|ri|ma|de|fla|kio|\\ba)'

const SHAPES: Shape[] = [
  ['anthropic-key', 'sk-ant-', String.raw`[a-z]+\d\d-[\w-]{40,}`],
  ['openrouter-key', 'sk-or-v1-', '[0-9a-f]{64}'],
  ['openai-key', 'sk-proj- sk-svcacct- sk-admin-', String.raw`[\w-]{40,}`],
  ['api-key', 'sk-', '[A-Za-z0-9]{32,}', NOT_A_WORD],
  ['stripe-key', 'sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_', '[A-Za-z0-9]{24,}'],
  ['github-token', 'ghp_ gho_ ghu_ ghs_ ghr_', '[A-Za-z0-9]{36,}'],
  ['github-token', 'github_pat_', String.raw`\w{60,}`],
  [
    'gitlab-token',
    'glpat- glrt- gldt- glft- glffct- glimt- glagent- gloas- glptt- glsoat- glcbt-',
    String.raw`[\w-]{20,}(?:\.[\w-]{2,})*`,
  ],
  ['gitlab-token', 'GR1348941', String.raw`[\w-]{20,}`],
  ['gitlab-token', '_gitlab_session=', '[0-9a-z]{32}'],
  ['aws-key-id', 'AKIA ASIA ABIA ACCA', '[A-Z2-7]{16}(?![A-Z0-9])'],
  ['aws-key-id', 'A3T', '[A-Z0-9][A-Z2-7]{16}(?![A-Z0-9])'],
  ['bedrock-key', 'ABSK', '[A-Za-z0-9+/]{109,269}={0,2}(?![A-Za-z0-9+/])'],
  ['bedrock-key', 'bedrock-api-key-', '[A-Za-z0-9+/]{28,}={0,2}'],
  ['azure-secret', '0Q~ 1Q~ 2Q~ 3Q~ 4Q~ 5Q~ 6Q~ 7Q~ 8Q~ 9Q~', String.raw`[\w~.-]{31,34}`, String.raw`[\w~.]{3}`],
  ['azure-key', 'JQQJ99', '[A-Za-z0-9+/]{26}', '[A-Za-z0-9+/]{52}'],
  ['google-key', 'AIza', String.raw`[\w-]{35}`],
  ['google-secret', 'GOCSPX-', String.raw`[\w-]{28}`],
  ['google-token', 'ya29.', String.raw`[\w.-]{50,}`],
  [
    'slack-token',
    'xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs-',
    '(?:\\d+-[A-Za-z0-9-]{18,}|[A-Za-z0-9]{24,})',
    String.raw`(?:xoxe\.)?`,
  ],
  ['slack-token', 'xapp-', String.raw`\d-[A-Za-z0-9]+-\d+-[A-Za-z0-9]{8,}`],
  ['slack-webhook', 'hooks.slack', String.raw`\.com/(?:services|workflows|triggers)/[A-Za-z0-9+/]{43,}`],
  ['npm-token', 'npm_', '[A-Za-z0-9]{36}'],
  ['huggingface-token', 'hf_ api_org_', '[A-Za-z0-9]{34,}'],
  ['groq-key', 'gsk_', '[A-Za-z0-9]{48,}'],
  ['xai-key', 'xai-', '[A-Za-z0-9]{60,}'],
  ['jwt', 'eyJ', String.raw`[\w-]{10,4000}\.e[wy][\w-]{10,}\.[\w-]{16,}`],
  // A listing may have put line numbers before the key's lines, and may have cut its end off.
  [
    'private-key',
    '-----BEGIN',
    String.raw`[ +][A-Z0-9 +]*PRIVATE[ +]KEY(?: BLOCK)?-----(?=[^]{0,200}?[A-Za-z0-9+/]{60})(?:[^]{0,8000}?-----END[A-Z0-9 +]+-----|[^"\\]{0,8000})`,
  ],
]

const oneOf = (texts: string[]): string => `(?:${texts.map(literal).join('|')})`

/** Each shape is searched for by its prefix, which is quick. What stands before that is looked at from there. */
const RULES = SHAPES.map(([kind, prefixes, rest, before = '']) => {
  const prefix = oneOf(prefixes.split(' '))
  return { kind, pattern: new RegExp(`${prefix}(?<=(${before})${prefix})${rest}`, 'g') }
})

const PREFIXES = SHAPES.flatMap(([, prefixes]) => prefixes.split(' '))
export const KEY_SIGN: Sign = { starts: PREFIXES, pattern: new RegExp(oneOf(PREFIXES)) }
const KEY_SIGNS = new Signs(KEY_SIGN)

/** `sk-xxxx…` and the keys in AWS's own documentation are what people write in place of a key. */
function isStandIn(value: string): boolean {
  return new Set(value.slice(-16)).size < 6 || /EXAMPLE(KEY)?$/.test(value)
}

const ENCODED_CHARS = 100

/** Megabytes of images and encrypted reasoning hold every short prefix by chance. */
function liesInEncodedBytes(text: string, start: number, end: number): boolean {
  const before = /[\w+/-]*$/.exec(text.slice(Math.max(start - ENCODED_CHARS, 0), start))![0]
  const after = /^[\w+/-]*/.exec(text.slice(end, end + ENCODED_CHARS))![0]
  const around = before + after
  // A long path or name has few capitals, and in base64 two letters of five are.
  return before !== '' && around.length >= ENCODED_CHARS && around.replace(/[^A-Z]/g, '').length > around.length / 5
}

export function findKeys(text: string): Secret[] {
  if (!KEY_SIGNS.areIn(text)) return []
  return RULES.flatMap(({ kind, pattern }) =>
    [...text.matchAll(pattern)].flatMap(({ 0: found, 1: before, index }) => {
      const value = before + found
      const start = index - before!.length
      const end = index + found.length
      const harmless = kind !== 'private-key' && (isStandIn(value) || liesInEncodedBytes(text, start, end))
      return harmless ? [] : [{ kind, value, start, end, guessable: false }]
    }),
  )
}

// Secrets are made here, so that no file of ours holds anything that a scanner would take for one.
import { createHash, createPrivateKey } from 'node:crypto'
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { openStore } from '../../src/index.ts'
import { commitAll, contents, git, tempDir, tempStore } from './index.js'

const bytes = (seed) => createHash('shake256', { outputLength: 400 }).update(String(seed)).digest()
export const noise = (length, seed = '') => bytes(seed).toString('base64').replace(/\W/g, '').slice(0, length)
export const hex = (length, seed) => bytes(seed).toString('hex').slice(0, length)
export const base32 = (length, seed) =>
  noise(300, seed)
    .replace(/[^A-Z2-7]/g, '')
    .slice(0, length)
const base64url = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')

function pem(seed) {
  const der = Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), bytes(seed).subarray(0, 32)])
  return createPrivateKey({ key: der, format: 'der', type: 'pkcs8' }).export({ type: 'pkcs8', format: 'pem' }).trim()
}

/** Secrets with a shape of their own, from a seed. */
export const KEYS = {
  openai: (seed) => `sk-proj-${noise(120, seed)}`,
  anthropic: (seed) => `sk-ant-api03-${noise(93, seed)}AA`,
  deepseek: (seed) => `sk-${hex(32, seed)}`,
  openrouter: (seed) => `sk-or-v1-${hex(64, seed)}`,
  groq: (seed) => `gsk_${noise(52, seed)}`,
  xai: (seed) => `xai-${noise(80, seed)}`,
  google: (seed) => `AIza${noise(35, seed)}`,
  'google oauth': (seed) => `GOCSPX-${noise(28, seed)}`,
  'aws id': (seed) => `AKIA${base32(16, seed)}`,
  'aws bearer id': (seed) => `ABIA${base32(16, seed)}`,
  bedrock: (seed) => `ABSK${noise(128, seed)}`,
  'bedrock short-term': (seed) => `bedrock-api-key-${btoa('bedrock.amazonaws.com')}${noise(300, seed)}`,
  'azure client': (seed) => `abc8Q~${noise(34, seed)}`,
  'azure service': (seed) => `${noise(52, seed)}JQQJ99${noise(26, `${seed}.`)}`,
  stripe: (seed) => `sk_live_${noise(24, seed)}`,
  'stripe test': (seed) => `rk_test_${noise(99, seed)}`,
  github: (seed) => `ghp_${noise(36, seed)}`,
  'github fine-grained': (seed) => `github_pat_${noise(82, seed)}`,
  gitlab: (seed) => `glpat-${noise(20, seed)}`,
  'gitlab runner': (seed) => `glrt-t1_${noise(30, seed)}.01${hex(7, seed)}`,
  'gitlab job': (seed) => `glcbt-64_${noise(20, seed)}`,
  'gitlab registration': (seed) => `GR1348941${noise(20, seed)}`,
  slack: (seed) => `xoxb-1234567890-1234567890123-${noise(24, seed)}`,
  'slack app': (seed) => `xapp-1-A0123456789-1234567890123-${hex(64, seed)}`,
  'slack config': (seed) => `xoxe.xoxp-1-${noise(164, seed)}`,
  'slack webhook': (seed) => `hooks.slack.com/services/T01234567/B01234567/${noise(24, seed)}`,
  npm: (seed) => `npm_${noise(36, seed)}`,
  huggingface: (seed) => `hf_${noise(34, seed)}`,
  'huggingface org': (seed) => `api_org_${noise(34, seed)}`,
  jwt: (seed) => `${base64url({ alg: 'HS256' })}.${base64url({ sub: noise(500, seed) })}.${noise(43, `${seed}.`)}`,
  pem,
}

/** Secrets that only their surroundings give away: `[text, secret]`, from a seed. */
const under = (make, write) => (seed) => [write(make(seed)), make(seed)]
const random = (seed) => noise(24, seed)
const chosen = (seed) => `Winter${hex(6, seed)}!x`
export const NAMED = {
  'url password': under(chosen, (value) => `postgres://app:${value}@db.internal:5432/shop`),
  'env password': under(chosen, (value) => `DB_PASSWORD=${value}`),
  'env secret': under(
    (seed) => hex(32, seed),
    (value) => `export AZURE_OPENAI_API_KEY="${value}"`,
  ),
  'shell default': under(random, (value) => `\${SESSION_SECRET:-${value}}`),
  yaml: under(chosen, (value) => `db:\n  password: ${value}`),
  kubernetes: under(random, (value) => `- name: API_TOKEN\n  value: ${value}`),
  json: under(random, (value) => JSON.stringify({ client_secret: value })),
  code: under(random, (value) => `const apiKey: string = '${value}'`),
  python: under(random, (value) => `os.environ["MAIL_TOKEN"] = "${value}"`),
  aws: under(
    (seed) => `${noise(19, seed)}/${noise(20, `${seed}.`)}`,
    (value) => `{ secretAccessKey: '${value}' }`,
  ),
  header: under(random, (value) => `curl -H "Authorization: Bearer ${value}" localhost`),
  query: under(random, (value) => `https://files.test/a?sv=2024&sig=${value}&sp=r`),
  'connection string': under(
    (seed) => `${noise(86, seed)}==`,
    (value) => `AccountName=shop;AccountKey=${value};Suffix=x`,
  ),
  'grep output': under(random, (value) => `config.yml:3:password: ${value}`),
  'owner last': under(random, (value) => `API_KEY_OPENAI=${value}`),
  'next line': under(random, (value) => `const apiKey =\n  '${value}'`),
  'yaml block': under(random, (value) => `password: >-\n  ${value}`),
  'typed python': under(random, (value) => `api_key: Optional[str] = "${value}"`),
  go: under(random, (value) => `var apiKey string = "${value}"`),
  bytes: under(random, (value) => `secret_key = b"${value}"`),
  c: under(random, (value) => `#define API_KEY "${value}"`),
  properties: under(random, (value) => `jwt.secret.key=${value}`),
  dockerfile: under(random, (value) => `ENV API_KEY ${value}`),
  'xml attribute': under(random, (value) => `<add key="ApiKey" value="${value}" />`),
  list: under(random, (value) => JSON.stringify({ api_keys: [value] })),
  'token as user': under(
    (seed) => hex(32, seed),
    (value) => `https://${value}@git.test/a/b.git`,
  ),
  mysql: under(random, (value) => `mysql -u root -p${value} shop`),
  flag: under(random, (value) => `login --password ${value} --verbose`),
  xml: under(chosen, (value) => `<password>${value}</password>`),
}

/** How a secret may be spelt in a log. `text` holds `secret`. */
export const CONTEXTS = {
  plain: (text) => `here: ${text}\nnext line`,
  'a removed line': (text) => `@@ -1 +0,0 @@\n-${text}\n`,
  'a default': (text) => `x=\${SETTING:-${text}\n}`,
  escaped: (text) => JSON.stringify({ content: `a\n${text}\n` }),
  'escaped twice': (text) => JSON.stringify(JSON.stringify(`\t${text}\n`).replaceAll('/', '\\/')),
  coloured: (text) => `\x1b[32m${text}\x1b[0m\n`,
  'coloured by grep': (text) => `\x1b[01;31m\x1b[K${text.slice(0, 2)}\x1b[m\x1b[K${text.slice(2)}\n`,
  'URL-encoded': (text) => `GET /?q=${encodeURIComponent(`Bearer ${text} `)}`,
}

/** Whether a text has any ten characters of the random part of a secret. Streams cut it, and encodings change its signs. */
export function leaks(text, secret) {
  // A placeholder names the vendor, as some keys do.
  const haystack = text.replaceAll(/REDACTED:[\w-]+/g, '')
  const random = secret.replace(
    /-----.*-----|^MC4C.{18}|^.*hook(?:s.*|b2)\/|^bedrock.{38}|^eyJ\w+|^[\w.-]{0,32}[-_~]|^(?:GR1348941|Winter)/gm,
    '',
  )
  // What a person has chosen has words that any text may have, so it is looked for by halves.
  if (
    (secret.length < 32 && !/[A-Za-z0-9]{16}|^Winter/.test(secret)) ||
    (/ [a-z]/.test(secret) && !secret.startsWith('-'))
  )
    return [secret.slice(0, 9), secret.slice(-9)].some((part) => haystack.includes(part))
  const runs = random.match(/[A-Za-z0-9]{6,}/g) ?? [secret]
  const parts = runs.flatMap((run) =>
    Array.from({ length: Math.max(run.length - 9, 1) }, (_, at) => run.slice(at, at + 10)),
  )
  return parts.some((part) => haystack.includes(part))
}

/** All the text of some files, and also their streams with the pieces joined, so that a split secret shows. */
export function textUnder(dir) {
  const text = Object.values(contents(dir)).join('\n')
  const deltas = [...text.matchAll(/"(?:text|argumentsDelta)":("(?:[^"\\]|\\.)*")/g)].map(([, piece]) =>
    piece.slice(1, -1),
  )
  const shapes = [...text.matchAll(/"delta":"((?:[^"\\]|\\.)*)"/g)].map(([, piece]) => piece)
  return [
    text,
    shapes.join(''),
    text.replace(/","|"\],\[\d+,"/g, ''),
    deltas.filter((piece) => piece !== 'hm ').join(''),
  ].join('\n')
}

export async function repository(options) {
  const warnings = []
  const store = await tempStore({ onWarning: (message) => warnings.push(message), ...options })
  const repo = dirname(store.dir)
  git(repo, 'init')
  /** Commits with `git add -A`, and gives the store of a fresh clone. */
  async function clone() {
    commitAll(repo)
    const dir = tempDir()
    git(repo, 'clone', repo, dir)
    fs.mkdirSync(join(dir, '.dsl'), { recursive: true })
    return openStore(join(dir, '.dsl'), { onWarning: (message) => warnings.push(message) })
  }
  return { store, repo, warnings, clone }
}

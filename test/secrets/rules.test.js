import { createHash } from 'node:crypto'
import { expect, test } from 'vitest'
import { importFiles } from '../../src/index.ts'
import { findSecrets, mayHoldSecret, secretsIn } from '../../src/secrets/find.ts'
import { Scanner } from '../../src/secrets/scanner.ts'
import { findingsOf, LONG, REAL_LOGS, tempStore, testWithRealLogs } from '../support/index.js'
import { VENDOR_KEYS } from '../support/secret-forms.js'
import { CONTEXTS, KEYS, NAMED, noise } from '../support/secrets.js'

const values = (text) => findSecrets(text).map(({ value }) => value)
const seeds = Array.from({ length: LONG ? 300 : 10 }, (_, seed) => seed)
const samples = {
  ...NAMED,
  ...Object.fromEntries(
    Object.entries({ ...KEYS, ...VENDOR_KEYS }).map(([name, make]) => [name, (seed) => [make(seed), make(seed)]]),
  ),
}

test.each(Object.keys(samples))('%s is found whole, in every spelling', (name) => {
  for (const [text, secret] of seeds.map(samples[name])) {
    for (const [context, spell] of Object.entries(CONTEXTS)) {
      expect(values(spell(text)), `${context}: ${spell(text)}`).toEqual([secret])
      expect(mayHoldSecret(JSON.stringify({ text: spell(text) })), `the row of ${context}`).toBe(true)
    }
  }
})

test.each(Object.keys(KEYS))('%s is found right after a word character', (name) => {
  const key = KEYS[name](1)
  for (const lead of ['KEY_', 'key', '9', '\\033[1m']) expect(values(`${lead}${key} `).join(), lead).toContain(key)
})

test('the .env file of a web app has its secrets found, and nothing else', () => {
  const secrets = [
    'hunter2',
    'p@ss:w0rd',
    'correct-horse-battery',
    'k8Hs2mQ9x',
    noise(64),
    'keyboard-cat-2024',
    'Tr0ub4dor&3',
    "Xk2'Vb7Nm4Tj6",
    'ab/cd9Xk2Vb7Nm+4Tj=',
    'Autumn2025',
  ]
  const file = `\ufeffNODE_ENV=production
    PGPASSWORD=${secrets[0]}
    REDIS_URL=redis://:${secrets[1]}@cache:6379/0
    SMTP_PASS=${secrets[2]} # rotate in May
    ENCRYPTION_KEY=${secrets[3]}
    SECRET_KEY_BASE='${secrets[4]}'
    JWT_SECRET=${secrets[5]}
    ADMIN_PASSWORD_PROD="${secrets[6]}"
    LDAP_PASSWORD="${secrets[7]}"
    DATABASE_URL=postgres://app:${secrets[8]}@db/x
    DB_PASSWORD_READONLY=${secrets[9]}
    MAX_TOKENS=4096
    PWD=/home/app
    TOKEN_URL=https://login.test/oauth2/v2.0/token
    STRIPE_PUBLISHABLE_KEY=pk_live_${noise(24)}
    COMMIT=${noise(40)}`
  for (const text of [file, file.replaceAll('\n', '\r\n')]) expect(values(text)).toEqual(secrets)
})

test('a field of an object is judged by its key', () => {
  const [token, password] = [noise(20), 'Summer2024']
  const found = secretsIn({
    env: [{ name: 'API_TOKEN', value: token }],
    db: { password },
    id: noise(20, 1),
    tokens: noise(20, 2),
  })
  expect(found.map(({ value }) => value)).toEqual([token, password])
})

test.each([
  `sk-${'x'.repeat(48)}`,
  `AKIA${'IOSFODNN7EXAMPLE'}`,
  `task-${noise(40)}`,
  'npm_config_registry',
  'PASS: test_utf8\nPASS: t0001-init\nTESTS_PASS=success\npwd: C:\\Users\\u1\nAUTH=CRAM-MD5',
  'TLS_SECRET=ingress-cert\nsecret: tls-cert-2024-01\nS3_KEY=uploads/2024/01/a.png\nKEY=Ctrl+Shift+F5',
  'DB_PASSWORD=$dbPass1 https://oauth2:$env:TOKEN@git.test arn:aws:secretsmanager:*:*:secret:rds-beta-us-east-1a2',
  '-----BEGIN PRIVATE KEY----- is how it starts',
  'postgres://user:password@localhost/db postgres://postgres:postgres@db redis://:${REDIS_PASSWORD}@cache',
  'https://x-access-token:$GITHUB_TOKEN@github.com http://localhost:3000?to=a@b.test ssh://git@host:22/a@b',
  "apiKey: 'unused', password: 'password', token: 'your-token-here', secret: '<secret>'",
  'DB_PASSWORD=${VAR}\nDB_PASSWORD=$DB_PASS\nDB_PASSWORD=changeme\nDB_PASSWORD=password123\nAPI_KEY=\nPORT=1',
  'PASSWORD=$(cat /run/secrets/db)\nPASSWORD=process.env.DB_PASSWORD\nPASSWORD=os.getenv("X")\nJWT_SECRET=supersecret',
  'const token = await getAccessToken2(user); password = form.password1; secret: Uint8Array\n  password: Base64String\n',
  'password: z.string().min(8), apiKey: process.env.OPENAI_API_KEY, token = base64UrlEncodedSha256Digest',
  '"password": "Enter your password", "@inquirer/password": "^4.0.10-beta", password: \'auth.fields.password\'',
  `nextPageToken: "${noise(30)}", prompt_cache_key: "${noise(30)}", api_key_id: "${noise(30)}", key: "${noise(30)}"`,
  'secretName: tls-cert-2024-01\ntoken: ${{ secrets.GITHUB_TOKEN }}\nprivateKey: ./keys/id_ed25519\n5 passed: 0 failed',
  'exports.AdminAPIKeys = AdminAPIKeys;\nconst TOKEN_STRINGS = "[A-Za-z0-9._~+/-]+=*"',
  'https://[REDACTED:secret:1]@git.test/app.git',
  'PASSWORD=[REDACTED:password:1] https://app:[REDACTED:password:1]@db token=[not stored] PASSWORD=********',
])('%j raises no alarm', (text) => {
  expect(values(text)).toEqual([])
})

test.each(['base64', 'base64url'])('20 MB of %s, as in images and encrypted reasoning, raise no alarm', (encoding) => {
  expect(values(createHash('shake256', { outputLength: 15e6 }).digest(encoding))).toEqual([])
})

testWithRealLogs('the real logs, which hold much code about tokens and passwords, raise no alarm', async () => {
  const warnings = []
  const store = await tempStore({ onWarning: (message) => warnings.push(message) })
  await importFiles(store, [REAL_LOGS])
  expect(warnings).toEqual([])
  expect((await findingsOf(store)).filter(({ code }) => code === 'CREDENTIAL' || code === 'WITHHELD')).toEqual([])
})

test.each([
  ['a token in the place of a user', 'https://abfeed1dace'],
  ['a URL with escaped slashes', String.raw`https:\\/\\/abfeed1dace`],
  ['the start of a key without a prefix', 'x=Zq8vLm2pXw'],
  ['an escape after a value', '<password>Winter2024!<\\\\'],
  ['a percent escape after a value', '%3Cpassword%3EWinter2024!%3C%2'],
  ['a colour code after a value', '<password>Winter2024!<\x1b[3'],
])('a stream that has got as far as %s is not judged yet', (_name, text) => {
  const scanner = new Scanner()
  scanner.deltas(0, text)
  expect(scanner.unfinished).toBe(true)
})

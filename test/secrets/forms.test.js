import { expect, test } from 'vitest'
import { findSecrets, mayHoldSecret } from '../../src/secrets/find.ts'
import { Masker } from '../../src/secrets/masker.ts'
import { Scanner } from '../../src/secrets/scanner.ts'
import { LONG, seededRandom } from '../support/index.js'
import { FORMS, LISTINGS, LOOK_ALIKES, READS, VALUES } from '../support/secret-forms.js'

const values = (text) => findSecrets(text).map(({ value }) => value)
const seeds = Array.from({ length: LONG ? 100 : 4 }, (_, seed) => seed)

test.each(Object.keys(FORMS))('%s: the secret is found whole, however a tool lists the text', (name) => {
  for (const [text, secret] of seeds.map(FORMS[name])) {
    for (const [listing, list] of Object.entries(LISTINGS)) {
      expect(values(list(text)), `${listing}: ${list(text)}`).toEqual([secret])
      expect(mayHoldSecret(JSON.stringify({ text: list(text) })), `the row of ${listing}`).toBe(true)
    }
  }
})

test.each(Object.keys(FORMS))('%s: nothing is found once the secret is masked', (name) => {
  const masker = new Masker({ fingerprint: () => '0123456789ab' })
  for (const list of Object.values(LISTINGS)) expect(values(masker.text(list(FORMS[name](1)[0])))).toEqual([])
})

test.each(LOOK_ALIKES)('%j raises no alarm, however a tool lists it', (text) => {
  for (const [listing, list] of Object.entries(LISTINGS)) expect(values(list(text)), listing).toEqual([])
})

function foundInStream(text, seed) {
  const [scanner, random, found] = [new Scanner(), seededRandom(seed), []]
  for (let at = 0, length; at < text.length; at += length) {
    length = 1 + random(9)
    found.push(...scanner.deltas(0, text.slice(at, at + length)))
  }
  return [...found, ...scanner.finish()].map(({ value }) => value)
}

test.each(seeds)('a stream has the same secrets as its whole text, wherever it is cut (seed %i)', (seed) => {
  const missed = Object.entries(FORMS).filter(
    ([, make]) => !foundInStream(`${make(seed)[0]}\n`, seed).includes(make(seed)[1]),
  )
  expect(missed.map(([name]) => name)).toEqual([])
  expect(LOOK_ALIKES.flatMap((text) => foundInStream(`${text}\n`, seed))).toEqual([])
})

test('a password that is piped in twice is found twice', () => {
  const secret = VALUES.word(1)
  expect(values(`echo -e '${secret}\\n${secret}' | passwd app`)).toEqual([secret, secret])
})

test.each(['DB_PASSWORD=§', 'password: "§"', 'connect({ apiKey: "§" })'])(
  'in %s, at least 98 of 100 generated passwords with signs are found',
  (template) => {
    const characters = Array.from({ length: 94 }, (_, at) => String.fromCharCode(33 + at)).filter(
      (one) => !/["'`\\]/.test(one),
    )
    const random = seededRandom(1)
    const passwords = Array.from({ length: 1000 }, () =>
      Array.from({ length: 16 }, () => characters[random(90)]).join(''),
    )
    // A last semicolon or comma may be the shell's.
    const isFound = (password) =>
      values(`${template.split('§').join(password)}\n`).some((value) => value.startsWith(password.slice(0, -1)))
    expect(passwords.filter(isFound).length).toBeGreaterThanOrEqual(980)
  },
)

function foundInResult(name, input, text, isError = false) {
  const scanner = new Scanner()
  const message = { toolCallId: 'c', content: [{ type: 'text', text }], isError }
  const found = [
    ...scanner.event({ seq: 0, type: 'tool/call', data: { callId: 'c', name, arguments: JSON.stringify(input) } }),
    ...scanner.event({ seq: 1, type: 'tool/result', data: { message } }, mayHoldSecret(JSON.stringify(message))),
  ]
  return [...new Set(found.map(({ value }) => value))]
}

test.each(Object.keys(READS))('%s: the call shows that its result is a secret', (label) => {
  const [name, input, make] = READS[label]
  for (const [text, secret] of seeds.map(make)) expect(foundInResult(name, input, text), text).toEqual([secret])
})

test('a call that writes such a file shows its own text to be a secret', () => {
  const secret = VALUES.word(1)
  expect(foundInResult('Write', { file_path: 'secrets/db', content: `${secret}\n` }, 'Done')).toEqual([secret])
  expect(foundInResult('Bash', { command: `echo ${secret} > .vault_pass` }, '')).toEqual([secret])
  expect(foundInResult('Bash', { command: `echo ${secret} > notes; ls secrets` }, '')).toEqual([])
})

test('a result that comes late is judged by its call too', () => {
  const [scanner, secret] = [new Scanner(), VALUES.word(1)]
  const call = { callId: 'c', name: 'Bash', arguments: JSON.stringify({ command: 'cat /run/secrets/db' }) }
  scanner.event({ seq: 4, type: 'tool/call', data: call })
  const data = { callSeq: 4, content: [{ type: 'text', text: secret }], isError: false }
  expect(scanner.event({ seq: 9, type: 'tool/late-result', data })[0].value).toBe(secret)
})

test.each([
  ['cat /run/secrets/db', 'cat: /run/secrets/db: No such file or directory'],
  ['cat ~/.pgpass', '# hostname:port:database:username:password'],
  ['ls /run/secrets', 'database\nbackup2024'],
  ['wc -c config/master.key', '32 config/master.key'],
  ['grep -c . ~/.vault-token', '1'],
  ['cat ~/.vault-token | sha256sum | cut -c1-16', VALUES.hex(1).slice(0, 16)],
  ['curl -H "Authorization: $(cat ~/.vault-token)" localhost/id', VALUES.hex(2)],
  ['cat .vault_pass > /tmp/copy && echo copied', 'copied'],
  ['cat ~/.ssh/id_ed25519.pub', `ssh-ed25519 ${VALUES.random(3)} app@host`],
  ['cat src/secrets/index.ts', 'export\nsha256sum'],
  ['cat /etc/passwd', 'root:x:0:0:root:/root:/bin/bash'],
  ['grep -rn password src', 'done'],
  ['grep -n password app.py | cut -c1-200', '12:password = given.strip()'],
  ['echo ${DB_PASSWORD:+present}', 'present'],
  ['echo $DB_PASSWORD', '(Bash completed with no output)'],
  ['ls; cat .vault_pass', 'README.md\nfile2024.txt\nsrc\ncat: .vault_pass: Permission denied'],
])('the result of %j raises no alarm', (command, text) => {
  expect(foundInResult('Bash', { command }, text)).toEqual([])
})

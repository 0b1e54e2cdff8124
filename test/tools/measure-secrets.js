// Measures the rules for credentials. docs/credentials.md gives the results and explains each figure.
//
//   node test/tools/measure-secrets.js forms            how many of the test forms are found, and of their look-alikes
//   node test/tools/measure-secrets.js logs DIR         which of the agents' logs in DIR are withheld
//   node test/tools/measure-secrets.js sources DIR...   how many source files raise an alarm
//   node test/tools/measure-secrets.js speed DIR        the scanner's CPU time on the rows of the logs in DIR
//
// DSL_DIST names another build to measure. With SHOW=1, each miss or alarm is printed, and in a source file its text too.
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { FORMS, LOOK_ALIKES, READS, VENDOR_KEYS } from '../support/secret-forms.js'

const dist = process.env.DSL_DIST
  ? `${pathToFileURL(resolve(process.env.DSL_DIST))}/`
  : new URL('../../dist/', import.meta.url)
const load = (path) => import(new URL(path, dist))
const { importFiles, openStore, verify } = await load('index.js')
const { findSecrets, mayHoldSecret } = await load('secrets/find.js')
const { Scanner } = await load('secrets/scanner.js')

const show = process.env.SHOW ? console.log : () => {}
const percent = (share) => `${(100 * share).toFixed(2)}%`

function forms() {
  const inText = (make) => {
    const [text, secret] = make(1)
    return findSecrets(`${text}\n`).some(({ value }) => value === secret)
  }
  const inResult = ([name, input, make]) => {
    const [text, secret] = make(1)
    const scanner = new Scanner()
    scanner.event({ type: 'tool/call', data: { callId: 'c', name, arguments: JSON.stringify(input) } })
    const message = { toolCallId: 'c', content: [{ type: 'text', text }] }
    return scanner.event({ type: 'tool/result', data: { message } }).some(({ value }) => value === secret)
  }
  const alone = (make) => inText((seed) => [make(seed), make(seed)])
  for (const [title, cases, isFound] of [
    ['in a text', FORMS, inText],
    ['in the result of a call', READS, inResult],
    ["by a vendor's shape", VENDOR_KEYS, alone],
  ]) {
    const names = Object.keys(cases)
    const missed = names.filter((name) => !isFound(cases[name]))
    console.log(`${title}: ${names.length - missed.length} of ${names.length} found whole`)
    for (const name of missed) show(`  missed: ${name}`)
  }
  const alarms = LOOK_ALIKES.filter((text) => findSecrets(`${text}\n`).length > 0)
  console.log(`look-alikes: ${alarms.length} of ${LOOK_ALIKES.length} raise an alarm`)
}

async function withImported(logs, act) {
  const dir = fs.mkdtempSync(join(tmpdir(), 'dsl-secrets-'))
  try {
    const store = await openStore(dir, { onWarning: show })
    await importFiles(store, logs)
    await act(
      store,
      fs.readdirSync(dir).filter((id) => fs.existsSync(join(dir, id, 'manifest.jsonl'))),
    )
  } finally {
    fs.rmSync(dir, { recursive: true })
  }
}

const logs = (dirs) =>
  withImported(dirs, async (store, ids) => {
    const withheld = ids.filter((id) => fs.existsSync(join(store.dir, id, '.gitignore')))
    const alarms = (await verify(store)).flatMap(({ findings }) => findings).filter(({ code }) => code === 'CREDENTIAL')
    console.log(`${withheld.length} of ${ids.length} sessions withheld; verify names ${alarms.length} credentials`)
    for (const { file, seq, problem } of alarms) show(`  ${file} seq ${seq}: ${problem}`)
  })

const SOURCE = /\.(?:[cm]?[jt]sx?|pyi?|p[lm]|rb|go|rs|[ch]|sh|md|rst|json|ya?ml|toml|ini|cfg)$/
/** An agent's read tool refuses larger files. */
const MAX_FILE_BYTES = 256 * 1024

function* sourceFiles(dir) {
  for (const entry of fs.readdirSync(dir, { withFileTypes: true })) {
    const path = join(dir, entry.name)
    if (entry.isDirectory()) yield* sourceFiles(path)
    else if (entry.isFile() && SOURCE.test(path) && fs.statSync(path).size <= MAX_FILE_BYTES) yield path
  }
}

function sources(dirs) {
  for (const dir of dirs) {
    const paths = [...sourceFiles(dir)]
    const alarmed = paths.filter((path) => {
      const text = fs.readFileSync(path, 'utf8')
      const secrets = findSecrets(text)
      for (const { kind, start, end } of secrets.slice(0, 2)) {
        const before = text.slice(Math.max(start - 45, 0), start)
        show(`${path.slice(-45)} ${kind} ${JSON.stringify(`${before}«${text.slice(start, end).slice(0, 40)}»`)}`)
      }
      return secrets.length > 0
    })
    const share = alarmed.length / paths.length
    console.log(
      `${dir}: ${alarmed.length} of ${paths.length} files (${percent(share)}); ` +
        `a session that reads 50 is withheld ${percent(1 - (1 - share) ** 50)} of the time`,
    )
  }
}

/** The least CPU time of many passes, since other work on the machine only ever adds to it. */
const speed = (dirs) =>
  withImported(dirs, async (store, ids) => {
    const sessions = []
    for (const id of ids) {
      const rows = []
      for await (const event of (await store.get(id)).events()) rows.push([event, JSON.stringify(event)])
      sessions.push(rows)
    }
    const passes = Array.from({ length: 60 }, () => {
      const start = process.cpuUsage()
      for (const rows of sessions) {
        const scanner = new Scanner()
        for (const [event, json] of rows) scanner.event(event, mayHoldSecret(json))
        scanner.finish()
      }
      const { user, system } = process.cpuUsage(start)
      return user + system
    })
    const megabytes = sessions.flat().reduce((sum, [, json]) => sum + Buffer.byteLength(json), 0) / 1e6
    console.log(`${megabytes.toFixed(1)} MB of rows at ${Math.round(megabytes / (Math.min(...passes) / 1e6))} MB/s`)
  })

const [job, ...dirs] = process.argv.slice(2)
await { forms, logs, sources, speed }[job](dirs)

import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DslError, importFiles, openStore, repair, verify } from '../../src/index.ts'
import { loadXxhash } from '../../src/io/hash.ts'
import { encodeLine } from '../../src/storage/lines.ts'
import { dshHeader, dshTurn, numbered } from '../support/dsh.js'
import {
  BIN,
  collect,
  errorsOf,
  eventsOf,
  filesUnder,
  jsonLines,
  LONG,
  parseLines,
  ROOT,
  run,
  tempDir,
  tempStore,
} from '../support/index.js'
import { changeField, fieldChange } from '../support/fuzz.js'
import { SimMachine } from '../support/sim-disk.js'

await loadXxhash()

const runs = { seed: 5, numRuns: LONG ? 5000 : 60 }
const coded = (error) => (error instanceof DslError ? undefined : Promise.reject(error))
const memoryStore = async (files) => {
  const machine = new SimMachine(() => 0)
  for (const [path, bytes] of files) machine.plant(path, Buffer.from(bytes))
  return openStore('/s', { disk: machine.boot().disk, cache: false })
}

async function readEveryWay(store) {
  for (const { id } of await store.list()) {
    const log = await store.get(id).catch(coded)
    if (!log) continue
    for (const format of ['openai', 'anthropic', 'responses', 'gemini']) await log.request({ format }).catch(coded)
    for (const read of [collect(log.events()), collect(log.transcript()), log.messages({ at: '1.1' })].map((promise) =>
      promise.catch(coded),
    ))
      await read
  }
}

test('rows and manifests with right sums and any content give a coded error or an answer, and verify agrees with the readers', async () => {
  const golden = join(ROOT, 'fixtures/golden')
  const rowsOf = (files) =>
    files.flatMap((file) => parseLines(fs.readFileSync(file, 'utf8'))).map(({ sum: _sum, ...row }) => row)
  const segmentRows = rowsOf(filesUnder(join(golden, 'main/segments')))
  const goldenFiles = filesUnder(golden).map((file) => [file.replace(golden, '/s'), fs.readFileSync(file)])
  const manifest = [
    { type: 'session', format: 1, id: 'x', createdAt: 0, meta: {} },
    { type: 'open', firstSeq: 0 },
  ]
  const encode = (rows) => rows.map(encodeLine).join('')
  const property = fc.asyncProperty(
    fieldChange,
    fc.constantFrom('rows', 'rows', 'main', 'child'),
    async (change, target) => {
      const blobs = goldenFiles
        .filter(([path]) => path.includes('/blobs/'))
        .map(([path, bytes]) => [path.replace('main', 'x'), bytes])
      const files =
        target === 'rows'
          ? [
              ...blobs,
              ['/s/x/manifest.jsonl', encode(manifest)],
              ['/s/x/segments/000000000000-open.jsonl', encode(changeField(segmentRows, change))],
            ]
          : [
              ...goldenFiles,
              [
                `/s/${target}/manifest.jsonl`,
                encode(changeField(rowsOf([join(golden, target, 'manifest.jsonl')]), change)),
              ],
            ]
      const store = await memoryStore(files)
      await readEveryWay(store)
      for (const { id, ok } of await verify(store)) {
        if (ok) await eventsOf(store, id)
        else if (await repair(store, id).catch(coded)) expect(await errorsOf(store, { sessions: [id] })).toEqual([])
      }
    },
  )
  await fc.assert(property, runs)
})

const source = [dshHeader(), ...numbered([...dshTurn(1, 'one'), ...dshTurn(2, 'two')])]

async function importBytes(bytes) {
  const store = await memoryStore([['/in.jsonl', bytes]])
  const results = await importFiles(store, ['/in.jsonl'])
  expect(await errorsOf(store)).toEqual([])
  expect(await store.list()).toHaveLength(new Set(results.flatMap(({ id }) => id ?? [])).size)
  await readEveryWay(store)
  return { store, results }
}

test('a dsh log with any field changed imports into a sound session, or fails with a coded error', async () => {
  await fc.assert(
    fc.asyncProperty(fieldChange, async (change) => void (await importBytes(jsonLines(changeField(source, change))))),
    runs,
  )
})

test('a dsh log with any bytes changed does too, and checksummed frames never yield an altered event', async () => {
  const plain = Buffer.from(jsonLines(source))
  const framed = Buffer.concat(
    [[0, 1], [1, 10], [10]].map((range) => execFileSync('zstd', ['-c'], { input: jsonLines(source.slice(...range)) })),
  )
  const truth = await eventsOf((await importBytes(plain)).store, 's1')
  const splice = fc.tuple(fc.boolean(), fc.nat(), fc.nat(40), fc.uint8Array({ maxLength: 6 }))
  const property = fc.asyncProperty(splice, async ([compressed, at, removed, inserted]) => {
    const bytes = compressed ? framed : plain
    const { store, results } = await importBytes(
      Buffer.concat([bytes.subarray(0, at % bytes.length), inserted, bytes.subarray((at % bytes.length) + removed)]),
    )
    if (!compressed || results[0].status === 'failed') return
    for (const event of await eventsOf(store, 's1'))
      if (event.type !== 'session/gap') expect(event).toEqual(truth[event.seq])
  })
  await fc.assert(property, runs)
})

const header = jsonLines([dshHeader()])
const zstdOf = (command) => execFileSync('sh', ['-c', `{ printf %s "$0"; ${command}; } | zstd -1 -c`, header])
const cited = (seq) => ({
  type: 'user/message',
  seq,
  time: 0,
  data: source[3].data,
  surfaceOp: 'append',
  sourceEventSeqs: [[0, 1e15 - 1]],
})

test.each([
  ['a huge row', () => `${header}{"type":"x","data":"${'x'.repeat(70 << 20)}"}\n`, /larger than 64 MiB/],
  [
    'deep nesting',
    () => `${header}{"type":"x","data":${'['.repeat(20 << 20)}${']'.repeat(20 << 20)}}\n`,
    /nested more than 256/,
  ],
  ['a zstd bomb of one line', () => zstdOf('head -c 1000000000 /dev/zero'), /over 1000 times/],
  ['a zstd bomb of blank lines', () => zstdOf("yes '' | head -c 200000000"), /over 1000 times/],
  ['a cited range of 10^15', () => header + jsonLines([cited(0)]), /earlier seqs/],
  ['a seq of 10^15', () => header + jsonLines([source[1], cited(1e15)]), /too many/],
])('import refuses %s within a 512 MB heap', async (_name, content, pattern) => {
  const [store, file] = [await tempStore(), join(tempDir(), 'session.jsonl')]
  fs.writeFileSync(file, content())
  const { status, stderr } = run(process.execPath, [
    '--max-old-space-size=512',
    BIN,
    'import',
    file,
    '--store',
    store.dir,
  ])
  expect([status, stderr, await store.list()]).toEqual([1, expect.stringMatching(pattern), []])
})

test.each([
  ['a cited range of 10^15', () => encodeLine({ seq: 0, ...cited(0) })],
  ['a seq of 10^15', () => encodeLine({ seq: 1e15, ...cited(1e15) })],
  ['a huge row', () => `{"seq":0,"type":"x","data":"${'x'.repeat(70 << 20)}"}\n`],
])('readers, verify and repair survive %s in a segment within a 512 MB heap', async (_name, row) => {
  const store = await tempStore()
  await (await store.create('s')).close()
  fs.appendFileSync(join(store.dir, 's/manifest.jsonl'), encodeLine({ type: 'open', firstSeq: 0 }))
  fs.mkdirSync(join(store.dir, 's/segments'))
  fs.writeFileSync(join(store.dir, 's/segments/000000000000-open.jsonl'), row())
  for (const [command, statuses] of [
    ['messages', [1]],
    ['verify', [1]],
    ['repair', [0, 1]],
  ]) {
    const { status, stderr } = run(process.execPath, [
      '--max-old-space-size=512',
      BIN,
      command,
      's',
      '--store',
      store.dir,
    ])
    expect([statuses.includes(status), stderr], command).toEqual([true, expect.not.stringMatching(/\n\s+at /)])
  }
})

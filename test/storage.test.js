import fs from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { openStore, repair, verify } from '../src/index.ts'
import { encodeLine, withSum } from '../src/storage/lines.ts'
import {
  commitAll,
  contents,
  errorsOf,
  eventsOf,
  filesUnder,
  findingsOf,
  git,
  messagesOf,
  parseLines,
  run,
  scriptedSession,
  scriptedTurn,
  segmentFiles,
  tempDir,
  tempStore,
  texts,
} from './support/index.js'

const sizeOf = (dir) => filesUnder(dir).reduce((sum, file) => sum + fs.statSync(file).size, 0)

test('any stream comes back exactly, however it is packed, flushed and sealed', async () => {
  const store = await tempStore({ segmentBytes: 600 })
  const index = fc.nat(1)
  const words = fc.string({ unit: 'binary', maxLength: 4 })
  const chunk = fc.oneof(
    fc.record({ type: fc.constantFrom('text-delta', 'reasoning-delta'), index, text: words }),
    fc.record(
      {
        type: fc.constant('tool-call-delta'),
        index,
        id: fc.constantFrom('a', 'b'),
        name: fc.constantFrom('n', 7),
        argumentsDelta: words,
      },
      { requiredKeys: ['type', 'index', 'id', 'argumentsDelta'] },
    ),
    fc.record({ type: fc.constant('text-delta'), index, text: words, logprobs: fc.constant([]) }),
  )
  const burst = fc.record({
    chunk,
    repeat: fc.integer({ min: 1, max: 5 }),
    dt: fc.integer({ min: -50, max: 50 }),
    flush: fc.boolean(),
  })
  let count = 0
  const property = fc.asyncProperty(fc.array(burst, { maxLength: 12 }), async (bursts) => {
    const session = await store.create(`s${count++}`)
    session.startTurn()
    const at = session.startStep()
    const appended = []
    for (const { chunk, repeat, dt, flush } of bursts) {
      for (let n = 0; n < repeat; n++)
        appended.push(session.add({ type: 'assistant/chunk', time: 1000 + n * dt, data: { ...at, chunk } }))
      if (flush) await session.flush()
    }
    await session.close()
    expect((await eventsOf(store, session.id)).slice(2)).toEqual(appended)
  })
  await fc.assert(property, { seed: 1, numRuns: 40 })
  expect(await findingsOf(store)).toEqual([])
})

test('a run of deltas is one row, and segments seal near 1 MiB', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  for (let turn = 0; turn < 25; turn++) await scriptedTurn(session, `p${turn}`, { output: 'x'.repeat(100_000) })
  const files = segmentFiles(store, 's')
  expect(files.map((file) => file.slice(-11))).toEqual([
    expect.stringMatching(/^\w{5}/),
    expect.stringMatching(/^\w{5}/),
    '-open.jsonl',
  ])
  expect(fs.statSync(files[0]).size / 2 ** 20).toBeCloseTo(1.05, 1)
  const rows = parseLines(fs.readFileSync(files[0], 'utf8'))
  expect(rows.slice(5, 7)).toMatchObject([
    { seq: 5, type: 'text-chunks', data: { texts: ['Let', ' me', ' look'] } },
    { seq: 8, sourceEventSeqs: [[5, 7]] },
  ])
  expect(fs.statSync(store.dir).mode & 0o777).toBe(0o700)
})

test('a fork adds under 2 KB, and later appends to a live parent never change it', async () => {
  const store = await tempStore()
  const parent = await store.create('parent')
  for (let turn = 0; turn < 12; turn++) await scriptedTurn(parent, `p${turn}`, { output: 'x'.repeat(300_000) })
  await scriptedTurn(parent, 'last')
  await parent.flush()
  const [before, seen] = [contents(join(store.dir, 'parent')), parent.deriveMessages()]
  await (await store.fork(parent, undefined, 'child')).close()
  const child = contents(join(store.dir, 'child'))
  expect(sizeOf(join(store.dir, 'child'))).toBeLessThan(2000)
  expect(contents(join(store.dir, 'parent'))).toEqual(before)
  await scriptedTurn(parent, 'later')
  parent.compact('all gone')
  await parent.close()
  expect(await messagesOf(store, 'child')).toEqual(seen)
  expect(contents(join(store.dir, 'child'))).toEqual(child)
  expect(await findingsOf(store)).toEqual([])
})

test('forks go to any depth, point at the owner of their boundary, and follow a renamed parent', async () => {
  const store = await tempStore()
  let session = await store.create('f0')
  session.inject('m0', 'user')
  for (let depth = 1; depth <= 30; depth++) {
    const child = await store.fork(session, undefined, `f${depth}`)
    await session.close()
    child.inject(`m${depth}`, 'user')
    session = child
  }
  await (await store.fork('f30', 2, 'early')).close()
  await (await store.fork('f30', -1, 'none')).close()
  await session.close()
  fs.renameSync(join(store.dir, 'f2'), join(store.dir, 'renamed'))
  expect(await messagesOf(store, 'f30')).toHaveLength(31)
  expect([texts(await messagesOf(store, 'early')), await messagesOf(store, 'none')]).toEqual([['m0', 'm1', 'm2'], []])
  expect((await store.list()).find(({ id }) => id === 'early').fork).toEqual({ parent: 'renamed', boundary: 2 })
  expect(await findingsOf(store)).toEqual([])
  fs.rmSync(join(store.dir, 'renamed'), { recursive: true })
  await (
    await store.create('f2', {
      seed: [...(await eventsOf(store, 'f1')), { type: 'session/title', data: { title: 'impostor' } }],
    })
  ).close()
  await expect(messagesOf(store, 'early')).rejects.toMatchObject({ code: 'PARENT_MISSING' })
  expect(await messagesOf(store, 'f1')).toHaveLength(2)
})

test('a fork may cut a packed row', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's')
  const child = await store.fork('s', 6, 'child', { midTurn: 'continue' })
  child.chunk({ type: 'text-delta', index: 0, text: ' think' })
  await child.close()
  expect((await eventsOf(store, 'child')).slice(5).map(({ data }) => data.chunk.text)).toEqual(['Let', ' me', ' think'])
  expect(await findingsOf(store)).toEqual([])
})

test('a blob is stored once, seen by forks, and checked', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  const blob = session.putBlob(Buffer.from('pixels'), 'image/png')
  expect(() => session.inject([{ type: 'image', blob: { ...blob, $blob: '0'.repeat(64) } }], 'user')).toThrow(/putBlob/)
  session.inject([{ type: 'any-block', deep: [{ blob }] }], 'user')
  await (await store.fork(session, undefined, 'child')).close()
  expect(String(await (await store.get('child')).blob(blob))).toBe('pixels')
  fs.writeFileSync(join(store.dir, 's/blobs', blob.$blob), 'pixelz')
  await expect((await store.get('child')).blob(blob)).rejects.toMatchObject({ code: 'BLOB_MISSING' })
  expect(await verify(store)).toMatchObject([
    { id: 'child', ok: false },
    { id: 's', findings: [{ code: 'BLOB_MISSING', seq: 0, line: 1 }] },
  ])
})

test('verify reports every damaged line, and one bad session hides no other', async () => {
  const store = await tempStore()
  await scriptedSession(store, 'bad')
  await scriptedSession(store, 'good')
  const [file] = segmentFiles(store, 'bad')
  fs.writeFileSync(
    file,
    fs.readFileSync(file, 'utf8').replace('contents for one', 'contents for eno').replace('done: two', 'done: owt'),
  )
  const remedy = expect.stringContaining(`dsl repair ${store.dir}/bad`)
  expect(await errorsOf(store)).toMatchObject([
    { file, line: 9, seq: 10, remedy },
    { file, line: 27, seq: 30, remedy },
  ])
  await expect(messagesOf(store, 'bad')).rejects.toMatchObject({ code: 'DAMAGED', file, line: 9, seq: 10 })
  expect(await store.list()).toMatchObject([{ status: 'damaged' }, { status: 'completed', usage: { inputTokens: 60 } }])
})

test('a row that names a second type is damage', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  session.startTurn('go')
  await session.flush()
  session.writer.release()
  const [file] = segmentFiles(store, 's')
  const [start, prompt] = fs.readFileSync(file, 'utf8').split(/^/m)
  fs.writeFileSync(file, start + withSum(prompt.replace(/"sum".*\n/, '"type":"x/y","ignorable":true}')))
  await expect(messagesOf(store, 's')).rejects.toMatchObject({ code: 'DAMAGED', file, line: 2 })
  expect(await errorsOf(store)).toMatchObject([{ problem: 'the row has two types', line: 2 }])
  await repair(store, 's')
  expect(await errorsOf(store)).toEqual([])
})

test('unknown manifest rows and formats follow the ignorable rule', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's')
  const manifest = join(store.dir, 's/manifest.jsonl')
  fs.appendFileSync(manifest, encodeLine({ type: 'future', ignorable: true }))
  expect(await messagesOf(store, 's')).toHaveLength(8)
  fs.appendFileSync(manifest, encodeLine({ type: 'future' }))
  await expect(messagesOf(store, 's')).rejects.toMatchObject({ code: 'UNSUPPORTED_FORMAT', line: 5 })
  fs.writeFileSync(manifest, encodeLine({ type: 'session', format: 2 }))
  await expect(messagesOf(store, 's')).rejects.toThrow(/format 2.*Upgrade/)
})

test('a store survives a clone with autocrlf, and reads with jq and grep', async () => {
  const store = await tempStore({ segmentBytes: 2000 })
  await scriptedSession(store, 's', ['修复登录页面', 'two'])
  const live = await store.fork('s', undefined, 'live')
  await scriptedTurn(live, 'three')
  await live.flush()
  const [repo, clone] = [dirname(store.dir), tempDir()]
  fs.writeFileSync(join(repo, '.gitattributes'), '* text=auto eol=crlf\n')
  git(repo, 'init')
  commitAll(repo)
  expect(git(repo, 'ls-files').stdout).not.toContain('.cache')
  git(repo, 'clone', '-c', 'core.autocrlf=true', repo, clone)
  expect(fs.readFileSync(join(clone, '.gitattributes'), 'utf8')).toContain('\r\n')
  const cloned = await openStore(join(clone, '.dsl'))
  expect(await findingsOf(cloned)).toEqual([])
  expect(await messagesOf(cloned, 'live')).toEqual(live.deriveMessages())
  const shell = (line) => run('sh', ['-c', line], { cwd: join(cloned.dir, 's') }).stdout
  const seqs = parseLines(shell('cat segments/*.jsonl | jq .seq'))
  expect([seqs.length, seqs]).toEqual([29, seqs.toSorted((a, b) => a - b)])
  expect(shell('grep -rh 修复登录 segments')).toContain('"user/message"')
  commitAll(clone)
  expect(git(clone, 'ls-files').stdout).not.toContain('.cache')
})

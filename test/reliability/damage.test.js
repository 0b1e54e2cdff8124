import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openStore, repair, verify } from '../../src/index.ts'
import { nextHead } from '../../src/storage/heads.ts'
import {
  contents,
  dsl,
  errorsOf,
  eventsOf,
  filesUnder,
  findingsOf,
  LONG,
  messagesOf,
  scriptedSession,
  scriptedTurn,
  segmentFiles,
  tempStore,
  texts,
} from '../support/index.js'
import { SimMachine } from '../support/sim-disk.js'

/** A parent with sealed segments and a blob, and a fork with an open segment. In memory, for speed. */
async function smallStore() {
  const machine = new SimMachine(() => 0)
  const store = await openStore('/s', { disk: machine.boot().disk, segmentBytes: 900, cache: false })
  const parent = await store.create('a')
  const blob = parent.putBlob(Buffer.from('pixels'), 'image/png')
  parent.inject([{ type: 'image', blob }], 'user')
  await scriptedTurn(parent, 'one')
  await parent.close()
  const child = await store.fork('a', 3, 'b', { midTurn: 'continue' })
  for (const word of ['x', 'y', 'z']) child.inject(word, 'user')
  await child.flush()
  const files = new Map()
  const walk = (path, node) =>
    node.entries
      ? node.entries.forEach((next, name) => name[0] !== '.' && walk(`${path}/${name}`, next))
      : files.set(path, node.data)
  walk('/s', machine.find('/s'))
  const read = (from) => [
    ...['a', 'b'].flatMap((id) => [() => eventsOf(from, id), () => messagesOf(from, id)]),
    async () => [...(await (await from.get('a')).blob(blob))],
  ]
  return { files, read, truth: await Promise.all(read(store).map((call) => call())) }
}

function* mutations(bytes, isLog) {
  for (let at = 0; at < bytes.length; at++) {
    const repaired = LONG || at % 35 === 0 || bytes[at] === 0x0a
    if (!repaired && at % 7 !== 0) continue
    const flipped = Buffer.from(bytes)
    flipped[at] ^= 1 << (at % 8)
    yield { name: `byte ${at} flipped`, bytes: flipped, repair: repaired }
  }
  const lines = isLog ? bytes.toString().split(/(?<=\n)/) : []
  for (const [index, line] of lines.entries()) {
    yield {
      name: `line ${index + 1} deleted`,
      bytes: Buffer.from(lines.toSpliced(index, 1).join('')),
      repair: true,
      last: index === lines.length - 1,
    }
    if (index > 0)
      yield {
        name: `line ${index + 1} swapped`,
        bytes: Buffer.from(lines.toSpliced(index - 1, 2, line, lines[index - 1]).join('')),
        repair: true,
      }
  }
  yield { name: 'removed', repair: true }
}

test('every flipped byte, deleted or swapped line and removed file is reported, never read as data, and repaired', async () => {
  const { files, read, truth } = await smallStore()
  let count = 0
  for (const [path, original] of files) {
    for (const mutation of mutations(original, path.endsWith('.jsonl'))) {
      const label = `${path}: ${mutation.name}`
      const machine = new SimMachine(() => 0)
      for (const [file, bytes] of new Map(files).set(path, mutation.bytes)) if (bytes) machine.plant(file, bytes)
      const store = await openStore('/s', { disk: machine.boot().disk, segmentBytes: 900, cache: false })
      // The one change that no file can show: see "What only a kept head shows" in the docs.
      const unseen = mutation.last && path.includes('-open')
      expect((await errorsOf(store)).length > 0, label).toBe(!unseen)
      for (const [index, call] of read(store).entries()) {
        const value = await call().catch((error) => (error.name === 'DslError' ? undefined : Promise.reject(error)))
        if (value) expect(value, label).toEqual(unseen ? truth[index].slice(0, value.length) : truth[index])
      }
      count++
      if (!mutation.repair) continue
      const reports = [...(await repair(store, 'a')), ...(await repair(store, 'b'))]
      expect(await errorsOf(store), label).toEqual([])
      const kept = (await eventsOf(store, 'a')).filter(({ type }) => type !== 'session/gap')
      const altered = reports.flatMap((report) => report.altered)
      expect(
        kept.filter(({ seq }) => !altered.includes(seq)),
        label,
      ).toEqual(kept.filter(({ seq }) => !altered.includes(seq)).map(({ seq }) => truth[0][seq]))
      if (mutation.bytes) expect(truth[0].length - kept.length, label).toBeLessThanOrEqual(3)
      if (kept.length < truth[0].length) expect(reports[0].lost, label).not.toEqual([])
      if (/swapped/.test(label)) expect(await Promise.all(read(store).map((call) => call())), label).toEqual(truth)
    }
  }
  expect(count).toBeGreaterThan(LONG ? 4000 : 600)
})

const edit = (file, change) => fs.writeFileSync(file, change(fs.readFileSync(file, 'utf8')))

test.each([
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['byte order mark', (text) => `\ufeff${text}`],
  ['blank', (text) => `${text}\n`],
])('verify names %s as the cause, and repair restores the very bytes', async (cause, change) => {
  const store = await tempStore({ segmentBytes: 2000 })
  await scriptedSession(store, 's')
  await (await store.fork('s', undefined, 'child')).close()
  const before = contents(store.dir)
  for (const file of filesUnder(join(store.dir, 's'))) if (file.endsWith('.jsonl')) edit(file, change)
  expect((await errorsOf(store, { sessions: ['s'] }))[0].problem).toContain(cause)
  expect(await repair(store, 's')).toMatchObject([{ outcome: 'restored', lost: [], setAside: [] }])
  expect(contents(store.dir)).toEqual(before)
})

test('repair saves the events after a hole, says what was lost, keeps the bytes, and carries the forks along', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's')
  const session = await store.open('s')
  session.compact('summary', { keep: 4 })
  await session.close()
  for (const [parent, child] of [
    ['s', 'child'],
    ['child', 'grandchild'],
  ]) {
    const fork = await store.fork(parent, undefined, child)
    fork.inject(child, 'user')
    await fork.close()
  }
  const [file] = segmentFiles(store, 's')
  edit(file, (text) => text.replace(/done: one.{9}/, '\0'.repeat(18)))
  const [damaged, before] = [fs.readFileSync(file), contents(store.dir)]
  await expect(repair(store, 'child')).rejects.toThrow(`Repair the parent first: "dsl repair ${store.dir}/s"`)
  expect(dsl(store, ['repair', 's', '--dry-run']).stdout).toMatch(
    /s: salvaged.*\n {2}lost: seq 14 was lost\n {2}altered: seq 33/,
  )
  expect(contents(store.dir)).toEqual(before)
  const reports = await repair(store, 's')
  expect(reports).toMatchObject([{ events: 34 }, { id: 'child', repinned: true }, { id: 'grandchild', repinned: true }])
  expect(reports[0].setAside.some((path) => fs.readFileSync(path).equals(damaged))).toBe(true)
  const request = await (await store.get('grandchild')).request()
  expect(request).toMatchObject({ fidelity: 'incomplete', reasons: ['seq 14 was lost'] })
  expect(texts(request.messages)).toEqual([
    'summary',
    'two',
    'Let me look+read',
    'contents for two',
    'done: two',
    'child',
    'grandchild',
  ])
  expect([await findingsOf(store), await repair(store, 's')]).toMatchObject([[], [{ outcome: 'sound' }]])
})

test('a kept head passes a log that only grew, and fails one that was cut back or rewritten with fresh hashes', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's', ['one'])
  const dir = join(store.dir, 's')
  fs.cpSync(dir, `${store.dir}-early`, { recursive: true })
  let session = await store.open('s')
  await scriptedTurn(session, 'two')
  await session.close()
  const [{ head }] = await verify(store)
  const events = await eventsOf(store, 's')
  session = await store.open('s')
  session.inject('more', 'user')
  await session.flush()
  expect(dsl(store, ['verify', 's', '--head', head])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(`head ${head}\n.*does not cover seqs 33 to 33`),
  })
  await session.close()
  expect(await verify(store, { head })).toMatchObject([{ ok: true }])
  expect(await verify(store, { head: nextHead(head, '') })).toMatchObject([{ ok: false }])
  await store.remove('s')
  fs.renameSync(`${store.dir}-early`, dir)
  expect([await errorsOf(store), dsl(store, ['verify', '--head', head]).status]).toEqual([[], 1])
  await store.remove('s')
  const forged = JSON.parse(JSON.stringify(events).replace('done: one', 'done: uno'))
  await (
    await store.start('s', { createdAt: session.header.createdAt, fill: (writer) => writer.adopt(forged) })
  ).close()
  expect([await errorsOf(store), await errorsOf(store, { head })]).toMatchObject([[], [{ code: 'HEAD_MISMATCH' }]])
})

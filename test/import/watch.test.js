// What `import --watch` does when a write fails.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { watchFiles } from '../../src/import/watch.ts'
import { importFiles } from '../../src/index.ts'
import { nodeDisk } from '../../src/io/node-disk.ts'
import { jsonLines, tempDir, tempStore, writeLines } from '../support/index.js'
import { pi } from '../support/other-logs.js'

/** Returns the results of all rounds so far, as a list that grows. */
function watching(store, dir) {
  const stop = new AbortController()
  const results = []
  const done = (async () => {
    for await (const round of watchFiles(store, [dir], {}, stop.signal)) results.push(...round)
  })()
  onTestFinished(() => (stop.abort(), done))
  return results
}

const until = (check) => vi.waitFor(check, { timeout: 10_000 })
const statuses = (results) => results.map(({ status }) => status)

test.each([
  ['a full disk', 'ENOSPC', 'WRITE_FAILED', (path) => path.endsWith('segments')],
  ['a denied store', 'EACCES', 'EACCES', () => true],
])('after %s it tries again unasked, and reports the failure once', async (_, code, reported, isHit) => {
  let failures = 0
  const makeDir = (path) => {
    if (failures === 2 || !isHit(path)) return nodeDisk.makeDir(path)
    throw Object.assign(new Error(`${code}: mkdir temporary-${++failures}`), { code, syscall: 'mkdir' })
  }
  const [store, dir] = [await tempStore({ disk: { ...nodeDisk, makeDir } }), tempDir()]
  const file = writeLines(join(dir, 'log.jsonl'), [pi.header('s'), pi.user('a', null, 'go')])
  // A file that has only just been written is read again in any case.
  await until(() => expect(Date.now() - fs.statSync(file).ctimeMs).toBeGreaterThan(50))
  const results = watching(store, dir)
  await until(() => expect(statuses(results)).toEqual(['failed', 'imported']))
  expect(results[0]).toMatchObject({ file, error: { code: reported } })
})

test('a session that was locked gets its new events once it is free', async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  const file = writeLines(join(dir, 'log.jsonl'), [pi.header('s'), pi.user('a', null, 'go')])
  await importFiles(store, [file])
  const writer = await store.open('s', { repair: false })
  fs.appendFileSync(file, jsonLines([pi.says('b', 'a', 'done')]))
  const results = watching(store, dir)
  await until(() => expect(results).toMatchObject([{ error: { code: 'SESSION_LOCKED' } }]))
  await writer.close()
  await until(() => expect(statuses(results)).toEqual(['failed', 'extended']))
})

// A port or a store that cannot be used.
import { once } from 'node:events'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { openStore, serveReplay } from '../src/index.ts'
import { BIN, dsl, run, scriptedSession, tempDir, tempStore, writeLines } from './support/index.js'

async function busyPort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return server.address().port
}

async function storeWithRun() {
  const store = await tempStore()
  await scriptedSession(store, 'run')
  return store
}

/** Runs a program with a loopback of its own, on which it may not use the low ports even if the tests run as root. */
const unprivileged = (...command) =>
  run('unshare', ['-rn', 'sh', '-c', 'ip link set lo up && exec unshare -U "$@"', '--', ...command], {
    timeout: 20_000,
  })

describe.each(['view --no-open', 'replay run --serve'])('dsl %s', (command) => {
  const withPort = async (port) =>
    dsl(await storeWithRun(), [...command.split(' '), '--port', port], { timeout: 20_000 })

  test('says that its port is in use, and how to get another', async () => {
    const port = await busyPort()
    expect(await withPort(port)).toEqual({
      status: 2,
      stdout: '',
      stderr: `error: port ${port} is in use by another program. Choose another from 1024 to 65535, or leave the port out to get a free one.\n`,
    })
  })

  test.skipIf(unprivileged('true').status !== 0 && !process.env.CI)('says that its port is not allowed', async () => {
    const args = [...command.split(' '), '--port', '1', '--store', (await storeWithRun()).dir]
    expect(unprivileged(process.execPath, BIN, ...args).stderr).toContain('error: port 1 may not be used by this user.')
  })
})

test('the library refuses a port that is out of range', async () => {
  const store = await storeWithRun()
  await expect(serveReplay(store, 'run', { port: 70_000, cwd: store.dir, env: {} })).rejects.toMatchObject({
    code: 'USAGE',
    problem: 'port 70000 is not a whole number from 0 to 65535',
  })
})

describe('a store that is a file', () => {
  const aFile = () => writeLines(join(tempDir(), 'log.jsonl'), [{}])

  test.each(['ls', 'import log.jsonl', 'view --no-open', 'record run -- true'])('is refused by dsl %s', (command) => {
    const dir = aFile()
    expect(dsl({ dir }, command.split(' '), { timeout: 20_000 })).toEqual({
      status: 2,
      stdout: '',
      stderr: `error: ${dir} is a file, and so cannot be a store. Name a directory. To read an agent's log or an export, use "dsl import FILE".\n`,
    })
  })

  test('is refused by the library, and so is one under a file', async () => {
    const file = aFile()
    await expect(openStore(file)).rejects.toMatchObject({ code: 'USAGE' })
    await expect(openStore(join(file, 'a/b'))).rejects.toThrow(`lies under the file ${file}`)
  })
})

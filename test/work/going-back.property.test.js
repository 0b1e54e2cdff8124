// Random changes at each step of a recording come back exactly. The agent and the model are scripted.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { changes, checkout } from '../../src/index.ts'
import { eventsOf, LONG, tempDir } from '../support/index.js'
import { project, stateOf, treeOf } from '../support/work.js'

const NAMES = [
  'a.txt',
  'dirty.txt',
  'notes.txt',
  'src',
  'src/b.js',
  'src/deep/c.js',
  'with space.txt',
  '-dash',
  'quote"and\'back\\slash',
  'line\nbreak',
  'tab\there',
  'ünï/日本語.md',
  '*[glob]?',
  ':(colon)',
]
const path = fc.constantFrom(...NAMES)
const words = fc.array(fc.constantFrom('one', 'two', '', '--- a', '+++ b', '\\ No newline', 'é'), { maxLength: 6 })
const content = fc.oneof(
  words.map((lines) => Buffer.from(lines.map((line) => `${line}\n`).join(''))),
  words.map((lines) => Buffer.from(lines.join('\r\n'))),
  words.map((lines) => Buffer.from(`${lines.join('\n')}é\n`, 'latin1')),
  fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from([0, ...bytes])),
)
const operation = fc.oneof(
  { weight: 4, arbitrary: fc.record({ kind: fc.constantFrom('write', 'append'), path, content }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('remove', 'chmod', 'stage'), path }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('rename', 'link'), path, to: path }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('commit', 'commit all', 'unstage', 'discard') }) },
)
const work = fc.array(fc.array(operation, { maxLength: 4, size: 'max' }), { minLength: 7, maxLength: 7 })

const GIT = {
  commit: 'git commit -q --allow-empty -m Some',
  'commit all': 'git add -A && git commit -q --allow-empty -m All',
  unstage: 'git reset -q',
  discard: 'git reset -q --hard',
}

function perform(host, { kind, path: name, to, content: bytes }) {
  if (GIT[kind]) return host.sh(GIT[kind])
  const file = join(host.cwd, name)
  const statOf = (one) =>
    fs.existsSync(dirname(one)) && isDirectory(dirname(one)) ? fs.lstatSync(one, { throwIfNoEntry: false }) : undefined
  const isDirectory = (dir) =>
    dir === host.cwd || (isDirectory(dirname(dir)) && fs.lstatSync(dir, { throwIfNoEntry: false })?.isDirectory())
  /** Removes what is at a path, and any file or link that stands where one of its directories must be. */
  function clear(one) {
    if (!isDirectory(dirname(one))) fs.mkdirSync(clear(dirname(one)))
    fs.rmSync(one, { recursive: true, force: true })
    return one
  }
  const isFile = statOf(file)?.isFile()
  if (kind === 'write' || (kind === 'append' && !isFile)) fs.writeFileSync(clear(file), bytes)
  else if (kind === 'append') fs.appendFileSync(file, bytes)
  else if (kind === 'remove' && statOf(file)) clear(file)
  else if (kind === 'chmod' && isFile) fs.chmodSync(file, statOf(file).mode ^ 0o111)
  else if (kind === 'link') fs.symlinkSync(to, clear(file))
  else if (kind === 'stage' && isFile) host.sh(`git --literal-pathspecs add -- '${name.replaceAll("'", `'\\''`)}'`)
  else if (kind === 'rename' && isFile) {
    const moved = join(host.root, 'moved')
    fs.renameSync(file, moved)
    fs.renameSync(moved, clear(join(host.cwd, to)))
  }
}

const SEEDS = Array.from({ length: LONG ? 60 : 3 }, (_, index) => index + 1)

test.for(SEEDS)(
  'with seed %i, the checkout of each step is the copy taken then: also from a fork, after a rewind and in a clone',
  { timeout: 120_000 },
  async (seed) => {
    const [steps] = fc.sample(work, { seed, numRuns: 1 })
    const start = { 'a.txt': 'one\n', 'dirty.txt': 'clean\n', 'src/b.js': 'b\r\n', '.gitignore': '/fixtures\n' }
    const host = await project(start)
    host.write({ 'dirty.txt': 'uncommitted\n', 'notes.txt': 'untracked\n' })
    const copies = []
    const copy = () => void copies.push(stateOf(host, host.cwd))
    // The agent's command waits while this process makes the step's changes, so that they count as a tool's.
    await host.record([
      ...steps.map((one) => () => (copy(), host.whileRunning(() => one.forEach((each) => perform(host, each))))),
      copy,
    ])
    const store = await host.store()
    const clone = host.clone()
    // The log has an untracked file by name only if the run never touched it, and a checkout then takes the present one.
    if (copies.every(({ files }) => files['notes.txt'] === copies[0].files['notes.txt']))
      clone.write({ 'notes.txt': 'untracked\n' })
    async function written(machine, id, at) {
      const dir = join(tempDir(), 'out')
      await checkout(await machine.store(), id, dir, { at, cwd: machine.cwd, env: machine.env })
      return stateOf(machine, dir)
    }
    for (const [index, expected] of copies.entries()) {
      const at = `1.${index + 1}`
      expect(await written(host, 'work', at), `${at} here`).toEqual(expected)
      expect(await written(clone, 'work', at), `${at} in a clone`).toEqual(expected)
      await (await store.fork('work', at, `fork-${index}`, { midTurn: 'close' })).close()
      expect(await written(host, `fork-${index}`), `the end of a fork at ${at}`).toEqual(expected)
    }
    expect(await written(host, 'fork-5', '1.3'), 'an inherited step').toEqual(copies[2])
    expect(await written(host, 'work'), 'the end').toEqual(copies.at(-1))

    for (const [from, to] of [
      [0, 7],
      [1, 2],
      [2, 5],
      [6, 7],
    ]) {
      const [dir, { cwd, env }] = [join(tempDir(), 'out'), host]
      await checkout(store, 'work', dir, { at: `1.${from + 1}`, cwd, env })
      const { patch } = await changes(store, 'work', {
        from: `1.${from + 1}`,
        to: `1.${to + 1}`,
        patch: true,
        cwd,
        env,
      })
      fs.writeFileSync(join(dir, '../patch'), patch)
      host.sh(`cd ${dir} && git apply --allow-empty --whitespace=nowarn ../patch`)
      expect(treeOf(dir), `the patch from ${from} to ${to}`).toEqual(copies[to].files)
    }

    const lastSeq = (await eventsOf(store, 'work')).at(-1).seq
    for (const index of [5, 1]) {
      expect((await host.dsl('rewind', 'fixtures/work', '--to', `1.${index + 1}`)).status).toBe(0)
      expect(await written(host, 'work'), `after a rewind to ${index + 1}`).toEqual(copies[index])
    }
    expect(await written(host, 'work', lastSeq), 'the branch that was left').toEqual(copies.at(-1))
  },
)

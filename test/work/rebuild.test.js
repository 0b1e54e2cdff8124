// The files of imported sessions, which have no snapshots. The agent and the model are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { changes, checkout } from '../../src/index.ts'
import { seededRandom, tempDir } from '../support/index.js'
import { Transcript } from '../support/transcript.js'
import { project, stateOf, treeOf } from '../support/work.js'

const FILES = { 'a.txt': 'one\ntwo\n', 'b.txt': 'bee\n', 'README.md': 'Shop\n', '.gitignore': '/fixtures\n*.log\n' }

async function started(files = FILES, own = {}, options) {
  const host = await project(files)
  host.write(own)
  const log = new Transcript(host, options?.(host))
  await log.prompt()
  return { host, log }
}

/** The files and the labels of a position. */
async function at(host, position) {
  const { cwd, env } = host
  const { dir, labels, head } = await checkout(await host.store(), 'run', tempDir(), { at: position, cwd, env })
  return { files: treeOf(dir), head, ...labels }
}

const rowsOf = async (host) =>
  (await host.dsl('changes', 'fixtures/run')).stdout
    .trimEnd()
    .split('\n')
    .map((line) => line.trim().replace(/ {2,}/g, ' | '))

describe('in the checkout where it ran', () => {
  test("a step has the logged edits, the person's uncommitted work and the commit of that time", async () => {
    const { host, log } = await started(FILES, { 'README.md': 'Shop, mine\n', 'notes.txt': 'Private\n' })
    const [start, before] = [host.sh('git rev-parse HEAD').trim(), treeOf(host.cwd)]
    await log.edit('a.txt', 'one', 'first')
    await log.edit('a.txt', 'absent', 'never')
    await log.write('src/new.js', 'new\n')
    await log.bash('git add a.txt src && git commit -m Work')
    await log.edit('a.txt', 'two', 'second')
    await log.import()
    const made = host.sh('git rev-parse HEAD').trim()
    host.write({ 'later.txt': 'After the run\n' })
    host.sh('git add README.md later.txt && git commit -qm Later')
    const state = stateOf(host, host.cwd)
    expect(await at(host, '1.1')).toEqual({
      files: before,
      head: start,
      confirmed: ['README.md', 'a.txt', 'notes.txt'],
      unconfirmed: [],
      unknown: [],
    })
    expect(await at(host, '1.5')).toMatchObject({
      files: { 'a.txt': 'first\ntwo\n', 'src/new.js': 'new\n' },
      head: made,
    })
    expect((await at(host)).files).toEqual({ ...before, 'a.txt': 'first\nsecond\n', 'src/new.js': 'new\n' })
    expect(stateOf(host, host.cwd)).toEqual(state)
    const { stderr } = await host.dsl('continue', 'fixtures/run', '--at', '1.5', '--here', '--dry-run')
    expect(stderr).toContain(`Git was at ${made.slice(0, 7)} then.`)
  })

  test('uncommitted work in a file that the run edits is found by taking the edits back', async () => {
    const { host, log } = await started(FILES, { 'a.txt': 'one\ntwo\nmine\n' }, () => ({ hasCopies: false }))
    await log.edit('a.txt', 'one', 'first')
    await log.import()
    expect(await at(host, '1.1')).toMatchObject({ files: { 'a.txt': 'one\ntwo\nmine\n' }, unconfirmed: ['a.txt'] })
  })

  test("what a formatter wrote is dated by the file's time, and is unknown where a later edit hides that", async () => {
    const { host, log } = await started({ ...FILES, 'fmt.sh': 'sed -i s/e/E/ a.txt b.txt' })
    await log.read('a.txt')
    await log.bash('git status && ls')
    await log.bash('sh fmt.sh')
    await log.bash('cat README.md')
    await log.edit('a.txt', 'two', 'second')
    await log.import()
    expect(await rowsOf(host)).toEqual([
      '1.3 | M a.txt | +1 -1 (unknown) | Bash: sh fmt.sh',
      '1.3 | M b.txt | +1 -1 | Bash: sh fmt.sh',
      '1.3 | ? may have written files | - | Bash: sh fmt.sh',
      '1.5 | M a.txt | +1 -1 | Edit',
    ])
    expect(await at(host, '1.3')).toMatchObject({ files: FILES, unconfirmed: ['a.txt', 'b.txt'] })
    expect(await at(host, '1.4')).toMatchObject({
      files: { 'a.txt': 'onE\ntwo\n', 'b.txt': 'bEe\n' },
      unknown: ['a.txt'],
    })
    const { stdout, stderr } = await host.dsl('bisect', 'fixtures/run', '--', 'grep', '-q', 'one', 'a.txt')
    expect(stdout).toContain('first fails after step 1.3 ')
    expect(stderr).toMatch(/rests on rebuilt files that are not confirmed: .*a\.txt \(unknown\)/)
    expect((await host.dsl('checkout', 'fixtures/run', tempDir(), '--at', '1.4')).stderr).toMatch(/Unknown.*: a\.txt\./)
  })

  test('plain commands, a subagent and a subdirectory count, and no logged command is run', async () => {
    const files = { ...FILES, 'pkg/old/x.txt': 'x\n', 'pkg/crlf.txt': 'a\r\nb\r\n', 'pkg/page.md': 'Page\n' }
    const { host, log } = await started(files, {}, ({ cwd }) => ({ cwd: join(cwd, 'pkg') }))
    await log.bash("cat > made.txt <<'END'\n$HOME\nEND")
    await log.bash('git mv old new && rm page.md')
    await log.subagent((helper) => helper.edit('crlf.txt', 'b', 'c'))
    await log.write('out.log', 'ignored\n')
    await log.bash(`touch ${host.root}/ran`)
    await log.import()
    const end = treeOf(host.cwd)
    host.sh(`rm ${host.root}/ran; git reset -q --hard && git clean -fdq`)
    expect((await rowsOf(host)).slice(0, -1)).toEqual([
      expect.stringMatching(/^1\.1 \| A pkg\/made\.txt \| \+1 -0 \| Bash: cat > made\.txt/),
      '1.2 | R pkg/old/x.txt -> pkg/new/x.txt | +0 -0 | Bash: git mv old new && rm page.md',
      '1.2 | D pkg/page.md | +0 -1 | Bash: git mv old new && rm page.md',
      "1.3 | M pkg/crlf.txt | +1 -1 | a subagent's Edit",
      '1.4 | A pkg/out.log | +1 -0 | Write',
    ])
    expect(await at(host)).toMatchObject({ files: end, unconfirmed: ['pkg/crlf.txt', 'pkg/made.txt', 'pkg/new/x.txt'] })
    expect(fs.existsSync(`${host.root}/ran`)).toBe(false)
  })

  test("the person's change between two turns is theirs, and a rewind does not take the files back", async () => {
    const { host, log } = await started()
    await log.read('b.txt')
    await log.answer()
    const parentUuid = log.lines.at(-1).uuid
    host.write({ 'b.txt': 'mine\n' })
    await log.prompt('Go on.')
    await log.edit('a.txt', 'one', 'first')
    await log.answer()
    await log.prompt('No, this way.', { parentUuid })
    await log.bash('ls')
    await log.import()
    expect((await at(host, '1.2')).files).toEqual(FILES)
    expect((await at(host)).files).toEqual({ ...FILES, 'a.txt': 'first\ntwo\n', 'b.txt': 'mine\n' })
  })

  test('a switch of branches brings its files', async () => {
    const host = await project(FILES)
    host.sh('git switch -qc other && echo other > b.txt && git commit -qam Other && git switch -q main')
    const log = new Transcript(host)
    await log.prompt()
    await log.bash('ls')
    await log.bash('git switch other')
    await log.import()
    host.sh('sleep 1; git switch -q main')
    expect([(await at(host, '1.2')).files['b.txt'], (await at(host, '1.3')).files['b.txt']]).toEqual([
      'bee\n',
      'other\n',
    ])
  })

  test.for([1, 2, 3, 4])(
    'with seed %i, each step of a random run has no wrong file that is not named',
    async (seed) => {
      const random = seededRandom(seed)
      const pick = (items) => items[random(items.length)]
      const names = ['a.txt', 'b.txt', 'dir/c d.txt', 'dir/é.txt']
      const files = Object.fromEntries(names.map((name) => [name, `${name} 1\n${name} 2\n${name} 3\n`]))
      const { host, log } = await started({ ...FILES, ...files }, { 'b.txt': 'mine\n' }, () => ({
        hasCopies: seed > 2,
      }))
      const copies = []
      for (let step = 1; step <= 16; step++) {
        const tree = treeOf(host.cwd)
        const name = pick(names)
        const line = name in tree && pick(host.read(name).trimEnd().split('\n'))
        const actions = line
          ? [
              () => log.edit(name, line, `edit ${step}.`),
              () => log.edit(name, line, `${line}\nmore ${step}.`),
              () => log.read(name),
              () => log.bash(`sh -c 'echo unseen ${step}. >> "$0"' '${name}'`),
              () => log.bash(`rm '${name}'`),
              () => log.bash('git add -A && git commit -m Work'),
            ]
          : [() => log.write(name, `new ${step}.\n`)]
        copies.push(tree)
        await pick(actions)()
      }
      await log.import()
      let confirmed = 0
      for (const [index, copy] of copies.entries()) {
        const rebuilt = await at(host, `1.${index + 1}`)
        const named = [...rebuilt.unconfirmed, ...rebuilt.unknown]
        for (const name of Object.keys({ ...copy, ...rebuilt.files }).filter((one) => !named.includes(one)))
          expect(rebuilt.files[name], `${name} at step ${index + 1}`).toBe(copy[name])
        confirmed += rebuilt.confirmed.length
      }
      expect(confirmed).toBeGreaterThan(0)
    },
  )
})

describe('elsewhere', () => {
  async function imported() {
    const { host, log } = await started()
    await log.edit('a.txt', 'one', 'first')
    await log.bash('npm run --if-present format')
    await log.edit('a.txt', 'two', 'second')
    await log.import()
    return host
  }

  test('a clone is known by its files, its own uncommitted work stays out, and the commit is called a guess', async () => {
    const host = await imported()
    const clone = host.clone()
    clone.write({ 'README.md': 'Of the clone\n' })
    const guessedCommit = clone.sh('git rev-parse HEAD').trim()
    expect(await at(clone, '1.2')).toMatchObject({
      files: { ...FILES, 'a.txt': 'first\ntwo\n' },
      confirmed: ['a.txt'],
      guessedCommit,
    })
    const { stderr } = await clone.dsl('checkout', 'fixtures/run', tempDir())
    expect(stderr).toContain(`is a guess: ${guessedCommit.slice(0, 7)}`)
  })

  test('without the repository, changes lists the edits, checkout refuses, and continue takes the conversation', async () => {
    const host = await imported()
    const other = await project({ 'a.txt': 'Another project\n' })
    fs.cpSync(join(host.cwd, 'fixtures'), join(other.cwd, 'fixtures'), { recursive: true })
    fs.rmSync(host.cwd, { recursive: true })
    expect(await rowsOf(other)).toEqual([
      '1.1 | M a.txt | +1 -1 | Edit',
      '1.2 | ? may have written files | - | Bash: npm run --if-present format',
      '1.3 | M a.txt | +1 -1 | Edit',
    ])
    const { patch } = await changes(await other.store(), 'run', { cwd: other.cwd, env: other.env, patch: true })
    expect(patch).toContain('-one\n-two\n+first\n+second\n')
    expect((await other.dsl('checkout', 'fixtures/run', tempDir())).stderr).toContain('no git checkout of that project')
    other.script.steps = []
    const { status, stderr } = await other.dsl('continue', 'fixtures/run', '--at', '1.3')
    expect([status, stderr]).toEqual([0, expect.stringContaining('Only the conversation goes back')])
  })

  test('no path in a log leads out of the new directory, or into its .git', async () => {
    const { host, log } = await started()
    for (const path of [
      '../outside.txt',
      '.git/hooks/post-checkout',
      'x/../../outside.txt',
      `${host.root}/outside.txt`,
    ])
      await log.call('Write', { file_path: path, content: 'x' }, () => {})
    await log.import()
    const parent = tempDir()
    await checkout(await host.store(), 'run', join(parent, 'then'), { cwd: host.cwd, env: host.env })
    expect([fs.readdirSync(parent), treeOf(join(parent, 'then'))]).toEqual([['then'], FILES])
    expect(fs.existsSync(join(parent, 'then/.git/hooks/post-checkout'))).toBe(false)
  })
})

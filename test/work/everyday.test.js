// `dsl record` without a name. The agent and the model are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { BIN, contents, parseLines, start } from '../support/index.js'
import { COMMAND, project, treeOf } from '../support/work.js'

async function recordUnnamed(host, steps, ...options) {
  host.script.steps = steps
  const { status, stderr } = await host.dsl('record', ...options, '--', ...COMMAND)
  expect(status, stderr).toBe(0)
  return { id: /as (shop-[0-9a-f]{4}), privately/.exec(stderr)[1], stderr }
}

const textUnder = (dir) => Object.values(contents(dir)).join('\n')

test('it goes to the personal store, also beside a store of the project, and says what to type next', async () => {
  const host = await project()
  host.write({ '.dsl/.gitignore': '*\n' })
  const { id, stderr } = await recordUnnamed(host, ['echo two >> a.txt'])
  expect(fs.readdirSync(join(host.cwd, '.dsl'))).toEqual(['.gitignore'])
  expect(parseLines((await host.dsl('ls', '--personal', '--json')).stdout)).toMatchObject([{ id, project: host.cwd }])
  const [changes] = /(?<=^ {2}dsl )changes[^#]*/m.exec(stderr)
  expect((await host.dsl(...changes.trim().split(' '))).stdout).toMatch(/^1\.1 +M a\.txt +\+1 -0/)
  expect((await host.dsl('verify', '--personal')).status).toBe(0)
  expect((await recordUnnamed(host, [])).id).not.toBe(id)
})

test('in a store that is named, it stays out of git', async () => {
  const host = await project()
  host.write({ 'notes.txt': 'mine\n' })
  const { id } = await recordUnnamed(host, [], '--store', 'runs')
  expect(fs.existsSync(join(host.cwd, 'runs', id, 'transcript.txt'))).toBe(true)
  expect(host.sh('git status --short -uall')).toBe('?? notes.txt\n')
})

test('a checkout has the untracked files of that time, and nothing that can be shared has them', async () => {
  const host = await project()
  host.write({ 'notes.txt': 'private-words\n', '.env': 'MODE=local-only\n' })
  const { id, stderr } = await recordUnnamed(host, ['echo two >> a.txt'])
  expect(stderr).toMatch(/by name only .*: \.env\.$/m)
  expect(textUnder(join(host.home, '.local/share'))).not.toContain('local-only')
  host.write({ 'notes.txt': 'later\n' })
  await host.dsl('fork', id, 'again', '--at', '1.2')
  for (const name of [id, 'again']) {
    await host.dsl('checkout', name, `../${name}`)
    expect(treeOf(join(host.root, name))['notes.txt'], name).toBe('private-words\n')
  }

  await host.dsl('copy', id, 'fixtures/copied')
  await host.dsl('redact', id, 'fixtures/redacted')
  expect(fs.readdirSync(join(host.cwd, 'fixtures'))).toEqual(expect.arrayContaining(['copied', 'redacted']))
  expect(textUnder(join(host.cwd, 'fixtures'))).not.toContain('private-words')
  for (const format of ['json', 'html', 'markdown']) {
    const { status, stdout } = await host.dsl('export', id, '--format', format)
    expect(status, format).toBe(0)
    expect(stdout, format).not.toMatch(new RegExp(`private-words|${btoa('private-words\n')}`))
  }
})

test('a kept file that is damaged comes from the present checkout, and that is said', async () => {
  const host = await project()
  host.write({ 'notes.txt': 'then\n' })
  const { id } = await recordUnnamed(host, [])
  const dir = join(host.home, '.local/share/dsl/store', id, 'private-files')
  for (const name of fs.readdirSync(dir).filter((one) => !one.endsWith('.json'))) fs.writeFileSync(join(dir, name), 'x')
  host.write({ 'notes.txt': 'now\n' })
  expect((await host.dsl('checkout', id, '../out')).stderr).toMatch(/only their names.*notes\.txt/)
  expect(treeOf(join(host.root, 'out'))['notes.txt']).toBe('now\n')
})

test('a recording with a name keeps no untracked file', async () => {
  const host = await project()
  host.write({ 'notes.txt': 'private-words\n' })
  await host.record([])
  expect(textUnder(join(host.cwd, 'fixtures'))).not.toContain('private-words')
})

test('dsl test does not run everyday sessions again, wherever the data directory is', async () => {
  const host = await project()
  const env = { ...host.env, XDG_DATA_HOME: join(host.root, 'data') }
  const dsl = (args, cwd) => start([BIN, ...args], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] }).done
  expect((await dsl(['record', '--', ...COMMAND], host.cwd)).status).toBe(0)
  expect((await dsl(['test'], host.root)).stderr).toContain('there is no fixture')
})

test('--force needs a name', async () => {
  const { status, stderr } = await (await project()).dsl('record', '--force', '--', ...COMMAND)
  expect(stderr).toContain('Give its name.')
  expect(status).toBe(2)
})

// The README's first example, in the real Claude Code. The model's answers are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { BIN, commitAll, git, ROOT } from '../support/index.js'
import { AGENTS, laptop, runner, writeFiles } from './machine.js'
import { scriptedProvider } from './provider.js'

const [, EXAMPLE] = /^```bash\n([^]*?)^```/m.exec(fs.readFileSync(join(ROOT, 'README.md'), 'utf8'))

function withDsl(host) {
  fs.mkdirSync(join(host.root, 'bin'))
  fs.symlinkSync(BIN, join(host.root, 'bin/dsl'))
  host.env.PATH = `${join(host.root, 'bin')}:${host.env.PATH}`
  return (script) => host.run(['bash', '-ec', script])
}

test("the README's first example records a fix, and its last line passes in a clone with no key", async () => {
  const script = {}
  const provider = await scriptedProvider(script)
  const settings = { permissions: { allow: ['Bash', 'Read', 'Edit'] }, env: { ANTHROPIC_BASE_URL: provider.url } }
  const files = { '.claude/settings.json': JSON.stringify(settings) }
  const gitConfig = { '.gitconfig': '[user]\nname = Test User\nemail = test@example.invalid\n' }
  const origin = laptop(AGENTS.claude, provider, { files: { ...files, ...gitConfig } })
  const login = join(origin.cwd, 'login.js')
  writeFiles(origin.cwd, {
    'login.js': 'exports.mayLogIn = (user) => user.isLocked\n',
    'login.test.js': "require('node:test')('login', () => require('node:assert')(require('./login').mayLogIn({})))\n",
  })
  commitAll(origin.cwd)
  const run = (command) => [['Bash', { command }]]
  script.steps = [
    run('ls -la && git status'),
    run('node --test'),
    [['Read', { file_path: login }]],
    [['Edit', { file_path: login, old_string: 'user.isLocked', new_string: '!user.isLocked' }]],
    run('node --test'),
  ]
  const { status, stdout, stderr } = await withDsl(origin)(EXAMPLE)
  expect(status, stderr).toBe(0)
  expect(stdout).toContain('ok   fixtures/login (6 calls')
  expect(origin.read('login.js')).toContain('!user.isLocked')
  expect(git(origin.cwd, 'status', '--porcelain').stdout).toBe('')

  provider.isStopped = true
  const inClone = await withDsl(runner(AGENTS.claude, origin, files))(EXAMPLE.trimEnd().split('\n').at(-1))
  expect(inClone.status, inClone.stderr).toBe(0)
})

// A git project with a stand-in coding agent and a scripted provider, for the tests of working files.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect } from 'vitest'
import { describeReplay, openStore, recordCommand, replayCommand } from '../../src/index.ts'
import { BIN, eventsOf, ROOT, run, start, tempDir } from './index.js'
import { rawServer } from './provider.js'

export const COMMAND = ['claude', '-p', 'Do the work.']
export const SUBTASK = 'Do a part of the work.'

export const bash = (command, more) => ['Bash', { command, ...more }]

export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(dir, name)), { recursive: true })
    if (content === null) fs.rmSync(join(dir, name))
    else fs.writeFileSync(join(dir, name), content)
  }
}

/** Each file under a directory with its kind and content, without `.git` and the fixtures. */
export function treeOf(dir, below = '') {
  const entries = fs.readdirSync(join(dir, below), { withFileTypes: true }).flatMap((entry) => {
    const path = join(below, entry.name)
    const file = join(dir, path)
    if (/^(\.git|fixtures)$/.test(path)) return []
    if (entry.isDirectory()) return Object.entries(treeOf(dir, path))
    if (entry.isSymbolicLink()) return [[path, `link to ${fs.readlinkSync(file)}`]]
    return [[path, `${fs.statSync(file).mode & 0o100 ? 'executable ' : ''}${fs.readFileSync(file, 'latin1')}`]]
  })
  return Object.fromEntries(entries)
}

/** A checkout's files, and what git says of it. */
export function stateOf(host, dir) {
  const script = 'git rev-parse HEAD; git branch --show-current; git ls-files --stage; git status --short -uall'
  return { files: treeOf(dir), git: host.sh(`cd ${dir}; export GIT_OPTIONAL_LOCKS=0; ${script}`) }
}

/**
 * A step is a shell command, a list of calls, or a function that gives either from the request's text. A function that
 * gives nothing ends the turn.
 */
async function answerTo(body, script) {
  const { messages } = JSON.parse(body)
  const steps = messages[0].content === SUBTASK ? script.subagent : script.steps
  const count = messages.filter(({ role }) => role === 'assistant').length
  const step = typeof steps[count] === 'function' ? await steps[count](body) : steps[count]
  const calls = (typeof step === 'string' ? [bash(step)] : (step ?? [])).map(([name, input]) => ({
    type: 'tool_use',
    id: `toolu_${script.calls++}`,
    name,
    input,
  }))
  const content = calls.length > 0 ? calls : [{ type: 'text', text: 'Done.' }]
  return { type: 'message', role: 'assistant', content, stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' }
}

/** A machine with its own home, on which `cwd` is a directory of the project. */
function machine(root, cwd, url) {
  const [home, tmp, bin] = ['home', 'tmp', 'bin'].map((name) => join(root, name))
  for (const dir of [home, tmp, bin, cwd]) fs.mkdirSync(dir, { recursive: true })
  fs.symlinkSync(join(ROOT, 'test/support/stand-in-agent.mjs'), join(bin, 'claude'))
  const PATH = [bin, dirname(process.execPath), '/usr/bin', '/bin'].join(':')
  const env = { PATH, HOME: home, TMPDIR: tmp, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'dummy' }
  const notices = []
  const onNotice = (message) => notices.push(message)
  const store = () => openStore(join(cwd, 'fixtures'), { onWarning: onNotice, cache: false })
  const bare = { ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])), ...env }
  const host = {
    root,
    cwd,
    home,
    tmp,
    env,
    notices,
    store,
    write: (files) => writeFiles(cwd, files),
    read: (name) => fs.readFileSync(join(cwd, name), 'utf8'),
    sh(command) {
      const { status, stdout, stderr } = run('bash', ['-ec', command], { cwd, env: bare })
      expect(status, `${command}\n${stderr}`).toBe(0)
      return stdout
    },
    start: (args, options) => start([BIN, ...args], { cwd, env: bare, ...options }),
    dsl(...args) {
      const { child, done } = host.start(args)
      child.stdin.end()
      return done
    },
    async replay(options, id = 'work') {
      const result = await replayCommand(await store(), id, { command: COMMAND, cwd, env, onNotice, ...options })
      const { errors, summary, details } = describeReplay(result)
      return { ...result, text: [...errors, summary, ...details].join('\n') }
    },
    async expectPass(options, id) {
      const result = await host.replay(options, id)
      expect(result.status, result.text + result.stderr).toBe('passed')
      return result
    },
    async snapshots(id = 'work') {
      const events = await eventsOf(await store(), id)
      return events.filter(({ type }) => type === 'workspace/snapshot').map(({ data }) => data)
    },
  }
  return host
}

/** A clone of a local bare remote, with these files in its one commit on `main`. */
export async function project(files = { 'a.txt': 'one\n' }) {
  const script = { steps: [], subagent: [], calls: 0 }
  const requests = []
  const url = await rawServer(async ({ body, response }) => {
    requests.push(body)
    response.end(JSON.stringify(await answerTo(body, script)))
  })
  const root = tempDir()
  const host = machine(root, join(root, 'shop'), url)
  const remote = join(root, 'remote.git')
  const gitConfig = '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n'
  writeFiles(host.home, { '.gitconfig': gitConfig })
  host.write(files)
  host.sh(`git init -q && git init -q --bare ${remote} && git remote add origin ${remote}
    git add -A && git commit -qm Start && git push -qu origin main`)
  return Object.assign(host, {
    remote,
    script,
    requests,
    /** A step whose command lasts until this process has run an action. */
    whileRunning(action) {
      const [started, done] = ['started', 'done'].map((name) => join(root, `${name}-${script.calls}`))
      const timer = setInterval(() => {
        if (!fs.existsSync(started)) return
        clearInterval(timer)
        action()
        fs.writeFileSync(done, '')
      }, 5)
      return `touch ${started}; until [ -e ${done} ]; do sleep 0.01; done`
    },
    async record(steps, { id = 'work', ...options } = {}) {
      script.steps = steps
      const { cwd, env } = host
      const onNotice = (message) => host.notices.push(message)
      const result = await recordCommand(await host.store(), id, { command: COMMAND, cwd, env, onNotice, ...options })
      expect(result, result.stderr).toMatchObject({ status: 'recorded', exitCode: 0 })
      return result
    },
    /** A fresh clone of `main` with the fixtures, on a machine that has no git identity. */
    clone(flags = '') {
      const other = tempDir()
      const clone = machine(other, join(other, 'builds/clone'), url)
      clone.sh(`git clone -q ${flags} file://${remote} .`)
      fs.cpSync(join(host.cwd, 'fixtures'), join(clone.cwd, 'fixtures'), { recursive: true })
      return clone
    },
  })
}

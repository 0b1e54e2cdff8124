// A task's project on a developer's machine, in the middle of a piece of work, and a recording of the task there.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { run, tempDir } from '../support/index.js'
import { machine, writeFiles, ZONES } from './machine.js'
import { scriptedProvider } from './provider.js'
import { nextStep } from './setups.js'

export const FIXTURE = 'fixtures/work'
export const INSTRUCTIONS = 'Keep every answer short.\nNever push to main.\n'

const GIT_CONFIG = '[user]\nname = Test User\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n'

let portsTaken = 0
/** Each test worker has a range of its own, below the ports that the system hands out. */
const nextPort = () => 20_000 + Number(process.env.VITEST_POOL_ID) * 500 + portsTaken++

/** Runs a command that must succeed in a machine's checkout, and returns its output. */
export function runOn({ cwd, env }, ...[program, ...args]) {
  const { status, stdout, stderr } = run(program, args, { cwd, env })
  expect(status, `${program} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0)
  return stdout
}

/** The ids of the processes whose working directory is on this machine, even if that directory has been removed. */
export function processesOn({ root }) {
  return fs
    .readdirSync('/proc')
    .map(Number)
    .filter((pid) => {
      try {
        return fs.readlinkSync(`/proc/${pid}/cwd`).startsWith(`${root}/`)
      } catch {
        // The entry is not a process, or is someone else's, or has just ended.
        return false
      }
    })
}

export async function stopProcessesOn(host) {
  for (const pid of processesOn(host)) run('kill', ['-KILL', String(pid)])
  await expect.poll(() => processesOn(host), { timeout: 10_000 }).toEqual([])
}

function writeTarballs(host, packages = {}) {
  for (const [name, source] of Object.entries(packages)) {
    const dir = tempDir()
    writeFiles(dir, {
      'package/package.json': JSON.stringify({ name, version: '1.0.0', type: 'module', main: 'index.js' }),
      'package/index.js': source,
    })
    fs.mkdirSync(join(host.cwd, 'vendor'), { recursive: true })
    runOn(host, 'tar', '--sort=name', '--mtime=2020-01-01Z', '-czf', `vendor/${name}-1.0.0.tgz`, '-C', dir, 'package')
  }
}

/** The dates are fixed, so that two machines have the same commits. */
function commitFiles(host, files, subject, day) {
  const date = `2025-03-0${day}T10:00:00+01:00`
  writeFiles(host.cwd, files)
  runOn(host, 'git', 'add', '-A')
  runOn(
    { ...host, env: { ...host.env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date } },
    'git',
    'commit',
    '-m',
    subject,
  )
}

/** A checkout of a local bare remote, on a feature branch that has work in every state that git knows. */
export function workstation(setup, task, provider, { project = 'my_project.v1', zone = ZONES[0] }) {
  const host = machine(setup, {
    project,
    files: { ...setup.config(provider.url), '.gitconfig': GIT_CONFIG },
    env: { TZ: zone, [setup.key]: 'dummy' },
  })
  onTestFinished(() => stopProcessesOn(host))
  const remote = join(host.root, 'remote.git')
  const git = (...args) => runOn(host, 'git', ...args)
  git('init', '--bare', remote)
  git('clone', remote, '.')
  writeTarballs(host, task.packages)
  writeFiles(host.cwd, { [setup.instructions]: INSTRUCTIONS, ...task.main })
  if (task.install) runOn(host, ...task.install)
  commitFiles(host, {}, 'Start the project', 3)
  git('push', '-u', 'origin', 'main')
  git('remote', 'set-head', 'origin', 'main')
  git('switch', '-c', 'feature')
  commitFiles(host, task.pushed, 'Describe the feature', 4)
  git('push', '-u', 'origin', 'feature')
  commitFiles(host, task.unpushed, 'Test the feature', 5)
  writeFiles(host.cwd, task.staged)
  git('add', '-A')
  writeFiles(host.cwd, { ...task.uncommitted, ...task.untracked })
  return { ...host, remote, git }
}

/** Records a task into `FIXTURE`. Afterwards the provider answers no more, and no server of the task is running. */
export async function recordTask(setup, task, { port = nextPort(), flags = [], ...place } = {}) {
  const script = { setup }
  const provider = await scriptedProvider(script, { answer: nextStep })
  const origin = workstation(setup, task, provider, place)
  Object.assign(script, { cwd: origin.cwd, steps: task.steps({ cwd: origin.cwd, port }) })
  const command = [...setup.command, task.prompt]
  const result = await origin.dsl('record', FIXTURE, ...flags, '--', ...command)
  expect(result.status, result.stderr).toBe(0)
  expect(result.stdout).toContain('All done.')
  provider.isStopped = true
  await stopProcessesOn(origin)
  return { origin, provider, command, result }
}

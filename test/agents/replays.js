// What every replay of a recorded task must do, wherever it runs.
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { basename, join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, onTestFinished } from 'vitest'
import { contents, filesUnder, LONG, tempDir } from '../support/index.js'
import { runner, writeFiles } from './machine.js'
import { FIXTURE, processesOn, recordTask, runOn, stopProcessesOn } from './project.js'

const ROUNDS = LONG ? 10 : 1

/** The sessions that the machine's agents would offer to resume. */
function historyOf({ home }) {
  const files = filesUnder(home)
  const logs = files.filter((file) =>
    /\/\.(claude\/projects|codex\/sessions|pi\/agent\/sessions)\/.*\.jsonl$/.test(file),
  )
  const inDatabases = files
    .filter((file) => basename(file) === 'opencode.db')
    .flatMap((file) => {
      const database = new DatabaseSync(file, { readOnly: true })
      const rows = database.prepare('select id from session order by id').all()
      database.close()
      return rows.map(({ id }) => id)
    })
  return [...logs, ...inDatabases]
}

/** Everything on a machine that a replay must leave as it was. */
function stateOf(host, remote) {
  const git = (...args) => runOn(host, 'git', ...args)
  const files = filesUnder(host.cwd).filter((file) => !/\/\.(git|cache)\//.test(file))
  return {
    files: files.map((file) => `${file} ${createHash('sha256').update(fs.readFileSync(file)).digest('hex')}`),
    status: git('status', '--porcelain', '--branch'),
    index: git('ls-files', '--stage'),
    refs: git('for-each-ref'),
    stash: git('stash', 'list'),
    worktrees: git('worktree', 'list'),
    config: git('config', '--local', '--list'),
    remote: git('ls-remote', remote),
    history: historyOf(host),
    // The home and the temporary directory are under the root, so this finds the sources in a scratch checkout that was left.
    checkouts: filesUnder(host.root).filter((file) => /\/(cart\.js|words\.py)$/.test(file)),
    processes: processesOn(host),
  }
}

/** Runs dsl, which must pass and change nothing on the machine or the remote. */
export async function expectPassWithNoTrace(host, remote, args) {
  const before = stateOf(host, remote)
  const result = await host.dsl(...args)
  expect(result.status, result.stdout + result.stderr).toBe(0)
  expect(stateOf(host, remote)).toEqual(before)
  return result
}

/** Takes the recorded push back. Otherwise the remote would refuse a second one, and stay as it was in any case. */
export function rewindRemote({ git, remote }) {
  git('-C', remote, 'update-ref', 'refs/heads/feature', git('rev-parse', ':/Describe the feature').trim())
}

/** A CI job: a fresh clone with its packages installed, and another home and date. It has no key and no git identity. */
function ciJob(setup, task, { origin, provider }, branch) {
  // Unlike a path, a URL gives the clone only the commits that a branch still has.
  const job = runner(setup, { cwd: `file://${origin.remote}` }, setup.config(provider.url))
  onTestFinished(() => stopProcessesOn(job))
  runOn(job, 'git', 'switch', branch)
  if (task.install) runOn(job, ...task.install)
  return job
}

/** A maintainer squashes the feature into main and deletes its branch, and other work follows. */
function squashAndMoveOn(origin) {
  const maintainer = { ...origin, cwd: tempDir() }
  const git = (...args) => runOn(maintainer, 'git', ...args)
  git('clone', origin.remote, '.')
  git('merge', '--squash', 'origin/feature')
  git('commit', '-m', 'Add the feature')
  writeFiles(maintainer.cwd, { 'CONTRIBUTING.md': 'Be kind.\n', 'README.md': '# Renamed\n' })
  git('add', '-A')
  git('commit', '-m', 'Rename the project')
  git('rm', '-r', 'docs')
  git('commit', '-m', 'Remove the docs')
  git('push', 'origin', 'main', ':feature')
}

/** Records a task that has one step that reaches outside, and replays it with no rule in three places. */
export async function expectTaskToReplay(setup, task) {
  const recording = await recordTask(setup, task)
  const { origin, provider, command } = recording
  const sent = provider.requests.length
  expect(historyOf(origin)).not.toEqual([])
  const fixture = Object.values(contents(join(origin.cwd, FIXTURE))).join()
  for (const text of Object.values(task.untracked)) expect(fixture).not.toContain(text.trim())

  rewindRemote(origin)
  writeFiles(origin.cwd, { 'README.md': 'Work that was put aside.\n' })
  origin.git('stash', 'push', 'README.md')
  for (let round = 0; round < ROUNDS; round++) {
    const { stderr } = await expectPassWithNoTrace(origin, origin.remote, ['replay', FIXTURE, '--', ...command])
    expect(stderr).toContain(`Replayed ${sent} calls from ${basename(FIXTURE)}`)
    expect(stderr).toContain('1 step served from the log')
  }

  const expectTestToPass = async (branch) => {
    for (let round = 0; round < ROUNDS; round++) {
      const job = ciJob(setup, task, recording, branch)
      const { stdout, stderr } = await expectPassWithNoTrace(job, origin.remote, ['test'])
      expect(stdout + stderr).toContain(FIXTURE)
    }
  }
  origin.git('add', 'fixtures')
  origin.git('commit', '-m', 'Add a fixture')
  origin.git('push')
  await expectTestToPass('feature')
  squashAndMoveOn(origin)
  await expectTestToPass('main')
  expect(provider.requests).toHaveLength(sent)
}

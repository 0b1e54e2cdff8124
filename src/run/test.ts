// Finds the fixtures of coding agents under some paths, and replays each with the command that is saved in it.
import fs from 'node:fs'
import { join, relative, resolve } from 'node:path'
import pLimit from 'p-limit'
import { agentIn, agentNamed } from '../agents/agents.ts'
import { DslError, expected } from '../model/errors.ts'
import { isPersonalStore } from '../store/location.ts'
import { openAt, type Store } from '../store/store.ts'
import { isSessionDir } from '../workspace/stores.ts'
import type { CommandOptions, FixtureResult, TestOptions } from './types.ts'
import { environmentsOf, filesOf, replayCommand } from './replay.ts'
import { savedCommand } from './saved-command.ts'

/**
 * Hidden folders, such as a private `.dsl` store or another worktree, are searched only if they are named.
 * So is the personal store, since a replay runs a session's commands again.
 */
function sessionsUnder(dir: string, env: NodeJS.ProcessEnv): string[] {
  // A fixture whose manifest is damaged, or was left out of git, must fail and not go unseen.
  const has = (name: string): boolean => fs.existsSync(join(dir, name))
  if (isSessionDir(dir) || (has('command.json') && (has('manifest.jsonl') || has('transcript.txt')))) return [dir]
  const entries = fs.readdirSync(dir, { withFileTypes: true })
  const searched = entries.filter((entry) => entry.isDirectory() && !/^\.|^node_modules$/.test(entry.name))
  return searched
    .map(({ name }) => join(dir, name))
    .filter((below) => !isPersonalStore(below, env))
    .toSorted()
    .flatMap((below) => sessionsUnder(below, env))
}

/** A withheld recording has no events in a clone, and is known by its saved command. One that cannot be read must not be passed over. */
function isTest(store: Store, id: string): boolean {
  if (store.fixtureFile(id, 'command').read() !== undefined) return true
  const log = store.snapshot(id)
  // A fork is a recording too only if it went live.
  const { dslFixture, subagentOf } = log.header.meta
  return Boolean(dslFixture && !subagentOf && filesOf(log) && environmentsOf(log).some(({ agent }) => agent))
}

function cannotRun(reason: string, remedy: string): DslError {
  return new DslError('USAGE', `it cannot be run, since ${reason}`, { remedy })
}

/** A fixture may be a stranger's. So only the agent itself is started, whatever else the saved command holds. */
function commandOf(store: Store, id: string): Pick<CommandOptions, 'command'> {
  if (![...store.family(id).values()].every(({ isWhole }) => isWhole))
    throw cannotRun(
      'part of it is withheld for a credential',
      'Commit a copy from "dsl redact", or run "dsl allow" where it was recorded.',
    )
  const saved = savedCommand(store, id)
  if (!saved) throw cannotRun('it has no saved command', 'Record it again, or replay it with "dsl replay".')
  if (!filesOf(store.snapshot(id))) throw cannotRun('its log lacks the files of some steps', 'Record it again.')
  const agent = agentNamed(saved.agent)!
  const known = saved.command.length > 0 ? agentIn(saved.command, agent) : undefined
  if (!known?.isDirect)
    throw cannotRun(
      `a script or a shell started ${agent.name}`,
      `Record ${agent.name} itself, or replay it with "dsl replay".`,
    )
  const args = saved.command.slice(known.argsAt)
  if (agent.isInteractive(args))
    throw cannotRun('it is interactive', 'Record a run that takes its prompt as an argument.')
  if (saved.stdin)
    throw cannotRun('it was fed by stdin', 'Record it with its prompt as an argument, or replay it with "dsl replay".')
  return { command: [agent.name, ...args] }
}

async function testOne(dir: string, options: TestOptions): Promise<FixtureResult | undefined> {
  const { cwd, signal, onNotice } = options
  const path = relative(cwd, dir) || '.'
  const startedAt = performance.now()
  const ms = (): number => Math.round(performance.now() - startedAt)
  try {
    const { store, id } = await openAt(dir, { onWarning: (message) => onNotice?.(`${path}: ${message}`) })
    if (!isTest(store, id)) return undefined
    signal?.throwIfAborted()
    const replay = await replayCommand(store, id, { ...options, ...commandOf(store, id) })
    return { path, status: replay.status, replay, ms: ms() }
  } catch (error) {
    const isStopped = signal?.aborted && error === signal.reason
    return { path, status: 'error', error: isStopped ? 'the tests were stopped.' : expected(error).message, ms: ms() }
  }
}

export async function testFixtures(paths: readonly string[], options: TestOptions): Promise<FixtureResult[]> {
  const { cwd, env, jobs = 1, onResult } = options
  if (!Number.isInteger(jobs) || jobs < 1)
    throw new DslError('USAGE', 'the number of jobs must be a whole number from 1 up', {
      remedy: 'For example: --jobs 2',
    })
  const dirs = (paths.length > 0 ? paths : ['.']).flatMap((path) => {
    if (fs.statSync(resolve(cwd, path), { throwIfNoEntry: false })?.isDirectory())
      return sessionsUnder(resolve(cwd, path), env)
    throw new DslError('SESSION_NOT_FOUND', `there is no directory ${path}`, {
      remedy: 'Name a fixture, or a directory that holds some.',
    })
  })
  const results = await pLimit(jobs).map([...new Set(dirs)], async (dir) => {
    const result = await testOne(dir, options)
    if (result) onResult?.(result)
    return result ?? []
  })
  // In CI, a wrong path must not pass.
  if (results.flat().length > 0) return results.flat()
  throw new DslError(
    'SESSION_NOT_FOUND',
    `there is no fixture with a coding agent's files under ${paths.join(', ') || cwd}`,
    {
      remedy: 'Make one in a git checkout with "dsl record fixtures/NAME -- AGENT ...".',
    },
  )
}

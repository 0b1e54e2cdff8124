// The public functions that run an agent or use its working files. Each returns data. None prints, handles signals, or reads or changes the
// directory or the variables of this process, so several can run at once. Their code is loaded on first use, since it
// brings an HTTP server and client that a program which only reads logs would wait for in vain.
import type { Store } from '../store/store.ts'
import type { Changes, ChangesOptions, CheckoutOptions, CheckoutResult } from './file-types.ts'
import type {
  BisectOptions,
  BisectResult,
  ContinueOptions,
  ContinueResult,
  FixtureResult,
  RecordCommandOptions,
  RecordResult,
  ReplayCommandOptions,
  ReplayResult,
  ReplayServer,
  ServeOptions,
  TestOptions,
} from './types.ts'

export { describeReplay, type ReplayText } from './replay-text.ts'
export { describeFiles } from './files-text.ts'
export type * from './file-types.ts'
export type { SearchStatus, Verdict } from './search.ts'
export type * from './types.ts'

/**
 * Runs a command behind a local proxy, and records its model calls as the session `id`. For a coding agent, the log also
 * gets the files of its git checkout at each step.
 *
 * Throws `SESSION_EXISTS` unless `force` is set, and `USAGE` if the command cannot be started or its calls would go
 * around dsl.
 *
 * @example
 * const command = ['claude', '-p', 'Fix the login test']
 * const { status } = await recordCommand(store, 'login', { command, cwd: '.', env: process.env })
 */
export async function recordCommand(store: Store, id: string, options: RecordCommandOptions): Promise<RecordResult> {
  return (await import('./record.ts')).recordCommand(store, id, options)
}

/**
 * Runs a command, and answers its model calls from the session `id`. A coding agent's recording with files replays in a
 * scratch checkout, which leaves the one at `cwd` as it is. Any other runs in `cwd`. A difference is part of the result,
 * and is not thrown.
 *
 * Throws `BASE_MISSING` if the repository lacks the commit that the recording builds on.
 *
 * @example
 * const result = await replayCommand(store, 'login', { command, cwd: '.', env: process.env })
 * if (result.status !== 'passed') console.error(describeReplay(result).errors.join('\n'))
 */
export async function replayCommand(store: Store, id: string, options: ReplayCommandOptions): Promise<ReplayResult> {
  return (await import('./replay.ts')).replayCommand(store, id, options)
}

/** Answers from the session `id` until it is closed, for an agent that you start in `cwd` with the server's variables. */
export async function serveReplay(store: Store, id: string, options: ServeOptions): Promise<ReplayServer> {
  return (await import('./serve.ts')).serveReplay(store, id, options)
}

/**
 * Replays each fixture with a coding agent's files under these paths, with the command that is saved in it. A fixture
 * that cannot be run has the status `error`. Throws `SESSION_NOT_FOUND` if there is none.
 */
export async function testFixtures(paths: readonly string[], options: TestOptions): Promise<FixtureResult[]> {
  return (await import('./test.ts')).testFixtures(paths, options)
}

/**
 * Lists, by step, the files that the session `id` changed, with line counts and the calls that changed them. A session
 * without snapshots has its logged edits, and the calls that may have written more.
 *
 * @example
 * const { steps } = await changes(store, 'login', { paths: ['src/tax.js'], cwd: '.', env: process.env })
 */
export async function changes(store: Store, id: string, options: ChangesOptions): Promise<Changes> {
  return (await import('./files.ts')).changes(store, id, options)
}

/**
 * Writes the files of a position into `dir`, as a git checkout of its own.
 *
 * Throws `USAGE` if `dir` is not empty, and `BASE_MISSING` if the session's repository or its base commit is not here.
 *
 * @example
 * await checkout(store, 'login', '../before-the-edit', { at: '1.9', cwd: '.', env: process.env })
 */
export async function checkout(
  store: Store,
  id: string,
  dir: string,
  options: CheckoutOptions,
): Promise<CheckoutResult> {
  return (await import('./files.ts')).checkout(store, id, dir, options)
}

/**
 * Finds the first step after which a command fails. Each trial runs in a new scratch checkout, and no model is called.
 * Ends that do not differ are part of the result, and are not thrown.
 *
 * Throws `BASE_MISSING` if the session's repository or its base commit is not here.
 *
 * @example
 * const command = ['node', '--test', 'test/tax.test.js']
 * const { steps } = await bisect(store, 'login', { command, with: ['test/tax.test.js'], cwd: '.', env: process.env })
 */
export async function bisect(store: Store, id: string, options: BisectOptions): Promise<BisectResult> {
  return (await import('./bisect.ts')).bisect(store, id, options)
}

/**
 * Forks the session `id` at a position, and starts Claude Code, Codex or pi on that history. What the agent adds goes into
 * the fork. The agent works in `cwd` if it goes on from the run's own end, or if the files there are those of the position.
 * Otherwise it works in a new git worktree with those files.
 *
 * Throws `USAGE` if the agent is not installed, and `BAD_SOURCE` if it did not take up the history.
 *
 * @example
 * await continueSession(store, 'login', { at: '1.2', prompt: 'Read the test first', cwd: '.', env: process.env })
 */
export async function continueSession(store: Store, id: string, options: ContinueOptions): Promise<ContinueResult> {
  return (await import('./continue.ts')).continueSession(store, id, options)
}

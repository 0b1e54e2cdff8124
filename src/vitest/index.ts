// `durable-session-log/vitest`: a `test` that gives each test a recording, and assertions on its trajectory.
import { basename, dirname, join, relative } from 'node:path'
import { test as base, expect, type RunnerTask, type RunnerTestCase, type TestAPI } from 'vitest'
import {
  type RecordingMode,
  type RecordingOptions,
  type TestRecording,
  withRecording,
} from '../fixture/with-recording.ts'
import { sha256 } from '../io/hash.ts'
import { MATCHERS } from './matchers.ts'
import { withTimeToRecord } from './timeout.ts'

declare module 'vitest' {
  // vitest 4 and 5 give it other type parameters. All have defaults, so a declaration without any fits both.
  interface Matchers {
    /** With `input`: one of its calls had at least these fields. */
    toHaveCalledTool(name: string, input?: unknown): void
    /** Other calls may come between. */
    toHaveCalledToolsInOrder(names: readonly string[]): void
    toStayWithin(budget: { tokens?: number; steps?: number }): void
  }
}

expect.extend(MATCHERS)

function namesOf(task: RunnerTask): string[] {
  return task.suite ? [...namesOf(task.suite), task.name] : [task.name]
}

function testsIn(task: RunnerTask): RunnerTask[] {
  return task.type === 'suite' ? task.tasks.flatMap(testsIn) : [task]
}

const keyOf = (task: RunnerTask): string => JSON.stringify(namesOf(task))

/** For each test of a file, how many tests before it have the same names. */
const namesakeCounts = new WeakMap<RunnerTask, number>()

function namesakesBefore(task: RunnerTestCase): number {
  if (!namesakeCounts.has(task)) {
    const counts = new Map<string, number>()
    for (const test of testsIn(task.file)) {
      const count = counts.get(keyOf(test)) ?? 0
      namesakeCounts.set(test, count)
      counts.set(keyOf(test), count + 1)
    }
  }
  return namesakeCounts.get(task)!
}

/** The words make it easy to find. The hash makes it this test's alone, also beside another of the same name. */
function pathOf(task: RunnerTestCase): string {
  const words = namesOf(task)
    .join(' ')
    .normalize('NFKD')
    .toLowerCase()
    .replace(/\p{M}/gu, '')
    .match(/[a-z0-9]+/g) ?? ['test']
  const name = `${words.join('-').slice(0, 48).replace(/-$/, '')}-${sha256(keyOf(task) + namesakesBefore(task)).slice(0, 8)}`
  const { filepath } = task.file
  return relative('.', join(dirname(filepath), '__recordings__', basename(filepath), name))
}

const MODES: Record<string, RecordingMode> = { all: 'update', new: 'new', none: 'replay' }

/** vitest has the test's own error, and would show it twice. */
class TestFailed extends Error {}

export interface RecordingFixtures {
  recording: TestRecording
  /** Override this with `test.override` or `test.extend`. */
  recordingOptions: RecordingOptions
}

const withFixtures = base.extend<RecordingFixtures>({
  recordingOptions: {},
  async recording({ task, recordingOptions }, use) {
    const mode = MODES[expect.getState().snapshotState.snapshotUpdateState]
    const body = async (recording: TestRecording): Promise<void> => {
      await use(recording)
      if (task.result?.state !== (task.fails ? 'fail' : 'pass'))
        throw new TestFailed(task.result?.errors?.map(({ message }) => message).join('\n'))
    }
    try {
      await withRecording(pathOf(task), body, { mode, ...recordingOptions })
    } catch (error) {
      if (!(error instanceof TestFailed)) throw error
    }
  },
})

export const test: TestAPI<RecordingFixtures> = withTimeToRecord(withFixtures)

export { test as it }

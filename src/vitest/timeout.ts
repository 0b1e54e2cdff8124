// Gives a test the time to be recorded. vitest fixes a test's timeout when the test is declared, before anyone can know
// whether it has a recording. So each test gets the long one, unless this run may not record at all.
import { vi } from 'vitest'

const RECORDING_TIMEOUT_MS = 600_000

interface WorkerConfig {
  testTimeout: number
  snapshotOptions: { updateSnapshot: string }
}

function declaring<T>(declare: () => T): T {
  // vitest has a public way to change its config in a test file, and none to read it.
  const { testTimeout, snapshotOptions } = Reflect.get(globalThis, '__vitest_worker__').config as WorkerConfig
  if (snapshotOptions.updateSnapshot === 'none' || testTimeout === 0) return declare()
  vi.setConfig({ testTimeout: Math.max(testTimeout, RECORDING_TIMEOUT_MS) })
  try {
    return declare()
  } finally {
    vi.setConfig({ testTimeout })
  }
}

/** The same `test`, also through `test.each`, `test.extend` and the like. A timeout that a test or its suite names still holds. */
export function withTimeToRecord<T>(api: T, owner?: unknown): T {
  if (typeof api !== 'function') return api
  return new Proxy(api, {
    apply: (target, _this, args) => withTimeToRecord(declaring(() => Reflect.apply(target, owner, args))),
    get: (target, key) =>
      key in Function.prototype ? Reflect.get(target, key) : withTimeToRecord(Reflect.get(target, key), target),
  })
}

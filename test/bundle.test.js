// The other tests load the source. These load what the package ships.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ROOT, start, tempDir } from './support/index.js'

async function printedBy(program) {
  const dir = tempDir()
  fs.mkdirSync(join(dir, 'node_modules'))
  fs.symlinkSync(ROOT, join(dir, 'node_modules/durable-session-log'))
  fs.writeFileSync(join(dir, 'program.mjs'), program)
  const { stdout, stderr } = await start(['program.mjs'], { cwd: dir }).done
  expect(stderr).toBe('')
  return JSON.parse(stdout)
}

test("the entry points share their classes and state, and a stack trace names dsl's functions", async () => {
  const printed = await printedBy(`
    import { openStore } from 'durable-session-log'
    import { DslError, registerEventType } from 'durable-session-log/pure'
    registerEventType('plan/made')
    const store = await openStore('store')
    const session = await store.create('run')
    const { type } = session.append('plan/made', {})
    await session.close()
    const error = await store.open('missing').catch((error) => error)
    console.log(JSON.stringify({ type, isDslError: error instanceof DslError, stack: error.stack }))`)
  expect(printed.type).toBe('plan/made')
  expect(printed.isDslError).toBe(true)
  expect(printed.stack).toMatch(/at notFound .*\/store-/)
})

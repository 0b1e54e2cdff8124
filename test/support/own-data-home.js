// Each test file gets an empty data directory, so that no test reads or writes the personal store of whoever runs it.
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll } from 'vitest'

const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsl-test-data-')))
process.env.XDG_DATA_HOME = dir
afterAll(() => fs.rmSync(dir, { recursive: true, force: true }))

// A newer dsh can move its sessions into a database, and leave their logs behind as they were.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles } from '../../src/index.ts'
import { dshHeader, dshTurn, numbered } from '../support/dsh.js'
import { tempDir, tempStore, writeLines } from '../support/index.js'

test.each(['.', 'sessions', 'sessions/project', 'sessions/project/a', 'sessions/project/a/session.jsonl'])(
  'an import of %s in a home with the database warns of it once',
  async (path) => {
    const [home, warnings] = [tempDir(), []]
    const root = join(home, 'sessions')
    for (const id of ['a', 'b'])
      writeLines(join(root, 'project', id, 'session.jsonl'), [dshHeader({ id }), ...numbered(dshTurn(1, id))])
    const store = await tempStore({ onWarning: (warning) => warnings.push(warning) })
    await importFiles(store, [join(home, path)])
    expect(warnings).toEqual([])
    fs.mkdirSync(join(root, '.segments'))
    fs.writeFileSync(join(root, '.segments', 'sessions.sqlite'), '')
    await importFiles(store, [join(home, path)])
    expect(warnings).toEqual([expect.stringContaining(`${root} has a dsh SQLite store`)])
  },
)

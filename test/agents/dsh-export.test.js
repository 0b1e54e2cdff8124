// The export for dsh, opened by dsh's own persistence library.
import fs from 'node:fs'
import { join } from 'node:path'
import { Context } from '@deepseek-ai/cordis'
import SessionStore from '@deepseek-ai/dsh-session'
import JsonlPersistence from '@deepseek-ai/dsh-session-persistence-jsonl'
import { expect } from 'vitest'
import { withoutSetUp } from '../../src/agents/own-notes.ts'
import { importFiles } from '../../src/index.ts'
import { dsl, messagesOf, parseLines, REAL_LOGS, tempDir, tempStore, testWithRealLogs } from '../support/index.js'

const textsIn = (blocks) =>
  blocks.flatMap((block) =>
    block.type === 'tool-result' ? textsIn(block.content) : block.type === 'text' ? block.text : [],
  )

testWithRealLogs('dsh opens the export of every real log, and has its answers and results', async () => {
  const [store, root] = [await tempStore(), tempDir()]
  await importFiles(store, [REAL_LOGS])
  const context = new Context()
  await context.plugin(SessionStore)
  await context.plugin(JsonlPersistence, { root, compression: 'none' })
  let opened = 0
  for (const id of store.ids()) {
    const messages = await messagesOf(store, id)
    if (messages.length === 0) continue
    const { stdout } = dsl(store, ['export', id, '--format', 'dsh', '--no-redact'])
    const [header] = parseLines(stdout)
    const dir = join(root, `--${header.cwd.slice(1).replaceAll('/', '-')}--`, header.id)
    fs.mkdirSync(dir, { recursive: true })
    fs.writeFileSync(join(dir, 'session.jsonl'), stdout)
    const { session } = await context.sessionPersistence.prepare(header.id)
    const said = messages
      .filter(({ role, unsent }) => /assistant|tool/.test(role) && !unsent)
      .flatMap(({ role, content }) => textsIn(content).map((text) => withoutSetUp(text, role)))
    const theirs = new Set(session.deriveMessages().flatMap(({ content }) => textsIn(content)))
    expect(
      said.filter((text) => text.trim() && !theirs.has(text.toWellFormed())),
      id,
    ).toEqual([])
    opened++
  }
  expect(opened).toBeGreaterThan(40)
})

import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { getSessionMessages } from '@anthropic-ai/claude-agent-sdk'
import { expect, vi } from 'vitest'
import { importFiles } from '../../src/index.ts'
import { eventsOf, filesUnder, REAL_LOGS, tempDir, tempStore, testWithRealLogs } from '../support/index.js'
// The package's root needs Node 22. These two files do not.
import { convertToLlm } from './node_modules/@earendil-works/pi-coding-agent/dist/core/messages.js'
import {
  buildSessionContext,
  migrateSessionEntries,
  parseSessionEntries,
} from './node_modules/@earendil-works/pi-coding-agent/dist/core/session-manager.js'

async function imported(file) {
  const store = await tempStore()
  const [{ id }] = await importFiles(store, [file])
  return { log: await store.get(id), events: await eventsOf(store, id) }
}

function fromPi({ role, content, toolCallId }) {
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content
  const said = blocks.map(
    (block) =>
      block.text ??
      block.thinking ??
      (block.type === 'image' ? block.mimeType : [block.id, block.name, block.arguments]),
  )
  return { role: role === 'toolResult' ? 'tool' : role, said, toolCallId }
}

function fromOurs({ role, content, toolCallId }) {
  return {
    role,
    said: content.map(
      (block) => block.text ?? block.blob?.mediaType ?? [block.id, block.name, JSON.parse(block.arguments)],
    ),
    toolCallId,
  }
}

testWithRealLogs(
  'pi: the messages equal those of buildSessionContext, before every answer and at the end',
  async () => {
    let compared = 0
    for (const file of filesUnder(join(REAL_LOGS, 'pi'))) {
      const { log, events } = await imported(file)
      const all = parseSessionEntries(fs.readFileSync(file, 'utf8'))
      migrateSessionEntries(all)
      const entries = all.slice(1)
      // Here the system prompt is in the header, and an answer with no content is not sent.
      const theirs = (leaf) =>
        convertToLlm(buildSessionContext(entries, leaf).messages)
          .filter(({ role, content }) => role !== 'system' && (role !== 'assistant' || content.length > 0))
          .map(fromPi)
      const answers = events.filter(({ type, surfaceOp }) => type === 'assistant/message' && surfaceOp === 'append')
      for (const [index, entry] of entries.filter(({ message }) => message?.role === 'assistant').entries()) {
        expect((await log.messages({ at: answers[index].seq - 1 })).map(fromOurs), `${file} answer ${index}`).toEqual(
          theirs(entry.parentId),
        )
        compared++
      }
      expect((await log.messages()).map(fromOurs), file).toEqual(theirs())
    }
    expect(compared).toBe(604)
  },
)

testWithRealLogs('Claude Code: our history holds every line that getSessionMessages selects', async () => {
  const home = tempDir()
  vi.stubEnv('CLAUDE_CONFIG_DIR', home)
  fs.mkdirSync(join(home, 'projects/p'), { recursive: true })
  let compared = 0
  for (const file of filesUnder(join(REAL_LOGS, 'claude-code'))) {
    const id = randomUUID()
    fs.copyFileSync(file, join(home, `projects/p/${id}.jsonl`))
    const { log, events } = await imported(file)
    const failures = events.filter(({ type, deprecated }) => type === 'request/failed' && !deprecated)
    const ours = [...(await log.messages()).map(({ source }) => source), ...failures.map(({ data }) => data)].flatMap(
      ({ uuids }) => uuids,
    )
    const theirs = (await getSessionMessages(id)).map(({ uuid }) => uuid)
    expect(
      theirs.filter((uuid) => !ours.includes(uuid)),
      file,
    ).toEqual([])
    compared += theirs.length
  }
  expect(compared).toBeGreaterThan(200)
})

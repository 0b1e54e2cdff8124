// Real logs, written as each agent's file and imported again.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { withoutSetUp } from '../../src/agents/own-notes.ts'
import { writerFor } from '../../src/agents/writers.ts'
import { agentFile, lineText } from '../../src/export/agent-file.ts'
import { importFiles } from '../../src/index.ts'
import { isObject, tryParseJson } from '../../src/model/json.ts'
import { findingsOf, messagesOf, REAL_LOGS, tempDir, tempStore, testWithRealLogs } from '../support/index.js'

const machine = { args: [], env: {}, cwd: '/project', home: '/nowhere', read: () => undefined, list: () => [] }

/** Free text becomes the one field of an object, where the agent knows no other kind of tool. */
function inputOf({ arguments: text, custom }) {
  const value = custom ? undefined : tryParseJson(text || '{}')
  return isObject(value) ? value : { input: text }
}

const MADE_UP = 'No result was recorded for this call.'

/** Who said what, block by block, without what a remark names. Messages may be joined or split, and ids change. */
function conversation(messages, { leftOut, isOwn }) {
  const lacks = (words) => leftOut.some((name) => name.startsWith(words))
  return messages.flatMap(({ role, content, isError, unsent }) => {
    if (unsent && lacks('failed answers')) return []
    const who = /system|developer/.test(role) && !isOwn ? 'user' : role
    const said = content.flatMap((block) => {
      if (block.type === 'text') {
        const text = lacks("the agent's own instructions") ? withoutSetUp(block.text, role) : block.text
        return text.trim() && !/^\[\w+ not available\]$/.test(text) ? [text.toWellFormed()] : []
      }
      if (block.type === 'tool-call') return [[lacks('characters in tool names') || block.name, inputOf(block)]]
      if (block.type === 'reasoning') return lacks('thinking') ? [] : [['thinks', block.text]]
      if (block.type === 'image') return lacks('images') ? [] : [block.blob?.$blob]
      return lacks("what a provider's") || lacks('a summary') ? [] : [block.type]
    })
    if (role !== 'tool') return said.map((one) => [who, one])
    return [[role, said.join('\n'), Boolean(isError) && !lacks('which results')]]
  })
}

testWithRealLogs.each(['claude-code', 'codex', 'pi', 'dsh'])(
  'every real log, exported for %s, imports as the same conversation, less what the export names',
  async (format) => {
    const [store, again, dir] = [await tempStore(), await tempStore(), tempDir()]
    await importFiles(store, [REAL_LOGS])
    let own = 0
    for (const id of store.ids()) {
      const [snapshot, messages] = [store.snapshot(id), await messagesOf(store, id)]
      if (messages.length === 0) continue
      const file = await agentFile(snapshot, snapshot.lastSeq, writerFor(format), machine)
      const path = join(dir, `${file.target.id}.jsonl`)
      fs.writeFileSync(path, file.lines.map(lineText).join(''))
      expect(await importFiles(again, [path], { id }), id).toMatchObject([{ status: 'imported', notes: [] }])
      const [before, after] = [messages, await messagesOf(again, id)].map((list) => conversation(list, file))
      const isMadeUp = ([, said]) => said === MADE_UP
      expect
        .soft(
          after.filter((one) => !isMadeUp(one)),
          id,
        )
        .toEqual(before)
      expect.soft(after.filter(isMadeUp).length, id).toBe(file.openCalls)
      // The lines of this one name themselves as their parents.
      if (format !== 'dsh' && id !== 'ses_stage0_small')
        expect.soft(file.isOwn, id).toBe(snapshot.header.meta.import.format === format)
      own += Number(file.isOwn)
    }
    expect([
      again.ids().length > 40,
      own > 0,
      await findingsOf(again).then((all) => all.filter(({ severity }) => severity === 'error')),
    ]).toEqual([true, format !== 'dsh', []])
  },
)

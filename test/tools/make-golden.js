// Writes a store like fixtures/golden into an empty directory: node test/tools/make-golden.js DIR
import { appendFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { openStore } from '../../dist/index.js'
import { movedRow } from '../../dist/integrity/repair/pins.js'
import { encodeLine } from '../../dist/storage/lines.js'
import { recordGolden } from './golden-recording.js'

let clock = 1767225600000
const store = await openStore(process.argv[2], { now: () => (clock += 7), segmentBytes: 2500, cache: false })
const text = (words) => [{ type: 'text', text: words }]
const message = (id, role, words, kind = role) => ({ id, role, content: text(words), source: { kind } })
const APPEND = { surfaceOp: 'append' }

const main = await store.create('main', { meta: { note: 'scripted' } })
const blob = main.putBlob(Buffer.from('not really a picture'), 'image/png')
main.configure({
  config: { provider: 'scripted', model: 'script-1', maxTokens: 64 },
  system: 'Be brief.',
  tools: [{ name: 'read', parameters: { type: 'object' } }],
})
main.append('session/title', { title: 'Golden 金 \u2028 \ud83d' })
main.append('system/message', { message: message('s', 'system', 'A rule.') }, APPEND)
main.append('developer/message', { message: message('d', 'developer', 'A hint.') }, APPEND)
main.startTurn([...text('请看这张图'), { type: 'image', blob }])
main.startStep()
await main.request()
main.fail({ message: 'busy' }, 503)
await main.request('openai')
main.chunk({ type: 'block-start', index: 0, blockType: 'reasoning' })
for (const word of ['Look', ' first']) main.chunk({ type: 'reasoning-delta', index: 0, text: word })
const insidePackedRow = main.seq + 1
for (const word of ['I will', ' read', ' it.']) main.chunk({ type: 'text-delta', index: 1, text: word })
for (const part of ['{', '}'])
  main.chunk({ type: 'tool-call-delta', index: 2, id: 'c1', name: 'read', argumentsDelta: part })
const content = [
  { type: 'reasoning', text: 'Look first', signature: 'c2ln' },
  ...text('I will read it.'),
  { type: 'tool-call', id: 'c1', name: 'read', arguments: '{}' },
]
const [call] = main.reply(content, { usage: { inputTokens: 10, outputTokens: 5, cacheReadTokens: 2 } })
await main.runTool(call, async () => {
  const helper = await main.spawnSubagent('helper', call)
  helper.inject('Help with this.', 'main')
  await main.joinSubagent(helper)
  return 'A long result.'
})
const result = [...main.events()].at(-1)
const pruned = { ...result.data, message: { ...result.data.message, content: text('Pruned.') } }
main.append('tool/result', pruned, {
  surfaceOp: { op: 'replace', start: result.seq, end: result.seq },
  sourceEventSeqs: [result.seq],
})
main.endStep()
main.startStep()
main.reply([])
main.endTurn()
main.checkpoint('calm')
main.startTurn('A wrong turn.')
main.compact('A summary.', { keep: 1 })
main.append('session/gap', { reason: 'something was lost on this branch' })
main.endTurn('aborted')
await main.rewind('calm')
const held = main.append('user/message', message('h', 'user', 'Held, then set.'), { surfaceOp: 'hold' })
main.append('surface/set', { seqs: [held.seq, ...main.surface.slice(2).map((node) => node.seq)] })
main.append('surface/edit', { edits: [{ seq: held.seq, content: text('Edited.') }] })
main.append('plugin/note', ['any', 'JSON'], { ignorable: true })
main.append('session/end', { reason: 'done' })
await main.close()
appendFileSync(join(store.dir, 'main/manifest.jsonl'), encodeLine({ type: 'future-row', ignorable: true }))
appendFileSync(join(store.dir, 'main/manifest.jsonl'), movedRow({ ['f'.repeat(64)]: 'main-theirs' }))

const child = await store.fork('main', insidePackedRow, 'child', { midTurn: 'close' })
child.startTurn('Try again.')
child.endTurn()
await child.close()
await (await store.fork('main', -1, 'blank')).close()
const grandchild = await store.fork('child', undefined, 'grandchild')
await grandchild.rewind(5, { midTurn: 'continue' })
await grandchild.flush()
appendFileSync(
  join(store.dir, `grandchild/segments/${String(child.seq).padStart(12, '0')}-open.jsonl`),
  '{"seq":99,"type":"torn',
)

const save = (name, value) => writeFileSync(join(store.dir, name), `${JSON.stringify(value, undefined, 2)}\n`)
save('bodies.json', await recordGolden(store))

const expected = {}
for (const { id } of await store.list()) expected[id] = await (await store.get(id)).messages()
save('messages.json', expected)
rmSync(join(store.dir, '.cache'), { recursive: true })

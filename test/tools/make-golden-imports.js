// Wrote fixtures/golden-imports, which never changes: node test/tools/make-golden-imports.js DIR RELEASE
// RELEASE is a built checkout of fd9fa4f. It imports the start of each log, cut at several lines. The logs are invented.
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import * as current from '../../dist/index.js'
import { claude, codex, pi, uuidAt } from '../support/other-logs.js'

const [dir, release] = process.argv.slice(2)
const released = await import(resolve(release, 'dist/index.js'))

const text = (words) => ({ text: words, type: 'text' })
/** The keys here are in their sorted order already. */
const hash = (message) => createHash('sha256').update(JSON.stringify(message)).digest('hex')
const blob = (message) => ({ type: 'api-request-blob', hash: hash(message), message })
const request = (id, messages) => ({
  type: 'api-request',
  id,
  shapeHash: 's',
  params: { model: 'claude', max_tokens: 9 },
  keep: 0,
  tail: messages.map(hash),
})

const NOTE = `<system-reminder>\n${'Keep every answer short. '.repeat(4).trim()}\n</system-reminder>`
const note = (uuid, parent) =>
  claude.line('attachment', uuid, parent, {
    attachment: { type: 'style' },
    rendered: [{ content: NOTE }],
    renderedRole: 'user',
  })
const sent = [
  { content: [text(NOTE), text('one')], role: 'user' },
  { content: [text('Reading.'), { id: 't', input: {}, name: 'Read', type: 'tool_use' }], role: 'assistant' },
  { content: [{ content: `result t\n\n${NOTE}`, tool_use_id: 't', type: 'tool_result' }], role: 'user' },
  { content: [text('A')], role: 'assistant' },
]
const usage = { input_tokens: 110, cached_input_tokens: 100, output_tokens: 5 }

const LOGS = {
  claude: [
    claude.user('u1', null, 'one'),
    note('n1', 'u1'),
    { type: 'api-request-shape', shapeHash: 's', shape: { system: [text('Be brief.')], tools: [] } },
    blob(sent[0]),
    request('q1', sent.slice(0, 1)),
    claude.says('a1', 'n1', 'm1', 'Reading.'),
    claude.says('a2', 'a1', 'm1', claude.use('t')),
    claude.result('r1', 'a2', 't'),
    note('n2', 'r1'),
    blob(sent[2]),
    request('q2', sent.slice(0, 3)),
    claude.says('a3', 'n2', 'm2', 'A'),
    claude.user('u2', 'a3', 'wrong'),
    claude.user('u3', 'a3', 'two'),
    request('q3', [...sent, { content: [text('two')], role: 'user' }]),
    claude.says('a4', 'u3', 'm3', 'B'),
    claude.line('system', 'e', 'a4', { subtype: 'turn_duration' }),
  ],
  codex: [
    codex.meta('thread', { cli_version: '0.170.0' }),
    ...codex.turn(1, 'one').slice(0, 5),
    codex.item({ type: 'function_call', call_id: 'c', name: 'run', arguments: '{}' }),
    codex.line('token_usage_record', { response_id: 'r', usage }),
    {
      ...codex.item({ type: 'function_call_output', call_id: 'c', output: 'long '.repeat(9) }),
      metadata: { fallback_token_limit_override: 4 },
    },
    codex.tokens(1),
    codex.event('task_complete'),
    ...codex.turn(2, 'wrong'),
    codex.event('thread_rolled_back', { num_turns: 1 }),
    codex.line('compacted', { message: 'so far' }),
    ...codex.turn(3, 'two'),
  ],
  pi: [
    pi.header(uuidAt(0)),
    pi.user('a', null, 'one'),
    pi.says('b', 'a', 'A', { api: 'anthropic-messages', providerThinkingLevel: 'low' }),
    pi.user('c', 'b', 'wrong'),
    pi.user('d', 'b', 'two'),
    pi.entry('compaction', 'e', 'd', { summary: 'so far', firstKeptEntryId: 'b' }),
    pi.says('f', 'e', 'B', { api: 'anthropic-messages', providerThinkingLevel: 'high' }),
  ],
}

const CUTS = { claude: [1, 2, 6, 8, 12, 13, 17], codex: [4, 6, 8, 10, 20, 21, 31], pi: [3, 4, 6, 7] }

function write(path, lines) {
  fs.mkdirSync(join(path, '..'), { recursive: true })
  fs.writeFileSync(path, lines.map((line) => `${JSON.stringify(line)}\n`).join(''))
  return path
}

const [old, whole] = [
  await released.openStore(join(dir, 'released'), { cache: false }),
  await current.openStore(join(dir, 'with-lines'), { cache: false }),
]
const scratch = fs.mkdtempSync(join(tmpdir(), 'dsl-'))
for (const [name, lines] of Object.entries(LOGS)) {
  await current.importFiles(whole, [write(join(dir, 'logs', `${name}.jsonl`), lines)], { id: name })
  for (const cut of CUTS[name]) {
    const store = await released.openStore(join(scratch, `${name}-${cut}`), { cache: false })
    const id = `${name}-${cut}`
    await released.importFiles(store, [write(join(scratch, `${name}.jsonl`), lines.slice(0, cut))], { id })
    fs.cpSync(join(store.dir, id), join(old.dir, id), { recursive: true })
  }
}
fs.rmSync(scratch, { recursive: true })

// `npm start`: the main jobs, offline. The "model" is a script, not a real model.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, readdirSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { openStore } from 'durable-session-log'

const root = fileURLToPath(new URL('../..', import.meta.url))
const store = await openStore(join(mkdtempSync(join(tmpdir(), 'dsl-tour-')), '.dsl'))

function heading(title) {
  console.log(`\n=== ${title}\n`)
}

function dsl(...args) {
  console.log(`$ dsl ${args.join(' ')}`)
  const env = { ...process.env, DSL_STORE: store.dir }
  const { status } = spawnSync(process.execPath, ['bin/dsl.js', ...args], { cwd: root, env, stdio: 'inherit' })
  if (status !== 0) process.exit(1)
}

function scriptedModel({ messages }) {
  const last = messages.at(-1)
  if (last.role === 'tool') return `It prints ${last.content[0].text}.`
  return [{ type: 'tool-call', id: 'call-1', name: 'run', arguments: '{"code":"0.1 + 0.2"}' }]
}

heading('Record: an agent loop with a scripted model, and a bundled dsh log')
const session = await store.create('demo')
session.configure({ config: { model: 'script-1' }, system: 'Be brief.', tools: [{ name: 'run' }] })
session.startTurn('What does 0.1 + 0.2 print?')
for (let calls; calls?.length !== 0; session.endStep()) {
  session.startStep()
  calls = session.reply(scriptedModel(await session.request()))
  for (const call of calls) await session.runTool(call, () => String(0.1 + 0.2))
}
session.endTurn()
await session.close()
dsl('show', 'demo')
dsl('import', 'fixtures/dsh/session.jsonl')

heading('Find: search all sessions, and add up their tokens')
dsl('grep', 'npm test')
dsl('stats', '--by', 'model')

heading('Derive: what the model saw at turn 1, step 2')
dsl('messages', 'fix-login', '--at', '1.2')

heading('Try again: fork there, which copies nothing, and see how a coding agent would go on')
dsl('fork', 'fix-login', 'retry', '--at', '1.2')
dsl('continue', 'retry', '--in', 'claude', '--dry-run')
dsl('ls')

heading('Replay: an agent on the OpenAI SDK runs against a recording, with no key and no network')
dsl('replay', 'fixtures/weather', '--', 'node', 'docs/examples/agent.mjs')

heading('Share: a copy with no credentials, fit to commit')
dsl('redact', 'fix-login', 'shared')

heading('Verify')
dsl('verify')

heading(`The files, in ${store.dir}`)
for (const file of readdirSync(store.dir, { recursive: true }).toSorted())
  if (file.endsWith('.jsonl')) console.log(file)
console.log(`\nStep through them in a browser: node bin/dsl.js view --store ${store.dir}`)

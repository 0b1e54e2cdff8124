// `npm start`: the main jobs, offline. The "model" is a script, not a real model.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readdirSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { openStore } from 'durable-session-log'
import { openShop } from './shop.mjs'

const root = fileURLToPath(new URL('../..', import.meta.url))
const dir = mkdtempSync(join(tmpdir(), 'dsl-tour-'))
const store = await openStore(join(dir, 'store'))

function heading(title) {
  console.log(`\n=== ${title}\n`)
}

/** `diff` exits with 1 when it finds a difference, which is what the tour shows. */
async function runDsl({ cwd, env }, ...args) {
  console.log(`$ dsl ${args.map((arg) => (arg.includes(' ') ? `'${arg}'` : arg)).join(' ')}`)
  const child = spawn(process.execPath, [join(root, 'bin/dsl.js'), ...args], { cwd, env, stdio: ['ignore', 1, 2] })
  const [code] = await once(child, 'exit')
  if (code !== (args[0] === 'diff' ? 1 : 0)) process.exit(1)
}

const dsl = (...args) => runDsl({ cwd: root, env: { ...process.env, DSL_STORE: store.dir } }, ...args)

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
await dsl('show', 'demo')
await dsl('import', 'fixtures/dsh/session.jsonl')

heading('Find: search all sessions, and add up their tokens')
await dsl('grep', 'npm test')
await dsl('stats', '--by', 'model')

heading('Derive: what the model saw at turn 1, step 2')
await dsl('messages', 'fix-login', '--at', '1.2')

heading('Fork there, which copies nothing')
await dsl('fork', 'fix-login', 'second-try', '--at', '1.2')
await dsl('ls')

heading('Go back: a stand-in for a coding agent breaks a file, and then bends the test')
const shop = await openShop(dir)
await runDsl(shop, 'record', 'fix-tax', '--', 'claude', '-p', 'Round the tax up')
await runDsl(shop, 'changes', 'fix-tax')

heading('Find the step with a check that is written now, try it again in a worktree, and compare the tries')
shop.writeCheck()
await runDsl(shop, 'bisect', 'fix-tax', '--with', 'check.mjs', '--', 'node', 'check.mjs')
await runDsl(shop, 'continue', 'fix-tax', 'retry', '--at', '1.3', '--prompt', 'Keep the rate')
await runDsl(shop, 'diff', 'fix-tax', 'retry')
shop.close()

heading('Replay: an agent on the OpenAI SDK runs against a recording, with no key and no network')
await dsl('replay', 'fixtures/weather', '--', 'node', 'docs/examples/agent.mjs')

heading('Share: a copy with no credentials, fit to commit')
await dsl('redact', 'fix-login', 'shared')

heading('Verify')
await dsl('verify')

heading(`The files, in ${store.dir}`)
for (const file of readdirSync(store.dir, { recursive: true }).toSorted())
  if (file.endsWith('.jsonl')) console.log(file)
console.log(`\nStep through them in a browser: node bin/dsl.js view --store ${store.dir}`)

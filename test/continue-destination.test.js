// A logged credential goes on to a continued agent only if its calls go where the logged calls went.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { continueSession, importFiles, record } from '../src/index.ts'
import { tempDir, tempStore, writeLines } from './support/index.js'
import { claude, codex, pi } from './support/other-logs.js'
import { KEYS } from './support/secrets.js'

const KEY = KEYS.github(1)
const GATEWAY = 'https://gateway.example/llm'

const imported = (lines) => (store) =>
  importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)], { id: 'run' })

const fromClaude = (answer) => {
  const line = claude.says('a1', 'u1', 'm1', 'ok')
  return imported([claude.user('u1', null, `use ${KEY}`), { ...line, message: { ...line.message, ...answer } }])
}
const fromCodex = (provider = 'openai') =>
  imported([
    codex.meta('thread', { model_provider: provider }),
    codex.line('turn_context', { model: 'gpt-5' }),
    codex.item(codex.message('user', `use ${KEY}`)),
    codex.item(codex.message('assistant', 'ok')),
  ])
const fromPi = imported([
  pi.header('one'),
  pi.user('u1', null, `use ${KEY}`),
  pi.says('a1', 'u1', 'ok', { provider: 'anthropic', model: 'claude-opus-4-5' }),
])

/** Records a call of Claude Code's to a base URL. The answer is scripted, and nothing is sent. */
const recordedAt = (base) => async (store) => {
  const answer = {
    type: 'message',
    role: 'assistant',
    content: [{ type: 'text', text: 'ok' }],
    stop_reason: 'end_turn',
  }
  const recorder = await record(store, 'run', { fetch: async () => Response.json(answer) })
  const body = { model: 'claude-opus-4-5', max_tokens: 9, messages: [{ role: 'user', content: `use ${KEY}` }] }
  const headers = { 'user-agent': 'claude-cli/2.1.0' }
  await (await recorder.fetch(`${base}/v1/messages`, { method: 'POST', headers, body: JSON.stringify(body) })).text()
  await recorder.close()
}

/** Continues in a stand-in that prints the files in its home, and returns what it was given. */
async function historyFor(make, { agent, env, files = {}, args }) {
  const [store, home, bin] = [await tempStore({ onWarning() {} }), tempDir(), tempDir()]
  await make(store)
  fs.writeFileSync(join(bin, agent), '#!/bin/sh\nfind "$HOME" -name "*.jsonl" -exec cat {} +\nexit 1\n', {
    mode: 0o755,
  })
  for (const [path, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(home, path)), { recursive: true })
    fs.writeFileSync(join(home, path), typeof text === 'string' ? text : JSON.stringify(text))
  }
  const all = { HOME: home, PATH: `${bin}:/usr/bin:/bin`, ...env }
  const { stdout } = await continueSession(store, 'run', { agent, prompt: 'again', args, cwd: tempDir(), env: all })
  expect(stdout).toContain('use ')
  return stdout
}

const claudeAt = (base, more) => ({ agent: 'claude', env: { ANTHROPIC_BASE_URL: base }, ...more })
const codexWith = (config) => ({ agent: 'codex', files: { '.codex/config.toml': config } })
const piWith = (files, args) => ({ agent: 'pi', env: { ANTHROPIC_API_KEY: 'x' }, files, args })

test.each([
  ['an import, at its vendor', fromClaude(), { agent: 'claude' }],
  ["an import, with its vendor's base URL spelled out", fromClaude(), claudeAt('https://api.anthropic.com/')],
  ['an import, in another agent at the same vendor', fromClaude(), piWith()],
  ["Codex's import, in Codex", fromCodex(), { agent: 'codex' }],
  ["pi's import, in pi", fromPi, piWith()],
  ['a recording, at its vendor', recordedAt('https://api.anthropic.com'), { agent: 'claude' }],
  ['a recording, at its gateway', recordedAt(GATEWAY), claudeAt(`${GATEWAY}/`)],
])('the credential stays for %s', async (_, make, machine) => {
  expect(await historyFor(make, machine)).toContain(KEY)
})

test.each([
  ['ANTHROPIC_BASE_URL names another vendor', fromClaude(), claudeAt(GATEWAY)],
  [
    "Claude Code's settings name another vendor",
    fromClaude(),
    { agent: 'claude', files: { '.claude/settings.json': { env: { ANTHROPIC_BASE_URL: GATEWAY } } } },
  ],
  [
    "an organisation's settings name a base URL",
    fromClaude(),
    { agent: 'claude', files: { '.claude/remote-settings.json': { env: { ANTHROPIC_BASE_URL: GATEWAY } } } },
  ],
  ["the import was another vendor's model", fromClaude({ model: 'glm-4.6' }), { agent: 'claude' }],
  ['the import ran on Bedrock', fromClaude({ id: 'msg_bdrk_01' }), { agent: 'claude' }],
  ['the import ran at a gateway', fromClaude({ model: 'anthropic/claude-opus-4.5' }), { agent: 'claude' }],
  ['the recording was made at a gateway', recordedAt(GATEWAY), { agent: 'claude' }],
  ['the gateway has another path', recordedAt(GATEWAY), claudeAt('https://gateway.example/other')],
  ['the gateway is asked for another model', recordedAt(GATEWAY), claudeAt(GATEWAY, { args: ['--model', 'glm-4.6'] })],
  ["Codex's own provider has another base URL", fromCodex(), codexWith(`openai_base_url = "${GATEWAY}"`)],
  ['Codex is given --oss', fromCodex(), { agent: 'codex', args: ['--oss'] }],
  [
    "a provider of Codex's has only the same name as before",
    fromCodex('mine'),
    codexWith(`model_provider = "mine"\n[model_providers.mine]\nbase_url = "${GATEWAY}"`),
  ],
  [
    "pi's models.json moves the provider",
    fromPi,
    piWith({ '.pi/agent/models.json': { providers: { anthropic: { baseUrl: GATEWAY } } } }),
  ],
  ["an extension of pi's may move the provider", fromPi, piWith({ '.pi/agent/extensions/mine.ts': '' })],
])('the credential is masked where %s', async (_, make, machine) => {
  expect(await historyFor(make, machine)).not.toContain(KEY)
})

// The official SDKs against a real server, llama.cpp's, in all three of its APIs. The model has random weights.
import { spawn, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { importFiles } from '../../src/index.ts'
import {
  BIN,
  filesUnder,
  parseLines,
  REAL_LOGS,
  ROOT,
  start,
  tempDir,
  tempStore,
  testWithRealLogs,
} from '../support/index.js'
import { writeTinyModel } from '../support/tiny-model.js'
import './machine.js'

const isInstalled = !spawnSync('llama-server', ['--version']).error

const sdk = (name) => JSON.stringify(join(ROOT, 'node_modules', name, 'index.mjs'))

/** Asks twice in one conversation, so that the second call finds the first in the server's cache, and prints both answers. */
const PROGRAM = `
import Anthropic from ${sdk('@anthropic-ai/sdk')}
import OpenAI from ${sdk('openai')}
const [api, stream] = [process.argv[1], process.argv[2] === 'true']
const [openai, anthropic] = [new OpenAI({ apiKey: 'none' }), new Anthropic({ apiKey: 'none' })]
const common = { model: 'tiny', temperature: 0 }
const ASK = {
  async openai(messages) {
    const body = { ...common, messages, max_tokens: 12 }
    const { completions } = openai.chat
    const { choices } = await (stream ? completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion() : completions.create(body))
    return choices[0].message.content
  },
  async responses(input) {
    const body = { ...common, input: input.map((item) => ({ type: 'message', ...item })), max_output_tokens: 12 }
    if (!stream) return (await openai.responses.create(body)).output_text
    let text = ''
    for await (const event of await openai.responses.create({ ...body, stream })) text += event.type === 'response.output_text.delta' ? event.delta : ''
    return text
  },
  async anthropic(messages) {
    const body = { ...common, messages, max_tokens: 12 }
    return (await (stream ? anthropic.messages.stream(body).finalMessage() : anthropic.messages.create(body))).content[0].text
  },
}
const messages = []
for (const content of ['Say a word in ' + process.argv.slice(1).join(' '), 'And another?']) {
  messages.push({ role: 'user', content })
  messages.push({ role: 'assistant', content: await ASK[api](messages) })
  console.log(messages.at(-1).content)
}`

const PATHS = { openai: 'chat/completions', responses: 'responses', anthropic: 'messages' }

describe.skipIf(!isInstalled && !process.env.CI)('llama-server', () => {
  let [server, dir, url] = []

  beforeAll(async () => {
    dir = fs.mkdtempSync(join(tmpdir(), 'dsl-llama-'))
    const model = writeTinyModel(join(dir, 'tiny.gguf'))
    // The tests have a network of their own, so the port is free.
    url = 'http://127.0.0.1:18080'
    const options = [
      '--port',
      new URL(url).port,
      '--parallel',
      '1',
      '--threads',
      '1',
      '--metrics',
      '--offline',
      '--temp',
      '0',
    ]
    server = spawn('llama-server', ['--model', model, ...options], { env: { ...process.env, HOME: dir } })
    const log = []
    for (const input of [server.stdout, server.stderr]) createInterface({ input }).on('line', (line) => log.push(line))
    await vi.waitFor(
      async () => expect((await fetch(`${url}/health`).catch(() => {}))?.status, log.join('\n')).toBe(200),
      { timeout: 20_000 },
    )
  })

  afterAll(() => {
    server.kill()
    fs.rmSync(dir, { recursive: true })
  })

  /** The tokens that the server has read anew and written, by its own counters. */
  async function counted() {
    const text = await (await fetch(`${url}/metrics`)).text()
    return ['prompt_tokens_total', 'tokens_predicted_total'].map((name) =>
      Number(new RegExp(`^llamacpp:${name} (.*)`, 'm').exec(text)[1]),
    )
  }

  describe.each(Object.keys(PATHS))('%s', (api) => {
    test.each([false, true])("is recorded with the server's tokens, and replays, with stream: %s", async (stream) => {
      const cwd = tempDir()
      const dsl = async (...args) => {
        const result = await start([BIN, ...args], { cwd }).done
        expect(result.status, result.stderr).toBe(0)
        return result.stdout
      }
      const command = ['--', process.execPath, '--input-type=module', '-e', PROGRAM, api, String(stream)]
      const before = await counted()
      const answers = await dsl('record', 'run', '--upstream', url, ...command)
      const after = await counted()
      expect(answers).toMatch(/^([a-z]{12}\n){2}$/)
      const { usage } = parseLines(await dsl('stats', '--json')).at(-1)
      expect([usage.inputTokens, usage.outputTokens]).toEqual(after.map((count, at) => count - before[at]))
      expect(usage.cacheReadTokens).toBeGreaterThan(30)
      for (const answer of answers.trim().split('\n')) expect(await dsl('show', 'run')).toContain(answer)
      expect(await dsl('replay', 'run', ...command)).toBe(answers)
      expect(await counted()).toEqual(after)
      await dsl('verify')
    })
  })

  testWithRealLogs('accepts what is rendered for the steps of real logs, in each format', async () => {
    const store = await tempStore({ onWarning: () => {} })
    await importFiles(
      store,
      filesUnder(REAL_LOGS).filter((file) => /\.jsonl(\.zstd)?$/.test(file)),
    )
    const chosen = new Map()
    // Of each agent, the log with the most tool calls that the model reads in a second or two. It has no eyes.
    for (const id of store.ids()) {
      const log = await store.get(id)
      const [{ toolRuns }, request] = [await log.trajectory(), await log.request()]
      const size = JSON.stringify([
        request.system,
        request.tools,
        request.messages.map(({ content }) => content),
      ]).length
      const agent = log.header.meta.import.format
      const fits = size < 30_000 && !JSON.stringify(request).includes('"type":"image"')
      if (fits && toolRuns.length > (chosen.get(agent)?.calls ?? 0)) chosen.set(agent, { log, calls: toolRuns.length })
    }
    expect(chosen.size).toBeGreaterThanOrEqual(3)
    const refused = []
    let count = 0
    for (const [format, path] of Object.entries(PATHS)) {
      for (const [agent, { log }] of chosen) {
        // There Codex's items go as they were sent, and the server knows neither encrypted reasoning nor custom tools.
        if (agent === 'codex' && format === 'responses') continue
        for (const { requestSeq: at } of await log.steps()) {
          const limit = format === 'responses' ? { max_output_tokens: 1 } : { max_tokens: 1, max_completion_tokens: 1 }
          const body = JSON.stringify({ ...(await log.request({ at, format })), ...limit, stream: false })
          const response = await fetch(`${url}/v1/${path}`, { method: 'POST', body })
          const text = await response.text()
          count++
          if (!response.ok) refused.push(`${format} ${log.id} at ${at}: ${text.slice(0, 200)}`)
        }
      }
    }
    expect([refused, count > 60]).toEqual([[], true])
  })
})

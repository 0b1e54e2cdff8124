// Seeded, synthetic logs of Claude Code, Codex and pi. No model wrote any of it.
// The mix is that of real Claude Code logs: by bytes about 58% results (over half of it the copy for the screen), 18%
// thinking, 13% calls, 5% text and 6% prompts and bookkeeping. The context is compacted after every 160 steps.
import fs from 'node:fs'
import { dirname } from 'node:path'
import { Author, Dice } from './author.js'

const STEPS_PER_COMPACTION = 160

/** Text is cut from pools, since making each word would take longer than the benchmark. */
const author = new Author(new Dice(7))
const [CODE, PROSE] = [author.listing(4e6), author.sentence(4e5)].map((pool) => pool.replace(/🙂/g, ':)'))
const BASE64 = Buffer.from(PROSE).reverse().toString('base64')

class Script {
  constructor(seed) {
    this.dice = new Dice(seed * 7919 + 1)
    this.time = Date.UTC(2026, 0, 1) + (seed % 365) * 86_400_000
    this.cwd = `/projects/app-${seed % 7}`
    this.id = this.uuid()
  }

  cut(pool, low, high) {
    const from = this.dice.between(0, pool.length - high)
    return pool.slice(from, from + this.dice.skewed(low, high))
  }

  uuid = () => [8, 4, 4, 4, 12].map(this.dice.hex).join('-')
  stamp = () => new Date((this.time += this.dice.between(5, 3000))).toISOString()
  prose = (low, high) => this.cut(PROSE, low, high)

  step(isLast) {
    const { dice } = this
    const call = () => ({
      id: `toolu_${dice.hex(24)}`,
      input: { file_path: `${this.cwd}/lib/${dice.hex(6)}.js`, old_string: this.cut(CODE, 20, 2500) },
      output: this.cut(CODE, 100, 14_000),
    })
    return {
      id: `msg_${dice.hex(24)}`,
      thinking: this.prose(80, 3000),
      signature: this.cut(BASE64, 300, 2500),
      text: isLast || dice.chance(0.35) ? this.prose(40, 2000) : undefined,
      calls: isLast ? [] : dice.times(dice.chance(0.4) ? 2 : 1, call),
      input: dice.between(1, 20),
      cached: dice.between(20_000, 150_000),
      written: dice.between(100, 3000),
      output: dice.between(50, 900),
    }
  }
}

function claudeCode(script) {
  let last = null
  const line = (type, more, parentUuid = last) => ({
    parentUuid,
    isSidechain: false,
    userType: 'external',
    cwd: script.cwd,
    sessionId: script.id,
    version: '2.1.14',
    gitBranch: 'main',
    type,
    ...more,
    uuid: (last = script.uuid()),
    timestamp: script.stamp(),
  })
  const user = (content, more) => line('user', { message: { role: 'user', content }, ...more })
  return {
    start: () => [],
    prompt: (text) => [
      {
        type: 'file-history-snapshot',
        messageId: script.uuid(),
        snapshot: { trackedFileBackups: {}, timestamp: script.stamp() },
      },
      user(text),
    ],
    step({ id, thinking, signature, text, calls, input, cached, written, output }) {
      const usage = {
        input_tokens: input,
        cache_creation_input_tokens: written,
        cache_read_input_tokens: cached,
        output_tokens: output,
        service_tier: 'standard',
      }
      const blocks = [
        { type: 'thinking', thinking, signature },
        ...(text ? [{ type: 'text', text }] : []),
        ...calls.map((call) => ({ type: 'tool_use', id: call.id, name: 'Edit', input: call.input })),
      ]
      const message = {
        model: 'claude-sonnet-4-5-20250929',
        id,
        type: 'message',
        role: 'assistant',
        stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn',
        usage,
      }
      const shown = (call) => ({
        type: 'text',
        file: {
          filePath: call.input.file_path,
          content: call.output.replace(/^\d+\t/gm, '') + script.cut(CODE, 100, 4000),
        },
      })
      return [
        ...blocks.map((block) =>
          line('assistant', { message: { ...message, content: [block] }, requestId: `req_${id.slice(4)}` }),
        ),
        ...calls.map((call) =>
          user([{ tool_use_id: call.id, type: 'tool_result', content: call.output }], { toolUseResult: shown(call) }),
        ),
        ...(calls.length > 0 ? [] : [line('system', { subtype: 'turn_duration', durationMs: output })]),
      ]
    },
    compact: (summary) => [
      line(
        'system',
        { subtype: 'compact_boundary', logicalParentUuid: last, compactMetadata: { trigger: 'auto' } },
        null,
      ),
      user(summary, { isCompactSummary: true }),
    ],
  }
}

function codex(script) {
  const line = (type, payload) => ({ timestamp: script.stamp(), type, payload })
  const event = (type, more) => line('event_msg', { type, ...more })
  const message = (role, text) => ({
    type: 'message',
    role,
    content: [{ type: role === 'user' ? 'input_text' : 'output_text', text }],
  })
  const prompts = []
  const total = { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0, total_tokens: 0 }
  return {
    start: () => [
      line('session_meta', {
        id: script.id,
        timestamp: script.stamp(),
        cwd: script.cwd,
        cli_version: '0.118.0',
        model_provider: 'openai',
        base_instructions: { text: script.prose(9000, 12_000) },
      }),
    ],
    prompt(text) {
      prompts.push(message('user', text))
      return [
        event('task_started'),
        line('turn_context', { cwd: script.cwd, model: 'gpt-5.4', effort: 'medium' }),
        line('response_item', prompts.at(-1)),
        event('user_message', { message: text }),
      ]
    },
    step({ thinking, signature, text, calls, input, cached, output }) {
      const used = {
        input_tokens: input + cached,
        cached_input_tokens: cached,
        output_tokens: output,
        total_tokens: input + cached + output,
      }
      for (const key in used) total[key] += used[key]
      const item = (payload) => line('response_item', payload)
      return [
        item({ type: 'reasoning', summary: [{ type: 'summary_text', text: thinking }], encrypted_content: signature }),
        ...(text ? [event('agent_message', { message: text }), item(message('assistant', text))] : []),
        ...calls.map((call) =>
          item({ type: 'function_call', name: 'shell', arguments: JSON.stringify(call.input), call_id: call.id }),
        ),
        event('token_count', { info: { total_token_usage: { ...total }, last_token_usage: used } }),
        ...calls.map((call) => item({ type: 'function_call_output', call_id: call.id, output: call.output })),
        ...(calls.length > 0 ? [] : [event('task_complete')]),
      ]
    },
    compact: (summary) => [
      line('compacted', {
        message: '',
        replacement_history: [...prompts.slice(-60), { type: 'compaction', encrypted_content: summary }],
      }),
    ],
  }
}

function pi(script) {
  let [last, lastAnswer] = [null, null]
  const entry = (type, more) => ({
    type,
    parentId: last,
    id: (last = script.dice.hex(12)),
    timestamp: script.stamp(),
    ...more,
  })
  const text = (words) => ({ type: 'text', text: words })
  return {
    start: () => [
      { type: 'session', version: 3, id: script.id, timestamp: script.stamp(), cwd: script.cwd },
      entry('thinking_level_change', { thinkingLevel: 'high' }),
    ],
    prompt: (words) => [entry('message', { message: { role: 'user', content: [text(words)] } })],
    step({ thinking, signature, text: words, calls, input, cached, written, output }) {
      const content = [
        { type: 'thinking', thinking, thinkingSignature: signature },
        ...(words ? [text(words)] : []),
        ...calls.map((call) => ({ type: 'toolCall', id: call.id, name: 'edit', arguments: call.input })),
      ]
      const answer = {
        role: 'assistant',
        content,
        api: 'anthropic-messages',
        provider: 'anthropic',
        model: 'claude-opus-4-5',
        usage: { input, output, cacheRead: cached, cacheWrite: written },
        stopReason: calls.length > 0 ? 'toolUse' : 'stop',
      }
      const result = (call) => ({
        role: 'toolResult',
        toolCallId: call.id,
        toolName: 'edit',
        content: [text(call.output)],
        isError: false,
      })
      const entries = [answer, ...calls.map(result)].map((message) => entry('message', { message }))
      lastAnswer = entries[0].id
      return entries
    },
    compact: (summary) => [entry('compaction', { summary, firstKeptEntryId: lastAnswer, tokensBefore: 150_000 })],
  }
}

export const AGENTS = { 'claude-code': claudeCode, codex, pi }

/** Writes a log of at least this many bytes, at the path that `pathOf` gives for its id. `addPrompt` appends to it. */
export function writeAgentLog(
  agent,
  pathOf,
  bytes,
  seed,
  { firstPrompt, stepsPerCompaction = STEPS_PER_COMPACTION } = {},
) {
  const script = new Script(seed)
  const writer = AGENTS[agent](script)
  const path = pathOf(script.id)
  let size = 0
  const write = (lines) => {
    const text = lines.map((line) => `${JSON.stringify(line)}\n`).join('')
    fs.appendFileSync(path, text)
    size += Buffer.byteLength(text)
  }
  fs.mkdirSync(dirname(path), { recursive: true })
  write(writer.start())
  let steps = 0
  const addTurn = (prompt = script.prose(20, 600)) => {
    const lines = writer.prompt(prompt)
    for (let left = script.dice.between(0, 10); left >= 0; left--) {
      lines.push(...writer.step(script.step(left === 0)))
      if (++steps % stepsPerCompaction === 0) lines.push(...writer.compact(script.prose(6000, 14_000)))
    }
    write(lines)
  }
  for (addTurn(firstPrompt); size < bytes;) addTurn()
  return { path, addTurn, addPrompt: () => write(writer.prompt(script.prose(20, 600))) }
}

// Each block, item and stream event that the SDKs' types declare is understood, or is kept untouched. None becomes empty.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { record, replay } from '../../src/index.ts'
import { ROOT, tempStore } from '../support/index.js'
import { post } from '../support/provider.js'

const read = (file) => fs.readFileSync(join(ROOT, 'node_modules', file), 'utf8')
const ANTHROPIC = read('@anthropic-ai/sdk/resources/beta/messages/messages.d.ts')
const RESPONSES = read('openai/resources/responses/responses.d.ts')
const CHAT = read('openai/resources/chat/completions/completions.d.ts')
const GEMINI = read('@google/genai/dist/genai.d.ts')

/** The `type`, or another field, of each member of a union. */
function declared(source, union, field = 'type') {
  const members = new RegExp(`^export type ${union} = (.*);$`, 'm').exec(source)[1].split(' | ')
  const valueOf = (member) => {
    const [name, inner] = member.split('.')
    const scope = inner ? source.slice(source.indexOf(`namespace ${name} {`)) : source
    const start = `^(?:${inner ? '   ' : 'export'}) interface ${inner ?? name} (?:extends (\\w+) )?\\{([^]*)`
    const [, base, body] = new RegExp(start, 'm').exec(scope)
    return base ? valueOf(base) : new RegExp(`^ +${field}\\??: '([\\w.]+)'`, 'm').exec(body)[1]
  }
  return [...new Set(members.map(valueOf))]
}

const GEMINI_PARTS = [
  .../^export declare interface Part \{([^]*?)^\}/m.exec(GEMINI)[1].matchAll(/^ {4}(\w+)\?:/gm),
].map(([, key]) => key)

const image = { source: { type: 'url', url: 'https://example.com/a.png' } }
const KNOWN = {
  text: { text: 'a' },
  thinking: { thinking: 'hm', signature: 's' },
  redacted_thinking: { data: 'd' },
  tool_use: { id: 'c', name: 'read', input: {} },
  message: { role: 'assistant', content: [{ type: 'output_text', text: 'a' }] },
  reasoning: { summary: [{ type: 'summary_text', text: 'hm' }] },
  function_call: { call_id: 'c', name: 'read', arguments: '{}' },
  custom_tool_call: { call_id: 'c', name: 'patch', input: 'a' },
  shell_call: { call_id: 'c', action: { commands: ['ls'] } },
  local_shell_call: { call_id: 'c', action: { command: ['ls'] } },
  apply_patch_call: { call_id: 'c', operation: { type: 'delete_file', path: 'a' } },
  computer_call: { call_id: 'c', action: { type: 'screenshot' } },

  image,
  tool_result: { tool_use_id: 'c', content: 'ok' },
  image_url: { image_url: image.source },
  function_call_output: { call_id: 'c', output: 'ok' },
  custom_tool_call_output: { call_id: 'c', output: 'ok' },
}
const GEMINI_KNOWN = {
  text: { text: 'a' },
  thought: { text: 'hm', thought: true },
  thoughtSignature: { text: 'a', thoughtSignature: 'c2ln' },
  inlineData: { inlineData: { mimeType: 'audio/wav', data: 'AAAA' } },
  fileData: { fileData: { fileUri: 'https://example.com/a.pdf' } },
  functionCall: { functionCall: { name: 'read', args: {} } },
}
const NEWER = { newer: { field: 'kept' } }
const sample = (type) => ({ type, ...KNOWN[type], ...NEWER })
const geminiSample = (key) => ({ ...(GEMINI_KNOWN[key] ?? { [key]: { name: 'kept' } }), ...NEWER })

const said = { type: 'message', ...KNOWN.message }
const APIS = {
  anthropic: {
    path: '/messages',
    list: 'messages',
    answer: (items) => ({ content: items[0].content, stop_reason: 'end_turn' }),
  },
  responses: { path: '/responses', list: 'input', answer: (output) => ({ output }) },
  openai: { path: '/chat/completions', list: 'messages' },
  gemini: {
    path: '/models/m:generateContent',
    list: 'contents',
    answer: ([content]) => ({ candidates: [{ content }] }),
  },
}

const hasContent = (block) =>
  block.text || block.redacted || block.arguments || block.url || block.blob || JSON.stringify(block).includes('kept')

describe('in an answer', () => {
  test.each([
    ...declared(ANTHROPIC, 'BetaContentBlock').map((type) => [
      'anthropic',
      type,
      [{ role: 'assistant', content: [sample(type)] }],
    ]),
    ...declared(RESPONSES, 'ResponseOutputItem').map((type) => ['responses', type, [sample(type), said]]),
    ...GEMINI_PARTS.map((key) => ['gemini', key, [{ role: 'model', parts: [geminiSample(key)] }]]),
  ])('%s: %s', async (format, type, items) => {
    const session = await (await tempStore()).create('s')
    session.startTurn('q')
    session.startStep()
    for (const call of session.reply(APIS[format].answer(items))) await session.runTool(call, () => 'ok')
    session.endStep()
    session.startStep()
    const [block] = session.deriveMessages()[1].content
    const sent = (await session.request(format))[APIS[format].list]
    expect(hasContent(block)).toBeTruthy()
    expect(sent.slice(1, 1 + items.length)).toEqual(items)
    if (block.type === 'tool-call' && format === 'responses')
      expect(sent.at(-1)).toMatchObject({ type: `${type}_output` })
  })
})

async function recorded(format, body, response) {
  const store = await tempStore()
  const recorder = await record(store, 'run', { fetch: async () => response })
  const text = await (await post(recorder.fetch, APIS[format].path, body)).text()
  await recorder.close()
  return { store, text, log: await store.get('run') }
}

describe('in a request', () => {
  const user = (part) => ({ role: 'user', content: [part] })
  const outputs = {
    shell_call_output: [{ stdout: 'ok' }],
    local_shell_call_output: 'ok',
    apply_patch_call_output: 'ok',
  }

  test.each([
    ...declared(ANTHROPIC, 'BetaContentBlockParam').map((type) => ['anthropic', type, user(sample(type))]),
    ...declared(RESPONSES, 'ResponseInputItem').map((type) => [
      'responses',
      type,
      { output: outputs[type], ...sample(type), ...(type === 'additional_tools' && { role: 'developer' }) },
    ]),
    ...declared(RESPONSES, 'ResponseInputContent').map((type) => [
      'responses',
      type,
      user({ ...sample(type), text: 'a' }),
    ]),
    ...declared(CHAT, 'ChatCompletionContentPart').map((type) => ['openai', type, user(sample(type))]),
    ...declared(CHAT, 'ChatCompletionMessageParam', 'role').map((role) => [
      'openai',
      role,
      { role, name: 'n', content: 'a' },
    ]),
    ...GEMINI_PARTS.map((key) => [
      'gemini',
      key,
      {
        role: 'user',
        parts: [key === 'functionResponse' ? { [key]: { name: 'f', response: { kept: 1 } } } : geminiSample(key)],
      },
    ]),
  ])('%s: %s', async (format, type, item) => {
    const first = format === 'gemini' ? { role: 'user', parts: [{ text: 'q' }] } : { role: 'user', content: 'q' }
    const items = JSON.parse(
      JSON.stringify([
        first,
        type === 'computer_call_output' ? { ...item, output: { image_url: image.source.url } } : item,
      ]),
    )
    const { log } = await recorded(format, { [APIS[format].list]: items }, new Response(null, { status: 500 }))
    expect(hasContent((await log.messages())[1].content[0])).toBeTruthy()
    expect((await log.request({ at: '1.1', format }))[APIS[format].list]).toEqual(items)
  })
})

describe('in a stream', () => {
  const sse = (events) => events.map((data) => `data: ${JSON.stringify(data)}\n\n`).join('')

  async function streamed(format, events) {
    const body = { stream: true, [APIS[format].list]: [{ role: 'user', content: 'q' }] }
    const { store, log } = await recorded(
      format,
      body,
      new Response(sse(events), { headers: { 'content-type': 'text/event-stream' } }),
    )
    const replayer = await replay(store, 'run')
    expect(await (await post(replayer.fetch, APIS[format].path, body)).text()).toBe(sse(events))
    await replayer.close()
    return (await log.messages())[1]?.content
  }

  const ENDS = /^(response\.(completed|incomplete|failed)|error)$/

  test.each(declared(RESPONSES, 'ResponseStreamEvent'))(
    'responses: %s replays, and the answer is whole',
    async (type) => {
      const response = { status: type.split('.').at(-1), output: [said] }
      const events = [
        { type, delta: 'a', ...NEWER },
        { type: 'response.completed', response: { output: [said] } },
      ]
      const content = await streamed('responses', ENDS.test(type) ? [{ type, response, ...NEWER }] : events)
      expect(content).toEqual(
        /failed$|^error/.test(type) && ENDS.test(type) ? undefined : [{ type: 'text', text: 'a' }],
      )
    },
  )

  const DELTAS = {
    text_delta: [{ type: 'text', text: '' }, { text: 'kept' }],
    input_json_delta: [{ type: 'tool_use', id: 'c', name: 'f', input: {} }, { partial_json: '{"a":"kept"}' }],
    citations_delta: [{ type: 'text', text: 'a' }, { citation: { cited_text: 'kept' } }],
    thinking_delta: [{ type: 'thinking', thinking: '', signature: 's' }, { thinking: 'kept' }],
    signature_delta: [{ type: 'thinking', thinking: 'hm' }, { signature: 'kept' }],
    compaction_delta: [{ type: 'compaction' }, { content: 'kept' }],
  }

  test.each(declared(ANTHROPIC, 'BetaRawContentBlockDelta'))('anthropic: %s replays, and goes back', async (type) => {
    const [block, delta] = DELTAS[type]
    const fields = {
      message_start: { message: { content: [] } },
      content_block_start: { content_block: block },
      content_block_delta: { delta: { type, ...delta } },
      content_block_stop: {},
      message_delta: { delta: { stop_reason: 'end_turn' } },
      message_stop: {},
    }
    expect(declared(ANTHROPIC, 'BetaRawMessageStreamEvent').toSorted()).toEqual(Object.keys(fields).toSorted())
    const events = Object.entries(fields).map(([name, own]) => ({ type: name, index: 0, ...own }))
    expect(await streamed('anthropic', events)).toHaveLength(1)
    const session = await (await tempStore()).create('s')
    session.startTurn('q')
    session.startStep()
    for (const event of events) session.chunk(event)
    for (const call of session.reply()) await session.runTool(call, () => 'ok')
    expect(JSON.stringify((await session.request('anthropic')).messages[1])).toContain('kept')
  })
})

import { expect, test } from 'vitest'
import { deriveMessages } from '../src/index.ts'
import {
  APPEND,
  eventsOf,
  messagesOf,
  scriptedSession,
  tempStore,
  text,
  texts,
  toolCall,
  userMessage,
} from './support/index.js'

test('a position is a seq, a step or a checkpoint, for the lazy reader and the pure function alike', async () => {
  const store = await tempStore({ segmentBytes: 500 })
  await scriptedSession(store, 's', ['one'])
  const session = await store.open('s')
  session.checkpoint('calm')
  session.startTurn('two')
  session.startStep()
  await session.request()
  session.fail(new Error('too long'), 400)
  session.compact('summary', { keep: 1 })
  await session.request()
  session.reply('ok')
  session.endStep()
  session.startStep()
  session.inject('never answered', 'memory')
  await session.close()
  const events = await eventsOf(store, 's')
  const first = ['one', 'Let me look+read', 'contents for one', 'done: one']
  const cases = [
    [-1, []],
    [2, ['one']],
    ['1.2', first.slice(0, 3)],
    ['calm', first],
    ['2.1', ['summary', 'two']],
    ['2.2', ['summary', 'two', 'ok', 'never answered']],
  ]
  for (const [at, expected] of cases) {
    expect([texts(await messagesOf(store, 's', at)), texts(deriveMessages(events, at))], `at ${at}`).toEqual([
      expected,
      expected,
    ])
  }
  await expect(messagesOf(store, 's', '2.9')).rejects.toThrow(/steps 2.1 to 2.2/)
  await expect(messagesOf(store, 's', 'nope')).rejects.toThrow(/checkpoints calm/)
  await expect(messagesOf(store, 's', 2.1)).rejects.toThrow(/pass a string/)
  await expect(messagesOf(store, 's', 999)).rejects.toMatchObject({ code: 'INVALID_POSITION' })
})

async function richSession() {
  const store = await tempStore()
  const session = await store.create('s')
  const blob = session.putBlob(Buffer.from('png'), 'image/png')
  const tools = [{ name: 'read', description: 'Reads', parameters: { type: 'object' } }]
  session.configure({
    config: { provider: 'deepseek', model: 'm', maxTokens: 9, stop: ['END'] },
    system: 'Be brief.',
    tools,
  })
  session.startTurn([...text('look \ud83d'), { type: 'image', blob }])
  session.startStep()
  const thoughts = [
    { type: 'reasoning', text: 'plain' },
    { type: 'reasoning', text: 'signed', signature: 'sig' },
  ]
  const calls = session.reply([...thoughts, toolCall('a', 'read', '{"path":"x"}'), toolCall('b')])
  await session.runTool(calls[0], () => [{ type: 'image', blob }])
  session.inject('reminder', 'hooks')
  await session.runTool(calls[1], () => Promise.reject(new Error('no such file')))
  session.endStep()
  session.startStep()
  return { store, session }
}

test('a request renders for OpenAI Chat Completions', async () => {
  const { store, session } = await richSession()
  const image = { type: 'image_url', image_url: { url: 'data:image/png;base64,cG5n' } }
  const call = (id, args) => ({ id, type: 'function', function: { name: 'read', arguments: args } })
  const body = await session.request('openai')
  expect(body).toEqual({
    model: 'm',
    max_tokens: 9,
    stop: ['END'],
    tools: [{ type: 'function', function: { name: 'read', description: 'Reads', parameters: { type: 'object' } } }],
    messages: [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: [...text('look \ufffd'), image] },
      {
        role: 'assistant',
        content: null,
        reasoning_content: 'plain',
        tool_calls: [call('a', '{"path":"x"}'), call('b', '{}')],
      },
      { role: 'tool', tool_call_id: 'a', content: '[image follows]' },
      { role: 'tool', tool_call_id: 'b', content: 'no such file' },
      { role: 'user', content: [image] },
      { role: 'user', content: 'reminder' },
    ],
  })
  const log = await store.get('s')
  expect(await log.request({ at: '1.2', format: 'openai' })).toEqual(body)
  expect(await log.request({ at: '1.2' })).toMatchObject({
    fidelity: 'exact',
    system: 'Be brief.',
    tools: [{ name: 'read' }],
  })
})

test('a request renders for Anthropic Messages', async () => {
  const { session } = await richSession()
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'cG5n' } }
  const use = (id, input) => ({ type: 'tool_use', id, name: 'read', input })
  expect(await session.request('anthropic')).toEqual({
    model: 'm',
    max_tokens: 9,
    stop_sequences: ['END'],
    system: 'Be brief.',
    tools: [{ name: 'read', description: 'Reads', input_schema: { type: 'object' } }],
    messages: [
      { role: 'user', content: [...text('look \ufffd'), image] },
      {
        role: 'assistant',
        content: [{ type: 'thinking', thinking: 'signed', signature: 'sig' }, use('a', { path: 'x' }), use('b', {})],
      },
      {
        role: 'user',
        content: [
          { type: 'tool_result', tool_use_id: 'a', content: [image] },
          { type: 'tool_result', tool_use_id: 'b', content: text('no such file'), is_error: true },
          ...text('reminder'),
        ],
      },
    ],
  })
})

test('history with unpaired calls and results still renders as providers demand', async () => {
  const store = await tempStore()
  const at = { turn: 1, step: 1 }
  const message = (role, content, more) => ({ id: role, role, content, source: { kind: role }, ...more })
  const seed = [
    { type: 'assistant/message', data: { ...at, message: message('assistant', [toolCall('lost')]) }, ...APPEND },
    { type: 'user/message', data: { ...userMessage('relay'), content: [toolCall('quoted')] }, ...APPEND },
    {
      type: 'tool/result',
      data: { ...at, message: message('tool', text('stray'), { toolCallId: 'other' }) },
      ...APPEND,
    },
  ]
  await store.create('s', { seed })
  const log = await store.get('s')
  const { messages } = await log.request({ format: 'openai' })
  expect(messages.map(({ role, tool_call_id: id }) => id ?? role)).toEqual(['assistant', 'lost', 'user', 'user'])
  expect(await log.request()).toMatchObject({
    fidelity: 'incomplete',
    reasons: [expect.stringContaining('no request header')],
  })
})

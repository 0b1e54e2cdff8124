// The recorded session of the golden store. The provider is a script, and nothing reaches a network.
import { record } from '../../dist/index.js'

const frames = (...events) =>
  new Response(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''), {
    headers: { 'content-type': 'text/event-stream' },
  })
const call = { type: 'tool_use', id: 't1', name: 'price', input: { of: 'tea' } }
const answer = { id: 'm', type: 'message', role: 'assistant', usage: { input_tokens: 9, output_tokens: 3 } }
const RESPONSES = [
  Response.json({ input_tokens: 9 }),
  Response.json({ ...answer, content: [call], stop_reason: 'tool_use' }),
  frames(
    { type: 'message_start', message: { ...answer, content: [] } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    ...['$3', ' a cup.'].map((text) => ({
      type: 'content_block_delta',
      index: 0,
      delta: { type: 'text_delta', text },
    })),
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 4 } },
    { type: 'message_stop' },
  ),
]

/** Returns the bodies of the model calls. */
export async function recordGolden(store) {
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAEC' } }
  const prompt = { role: 'user', content: [{ type: 'text', text: 'What does this cost?' }, image] }
  const tools = [{ name: 'price', input_schema: { type: 'object' } }]
  const first = { model: 'script-1', max_tokens: 64, system: 'Be brief.', tools, messages: [prompt] }
  const results = [
    { type: 'tool_result', tool_use_id: 't1', content: '$3' },
    { type: 'text', text: 'Per cup?', cache_control: { type: 'ephemeral' } },
  ]
  const messages = [prompt, { role: 'assistant', content: [call] }, { role: 'user', content: results }]
  const second = { ...first, stream: true, metadata: { user_id: '$me' }, messages }

  const recorder = await record(store, 'recorded', { fetch: async () => RESPONSES.shift() })
  const post = async (path, body) =>
    (await recorder.fetch(`http://127.0.0.1:1/v1/${path}`, { method: 'POST', body: JSON.stringify(body) })).text()
  await post('messages/count_tokens', first)
  await post('messages', first)
  await post('messages', second)
  await recorder.close()
  return [first, second]
}

import { once } from 'node:events'
import { createServer } from 'node:http'
import { LLMock } from '@copilotkit/aimock'
import { onTestFinished } from 'vitest'

export const ANSWER = 'Both are sunny. 两地都是晴天。'

/** A local provider that we did not write, scripted for the agents in agents.js. */
export async function weatherProvider() {
  const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 6, logLevel: 'silent' })
  const results = (request) => request.messages.filter(({ role }) => role === 'tool').length
  const call = (city) => ({ name: 'weather', arguments: JSON.stringify({ city }) })
  const usage = {
    prompt_tokens: 30,
    completion_tokens: 7,
    input_tokens: 30,
    output_tokens: 7,
    promptTokenCount: 30,
    candidatesTokenCount: 7,
  }
  mock.on(
    { predicate: (request) => results(request) === 0 },
    {
      toolCalls: [call('Paris'), call('北京')],
      reasoning: 'Two cities, two calls.',
      reasoningSignature: 'c2ln',
      usage,
    },
  )
  mock.on(
    { predicate: (request) => results(request) === 2 },
    { content: 'One more.', toolCalls: [call('Lyon')], usage },
  )
  mock.on({ predicate: () => true }, { content: ANSWER, usage })
  await mock.start()
  let running = true
  const stop = () => running && ((running = false), mock.stop())
  onTestFinished(stop)
  return { mock, url: mock.url, stop }
}

/** A loopback server for what a scripted provider cannot do: stall, break, or watch the log. */
export async function rawServer(handle) {
  const server = createServer(async (request, response) => {
    const chunks = []
    for await (const chunk of request) chunks.push(chunk)
    const bytes = Buffer.concat(chunks)
    handle({ request, response, bytes, body: bytes.toString() })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}

/** A base URL for calls that are answered before they reach any network. */
export const NOWHERE = 'http://127.0.0.1:1/v1'

export const post = (fetch, path, body, init) =>
  fetch(`${NOWHERE}${path}`, { method: 'POST', body: JSON.stringify(body), ...init })
export const completion = (message) =>
  Response.json({ id: 'c', choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason: 'stop' }] })
export const chatCall = (id, args = '{}') => ({ id, type: 'function', function: { name: 'run', arguments: args } })

// A scripted provider for the real agents. No answer here is a real model's.
import { LLMock } from '@copilotkit/aimock'
import { onTestFinished } from 'vitest'
import { rawServer } from '../support/provider.js'

export const SUBTASK = 'SUBTASK: check the plan'

const lastOf = (text, pattern) => [...text.matchAll(pattern)].at(-1)?.[1]

/** The next step of a script, by how many calls have had their results. */
export function answerTo({ messages, tools }, { steps, subagent }) {
  const results = messages.filter(({ role }) => role === 'tool')
  const isSubagent = messages.some(({ role, content }) => role === 'user' && JSON.stringify(content).includes(SUBTASK))
  if (!tools?.length) return { content: 'A plan to finish' }
  let left = results.length
  const step = (isSubagent ? [[subagent]] : steps).find((calls) => (left -= calls.length) < 0)
  if (!step) return { content: isSubagent ? 'The plan is final.' : 'All done.' }
  // As a model would, it names the subagent by the id that the agent made up.
  const agentId = lastOf(JSON.stringify(results), /agent_id\W+([\w-]+)/g)
  return {
    toolCalls: step.map(([name, input]) => ({ name, arguments: JSON.stringify(input).replace('AGENT_ID', agentId) })),
  }
}

/** The mock knows no custom tools, whose input is free text. It is shown their calls as function calls. */
function asFunctionCalls(body) {
  if (!body.includes('"custom_tool_call"')) return body
  const request = JSON.parse(body)
  const input = request.input.map((item) => {
    if (item.type === 'custom_tool_call') return { ...item, type: 'function_call', arguments: '{}' }
    if (item.type !== 'custom_tool_call_output') return item
    const output = typeof item.output === 'string' ? item.output : item.output.map(({ text }) => text).join('\n')
    return { ...item, type: 'function_call_output', output }
  })
  return JSON.stringify({ ...request, input })
}

/** A script gives this as a call's input to have it sent as the free text of a custom tool call. */
export const freeText = (text) => ({ free_text: text })

/** Rewrites a Responses stream, so that each function call that holds `freeText` is a custom tool call. */
function withCustomCalls(stream) {
  if (!stream.includes('free_text')) return stream
  const events = [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data))
  const inputs = new Map(
    events
      .filter(({ type, item }) => type === 'response.output_item.done' && item.arguments?.includes('free_text'))
      .map(({ item }) => [item.id, JSON.parse(item.arguments).free_text]),
  )
  const asCustom = (_key, value) => {
    if (value?.type !== 'function_call' || !inputs.has(value.id)) return value
    const { arguments: soFar, ...call } = value
    return { ...call, type: 'custom_tool_call', input: soFar && inputs.get(call.id) }
  }
  return events
    .flatMap((event) => {
      const { type, item_id, output_index } = event
      const input = inputs.get(item_id)
      if (input === undefined) return [event]
      if (type.endsWith('.delta')) return []
      const place = { item_id, output_index }
      return [
        ...input
          .match(/[^]{1,7}/gu)
          .map((delta) => ({ type: 'response.custom_tool_call_input.delta', ...place, delta })),
        { type: 'response.custom_tool_call_input.done', ...place, input },
      ]
    })
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event, asCustom)}\n\n`)
    .join('')
}

/** `script` is read at each call. Paths are split over the stream's events, and every id is random. */
export async function scriptedProvider(
  script,
  { latencyOf = () => 0, answer: answerOf = answerTo, edit = String } = {},
) {
  const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 7, logLevel: 'silent' })
  mock.on({ predicate: () => true }, (request) => answerOf(request, script))
  await mock.start()
  onTestFinished(() => mock.stop())
  const provider = { requests: [], isStopped: false }
  provider.url = await rawServer(async ({ request, response, bytes }) => {
    const call = { path: request.url, headers: request.headers, bytes }
    provider.requests.push(call)
    if (provider.isStopped) return response.destroy()
    if (request.method !== 'POST') return response.writeHead(request.headers.upgrade ? 426 : 404).end()
    const isZstd = request.headers['content-encoding'] === 'zstd'
    const body = isZstd ? (await import('node:zlib')).zstdDecompressSync(bytes) : bytes
    await new Promise((resolve) => setTimeout(resolve, latencyOf(String(body))))
    const answer = await fetch(mock.url + request.url.replace(/^.*(?=\/v1\/)/, ''), {
      method: 'POST',
      body: asFunctionCalls(body),
    })
    // The mock has no field for a tool's namespace, and a finish reason that Gemini lacks.
    const namespace = body.includes('"name":"collaboration"') ? 'collaboration' : 'multi_agent_v1'
    const text = edit(withCustomCalls(await answer.text()))
      .replace(/"name":"(spawn|wait)_agent"/g, `$&,"namespace":"${namespace}"`)
      .replaceAll('"name":"sleep"', '$&,"namespace":"clock"')
      .replaceAll('"FUNCTION_CALL"', '"STOP"')
    call.answer = text
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') }).end(text)
  })
  return provider
}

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
    const answer = await fetch(mock.url + request.url.replace(/^.*(?=\/v1\/)/, ''), { method: 'POST', body })
    // The mock has no field for a tool's namespace, and a finish reason that Gemini lacks.
    const namespace = body.includes('"name":"collaboration"') ? 'collaboration' : 'multi_agent_v1'
    const text = edit(await answer.text())
      .replace(/"name":"(spawn|wait)_agent"/g, `$&,"namespace":"${namespace}"`)
      .replaceAll('"name":"sleep"', '$&,"namespace":"clock"')
      .replaceAll('"FUNCTION_CALL"', '"STOP"')
    call.answer = text
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') }).end(text)
  })
  return provider
}

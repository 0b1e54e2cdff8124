// Records the example agent against a scripted provider: node test/tools/record-weather.js fixtures/weather
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { LLMock } from '@copilotkit/aimock'

const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 6, latency: 30 })
const toolCalls = ['Paris', 'Oslo'].map((city) => ({ name: 'temperature', arguments: JSON.stringify({ city }) }))
mock.on({ predicate: ({ messages }) => messages.at(-1).role === 'user' }, { toolCalls })
mock.on({ predicate: () => true }, { content: 'Yes: Paris is at 18 °C and Oslo at 7 °C.' })
await mock.start()
const args = ['bin/dsl.js', 'record', process.argv[2], '--upstream', mock.url, '--', 'node', 'docs/examples/agent.mjs']
await once(
  spawn(process.execPath, args, { stdio: 'inherit', env: { ...process.env, OPENAI_API_KEY: 'scripted' } }),
  'exit',
)
await mock.stop()

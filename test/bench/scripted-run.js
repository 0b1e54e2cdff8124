// A scripted run of a coding agent, in each provider's format: a large system prompt, many tools, and a file read in each step.
import { providerFor } from '../../dist/providers/providers.js'
import { frameText } from '../../dist/replay/response-wire.js'

export const FORMATS = {
  anthropic: { path: '/v1/messages', baseVariable: 'ANTHROPIC_BASE_URL', userAgent: 'claude-cli/2.1.0' },
  openai: { path: '/chat/completions', baseVariable: 'OPENAI_BASE_URL', userAgent: 'opencode/1.2.0' },
  responses: { path: '/responses', baseVariable: 'OPENAI_BASE_URL', userAgent: 'codex_exec/0.100.0' },
}

const WORDS = 'order price total user cart item name count index value result state retry limit queue draft'.split(' ')
const word = (at) => WORDS[Math.imul(at, 2654435761) >>> 28]

function filled(chars, line) {
  let text = ''
  for (let at = 0; text.length < chars; at++) text += line(at)
  return text
}

const prose = (seed, chars) => filled(chars, (at) => word(seed + at) + (at % 12 === 11 ? '.\n' : ' '))
const code = (seed, chars) =>
  filled(chars, (at) => `${at + 1}→  const ${word(seed + at)}${at} = find("${word(seed * 7 + at)}", ${seed - at})\n`)

const TOOLS = Array.from({ length: 24 }, (_, at) => ({
  name: at === 0 ? 'Read' : `Tool${at}`,
  description: prose(at, 2000),
  parameters: {
    type: 'object',
    properties: Object.fromEntries(
      ['file_path', 'offset', 'limit', 'mode'].map((name) => [name, { type: 'string', description: prose(at, 100) }]),
    ),
    required: ['file_path'],
  },
}))

const MARK = { cache_control: { type: 'ephemeral' } }
const lastMarked = (list) => list.with(-1, { ...list.at(-1), ...MARK })

const BODIES = {
  anthropic(system, prompt, steps) {
    const messages = [
      { role: 'user', content: [{ type: 'text', text: prompt }] },
      ...steps.flatMap(({ id, text, input, result }) => [
        {
          role: 'assistant',
          content: [
            { type: 'text', text },
            { type: 'tool_use', id, name: 'Read', input },
          ],
        },
        { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: result }] },
      ]),
    ]
    return {
      max_tokens: 32_000,
      messages: messages.map((one, at) =>
        at < messages.length - 2 ? one : { ...one, content: lastMarked(one.content) },
      ),
      system: [{ type: 'text', text: system, ...MARK }],
      tools: TOOLS.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    }
  },
  openai: (system, prompt, steps) => ({
    messages: [
      { role: 'system', content: system },
      { role: 'user', content: prompt },
      ...steps.flatMap(({ id, text, input, result }) => [
        {
          role: 'assistant',
          content: text,
          tool_calls: [{ id, type: 'function', function: { name: 'Read', arguments: JSON.stringify(input) } }],
        },
        { role: 'tool', tool_call_id: id, content: result },
      ]),
    ],
    tools: TOOLS.map((tool) => ({ type: 'function', function: tool })),
  }),
  responses: (system, prompt, steps) => ({
    instructions: system,
    input: [
      { type: 'message', role: 'user', content: [{ type: 'input_text', text: prompt }] },
      ...steps.flatMap(({ id, text, input, result }) => [
        { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] },
        { type: 'function_call', call_id: id, name: 'Read', arguments: JSON.stringify(input) },
        { type: 'function_call_output', call_id: id, output: result },
      ]),
    ],
    tools: TOOLS.map((tool) => ({ type: 'function', ...tool })),
    store: false,
  }),
}

function stepAt(at, cwd) {
  return {
    id: `call_${String(at).padStart(20, '0')}`,
    text: `Step ${at}: ${prose(at, 200)}`,
    input: { file_path: `${cwd}/src/${word(at)}-${at}.js` },
  }
}

/** The body of each request. With `context`, the history is summarised each time that it has that many steps. */
export function* requests({ format, steps: count, resultChars, context = Infinity }, cwd) {
  const system = `You work in ${cwd}.\n${prose(0, 20_000)}`
  let [prompt, steps] = ['Read the project.', []]
  for (let at = 0; at < count; at++) {
    yield JSON.stringify({ model: 'script-1', ...BODIES[format](system, prompt, steps), stream: true })
    steps.push({ ...stepAt(at, cwd), result: code(at, resultChars) })
    if (steps.length === context) [prompt, steps] = [`So far, to step ${at}: ${prose(at, 1000)}`, steps.slice(-1)]
  }
}

/** The provider's stream for a step. */
export function answerAt(at, format, cwd) {
  const { id, text, input } = stepAt(at, cwd)
  const content = [
    { type: 'text', text },
    { type: 'tool-call', id, name: 'Read', arguments: JSON.stringify(input) },
  ]
  const usage = { inputTokens: 1000, outputTokens: 80 }
  const answer = { id: `answer_${at}`, model: 'script-1', content, usage, finish: 'tool-calls' }
  const frames = providerFor(format).encodeStream(answer, (whole) => whole.match(/[^]{1,16}/g))
  return frames.map(frameText).join('')
}

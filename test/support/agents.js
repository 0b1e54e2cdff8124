// The same small agent on each real SDK. As a program: node agents.js CLIENT
import { fileURLToPath } from 'node:url'

export const WORDS = {
  system: 'You are a careful weather assistant who always answers briefly.',
  description: 'Looks up the current weather in one city',
  result: 'sunny with a light breeze',
}
const PROMPT = 'Weather in Paris and 北京?'
const parameters = {
  type: 'object',
  properties: { city: { type: 'string' } },
  required: ['city'],
  additionalProperties: false,
}
const lookUp = (words, { city }) => words.tool?.('weather', { city }) ?? `${city} is ${words.result} today`

async function loop(next) {
  const deltas = []
  for (;;) {
    const { text, usage, more } = await next(deltas)
    if (!more) return { text, usage, deltas }
  }
}

async function drain(stream, deltas) {
  for await (const event of stream) deltas.push(structuredClone(event))
  return stream
}

async function vercel(model, { stream, words }) {
  const { generateText, jsonSchema, stepCountIs, streamText, tool } = await import('ai')
  const weather = tool({
    description: words.description,
    inputSchema: jsonSchema(parameters),
    execute: (input) => lookUp(words, input),
  })
  const call = {
    model,
    system: words.system,
    prompt: PROMPT,
    tools: { weather },
    stopWhen: stepCountIs(5),
    maxOutputTokens: 200,
  }
  const result = stream ? streamText(call) : await generateText(call)
  const deltas = []
  for await (const part of stream ? result.fullStream : []) {
    if (part.type === 'error') throw part.error
    if (part.type.endsWith('-delta')) deltas.push(part.text ?? part.delta)
  }
  return { text: await result.text, usage: (await result.totalUsage).totalTokens, deltas }
}

export const AGENTS = {
  async 'openai chat'({ stream, words }, settings) {
    const client = new (await import('openai')).default(settings)
    const messages = [
      { role: 'system', content: words.system },
      { role: 'user', content: PROMPT },
    ]
    const body = {
      model: 'deepseek-reasoner',
      messages,
      tools: [{ type: 'function', function: { name: 'weather', description: words.description, parameters } }],
    }
    return loop(async (deltas) => {
      const { choices, usage } = await (stream
        ? (
            await drain(client.chat.completions.stream({ ...body, stream_options: { include_usage: true } }), deltas)
          ).finalChatCompletion()
        : client.chat.completions.create(body))
      const calls = choices[0].message.tool_calls ?? []
      messages.push(
        choices[0].message,
        ...calls.map((call) => ({
          role: 'tool',
          tool_call_id: call.id,
          content: lookUp(words, JSON.parse(call.function.arguments)),
        })),
      )
      return { text: choices[0].message.content, usage, more: calls.length > 0 }
    })
  },
  async 'openai responses'({ stream, words }, settings) {
    const client = new (await import('openai')).default(settings)
    const input = [{ role: 'user', content: PROMPT }]
    const body = {
      model: 'gpt-5',
      instructions: words.system,
      input,
      tools: [{ type: 'function', name: 'weather', description: words.description, parameters }],
    }
    return loop(async (deltas) => {
      const {
        output,
        usage,
        output_text: text,
      } = await (stream
        ? (await drain(client.responses.stream(body), deltas)).finalResponse()
        : client.responses.create(body))
      const calls = output.filter(({ type }) => type === 'function_call')
      input.push(
        ...output,
        ...calls.map((call) => ({
          type: 'function_call_output',
          call_id: call.call_id,
          output: lookUp(words, JSON.parse(call.arguments)),
        })),
      )
      return { text, usage, more: calls.length > 0 }
    })
  },
  async anthropic({ stream, words }, settings) {
    const client = new (await import('@anthropic-ai/sdk')).default(settings)
    const messages = [{ role: 'user', content: PROMPT }]
    const body = {
      model: 'claude-test',
      max_tokens: 200,
      system: words.system,
      messages,
      tools: [{ name: 'weather', description: words.description, input_schema: parameters }],
    }
    return loop(async (deltas) => {
      const { content, usage } = await (stream
        ? (await drain(client.messages.stream(body), deltas)).finalMessage()
        : client.messages.create(body))
      const results = content
        .filter(({ type }) => type === 'tool_use')
        .map((use) => ({ type: 'tool_result', tool_use_id: use.id, content: lookUp(words, use.input) }))
      messages.push({ role: 'assistant', content }, { role: 'user', content: results })
      return { text: content.at(-1).text, usage, more: results.length > 0 }
    })
  },
  /** The SDK's own chat, which keeps each piece of a stream in its history. */
  async gemini({ stream, words }, { fetch, apiKey, baseURL: baseUrl } = {}) {
    const { GoogleGenAI } = await import('@google/genai')
    const client = new GoogleGenAI({
      apiKey,
      httpOptions: { fetch, baseUrl, retryOptions: { attempts: 2, initialDelay: 0.001 } },
    })
    const tools = [
      { functionDeclarations: [{ name: 'weather', description: words.description, parametersJsonSchema: parameters }] },
    ]
    const chat = client.chats.create({
      model: 'gemini-test',
      config: { systemInstruction: words.system, maxOutputTokens: 200, tools },
    })
    let message = PROMPT
    return loop(async (deltas) => {
      const pieces = stream ? [] : [await chat.sendMessage({ message })]
      for await (const piece of stream ? await chat.sendMessageStream({ message }) : []) pieces.push(piece)
      const parts = pieces.flatMap(({ candidates }) => candidates[0].content.parts)
      if (stream) deltas.push(...parts)
      message = parts.flatMap(({ functionCall: call }) =>
        call
          ? [{ functionResponse: { id: call.id, name: call.name, response: { output: lookUp(words, call.args) } } }]
          : [],
      )
      return {
        text: parts.map(({ text }) => text).join(''),
        usage: pieces.at(-1).usageMetadata,
        more: message.length > 0,
      }
    })
  },
  'vercel openai': async (options, settings) =>
    vercel((await import('@ai-sdk/openai')).createOpenAI(settings)('gpt-5'), options),
  'vercel openai chat': async (options, settings) =>
    vercel((await import('@ai-sdk/openai')).createOpenAI(settings).chat('gpt-4o'), options),
  'vercel anthropic': async (options, settings) =>
    vercel((await import('@ai-sdk/anthropic')).createAnthropic(settings)('claude-sonnet-4-5'), options),
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const words = { ...WORDS, ...JSON.parse(process.env.WORDS ?? '{}') }
  for (const name of process.argv.slice(2)) {
    for (const stream of [true, false]) console.log(JSON.stringify(await AGENTS[name]({ stream, words })))
  }
}

// Compiled against the packed package, beside the real SDKs. Each expected error is a mistake that the types must catch.
import type Anthropic from '@anthropic-ai/sdk'
import type { GoogleGenAI } from '@google/genai'
import {
  bisect,
  changes,
  checkout,
  type ContentBlock,
  diff,
  type Message,
  openStore,
  record,
  type SessionEvent,
} from 'durable-session-log'
import type OpenAI from 'openai'

declare module 'durable-session-log' {
  interface ContentBlockMap {
    citation: { url: string }
  }
  interface UserMessage {
    locale?: string
  }
}

export function narrowing(block: ContentBlock, message: Message, event: SessionEvent): unknown[] {
  // @ts-expect-error: not every block has a text
  const unsure: string = block.text
  const name: string = block.type === 'tool-call' ? block.name : ''
  const url: string = block.type === 'citation' ? block.url : ''
  const callId: string = message.role === 'tool' ? message.toolCallId : ''
  const locale: string | undefined = message.role === 'user' ? message.locale : undefined
  const answered: string = event.type === 'tool/result' ? event.data.message.toolCallId : ''
  return [unsure, name, url, callId, locale, answered]
}

export async function loop(anthropic: Anthropic, openai: OpenAI, { models }: GoogleGenAI): Promise<number | undefined> {
  const store = await openStore()
  await using session = await store.create('run')
  await using _recorder = await record(store, 'taped')
  session.inject([{ type: 'citation', url: 'https://example.com' }], 'retrieval')
  // @ts-expect-error: a misspelt type
  session.inject([{ type: 'txet', text: 'hi' }], 'user')
  // @ts-expect-error: a misspelt field
  session.inject([{ type: 'text', txet: 'hi' }], 'user')
  // @ts-expect-error: a message needs a surfaceOp
  session.append('user/message', { id: 'a', role: 'user', content: [], source: { kind: 'user' } })
  // @ts-expect-error: marks without a surfaceOp
  session.append('user/message', { id: 'a', role: 'user', content: [], source: { kind: 'user' } }, {})
  const prompt = { id: 'a', role: 'system', content: [], source: { kind: 'user' } } as const
  // @ts-expect-error: the role is not this event's
  session.append('user/message', prompt, { surfaceOp: 'append' })

  const messages = await session.request('anthropic')
  const chat = await session.request('openai')
  const responses = await (await store.get('run')).request({ format: 'responses' })
  const answer = await anthropic.messages.create(messages)
  session.reply(answer)
  session.reply(await anthropic.beta.messages.create(messages))
  session.reply(await openai.chat.completions.create(chat))
  session.reply(await openai.responses.create(responses))
  for await (const event of await anthropic.messages.create({ ...messages, stream: true })) session.chunk(event)
  for await (const event of await openai.chat.completions.create({ ...chat, stream: true })) session.chunk(event)
  for await (const event of await openai.responses.create({ ...responses, stream: true })) session.chunk(event)
  session.reply(await anthropic.messages.stream(messages).finalMessage())
  session.reply(await openai.chat.completions.stream(chat).finalChatCompletion())
  session.reply(await openai.responses.stream(responses).finalResponse())
  const gemini = await session.request('gemini')
  const call = { model: 'm', contents: gemini.contents, config: { httpOptions: { extraBody: gemini } } }
  session.reply(await models.generateContent(call))
  for await (const piece of await models.generateContentStream(call)) session.chunk(piece)
  // @ts-expect-error: Anthropic's body
  await openai.chat.completions.create(messages)
  // @ts-expect-error: Anthropic's body
  await openai.responses.create(messages)
  // @ts-expect-error: OpenAI's body
  await anthropic.messages.create(chat)
  // @ts-expect-error: Anthropic's blocks
  session.reply(answer.content)
  // @ts-expect-error: Anthropic's usage
  session.reply('hi', { usage: answer.usage })
  return (await (await store.get('run')).trajectory()).steps[0]?.attempts[0]?.usage?.outputTokens
}

export async function goingBack(): Promise<unknown[]> {
  const [store, place] = [await openStore(), { cwd: '.', env: {} }]
  const { steps, labels } = await changes(store, 'run', { ...place, from: '1.2', patch: true })
  const { head } = await checkout(store, 'run', 'before', { ...place, at: '1.9' })
  const { status } = await bisect(store, 'run', { ...place, command: ['npm', 'test'] })
  const { a, files } = await diff(await store.get('run'), await store.get('retry'), { patch: true })
  // @ts-expect-error: there is no such outcome
  const isGreen = a.test?.outcome === 'green'
  return [steps[0]?.files[0]?.calls[0]?.name, labels?.unknown, head, status === 'found', files?.changes, isGreen]
}

// An import of the real opencode's database while it runs, and of its export, beside the bytes that it sent.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { importFiles, stats } from '../../src/index.ts'
import { blobRef } from '../../src/io/hash.ts'
import { decodeRequest } from '../../src/providers/decode-request.ts'
import { duckdbUsage } from '../support/duckdb.js'
import { eventsOf, findingsOf, messagesOf, parseLines, tempStore } from '../support/index.js'
import { AGENTS, laptop, PROMPT } from './machine.js'
import { answerTo, scriptedProvider } from './provider.js'

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

const bash = (command) => ['bash', { command, description: 'Run it' }]

/** Every answer starts with a thought that has the number of its request. */
function talker() {
  let count = 0
  return (request, script) => {
    const usage = { input_tokens: 1000 + ++count, output_tokens: count }
    const said = JSON.stringify(request.messages.findLast(({ role }) => role === 'user'))
    const talk = { content: `Answer ${count}`, reasoning: `Thought ${count}`, usage }
    if (!request.tools?.length) return talk
    const mark = /Wait in (\w+)/.exec(said)?.[1]
    if (!mark && said.includes('Refuse'))
      return { error: { message: 'Refused.', type: 'invalid_request_error' }, status: 400 }
    if (!mark) return said.includes('Later') ? talk : { ...talk, ...answerTo(request, script) }
    const [name, input] = bash(`echo waiting; touch ${mark}; while [ -e ${mark} ]; do sleep 0.1; done`)
    return { ...talk, toolCalls: [{ name, arguments: JSON.stringify(input) }] }
  }
}

/** opencode's own server, through which its terminal and its desktop app do all that a person can do. */
async function serve({ cwd, env }) {
  const child = spawn('opencode', ['serve', '--pure', '--hostname', '127.0.0.1', '--port', '0'], { cwd, env })
  onTestFinished(() => void child.kill('SIGKILL'))
  let printed = ''
  child.stdout.on('data', (data) => (printed += data))
  const url = await vi.waitUntil(() => /http:\S+(?=\s)/.exec(printed)?.[0], 30_000)
  const call = async (path, body = {}, method = 'POST') => {
    const response = await fetch(`${url}/session${path}`, {
      method,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    })
    expect(response.status, path).toBe(200)
    return response.json()
  }
  return { call, kill: () => (child.kill('SIGKILL'), once(child, 'exit')) }
}

/** What a model reads of a message. Gemini's format has no ids for calls, and only Anthropic's has a flag for errors. */
function read(format) {
  const block = ({ type, text, name, arguments: input, id, blob, signature, encrypted }) =>
    blob ? { type, blob } : { type, text, name, input, signature, encrypted, id: format === 'gemini' ? undefined : id }
  return ({ role, content, toolCallId, isError }) => ({
    role,
    content: content.map(block),
    toolCallId: format === 'gemini' ? undefined : toolCallId,
    isError: format === 'anthropic' && isError === true,
  })
}

function sentMessages(format, bytes) {
  const { messages } = decodeRequest(format, JSON.parse(bytes), { blob: blobRef })
  // The AI SDK gives Gemini each result as an object with the tool's name.
  const unwrapped = (block) => (block.type === 'text' ? { ...block, text: JSON.parse(block.text).content } : block)
  return messages
    .filter(({ role }) => role !== 'system' && role !== 'developer')
    .map((one) => (format === 'gemini' && one.role === 'tool' ? { ...one, content: one.content.map(unwrapped) } : one))
}

/** Providers take a run of messages in one role as one. Two of the formats also join the texts of an answer. */
function joined(messages, format) {
  const runs = []
  for (const message of messages.map(read(format))) {
    if (message.role === 'tool' || runs.at(-1)?.role !== message.role) runs.push({ ...message, content: [] })
    const { content } = runs.at(-1)
    const joinsTexts = message.role === 'assistant' && (format === 'openai' || format === 'gemini')
    for (const block of message.content) {
      if (joinsTexts && block.type === 'text' && content.at(-1)?.type === 'text') content.at(-1).text += block.text
      else content.push(block)
    }
  }
  return runs
}

const compatible = { npm: '@ai-sdk/openai-compatible', models: { small: {}, large: {} } }

test.each([
  ['anthropic', 'anthropic', ['claude-sonnet-4-6', 'claude-opus-4-6']],
  ['responses', 'openai', ['gpt-5.4', 'gpt-5.5']],
  ['gemini', 'google', ['gemini-3-flash-preview', 'gemini-3.1-pro-preview']],
  ['openai', 'gateway', ['small', 'large']],
])(
  'with the %s format, every step of the import is what was sent',
  async (format, providerID, models) => {
    const script = {}
    const provider = await scriptedProvider(script, { answer: talker() })
    const options = { baseURL: `${provider.url}/${format === 'gemini' ? 'v1beta' : 'v1'}`, apiKey: 'dummy' }
    const config = {
      provider: { [providerID]: { ...(format === 'openai' && compatible), options } },
      compaction: { prune: true },
    }
    const machine = laptop(AGENTS.opencode, provider, {
      files: { '.config/opencode/opencode.json': JSON.stringify(config) },
    })
    const inProject = (name) => join(machine.cwd, name)
    // The import cannot know what opencode does with an image for a model that is not in its catalogue, and says so.
    const hasImages = format !== 'openai'
    fs.writeFileSync(inProject('pixel.png'), Buffer.from(PIXEL, 'base64'))
    Object.assign(script, AGENTS.opencode.script(inProject('plan.txt')))
    script.steps.unshift(
      [
        bash('false'),
        ...(hasImages ? ['none', 'pixel.png'] : ['none']).map((name) => ['read', { filePath: inProject(name) }]),
      ],
      // These are long enough to be pruned. opencode may lose the end of an output if the command exits at once.
      [1, 2, 3, 4, 5, 6].map((n) => bash(`seq -f '%040g ${n}' 3000; sleep 1`)),
    )

    const database = join(machine.home, '.local/share/opencode/opencode.db')
    const [mirror, whole, exported] = [await tempStore(), await tempStore(), await tempStore()]
    let server = await serve(machine)
    let model = { providerID, modelID: models[0] }
    const { id } = await server.call('')
    const mirrored = async () => {
      for (const { status, differsFrom } of await importFiles(mirror, [database]))
        expect({ status, differsFrom }).toEqual({ status: expect.not.stringMatching('failed') })
    }
    const act = async (path, body, method) => {
      const result = await server.call(path, body, method)
      await mirrored()
      return result
    }
    const say = (text, more = [], session = id) =>
      act(`/${session}/message`, { model, parts: [{ type: 'text', text }, ...more] })
    const interrupted = async (mark, stop) => {
      const saying = server.call(`/${id}/message`, { model, parts: [{ type: 'text', text: `Wait in ${mark}` }] })
      saying.catch(() => {})
      await vi.waitUntil(() => fs.existsSync(inProject(mark)), 20_000)
      await mirrored()
      await stop(saying)
      fs.rmSync(inProject(mark))
    }

    await say(PROMPT)
    await say('Later, with files.', [
      ...(hasImages
        ? [{ type: 'file', mime: 'image/png', filename: 'a.png', url: `data:image/png;base64,${PIXEL}` }]
        : []),
      { type: 'file', mime: 'text/plain', filename: 'notes.txt', url: `file://${inProject('notes.txt')}` },
    ])
    await act(`/${id}/shell`, { agent: 'build', model, command: 'echo typed' })
    const undone = await say('Later, to be undone.')
    await act(`/${id}/revert`, { messageID: undone.info.parentID })
    expect(
      JSON.stringify(await messagesOf(mirror, (await mirror.list()).find(({ subagentOf }) => !subagentOf).id)),
    ).not.toContain('undone')
    await act(`/${id}/unrevert`)
    await say('Later, also to be undone.')
    await act(`/${id}/revert`, { messageID: undone.info.parentID })
    await say('Refuse this.')
    await interrupted('stopped', (saying) => server.call(`/${id}/abort`).then(() => saying))
    await interrupted('killed', () => server.kill())
    server = await serve(machine)
    model = { providerID, modelID: models[1] }
    await say('Later, to another model.')
    await act(`/${id}/summarize`, model)
    await say('Later, after the summary.')
    const fork = await act(`/${id}/fork`)
    await say('Later, in the fork.', [], fork.id)
    await act(`/${id}`, { title: 'The launch' }, 'PATCH')

    const { stdout } = await machine.dsl('import', '--store', whole.dir, '--json')
    const results = parseLines(stdout)
    expect(results.map(({ status, notes }) => [status, notes])).toEqual(Array(3).fill(['imported', []]))
    const file = join(machine.root, 'export.json')
    // opencode may exit before a pipe has taken all of a long export.
    await machine.run(['sh', '-c', `opencode export ${id} > ${file}`])
    expect(await importFiles(exported, [file])).toMatchObject([{ id: results[0].id, status: 'imported', notes: [] }])

    const calls = provider.requests.filter(({ bytes }) => JSON.parse(bytes).tools)
    for (const store of [whole, mirror, exported]) {
      const compared = new Set()
      for (const session of await store.list()) {
        const [log, events] = [await store.get(session.id), await eventsOf(store, session.id)]
        for (const { type, seq, data } of events) {
          if (
            data.copied ||
            (type !== 'assistant/message' && type !== 'request/failed') ||
            data.message?.source.kind === 'compaction'
          )
            continue
          const [attempt] = (await log.trajectory({ at: seq })).attempts.filter(({ endSeq }) => endSeq === seq)
          if (!attempt) continue
          const rebuilt = joined(await log.messages({ at: attempt.requestSeq }), format)
          const call =
            type === 'request/failed'
              ? calls.find(({ answer }) => answer.includes('Refused.'))
              : provider.requests[Number(data.message.content[0].text.split(' ')[1]) - 1]
          expect(rebuilt, `${session.id} at ${seq}`).toEqual(joined(sentMessages(format, call.bytes), format))
          compared.add(call)
        }
      }
      if (store !== exported) expect(compared.size).toBe(calls.length)
    }
    const [main, subagent, forked] = results.map((result) => result.id)
    for (const store of [whole, mirror]) {
      expect(await findingsOf(store)).toEqual([])
      expect(await store.list()).toEqual(
        expect.arrayContaining([
          expect.objectContaining({ id: main, title: 'The launch', agent: 'opencode', project: machine.cwd }),
          expect.objectContaining({ id: subagent, subagentOf: main }),
          expect.objectContaining({ id: forked, meta: expect.objectContaining({ forkOf: { session: main } }) }),
        ]),
      )
      const { total } = await stats(store)
      expect(total).toMatchObject({ usage: await duckdbUsage(store), modelCalls: calls.length, modelErrors: 1 })
      expect((await (await store.get(main)).trajectory()).compactions).toHaveLength(1)
    }
    expect((await stats(mirror)).total.usage).toEqual((await stats(whole)).total.usage)
    expect(await messagesOf(exported, main)).toEqual(await messagesOf(whole, main))
    const saved = (await eventsOf(whole, main)).map(({ data }) => data).filter(({ savedOutput }) => savedOutput)
    expect(saved).toHaveLength(6)
    for (const { savedOutput, meta } of saved)
      expect(savedOutput).toEqual(blobRef(fs.readFileSync(meta.outputPath), 'text/plain'))
    expect(calls.some(({ bytes }) => bytes.includes('[Old tool result content cleared]'))).toBe(true)
    expect(calls.at(-1).bytes.includes('to another model')).toBe(true)
  },
  120_000,
)

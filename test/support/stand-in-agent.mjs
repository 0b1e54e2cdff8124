#!/usr/bin/env node
// A small coding agent that stands in for Claude Code in the quick tests. It has its command name and its tools' names.
// Without -p it reads more prompts from stdin, one a line. With --resume it goes on from a transcript, and adds to that.
// test/agents runs the real agents.
import { spawn, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { basename } from 'node:path'
import { createInterface } from 'node:readline'

const args = process.argv.slice(2)
const instructions = fs.existsSync('CLAUDE.md') ? fs.readFileSync('CLAUDE.md', 'utf8') : ''
const system = `You work in ${process.cwd()}.\n${instructions}`

const TOOLS = {
  Bash({ command, run_in_background: inBackground }) {
    if (inBackground) {
      spawn('sh', ['-c', command], { detached: true, stdio: 'ignore' }).unref()
      return 'Started.'
    }
    const { status, stdout } = spawnSync('bash', ['-c', `exec 2>&1\n${command}`], { encoding: 'utf8' })
    if (status !== 0) throw new Error(`Exit code ${status}\n${stdout}`)
    return stdout
  },
  Read: ({ file_path: path }) => fs.readFileSync(path, 'utf8'),
  Write: ({ file_path: path, content }) => (fs.writeFileSync(path, content), 'Written.'),
  Agent: ({ prompt }) => converse([{ role: 'user', content: prompt }], { 'x-claude-code-agent-id': 'helper' }),
  mcp__tracker__close: ({ marker }) => (fs.appendFileSync(marker, 'closed\n'), 'Closed.'),
}

async function resultOf({ id, name, input }) {
  try {
    if (!TOOLS[name]) throw new Error(`No such tool: ${name}`)
    return { type: 'tool_result', tool_use_id: id, content: await TOOLS[name](input) }
  } catch ({ message }) {
    return { type: 'tool_result', tool_use_id: id, content: message, is_error: true }
  }
}

const transcript = args.includes('--resume') && args[args.indexOf('--resume') + 1]
const lines = transcript ? fs.readFileSync(transcript, 'utf8').trim().split('\n').map(JSON.parse) : []

function add(messages, message) {
  messages.push(message)
  if (!transcript || messages !== main) return
  const uuid = crypto.randomUUID()
  const more = message.role === 'assistant' && { id: `msg_${uuid}`, model: 'script-1' }
  const place = { uuid, parentUuid: lines.at(-1).uuid, sessionId: basename(transcript, '.jsonl'), cwd: process.cwd() }
  lines.push({ type: message.role, ...place, timestamp: new Date(), message: { ...message, ...more } })
  fs.appendFileSync(transcript, `${JSON.stringify(lines.at(-1))}\n`)
}

async function converse(messages, headers) {
  for (;;) {
    const tools = Object.keys(TOOLS).map((name) => ({ name, input_schema: { type: 'object' } }))
    const response = await fetch(`${process.env.ANTHROPIC_BASE_URL}/v1/messages`, {
      method: 'POST',
      headers: { 'x-api-key': process.env.ANTHROPIC_API_KEY, ...headers },
      body: JSON.stringify({ model: 'script-1', max_tokens: 100, system, tools, messages }),
    })
    const { content, error } = await response.json()
    if (error) throw new Error(error.message)
    add(messages, { role: 'assistant', content })
    const results = []
    for (const call of content.filter(({ type }) => type === 'tool_use')) results.push(await resultOf(call))
    if (results.length === 0) return content[0].text
    add(messages, { role: 'user', content: results })
  }
}

const main = lines.flatMap(({ message }) => (message ? { role: message.role, content: message.content } : []))
const isRetry = args.includes('--output-format=stream-json')
if (!isRetry) add(main, { role: 'user', content: args.at(-1) })
const result = await converse(main)
console.log(isRetry ? JSON.stringify({ type: 'result', result }) : result)
for await (const line of args.includes('-p') ? [] : createInterface({ input: process.stdin })) {
  add(main, { role: 'user', content: line })
  console.log(await converse(main))
}

#!/usr/bin/env node
// A small coding agent that stands in for Claude Code in the quick tests. It has its command name and its tools' names.
// Without -p it reads more prompts from stdin, one a line. test/agents runs the real agents.
import { spawn, spawnSync } from 'node:child_process'
import fs from 'node:fs'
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
    messages.push({ role: 'assistant', content })
    const results = []
    for (const call of content.filter(({ type }) => type === 'tool_use')) results.push(await resultOf(call))
    if (results.length === 0) return content[0].text
    messages.push({ role: 'user', content: results })
  }
}

const messages = [{ role: 'user', content: args.at(-1) }]
console.log(await converse(messages))
for await (const line of args.includes('-p') ? [] : createInterface({ input: process.stdin })) {
  messages.push({ role: 'user', content: line })
  console.log(await converse(messages))
}

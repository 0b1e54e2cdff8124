// Does scripted work on real files, and writes down what Claude Code would have logged of it.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { run, writeLines } from './index.js'

/** A file system's clock ticks more slowly than the log's, so each action gets a tick of its own. */
const TICK_MS = 12

export class Transcript {
  lines = []
  subagents = []

  /** With `hasCopies` off, an edit's result has no copy of the file, as for a large one. */
  constructor(host, { cwd = host.cwd, hasCopies = true, agentId } = {}) {
    Object.assign(this, { host, cwd, hasCopies, agentId })
  }

  async #add(type, message, more) {
    await sleep(TICK_MS)
    const place = { uuid: crypto.randomUUID(), parentUuid: this.lines.at(-1)?.uuid ?? null, sessionId: 'run' }
    const { cwd, agentId } = this
    const own = { cwd, gitBranch: 'main', timestamp: new Date(), ...(agentId && { agentId, isSidechain: true }) }
    this.lines.push({ type, ...place, ...own, message: { role: type, ...message }, ...more })
    await sleep(TICK_MS)
  }

  #answer(content) {
    const stop_reason = content.type === 'text' ? 'end_turn' : 'tool_use'
    return this.#add('assistant', {
      id: `msg_${crypto.randomUUID()}`,
      model: 'script-1',
      content: [content],
      stop_reason,
    })
  }

  async call(name, input, act) {
    const id = `toolu_${crypto.randomUUID()}`
    await this.#answer({ type: 'tool_use', id, name, input })
    const { text = 'Done.', meta, isError } = (await act()) ?? {}
    const result = { type: 'tool_result', tool_use_id: id, content: text, is_error: isError }
    await this.#add('user', { content: [result] }, { toolUseResult: meta })
  }

  prompt(content = 'Do the work.', more) {
    return this.#add('user', { content }, more)
  }

  answer() {
    return this.#answer({ type: 'text', text: 'Done.' })
  }

  bash(command) {
    return this.call('Bash', { command }, () => {
      const { status, stdout } = run('bash', ['-c', `exec 2>&1\n${command}`], { cwd: this.cwd, env: this.host.env })
      return status === 0 ? { text: stdout.trim() } : { text: `Exit code ${status}\n${stdout}`, isError: true }
    })
  }

  read(name) {
    const path = join(this.cwd, name)
    return this.call('Read', { file_path: path }, () => {
      const content = fs.readFileSync(path, 'utf8').replaceAll('\r\n', '\n')
      const lines = content.split('\n')
      const file = { content, startLine: 1, numLines: lines.length, totalLines: lines.length }
      return { text: lines.map((line, at) => `${at + 1}\t${line}`).join('\n'), meta: { type: 'text', file } }
    })
  }

  edit(name, old, now) {
    const path = join(this.cwd, name)
    return this.call('Edit', { file_path: path, old_string: old, new_string: now }, () => {
      const text = fs.readFileSync(path, 'utf8')
      if (!text.includes(old)) return { text: '<tool_use_error>String not found.</tool_use_error>', isError: true }
      fs.writeFileSync(path, text.replace(old, now))
      return { meta: { originalFile: this.hasCopies ? text.replaceAll('\r\n', '\n') : null } }
    })
  }

  write(name, content) {
    const path = join(this.cwd, name)
    return this.call('Write', { file_path: path, content }, () => {
      const text = fs.existsSync(path) ? 'The file has been updated.' : `File created successfully at: ${path}`
      fs.mkdirSync(dirname(path), { recursive: true })
      fs.writeFileSync(path, content)
      return { text }
    })
  }

  subagent(work) {
    const agentId = `a${this.subagents.length}`
    return this.call('Agent', { prompt: 'Help.' }, async () => {
      const helper = new Transcript(this.host, { ...this, agentId })
      this.subagents.push(helper)
      await helper.prompt('Help.')
      await work(helper)
      await helper.answer()
      return { meta: { agentId } }
    })
  }

  /** Ends the turn, and imports the log as `fixtures/run`. */
  async import() {
    await this.answer()
    const dir = join(this.host.home, 'logs')
    fs.mkdirSync(join(dir, 'run/subagents'), { recursive: true })
    writeLines(join(dir, 'run.jsonl'), this.lines)
    for (const { agentId, lines } of this.subagents)
      writeLines(join(dir, `run/subagents/agent-${agentId}.jsonl`), lines)
    const { status, stderr } = await this.host.dsl('import', dir, '--store', 'fixtures')
    if (status !== 0) throw new Error(stderr)
  }
}

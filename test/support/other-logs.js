// Small invented logs in the shapes of Claude Code, Codex and pi.

let clock = Date.UTC(2026, 0, 1)
const stamp = () => new Date((clock += 1000)).toISOString()

export const claude = {
  line: (type, uuid, parentUuid, more) => ({
    type,
    uuid,
    parentUuid,
    sessionId: 'main',
    isSidechain: false,
    timestamp: stamp(),
    ...more,
  }),
  user: (uuid, parent, content, more) =>
    claude.line('user', uuid, parent, { message: { role: 'user', content }, ...more }),
  says: (uuid, parent, id, block, output = 5) =>
    claude.line('assistant', uuid, parent, {
      message: {
        id,
        model: 'claude',
        content: [typeof block === 'string' ? { type: 'text', text: block } : block],
        usage: { input_tokens: 10, cache_read_input_tokens: 100, output_tokens: output },
      },
    }),
  use: (id) => ({ type: 'tool_use', id, name: 'Read', input: {} }),
  result: (uuid, parent, id, more) =>
    claude.user(uuid, parent, [{ type: 'tool_result', tool_use_id: id, content: `result ${id}` }], more),
}

/** A version 7 UUID, which starts with its time. */
export const uuidAt = (time) =>
  time
    .toString(16)
    .padStart(12, '0')
    .replace(/^(.{8})(.{4})$/, '$1-$2-7000-8000-000000000000')

export const codex = {
  line: (type, payload) => ({ timestamp: stamp(), type, payload }),
  meta: (id, more) =>
    codex.line('session_meta', { id, timestamp: stamp(), base_instructions: { text: 'Be brief.' }, ...more }),
  event: (type, more) => codex.line('event_msg', { type, ...more }),
  message: (role, text) => ({
    type: 'message',
    role,
    content: [{ type: role === 'assistant' ? 'output_text' : 'input_text', text }],
  }),
  item: (item) => codex.line('response_item', item),
  tokens: (total) =>
    codex.event('token_count', {
      info: {
        total_token_usage: { total_tokens: total },
        last_token_usage: { input_tokens: 110, cached_input_tokens: 100, output_tokens: 5 },
      },
    }),
  turn: (n, prompt) => [
    codex.event('task_started', { turn_id: uuidAt(n * 1000) }),
    codex.item(codex.message('user', '<environment_context>here</environment_context>')),
    codex.line('turn_context', { model: 'gpt' }),
    codex.item(codex.message('user', prompt)),
    codex.item({ type: 'reasoning', summary: [], encrypted_content: 'opaque' }),
    codex.item(codex.message('assistant', `did ${prompt}`)),
    codex.tokens(n),
    codex.tokens(n),
    codex.event('task_complete'),
  ],
}

export const pi = {
  header: (id, more) => ({ type: 'session', version: 3, id, timestamp: stamp(), ...more }),
  entry: (type, id, parentId, more) => ({ type, id, parentId, timestamp: stamp(), ...more }),
  user: (id, parent, content) => pi.entry('message', id, parent, { message: { role: 'user', content } }),
  says: (id, parent, text, more) =>
    pi.entry('message', id, parent, {
      message: {
        role: 'assistant',
        model: 'm',
        content: [{ type: 'text', text }],
        usage: { input: 10, cacheRead: 100, cacheWrite: 0, output: 5 },
        stopReason: 'stop',
        ...more,
      },
    }),
}

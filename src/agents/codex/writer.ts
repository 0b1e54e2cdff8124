// Writes a Codex rollout, and starts Codex on it.
import { join } from 'node:path'
import type { Fields } from '../../model/json.ts'
import { type Message, textOf } from '../../model/messages.ts'
import { makerOf } from '../../providers/models.ts'
import type { BlobReader } from '../../providers/provider.ts'
import { responses } from '../../providers/responses/provider.ts'
import { isImage } from '../portable.ts'
import { type History, type Resumer, stamp, type Target, timedUuid } from '../writer.ts'
import { codex as agent, destinationOn, layersOf } from './agent.ts'
import { homeOf } from './login.ts'
import { codex as importer } from './importer.ts'
import { headerLine, ownLines } from './own-lines.ts'
import { trustOptions } from './replay.ts'
import { neighbours } from './rollout.ts'

type Line = [type: string, payload: Fields, metadata?: Fields]

const event = (type: string, fields?: Fields): Line => ['event_msg', { type, ...fields }]

function itemLines(message: Message, readBlob: BlobReader): Line[] {
  return responses.renderItems(message, {}, readBlob).map((item): Line => {
    const { role, content, output } = item
    // Without a budget of its own, an output would be cut to what Codex allows its tools.
    if (output !== undefined)
      return ['response_item', item, { fallback_token_limit_override: Buffer.byteLength(JSON.stringify(output)) }]
    if (role === undefined) return ['response_item', item]
    const parts =
      typeof content === 'string'
        ? [{ type: role === 'assistant' ? 'output_text' : 'input_text', text: content }]
        : content
    return ['response_item', { type: 'message', role, content: parts }]
  })
}

/** Its terminal shows the history only from events. */
function rebuilt({ messages, readBlob }: History, target: Target): Fields[] {
  const lines = messages.flatMap(({ message, time }, index) => {
    const [previous, next] = [messages[index - 1]?.message, messages[index + 1]?.message]
    const isDone = (one: Message | undefined, after: Message | undefined): boolean =>
      one?.role === 'assistant' && after?.role !== 'tool'
    const text = textOf(message.content)
    const shown = message.role === 'assistant' ? 'agent_message' : message.source.kind === 'user' && 'user_message'
    const own = [
      ...(!previous || isDone(previous, message) ? [event('task_started', { turn_id: timedUuid(target.now) })] : []),
      ...itemLines(message, readBlob),
      ...(shown && text ? [event(shown, { message: text })] : []),
      ...(isDone(message, next) ? [event('task_complete')] : []),
    ]
    return own.map(([type, payload, metadata]) => ({
      timestamp: stamp(time),
      type,
      payload,
      ...(metadata && { metadata }),
    }))
  })
  let turn: unknown
  const withTurn = ({ payload, ...line }: (typeof lines)[number]): Fields => {
    turn = payload.turn_id ?? turn
    return { ...line, payload: payload.type === 'task_complete' ? { ...payload, turn_id: turn } : payload }
  }
  return [headerLine(target), ...lines.map(withTurn)]
}

function path({ id, now, machine }: Target): string {
  const time = stamp(now).slice(0, 19)
  return join(
    homeOf(machine),
    'sessions',
    ...time.slice(0, 10).split('-'),
    `rollout-${time.replaceAll(':', '-')}-${id}.jsonl`,
  )
}

export const codexWriter: Resumer = {
  importer,
  agent,
  title: 'Codex',
  newId: timedUuid,
  destination: destinationOn,
  trustOptions: (machine, original) => trustOptions(machine, original, layersOf(machine)),
  keeps(block, { role, source }) {
    if (block.type === 'item')
      return /^(compaction|web_search_call|tool_search_(call|output))$/.test(String(block.item.type))
    return role === 'assistant'
      ? block.type === 'reasoning' && Boolean(block.encrypted) && makerOf(source.model) === 'openai'
      : isImage(block)
  },
  lacks: (messages) => (messages.some(({ isError }) => isError) ? 'which results were errors' : undefined),
  rebuilt,
  own: ownLines,
  path,
  // It takes the id. Given the path, it would start an empty thread.
  launch({ id, machine: { args }, isInteractive }, { prompt, retries }) {
    const note = (text: string): string | undefined => (retries ? text : undefined)
    return isInteractive
      ? {
          args: ['resume', id, ...args],
          note: note('Codex cannot retry a step in its terminal, so it waits for a prompt.'),
        }
      : {
          args: ['exec', ...args, 'resume', id, '--', prompt ?? ''],
          note: note('To retry, Codex gets an empty prompt.'),
        }
  },
  subagentPaths: (target, ids) =>
    neighbours({ disk: target.machine, path: path(target) }).filter((file) => ids.some((id) => file.includes(id))),
}

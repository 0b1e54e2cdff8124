// Writes a Claude Code transcript, and starts Claude Code on it.
import { join } from 'node:path'
import { asList, asObject, asText, defined, type Fields, tryParseJson } from '../../model/json.ts'
import { toolCallsOf } from '../../model/messages.ts'
import { anthropic } from '../../providers/anthropic/provider.ts'
import { isServerBlock } from '../../providers/anthropic/request.ts'
import { makerOf } from '../../providers/models.ts'
import { isImage } from '../portable.ts'
import { type History, type Resumer, stamp, type Target, type Timed } from '../writer.ts'
import { claudeCode as agent, destinationOn } from './agent.ts'
import { claudeCode as importer } from './importer.ts'
import { ownLines } from './own-lines.ts'

const NO_USAGE = { input_tokens: 0, output_tokens: 0 }

/** An answer has a line for each block. Without their shared id, parallel results are lost. */
function linesOf({ message }: Timed, { readBlob }: History): Fields[] {
  const [item] = anthropic.renderItems(message, {}, readBlob)
  const { kind, model } = message.source
  if (message.role !== 'assistant') {
    const isCompactSummary = kind === 'compaction' || undefined
    const marks =
      kind === 'user'
        ? { origin: { kind: 'human' } }
        : { isCompactSummary, isMeta: (message.role === 'user' && !isCompactSummary) || undefined }
    return [{ type: 'user', message: item, ...marks }]
  }
  const answer = {
    id: `msg_${crypto.randomUUID().replaceAll('-', '')}`,
    type: 'message',
    role: 'assistant',
    model: asText(model) || 'unknown',
    stop_reason: toolCallsOf(message).length > 0 ? 'tool_use' : 'end_turn',
    usage: NO_USAGE,
  }
  return asList(item!.content).map((block) => ({ type: 'assistant', message: { ...answer, content: [block] } }))
}

function rebuilt(history: History, { id, machine: { cwd } }: Target): Fields[] {
  let last: string | null = null
  return history.messages.flatMap((timed) =>
    linesOf(timed, history).map((line) => {
      const [parentUuid, uuid] = [last, (last = crypto.randomUUID())]
      return defined({
        parentUuid,
        isSidechain: false,
        ...line,
        uuid,
        timestamp: stamp(timed.time),
        cwd,
        sessionId: id,
      })
    }),
  )
}

/** It appends only to a file that is named for its id. */
function path({ id, machine }: Target): string {
  const project = machine.cwd.replace(/[^A-Za-z0-9]/g, '-').slice(0, 200)
  return join(importer.homes(machine)[0]!, project, `${id}.jsonl`)
}

/** The answer or the error, from the stream of JSON lines that it prints. */
function resultIn(output: string): string {
  const lines = output.split('\n').map((line) => asObject(tryParseJson(line)))
  const { result, errors } = lines.findLast(({ type }) => type === 'result') ?? {}
  return asText(result) || asList(errors).join('\n')
}

export const claudeCodeWriter: Resumer = {
  importer,
  agent,
  title: 'Claude Code',
  newId: () => crypto.randomUUID(),
  destination: destinationOn,
  keeps(block, { role, source }) {
    if (role !== 'assistant')
      return (
        isImage(block) || (block.type === 'file' && block.blob?.mediaType === 'application/pdf' && !block.offloaded)
      )
    const isSealed = block.type === 'reasoning' && Boolean(block.signature || block.redacted)
    return makerOf(source.model) === 'anthropic' && (isSealed || isServerBlock(block))
  },
  rebuilt,
  own: ownLines,
  dropsOpenCalls: true,
  path,
  launch(target, { prompt, retries, isEmpty }) {
    // It does not resume a file without messages, but it can start a session under a given id.
    const resume = [...(isEmpty ? ['--session-id', target.id] : ['--resume', path(target)]), ...target.machine.args]
    if (target.isInteractive) return { args: retries ? ['--reply-on-resume', ...resume] : resume }
    if (prompt !== undefined) return { args: ['-p', ...resume, '--', prompt] }
    return {
      args: ['-p', '--input-format=stream-json', '--output-format=stream-json', '--verbose', ...resume],
      env: { CLAUDE_CODE_RESUME_INTERRUPTED_TURN: '1' },
      gistOf: resultIn,
      note: 'Outside a terminal, Claude Code adds "Continue from where you left off." to a retry.',
    }
  },
  subagentPaths: (target) => [path(target).replace(/\.jsonl$/, '')],
}

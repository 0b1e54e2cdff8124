// Writes a pi session, and starts pi on it.
import { join } from 'node:path'
import { asList, asObject, asText, defined, type Fields, tryParseJson } from '../../model/json.ts'
import { type ContentBlock, type Message, toolCallsOf } from '../../model/messages.ts'
import { makerOf } from '../../providers/models.ts'
import type { BlobReader } from '../../providers/provider.ts'
import { mediaOf } from '../../providers/rendering.ts'
import { isImage } from '../portable.ts'
import { type History, type KeptLine, type Resumer, stamp, type Target, timedUuid } from '../writer.ts'
import { pi as agent, trustOptions } from './agent.ts'
import { pi as importer } from './importer.ts'
import { agentDir, barredTools, destinationOn, given, providerOf, settingsOf } from './settings.ts'

/** Other entries hold the state of extensions, which may be permissions. */
const CONVERSATION =
  /^(message|custom_message|compaction|branch_summary|context_edit|thinking_level_change|session_info|model_change)$/

const NO_COUNTS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
const NO_USAGE = { ...NO_COUNTS, totalTokens: 0, cost: { ...NO_COUNTS, total: 0 } }

/** pi reads the provider of these two kinds of entry, and of no other. */
function providerIn({ type, provider, message }: Fields): unknown {
  if (type === 'model_change') return provider
  return type === 'message' && asObject(message).role === 'assistant' && asObject(message).provider
}

/** Links the entries into one chain. pi takes its provider from the last that names one, so that must be the user's. */
function file(entries: Fields[], { id, now, machine }: Target): Fields[] {
  const named = entries.map(providerIn).findLast(Boolean)
  const provider = providerOf(machine)
  const { defaultProvider, defaultModel } = settingsOf(machine)
  // For a model that it does not know, pi falls back on its own choice.
  const choice = {
    provider: provider ?? 'default',
    modelId: (provider === defaultProvider && defaultModel) || 'default',
  }
  const reset =
    named && named !== provider
      ? [{ type: 'model_change', id: 'dsl-model-' + id.slice(-8), timestamp: stamp(now), ...choice }]
      : []
  const chain = [...entries, ...reset].map((entry, index, all) =>
    defined({ ...entry, parentId: all[index - 1]?.id ?? null }),
  )
  return [{ type: 'session', version: 3, id, timestamp: stamp(now), cwd: machine.cwd }, ...chain]
}

function own(kept: KeptLine[], target: Target): Fields[] {
  const barred = barredTools(target.machine)
  const allowed = (message: unknown): Fields => {
    const { role, toolsAdded } = asObject(message)
    const tools = toolsAdded && asList(toolsAdded).filter((tool) => !barred.includes(asText(asObject(tool).name)))
    return defined({ ...asObject(message), role: role === 'hookMessage' ? 'custom' : role, toolsAdded: tools })
  }
  // Version 1 has no ids. These are the ones that its import gave.
  const entries = kept.map(({ nth, line }): Fields => {
    const { type, id = `line-${nth}`, timestamp, message, systemMessage, firstKeptEntryIndex: index, ...rest } = line
    if (!CONVERSATION.test(asText(type))) return { type: 'custom', customType: 'dsl', id, timestamp }
    const firstKept = typeof index === 'number' && { firstKeptEntryId: `line-${index}` }
    return {
      type,
      id,
      timestamp,
      ...rest,
      ...firstKept,
      message: message && allowed(message),
      systemMessage: systemMessage && allowed(systemMessage),
    }
  })
  return file(entries, target)
}

function piBlock(block: ContentBlock, readBlob: BlobReader): Fields {
  if (block.type === 'tool-call')
    return { type: 'toolCall', id: block.id, name: block.name, arguments: tryParseJson(block.arguments) }
  if (block.type === 'reasoning')
    return defined({
      type: 'thinking',
      thinking: block.text,
      thinkingSignature: block.redacted ?? block.signature,
      redacted: block.redacted ? true : undefined,
    })
  const media = mediaOf(block, readBlob)
  return media ? { type: 'image', data: media.base64, mimeType: media.mediaType } : { ...block }
}

const isClaudes = ({ source }: Message): boolean => makerOf(source.model) === 'anthropic'

function rebuilt({ messages, readBlob }: History, target: Target): Fields[] {
  const calls = messages.flatMap(({ message }) => toolCallsOf(message))
  const names = new Map(calls.map(({ id, name }) => [id, name]))
  const entryOf = (message: Message, timestamp: number): Fields => {
    const { role, toolCallId, source } = message
    const content = message.content.map((block) => piBlock(block, readBlob))
    if (role === 'user' && source.kind !== 'user')
      return { type: 'custom_message', customType: source.kind, content, display: source.kind === 'compaction' }
    const origin = isClaudes(message)
      ? { api: 'anthropic-messages', provider: 'anthropic' }
      : { api: 'unknown', provider: 'unknown' }
    const stopReason = toolCallsOf(message).length > 0 ? 'toolUse' : 'stop'
    const fields =
      role === 'tool'
        ? { role: 'toolResult', toolCallId, toolName: names.get(toolCallId), isError: message.isError === true }
        : role === 'assistant' && { ...origin, model: asText(source.model) || 'unknown', usage: NO_USAGE, stopReason }
    return { type: 'message', message: { role, content, ...fields, timestamp } }
  }
  const entries = messages.map(({ message, time }, index) => ({
    ...entryOf(message, time),
    id: target.id.slice(-6) + index.toString(16),
    timestamp: stamp(time),
  }))
  return file(entries, target)
}

function path({ id, now, machine }: Target): string {
  const project = `--${machine.cwd
    .replace(/^[/\\]/, '')
    .replace(/[/\\:]/g, '-')
    .slice(0, 240)}--`
  const dir =
    given(machine, 'session-dir') ??
    (machine.env.PI_CODING_AGENT_SESSION_DIR || join(agentDir(machine), 'sessions', project))
  return join(dir, `${stamp(now).replace(/[:.]/g, '-')}_${id}.jsonl`)
}

export const piWriter: Resumer = {
  importer,
  agent,
  title: 'pi',
  newId: timedUuid,
  destination: destinationOn,
  trustOptions,
  keeps(block, message, { machine }) {
    if (message.role !== 'assistant') return isImage(block)
    return (
      block.type === 'reasoning' &&
      Boolean(block.signature || block.redacted) &&
      isClaudes(message) &&
      providerOf(machine) === 'anthropic'
    )
  },
  rebuilt,
  own,
  path,
  launch(target, { prompt, retries, shipped }) {
    const args = [...(target.isInteractive ? [] : ['-p']), '--session', path(target), ...target.machine.args]
    if (retries) return { args: ['-e', shipped('pi-retry.js'), ...args, '--', '/dsl-retry'] }
    // To pi, a word that starts with @ names a file.
    return { args: prompt === undefined ? args : [...args, '--', prompt.replace(/^@/, ' @')] }
  },
  subagentPaths: () => [],
}

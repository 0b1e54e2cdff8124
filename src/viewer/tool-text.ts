// A tool's call and its result as a person reads them, in a row and in the inspector.
import { actionOf, type Call } from '../actions/action.ts'
import { diffsOf } from '../actions/call-diff.ts'
import { countLines, type LineCounts } from '../model/line-diff.ts'
import type { Message } from '../model/messages.ts'
import { baseName, withShortPaths } from '../model/words.ts'
import { resultOutcome } from '../trajectory/call-text.ts'
import { argumentsGist, EMPTY, messagePreview, previewOf } from './nodes.ts'

/** The text of a call's row, and the lines that it changes. An edit leads with its files, however long its patch is. */
export function callPreview(call: Call): { text: string; lines?: LineCounts } {
  const { kind, subject, edits, commands } = actionOf(call)
  const isCommand = commands.length > 0 && kind !== 'edit'
  if (edits.length === 0 && !isCommand) return { text: argumentsGist(call.arguments) }
  // A script may apply a patch and run a command, and its subject names only the command.
  const files = edits.filter((path) => !isCommand || !subject.includes(baseName(path)))
  const parts = [...(files.length > 1 ? files.map(baseName) : files), ...(isCommand ? [subject] : [])]
  const text = parts.map((part) => withShortPaths(previewOf(part))).join(' · ')
  const texts = edits.length > 0 ? diffsOf(call).flatMap((diff) => diff.texts) : []
  return { text, lines: texts.length > 0 ? countLines(texts) : undefined }
}

/** The tool's own output, without the agent's framing, and after the exit code of a command that failed. */
export function resultPreview(call: Call | undefined, message: Message): string {
  if (!call) return messagePreview(message)
  const { output, exitCodes, isRunning } = resultOutcome(call, message)
  const failure = exitCodes.find((code) => code !== 0)
  const others = message.content.filter(({ type }) => type !== 'text')
  const said = [previewOf(output), others.length > 0 && messagePreview({ ...message, content: others })].filter(Boolean)
  const state = failure === undefined ? isRunning && 'still running' : `exit ${failure}`
  return previewOf([state, said.join(' ')].filter(Boolean).join(' · ')) || EMPTY
}

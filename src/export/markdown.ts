// The Markdown export.
import { blockGist } from '../fold/gist.ts'
import { asideOf, Transcriber } from '../fold/transcript.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { ContentBlock, Message } from '../model/messages.ts'

/** A run of backticks that is longer than any in the text, so that the text cannot close it. */
function ticks(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least))
}

// All logged text goes in code spans and blocks. There no renderer runs markup or fetches an image.
function span(text: string): string {
  const line = text.replace(/\s+/g, ' ')
  return `${ticks(line, 1)} ${line} ${ticks(line, 1)}`
}

const LABELS = new Map([
  ['reasoning', '*Reasoning*\n\n'],
  ['tool-call', '*Tool call*\n\n'],
])

function block(content: ContentBlock): string {
  const text = blockGist(content)
  return `${LABELS.get(content.type) ?? ''}${ticks(text, 3)}text\n${text}\n${ticks(text, 3)}\n\n`
}

function heading({ role, source }: Message, hasFailed = false): string {
  const injected = role === 'user' && source.kind !== 'user'
  const name = {
    system: 'System',
    developer: 'Developer',
    user: 'User',
    assistant: 'Assistant',
    tool: hasFailed ? 'Tool error' : 'Tool result',
  }[role]
  return injected ? `Context from ${span(source.kind)}` : name
}

/** The transcript of each session's active path. */
export function* exportMarkdown(sessions: Snapshot[]): Generator<string> {
  for (const session of sessions) {
    const transcriber = new Transcriber(session.failedResults())
    yield `# Session ${span(session.id)}\n\n`
    for (const event of session.path()) {
      const entry = transcriber.take(event)
      if (!entry) continue
      const aside = asideOf(entry)
      if (entry.kind === 'turn') yield `## Turn ${entry.turn}\n\n`
      if (entry.kind === 'message') yield `### ${heading(entry.message, entry.failed)} (seq ${entry.seq})\n\n`
      if (aside) yield `> ${span(aside)}\n\n`
      if ('message' in entry) yield* entry.message?.content.map(block) ?? []
    }
  }
}

// A tool's call and its result in the inspector: an edit as a diff, and a result as the tool's own output.
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { actionOf } from '../../actions/action.ts'
import { type CallDiff, diffsOf } from '../../actions/call-diff.ts'
import type { SessionEventMap } from '../../model/events.ts'
import { hunksOf } from '../../model/line-diff.ts'
import { type Message, textOf, type ToolCall } from '../../model/messages.ts'
import { resultOutcome } from '../../trajectory/call-text.ts'
import { anyOf } from '../hits.ts'
import { Folded } from './containers.tsx'
import { Blocks, Fields, Note, Text } from './content.tsx'
import { FileDiff, Hunks } from './file-diff.tsx'
import { joined } from './format.ts'
import { Marked, useWords } from './marked.tsx'

type LoggedResult = SessionEventMap['tool/result']

/** The text as it was logged. It opens by itself if the search has found a word in it that the view above lacks. */
function AsLogged({
  summary,
  text,
  shown,
  children,
}: {
  summary: string
  text: string
  shown: string
  children: () => JSX.Element
}): JSX.Element {
  const hidesHit = useWords().some((word) => anyOf([word]).test(text) && !anyOf([word]).test(shown))
  return (
    <Folded key={hidesHit} open={hidesHit} summary={summary}>
      {children}
    </Folded>
  )
}

function Edit({ diff }: { diff: CallDiff }): JSX.Element {
  const hunks = useMemo(() => diff.texts.flatMap(hunksOf), [diff])
  return <FileDiff file={diff}>{hunks.length > 0 && <Hunks hunks={hunks} />}</FileDiff>
}

/** The diffs of an edit, a patch or a command that writes a given text. A command such as `rm` reads best as it is. */
export function editsOf(call: ToolCall, result?: LoggedResult): CallDiff[] {
  if (actionOf(call).edits.length === 0) return []
  const logged = result && { text: textOf(result.message.content), isError: result.message.isError, meta: result.meta }
  return diffsOf(call, logged)
}

export function CallContent({ call, edits }: { call: ToolCall; edits: CallDiff[] }): JSX.Element {
  const { kind, subject } = useMemo(() => actionOf(call), [call])
  const fields = (): JSX.Element => <Fields json={call.arguments} />
  if (edits.length === 0) return fields()
  const command = kind === 'edit' ? '' : subject
  const shown = [
    command,
    ...edits.flatMap(({ path, texts }) => [path, ...texts.flatMap(({ before, after }) => [before, after])]),
  ]
  return (
    <>
      {edits.map((diff) => (
        <Edit diff={diff} />
      ))}
      {command && <Text text={command} />}
      <AsLogged summary="Arguments" text={call.arguments} shown={shown.join('\n')}>
        {fields}
      </AsLogged>
    </>
  )
}

/** A file or a command's output stays as it is, even if it is JSON. What another tool answers in JSON is laid out. */
function Output({ call, output }: { call: ToolCall; output: string }): JSX.Element {
  const isVerbatim = /^(?:command|process|read|search)$/.test(actionOf(call).kind)
  if (output.trim() === '') return <Note text="Empty." />
  return isVerbatim || output.includes('\n') ? <Text text={output} /> : <Fields json={output} />
}

export function ResultContent({
  session,
  call,
  message,
}: {
  session: string
  call: ToolCall
  message: Message
}): JSX.Element {
  const { output, exitCodes, isRunning, isTruncated, notes } = useMemo(
    () => resultOutcome(call, message),
    [call, message],
  )
  const text = textOf(message.content)
  const others = message.content.filter(({ type }) => type !== 'text')
  const facts = joined(
    exitCodes.length > 0 && `Exit code ${exitCodes.join(', ')}`,
    isRunning && 'Still running',
    isTruncated && 'The agent left a part out',
  )
  return (
    <>
      {facts && (
        <p class="quiet">
          <Marked text={facts} />
        </p>
      )}
      {(output.trim() !== '' || others.length === 0) && <Output call={call} output={output} />}
      {others.length > 0 && <Blocks session={session} content={others} />}
      {notes.map((note) => (
        <Text text={note} look="thought" />
      ))}
      {output !== text && (
        <AsLogged summary="As the model got it" text={text} shown={[facts, output, ...notes].join('\n')}>
          {() => <Text text={text} />}
        </AsLogged>
      )}
    </>
  )
}

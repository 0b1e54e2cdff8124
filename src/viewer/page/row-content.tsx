// The inspector's first tab: a row's own facts, and its whole content.
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { failureOf } from '../../fold/failure.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../../model/events.ts'
import { asText, omit } from '../../model/json.ts'
import type { ContentBlock, ToolCall } from '../../model/messages.ts'
import type { Tokens } from '../../trajectory/usage.ts'
import type { TreeNode } from '../nodes.ts'
import { api, useQuery } from './api.ts'
import { type Changed, ChangedFiles } from './changed-files.tsx'
import { Compaction } from './compaction.tsx'
import { Facts, Folded } from './containers.tsx'
import { Blocks, Text } from './content.tsx'
import { duration, pretty, whole } from './format.ts'
import { isOnPath, standings } from './logs.ts'
import type { Row } from './rows.ts'
import { Seen } from './seen.tsx'
import { CallContent, editsOf, ResultContent } from './tool-content.tsx'

const STANDINGS = {
  inherited: 'inherited from the parent session',
  shadowed: 'shadowed: no longer in the context',
  deprecated: 'deprecated: left behind by a rewind',
}

function tokensText({ inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens }: Tokens): string {
  const counts = { in: inputTokens, 'from cache': cacheReadTokens, 'to cache': cacheWriteTokens, out: outputTokens }
  return Object.entries(counts)
    .flatMap(([name, count]) => (count > 0 ? `${whole(count)} ${name}` : []))
    .join(', ')
}

/** Only a row that is a model call, or holds some, has a model, settings or tokens. */
function OwnFacts({ row: { node, log } }: { row: Row }): JSX.Element {
  const at = node.model && node.before
  const { value: config = {} } = useQuery(
    () => (typeof at === 'number' ? api.settings(log.id, at) : undefined),
    [log.id, at],
  )
  const settings = Object.entries(omit(config, 'model', 'provider'))
  const facts = {
    Event: node.type && `${node.type}, seq ${node.seq}`,
    Time: node.time && new Date(node.time).toLocaleString(),
    Duration: duration(node.ms),
    Model: [config.provider, node.model].filter((name) => typeof name === 'string').join(' / '),
    Settings: settings.map(([name, value]) => `${name} ${JSON.stringify(value)}`).join(', '),
    Tokens: node.usage && tokensText(node.usage),
    Standing: standings(log, node)
      .map((standing) => STANDINGS[standing])
      .join('; '),
  }
  return <Facts facts={facts} />
}

function EventContent({ row: { node, log }, event }: { row: Row; event: SessionEvent }): JSX.Element {
  if (event.type === 'request/header') {
    const { system, tools, config } = event.data.header
    return (
      <>
        <Folded summary="Settings">{() => <Text text={pretty(config)} />}</Folded>
        <Folded summary="Tools">{() => <Text text={pretty(tools ?? [])} />}</Folded>
        {system !== undefined && <Text text={system} />}
      </>
    )
  }
  if (!isMessageEvent(event)) return <Text text={pretty(event.data)} />
  const { content } = messageOf(event)
  const block = blockOf(node, event)
  return <Blocks session={log.id} content={block ? [block] : content} isMarkdown={node.kind === 'assistant'} />
}

/** An answer has a row for each of its blocks. */
function blockOf({ id, seq }: TreeNode, event: SessionEvent | undefined): ContentBlock | undefined {
  return event?.seq === seq && isMessageEvent(event) ? messageOf(event).content[Number(id.split('.')[1])] : undefined
}

/** A row that comes of no answer, as after a rewind into its step, has its call from `tool/call`, or has none. */
function callIn(node: TreeNode, [event]: SessionEvent[]): ToolCall | undefined {
  if (event?.type !== 'tool/call') return [blockOf(node, event)].find((block) => block?.type === 'tool-call')
  return {
    type: 'tool-call',
    id: event.data.callId,
    name: asText(event.data.name),
    arguments: asText(event.data.arguments),
  }
}

function ToolRun({ row, events, changed }: { row: Row; events: SessionEvent[]; changed?: Changed }): JSX.Element {
  const { node, log } = row
  const call = useMemo(() => callIn(node, events), [node.id, events[0]])
  const result = events.find((event) => event.type === 'tool/result')
  const edits = useMemo(() => (call ? editsOf(call, result?.data) : []), [call, result])
  const isError = node.result?.isError
  const left = result && !isOnPath(log, result.seq) ? ', deprecated: the model no longer gets it' : ''
  return (
    <>
      {call && <CallContent call={call} edits={edits} />}
      {!call && events[0] && events[0] !== result && <EventContent row={row} event={events[0]} />}
      {result && <h3 class={isError ? 'failed' : undefined}>{`${isError ? 'Error' : 'Result'}${left}`}</h3>}
      {result && call && <ResultContent session={log.id} call={call} message={result.data.message} />}
      {result && !call && <EventContent row={row} event={result} />}
      {changed && result && edits.length === 0 && <ChangedFiles {...changed} />}
    </>
  )
}

/** The whole message of an error row, from the events that it shows. */
export function failureIn({ text }: { text: string }, events: SessionEvent[]): string {
  return events.map(failureOf).find(Boolean) ?? text
}

export function RowContent({
  row,
  events,
  changed,
  onJump,
}: {
  row: Row
  events: SessionEvent[]
  changed?: Changed
  onJump(seq: number): void
}): JSX.Element {
  const { node, log } = row
  const content = (): JSX.Element | JSX.Element[] | false => {
    if (node.kind === 'turn') return false
    if (node.kind === 'step')
      return (
        <>
          {changed && <ChangedFiles {...changed} />}
          <Seen row={row} onJump={onJump} />
        </>
      )
    if (node.kind === 'tool') return <ToolRun row={row} events={events} changed={changed} />
    if (node.kind === 'subagent' || node.kind === 'rewind') return <p>{node.text}</p>
    if (node.kind === 'compaction') return <Compaction log={log} node={node} isOpen onJump={onJump} />
    if (node.kind === 'error') return <Text text={failureIn(node, events)} look="failure" />
    return events.map((event) => <EventContent row={row} event={event} />)
  }
  return (
    <>
      <OwnFacts row={row} />
      {content()}
    </>
  )
}

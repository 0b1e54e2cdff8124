// The tab with what the model saw.
import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { ModelRequest } from '../../fold/request.ts'
import { counted } from '../../model/words.ts'
import { describeCacheBreak } from '../../query/changes.ts'
import { contextTokens } from '../../trajectory/usage.ts'
import { messagePreview } from '../nodes.ts'
import { api, useQuery } from './api.ts'
import { Composition } from './composition.tsx'
import { AllOpen, Copy, Folded } from './containers.tsx'
import { Blocks, Problem, Text } from './content.tsx'
import { pretty } from './format.ts'
import { endOf, type Row, stepOf } from './rows.ts'
import { TextChanges } from './text-changes.tsx'

/** These rows come of a step's request. Any other only adds to the context, or changes it. */
const OF_A_STEP = ['step', 'assistant', 'reasoning', 'tool', 'error']

function Request({ session, request }: { session: string; request: ModelRequest }): JSX.Element {
  const [allOpen, setAllOpen] = useState<boolean>()
  const { config, system, tools, messages } = request
  return (
    <AllOpen.Provider value={allOpen}>
      <h3 class="with-actions">
        <span class="grow">Request</span>
        <button onClick={() => setAllOpen(!allOpen)}>{allOpen ? 'Collapse all' : 'Expand all'}</button>
        <Copy label="Copy as JSON" text={() => pretty(request)} />
      </h3>
      <Folded summary="Settings">{() => <Text text={pretty(config)} />}</Folded>
      {system !== undefined && (
        <Folded summary={`System prompt, ${counted(system.length, 'character')}`}>
          {() => <Text text={system} />}
        </Folded>
      )}
      <Folded summary={`Tools (${tools.length})`}>
        {() => tools.map((tool) => <Folded summary={tool.name}>{() => <Text text={pretty(tool)} />}</Folded>)}
      </Folded>
      <h3>Messages ({messages.length})</h3>
      {messages.map((message) => (
        <Folded summary={[<span class={`tag ${message.role}`}>{message.role}</span>, ` ${messagePreview(message)}`]}>
          {() => <Blocks session={session} content={message.content} />}
        </Folded>
      ))}
    </AllOpen.Provider>
  )
}

/** The whole request of the row's step, what it is made of, and what changed since the step before. */
export function Seen({ row, onJump }: { row: Row; onJump(seq: number): void }): JSX.Element {
  const session = row.log.id
  const step = OF_A_STEP.includes(row.node.kind) ? stepOf(row) : undefined
  const seq = step && row.node === step ? step.endSeq : step ? row.node.seq : endOf(row)
  const { value, error } = useQuery(() => api.seen(session, seq, step !== undefined), [session, row.key], String(seq))
  if (!value) return <Problem error={error} />
  const { request, since } = value
  const usage =
    row.log.nodes.find((node) => node.kind !== 'step' && node.before === request.seq && node.usage)?.usage ??
    step?.usage
  return (
    <div>
      <p>
        {value.step ? `The request of step ${value.step}` : `The context after seq ${seq}`} is <b>{request.fidelity}</b>
        {request.reasons.length > 0 ? `: ${request.reasons.join('; ')}.` : '.'}
      </p>
      <Composition session={session} seen={value} tokens={step && usage && contextTokens(usage)} onJump={onJump} />
      {since && (
        <section>
          <h3>Since step {since.step}</h3>
          <p class="quiet">{describeCacheBreak(since.cacheBreak)}</p>
          <TextChanges changes={since.changes} />
        </section>
      )}
      <Request session={session} request={request} />
    </div>
  )
}

// The cells of one line in a list of sessions.
import type { JSX } from 'preact'
import { counted } from '../../../model/words.ts'
import { lastActivity } from '../../../query/session-tree.ts'
import { addCosts, type Cost, costText, roughCostText } from '../../../trajectory/cost.ts'
import { classes } from '../format.ts'
import { Marked } from '../marked.tsx'
import type { Line } from './lines.ts'
import { forkLabel, givenName, lastActiveText, type Project, relationOf, StatusDot } from './session-facts.tsx'

interface Props {
  line: Line
  projects: Map<string | undefined, Project>
  costs?: Map<string, Cost>
  /** By session, the cost of the copied calls that no total counts. */
  uncounted?: Map<string, Cost>
}

export function ColumnHeadings({ hasCosts }: { hasCosts: boolean }): JSX.Element {
  return (
    <div class="listed column-headings" aria-hidden="true">
      <span class="title">Session</span>
      <span class="project">Project</span>
      <span class="agent">Agent</span>
      <span class="when">Last activity</span>
      {hasCosts && <span class="cost">Cost</span>}
    </div>
  )
}

function shortCost(cost: Cost): string {
  if (cost.cost === undefined) return cost.unpricedCalls ? 'no price' : ''
  return roughCostText(cost)
}

function SessionCells({ line: { session, subagents }, projects, costs, uncounted }: Props): JSX.Element {
  const { id, title, status, project, agent } = session
  const family = [session, ...subagents]
  const latest = family.reduce((a, b) => (lastActivity(b) > lastActivity(a) ? b : a))
  const damaged = subagents.filter(({ error }) => error).length
  const relation = forkLabel(session) ?? relationOf(session)
  const name = givenName(session)
  const copies = family.flatMap((one) => uncounted?.get(one.id) ?? [])
  const copiedCost = costText(copies.reduce(addCosts, {}))
  return (
    <>
      <span class="title">
        <StatusDot status={status} />
        {relation && <span class="relation">{relation}</span>}
        {name && (
          <span class="relation given-name">
            <Marked text={name} />
          </span>
        )}
        <b>
          <Marked text={title ?? id} />
        </b>
        {status !== 'completed' && <span class={classes('remark', session.error && 'failed')}>{status}</span>}
        {subagents.length > 0 && (
          <span class={classes('remark', damaged > 0 && 'failed')}>
            {counted(subagents.length, 'subagent')}
            {damaged > 0 && `, ${damaged} damaged`}
          </span>
        )}
        {copies.length > 0 && (
          <span class="remark" title="They come from a parent that is not in this store.">
            {copiedCost && `${copiedCost} of `}copied calls not counted
          </span>
        )}
      </span>
      <span class="project" title={project}>
        <Marked text={projects.get(project)?.name ?? ''} />
      </span>
      <span class="agent">
        <Marked text={agent ?? ''} />
      </span>
      <span class="when">{lastActiveText(latest)}</span>
      {costs && <span class="cost">{shortCost(family.map((one) => costs.get(one.id) ?? {}).reduce(addCosts))}</span>}
    </>
  )
}

export function LineCells(props: Props): JSX.Element {
  const { kind, hit } = props.line
  if (kind === 'session') return <SessionCells {...props} />
  if (kind === 'more') return <span class="snippet">All matches in this session</span>
  return (
    <>
      <span class={classes('tag', hit!.kind === 'result' ? 'tool' : hit!.kind)}>{hit!.kind}</span>
      <span class="snippet">
        <Marked text={hit!.snippet} />
      </span>
    </>
  )
}

// The cells of one line in a list of sessions.
import type { JSX } from 'preact'
import { counted } from '../../../model/words.ts'
import { lastActivity } from '../../../query/session-tree.ts'
import { addCosts, type Cost, costText } from '../../../trajectory/cost.ts'
import { classes } from '../format.ts'
import { Marked } from '../marked.tsx'
import type { Line } from './lines.ts'
import { forkLabel, lastActiveText, type Project, relationOf, StatusDot } from './session-facts.tsx'

interface Props {
  line: Line
  projects: Map<string | undefined, Project>
  costs?: Map<string, Cost>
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
  return cost.cost < 0.01 && !cost.unpricedCalls && !cost.unpricedTiers ? '<$0.01' : costText(cost)
}

function SessionCells({ line: { session, subagents }, projects, costs }: Props): JSX.Element {
  const { id, title, status, project, agent } = session
  const family = [session, ...subagents]
  const latest = family.reduce((a, b) => (lastActivity(b) > lastActivity(a) ? b : a))
  const damaged = subagents.filter(({ error }) => error).length
  const relation = forkLabel(session) ?? relationOf(session)
  return (
    <>
      <span class="title">
        <StatusDot status={status} />
        {relation && <span class="relation">{relation}</span>}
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

// One session: its heading, and the choice of a view.
import type { JSX } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { describePlace } from '../../model/errors.ts'
import { counted } from '../../model/words.ts'
import type { SessionSummary } from '../../store/listing.ts'
import { costText } from '../../trajectory/cost.ts'
import { api, type Failure, store, useQuery } from './api.ts'
import { Branching, type Intent } from './branching.tsx'
import { ChangesView } from './changes-view.tsx'
import { CompareView } from './compare-view.tsx'
import { Problem } from './content.tsx'
import { ConversationView } from './conversation-view.tsx'
import { ExportMenu } from './export-menu.tsx'
import { useFollowIfLive } from './follow.tsx'
import { estimate, joined, tokens } from './format.ts'
import { shortId } from './home/session-facts.tsx'
import { useKeys } from './keys.ts'
import { type Log, useLogs } from './logs.ts'
import { href, type Place } from './place.ts'
import { TrajectoryView } from './trajectory-view.tsx'
import { Undo } from './undo.tsx'
import { openView, type View } from './views.ts'

/** An exported file holds no other run to compare with, and has no git to work out the changes of its files. */
const VIEWS = [
  ['conversation', 'Conversation'] as const,
  [undefined, 'Trajectory'] as const,
  ...(store ? [['changes', 'Changes'] as const, ['compare', 'Compare'] as const] : []),
]

/** More banners would leave no room for the rows. The sidebar marks every damaged subagent. */
const SHOWN_DAMAGED = 2

function Damage({ id, error, isSubagent }: { id: string; error: string; isSubagent: boolean }): JSX.Element {
  const { value: findings = [] } = useQuery(() => store?.findings(id), [id, error])
  const errors = findings.filter(({ severity }) => severity === 'error')
  return (
    <div class="problem banner" role="alert">
      {isSubagent && <p>The subagent {id} is damaged.</p>}
      {errors.length === 0 && error}
      {errors.slice(0, 3).map((finding) => (
        <p>
          <span class="mono">{describePlace(finding)}</span>: {finding.problem}. {finding.remedy}
        </p>
      ))}
      {errors.length > 3 && <p>"dsl verify" lists {errors.length - 3} more.</p>}
    </div>
  )
}

/** The listing knows of damage in a subagent that is folded, and in rows that the page had loaded before. */
function damageIn(
  id: string,
  log: Log | undefined,
  sessions: SessionSummary[],
  parents: string[],
): [id: string, error: string][] {
  const own = log?.error ?? sessions.find((session) => session.id === id)?.error?.message
  const subagents = sessions.filter(({ subagentOf, error }) => error && parents.includes(subagentOf!))
  const errors = subagents.slice(0, SHOWN_DAMAGED).map((one): [string, string] => [one.id, one.error!.message])
  return own ? [[id, own], ...errors] : errors
}

function Heading({ id, sessions }: { id: string; sessions: SessionSummary[] }): JSX.Element {
  const summary = sessions.find((session) => session.id === id)
  const { title, model, events, usage, fork, subagentOf } = summary ?? {}
  const { value: cost, error } = useQuery(() => summary && api.cost(id), [id], JSON.stringify(usage))
  const parentId = summary?.meta?.forkOf?.session
  const lacksParent = parentId !== undefined && !sessions.some((session) => session.id === parentId)
  const { value: uncounted } = useQuery(
    () => (lacksParent ? store?.uncounted(id) : undefined),
    [id, lacksParent],
    String(events),
  )
  // A damaged log is reported below the heading. A bad price file would show nowhere else.
  const price = error?.code === 'USAGE' ? error.message : estimate(cost)
  const facts = joined(model, events && counted(events, 'event'), tokens(usage), price, title && id)
  const [relation, parent] = subagentOf
    ? ['Subagent of', subagentOf]
    : [`Fork at seq ${fork?.boundary} of`, fork?.parent]
  useEffect(() => void (document.title = `${title ?? id} · dsl`), [title, id])
  return (
    <div class="heading grow">
      <h1>{title ?? id}</h1>
      <p class="quiet">{facts}</p>
      {parent && (
        <p class="quiet">
          {relation} <a href={href({ session: parent })}>{parent}</a>
        </p>
      )}
      {uncounted && (
        <p class="quiet uncounted">
          No total counts the {tokens(uncounted.usage)}
          {uncounted.cost && ` (${costText(uncounted)})`} that it copied from a parent that is not in this store:{' '}
          {shortId(uncounted.parent)}.
        </p>
      )}
    </div>
  )
}

export function SessionView({
  id,
  place,
  sessions,
}: {
  id: string
  place: Place
  sessions: SessionSummary[]
}): JSX.Element {
  const [subagents, setSubagents] = useState<string[]>([])
  const [intent, setIntent] = useState<Intent>()
  const [exportError, setExportError] = useState<Failure>()
  const [cancelError, setCancelError] = useState<Failure>()
  const summary = sessions.find((session) => session.id === id)
  const view = VIEWS.find(([name]) => name === place.view)?.[0]
  const other = view === 'compare' ? (place.with ?? summary?.fork?.parent) : undefined
  const logs = useLogs([id, ...subagents, ...(other ? [other] : [])], sessions)
  const log = logs.get(id)
  const damaged = damageIn(id, log, sessions, [id, ...subagents])
  const load = (ids: string[]): void =>
    setSubagents((known) => (ids.every((one) => known.includes(one)) ? known : [...new Set([...known, ...ids])]))
  const open = (wanted: View): unknown => wanted !== view && openView(wanted, [...logs.values()])
  useFollowIfLive(log, summary)
  useKeys({ c: () => open('conversation'), t: () => open(undefined), ...(store && { d: () => open('changes') }) })
  return (
    <>
      <header class="top">
        <Heading id={id} sessions={sessions} />
        <div class="segmented" role="group" aria-label="View">
          {VIEWS.map(([name, label]) => (
            <button aria-pressed={view === name} onClick={() => open(name)}>
              {label}
            </button>
          ))}
        </div>
        {store && <ExportMenu id={id} onError={setExportError} />}
      </header>
      <Problem error={exportError} doing="The export failed." />
      <Problem error={cancelError} doing="It was too late to cancel." />
      {damaged.map(([one, error]) => (
        <Damage key={one} id={one} error={error} isSubagent={one !== id} />
      ))}
      {view !== 'compare' && [...logs.values()].map((one) => <Undo log={one} onBranch={setIntent} />)}
      {log && view === 'conversation' && <ConversationView log={log} />}
      {log && view === 'changes' && <ChangesView log={log} />}
      {log && view === 'compare' && <CompareView log={log} other={logs.get(other!)} sessions={sessions} />}
      {log && !view && <TrajectoryView log={log} logs={logs} place={place} onLoad={load} onBranch={setIntent} />}
      {intent && <Branching intent={intent} onClose={() => setIntent(undefined)} onCancelError={setCancelError} />}
    </>
  )
}

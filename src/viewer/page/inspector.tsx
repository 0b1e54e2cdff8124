// The pane with all about the selected row.
import type { JSX } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import type { TreeNode } from '../nodes.ts'
import { api, store, useQuery } from './api.ts'
import type { Intent } from './branching.tsx'
import { openInChanges, useChanged } from './changed-files.tsx'
import { Problem, Text } from './content.tsx'
import { useKeys } from './keys.ts'
import type { Log } from './logs.ts'
import { useWords } from './marked.tsx'
import { type Address, go, href } from './place.ts'
import { Resizer, useInspectorShare } from './resizer.tsx'
import { RowContent } from './row-content.tsx'
import { endOf, isHeading, type Row, startOf } from './rows.ts'
import { Seen } from './seen.tsx'

const TABS = [
  [undefined, 'Content'],
  ['seen', 'What the model saw'],
  ['raw', 'Raw'],
] as const

interface Props {
  /** The session that is open, of which the row's may be a subagent. */
  root: Log
  row: Row
  tab: Address['tab']
  onBranch(intent: Intent): void
  /** Selects the row of a seq, in this row's session. */
  onJump(seq: number): void
  /** Absent for a subagent's row, which is replayed in its own session. */
  onReplay?(): void
}

export function seqsOf({ type, seq, result, shows = [] }: TreeNode): number[] {
  return type ? [...new Set([seq, result?.seq ?? seq, ...shows])] : []
}

function Actions({ row, onBranch, onReplay }: Pick<Props, 'row' | 'onBranch' | 'onReplay'>): JSX.Element {
  const { node, log, session } = row
  const isEvent = node.type !== ''
  const answer = { before: 'this answer', after: node.result ? 'this result' : 'this answer' }
  const canBranch = store && isEvent && !log.error
  const branch = (action: Intent['action']): void =>
    onBranch({
      action,
      session: log.id,
      row: node.type === 'assistant/message' ? answer : undefined,
      before: startOf(node),
      after: endOf(row),
    })
  return (
    <div class="actions">
      {canBranch && <button onClick={() => branch('fork')}>Fork from here</button>}
      {canBranch && <button onClick={() => branch('rewind')}>Resume from here</button>}
      {canBranch && node.kind === 'rewind' && <button onClick={() => branch('undo')}>Undo this rewind</button>}
      {onReplay && isEvent && <button onClick={onReplay}>Replay from here</button>}
      {(session || !onReplay) && (
        <a href={href(session ? { session } : { session: log.id, node: node.id })}>Open subagent</a>
      )}
    </div>
  )
}

export function Inspector({ root, row, tab, onBranch, onJump, onReplay }: Props): JSX.Element {
  const { node, log } = row
  const seqs = seqsOf(node)
  const { value: details, error } = useQuery(() => api.details(log.id, seqs), [log.id, seqs])
  const [share, setShare] = useInspectorShare()
  const changed = useChanged(root, row)
  const pane = useRef<HTMLDivElement>(null)
  const words = useWords().join()
  useEffect(() => pane.current!.querySelector('mark')?.scrollIntoView({ block: 'center' }), [details, words, tab])
  useKeys({
    ...Object.fromEntries(TABS.map(([name], index) => [index + 1, () => go({ tab: name })])),
    Escape: () => go({ node: undefined }),
  })
  return (
    <aside class="inspector" aria-label="Inspector" style={{ '--share': `${share}%` }}>
      <Resizer share={share} onChange={setShare} />
      <header>
        <h2 class="grow">
          {!isHeading(node) && <span class={`tag ${node.kind}`}>{node.kind}</span>}{' '}
          {node.source !== node.kind && node.source}
        </h2>
        {changed && <button onClick={() => openInChanges(changed)}>Open in Changes</button>}
        <button class="plain" aria-label="Close the inspector" onClick={() => go({ node: undefined })}>
          ✕
        </button>
      </header>
      <Actions row={row} onBranch={onBranch} onReplay={onReplay} />
      <div class="tabs" role="tablist" aria-label="Inspector">
        {TABS.map(([name, label]) => (
          <button role="tab" aria-selected={tab === name} onClick={() => go({ tab: name })}>
            {label}
          </button>
        ))}
      </div>
      <div
        class="pane"
        ref={pane}
        role="tabpanel"
        aria-label={TABS.find(([name]) => name === tab)?.[1] ?? 'Content'}
        tabIndex={0}
        key={row.key}
      >
        <Problem error={error} />
        {tab === 'seen' && <Seen row={row} onJump={onJump} />}
        {tab === 'raw' &&
          details?.map(({ row: { text, file, line } }) => [
            file && <h3 class="mono">{`${file}:${line}`}</h3>,
            <Text text={text} />,
          ])}
        {!tab && (
          <RowContent changed={changed} row={row} events={details?.map(({ event }) => event) ?? []} onJump={onJump} />
        )}
      </div>
    </aside>
  )
}

// A run as a tree of turns and steps, with its charts, filters and inspector.
import type { JSX } from 'preact'
import { useMemo, useRef, useState } from 'preact/hooks'
import { omit } from '../../model/json.ts'
import { counted } from '../../model/words.ts'
import type { Intent } from './branching.tsx'
import { Charts } from './charts.tsx'
import { Problem } from './content.tsx'
import { Filters } from './filters.tsx'
import { Follow, Streaming } from './follow.tsx'
import { Inspector } from './inspector.tsx'
import { useKeys } from './keys.ts'
import type { Log } from './logs.ts'
import { Words } from './marked.tsx'
import { type Place, setList } from './place.ts'
import { Player } from './player.tsx'
import { type Row, type Shown, startOf } from './rows.ts'
import { useTreeKeys, useTreePlace } from './tree-place.ts'
import { Tree } from './tree.tsx'

interface Props {
  log: Log
  logs: Map<string, Log>
  place: Place
  onLoad(ids: string[]): void
  onBranch(intent: Intent): void
}

/** The rows as they were at a seq. */
function asOf(shown: Shown, log: Log, cursor: number): Shown {
  const end = shown.rows.findIndex((row) => row.log === log && row.node.seq > cursor)
  const isOver = ({ node }: Row): boolean => node.kind !== 'turn' && node.endSeq <= cursor
  const then = (row: Row): Row =>
    row.log !== log || isOver(row) ? row : { ...row, node: omit(row.node, 'result', 'ms', 'usage') }
  return { ...shown, rows: shown.rows.slice(0, end < 0 ? undefined : end).map(then) }
}

export function TrajectoryView({ log, logs, place, onLoad, onBranch }: Props): JSX.Element {
  const tree = useTreePlace(log, logs, place, onLoad)
  const { found, selected, list } = tree
  const [replay, setReplay] = useState<{ started: number; cursor: number }>()
  const shown = useMemo(
    () => (replay ? asOf(tree.shown, log, replay.cursor) : tree.shown),
    [tree.shown, replay?.cursor],
  )
  const isOwn = selected?.log === log
  const startReplay = (): void => {
    setList('replay', { anchor: 'end' })
    setReplay({ started: Date.now(), cursor: isOwn ? startOf(selected.node) : -1 })
  }
  const inView = useRef<() => Row[]>(null)
  useTreeKeys(tree, inView)
  useKeys({ r: startReplay })
  const size = log.done ? counted(shown.rows.length, 'row') : 'Loading…'
  return (
    <Words.Provider value={found.words}>
      <div class="split">
        <div class="column">
          <Charts log={log} seq={replay?.cursor ?? (isOwn ? selected.node.seq : undefined)} onJump={tree.jump} />
          <div class="toolbar">
            <Filters outline={tree.outline} found={found} selected={selected} size={size} onSelect={tree.select}>
              <button onClick={tree.toggleAll}>{tree.isFolded ? 'Unfold all' : 'Fold all'}</button>
              {!replay && <Follow list={list} lastKey={shown.rows.at(-1)?.key} />}
            </Filters>
          </div>
          <Problem error={found.error} doing="The search failed." />
          <Tree
            label="Trajectory"
            list={replay ? 'replay' : list}
            shown={shown}
            selected={selected}
            snippetsOf={found.snippetsOf}
            inView={inView}
            onSelect={tree.select}
            onToggle={tree.toggle}
          />
          {replay ? (
            <Player
              key={replay.started}
              log={log}
              cursor={replay.cursor}
              onCursor={(cursor) => setReplay((now) => now && { ...now, cursor })}
              onClose={() => setReplay(undefined)}
            />
          ) : (
            log.streaming && <Streaming text={log.streaming} />
          )}
        </div>
        {selected && (
          <Inspector
            root={log}
            row={selected}
            tab={place.tab}
            onBranch={onBranch}
            onJump={(seq) => tree.follow(isOwn ? String(seq) : `${selected.log.id}:${seq}`)}
            onReplay={isOwn ? startReplay : undefined}
          />
        )}
      </div>
    </Words.Provider>
  )
}

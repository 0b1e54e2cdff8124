// The rows of the tree.
import type { JSX, Ref } from 'preact'
import { useId, useImperativeHandle } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import { useAnchored } from './anchored.ts'
import { Counts } from './file-diff.tsx'
import { classes, duration, inAndOut, joined } from './format.ts'
import type { Snippets } from './found.ts'
import { isOnPath, standings } from './logs.ts'
import { Marked } from './marked.tsx'
import type { ListName } from './place.ts'
import { canFold, isHeading, type Row, type Shown } from './rows.ts'

const ROW_PX = 26

interface Props {
  label: string
  list: ListName
  shown: Shown
  selected?: Row
  snippetsOf?(row: Row): Snippets
  /** Is given a function that returns the rows in view. */
  inView?: Ref<() => Row[]>
  onSelect(row: Row): void
  onToggle(row: Row): void
}

/** A folded heading says what is in it. */
function Heading({ row: { node, children }, isOpen }: { row: Row; isOpen: boolean }): JSX.Element {
  const inside = isOpen
    ? []
    : children.flatMap((child) => [child, ...(child.session ? [] : child.children)]).map((row) => row.node)
  const rows = inside.filter(({ isBookkeeping }) => !isBookkeeping)
  const failures = rows.filter(({ kind }) => kind === 'error').length
  return (
    <>
      <span class="name">{node.source}</span>
      {failures > 0 && <span class="tag error">failed</span>}
      <span class="text quiet">
        {joined(
          !isOpen && counted(rows.length, 'row'),
          inAndOut(node.usage),
          rows.find(({ kind }) => kind === 'user')?.text,
        )}
      </span>
    </>
  )
}

function Cells({ row: { node, log }, snippets = {} }: { row: Row; snippets?: Snippets }): JSX.Element {
  const { kind, source, text, lines, result } = node
  // The counts of an edit say more than its result's "Success", and leave the room to the file's name.
  const isEdited = lines && !result?.isError
  const isLeft = result && isOnPath(log, node.seq) && !isOnPath(log, result.seq)
  return (
    <>
      <span class={`tag ${kind}`}>{kind}</span>
      {source !== kind && (
        <span class="source">
          <Marked text={source} />
        </span>
      )}
      <span class={classes('text', (kind === 'tool' || kind === 'event') && 'mono', snippets.text && 'hit')}>
        <Marked text={snippets.text?.replace(`${source} `, '') ?? text} />
      </span>
      {isEdited && <Counts {...lines} />}
      {result && (!isEdited || snippets.result || isLeft) && (
        <span
          class={classes('text result mono', result.isError && 'failed', snippets.result && 'hit', isLeft && 'left')}
        >
          {result.isError ? '✕' : '→'} <Marked text={snippets.result ?? result.text} />
        </span>
      )}
      {isLeft && <span class="standing">result deprecated</span>}
    </>
  )
}

export function Tree({
  label,
  list,
  shown,
  selected,
  snippetsOf,
  inView = null,
  onSelect,
  onToggle,
}: Props): JSX.Element {
  const { rows, isOpen, indexOf } = shown
  const prefix = useId()
  const { scroller, virtualizer, onScroll } = useAnchored(list, {
    count: rows.length,
    height: ROW_PX,
    keyAt: (index) => rows[index]!.key,
    indexOf,
    start: selected?.key,
  })
  useImperativeHandle(inView, () => () => {
    const { scrollTop, clientHeight } = scroller.current!
    return rows.slice(Math.round(scrollTop / ROW_PX), Math.round((scrollTop + clientHeight) / ROW_PX))
  })
  const items = virtualizer.getVirtualItems()
  const active = items.find(({ index }) => rows[index]!.key === selected?.key)
  return (
    <div
      class="tree"
      ref={scroller}
      role={rows.length > 0 ? 'tree' : 'group'}
      aria-label={label}
      tabIndex={0}
      aria-activedescendant={active && prefix + active.index}
      onScroll={onScroll}
    >
      <div class="canvas" role="none" style={{ height: `${virtualizer.getTotalSize()}px` }}>
        {items.map(({ index, start }) => {
          const row = rows[index]!
          const { node } = row
          const marks = standings(row.log, node)
          const isTimed = isHeading(node) || node.kind === 'tool'
          const toggle = (event: Event): void => {
            if (!canFold(row)) return
            event.stopPropagation()
            onToggle(row)
          }
          return (
            <div
              key={row.key}
              id={prefix + index}
              role="treeitem"
              aria-level={row.depth + 1}
              aria-expanded={canFold(row) ? isOpen(row) : undefined}
              aria-selected={index === active?.index}
              class={classes('row', `is-${node.kind}`, ...marks)}
              style={{ top: `${start}px` }}
              onClick={() => onSelect(row)}
              onDblClick={toggle}
            >
              <span class="seq">{node.type && node.seq}</span>
              <span
                class="twist"
                aria-hidden="true"
                style={{ marginLeft: `${row.depth * 12}px` }}
                onClick={toggle}
                onDblClick={(event) => event.stopPropagation()}
              />
              {isHeading(node) ? (
                <Heading row={row} isOpen={isOpen(row)} />
              ) : (
                <Cells row={row} snippets={snippetsOf?.(row)} />
              )}
              {marks.length > 0 && <span class="standing">{marks.at(-1)}</span>}
              {isTimed && Boolean(node.ms) && <span class="ms">{duration(node.ms)}</span>}
            </div>
          )
        })}
      </div>
    </div>
  )
}

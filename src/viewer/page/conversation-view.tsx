// A run as prompts and replies, with what failed and what was compacted between them.
import type { JSX } from 'preact'
import { useEffect, useMemo, useRef, useState } from 'preact/hooks'
import { isMessageEvent, messageOf, type SessionEvent } from '../../model/events.ts'
import { lastAtOrBefore } from '../../model/seq-runs.ts'
import { counted } from '../../model/words.ts'
import { EMPTY, isSpeech, type TreeNode } from '../nodes.ts'
import { useAnchored, useScrollKeys } from './anchored.ts'
import { api, useQuery } from './api.ts'
import { Compaction } from './compaction.tsx'
import { Blocks, joinCut, Problem, Text } from './content.tsx'
import { Follow, Streaming } from './follow.tsx'
import { classes, joined, whole } from './format.ts'
import { type Found, useFound } from './found.ts'
import { seqsOf } from './inspector.tsx'
import { isOnPath, type Log, standings } from './logs.ts'
import { Words } from './marked.tsx'
import { go, here, NO_FILTERS, setList, showRow, visit } from './place.ts'
import { failureIn } from './row-content.tsx'
import { outlineOf } from './rows.ts'
import { SearchBox } from './search-box.tsx'

/** A reply's steps run from its prompt through its own step. */
interface Item {
  node: TreeNode
  steps?: { first: number; last: number; count: number }
}

function itemsOf(log: Log): Item[] {
  const items: Item[] = []
  let steps: TreeNode[] = []
  for (const node of log.nodes.filter(({ seq }) => isOnPath(log, seq))) {
    const { kind, seq } = node
    const last = items.at(-1)?.node
    if (kind === 'turn') steps = []
    if (kind === 'step') steps.push(node)
    if (kind === 'user') steps = steps.filter((step) => step.id === node.parent)
    // A turn's end repeats the failure that ended it.
    const isRepeat = node.type === 'turn/end' && last?.kind === 'error' && last.text === node.text
    if (['user', 'compaction', 'error', 'gap'].includes(kind) || node.type === 'turn/end') {
      if (!isRepeat) items.push({ node })
    } else if (kind === 'assistant' && last?.seq !== seq && node.text !== EMPTY) {
      const span = { first: steps[0]?.seq ?? seq, last: Math.max(steps.at(-1)?.endSeq ?? 0, seq), count: steps.length }
      items.push({ node, steps: span })
    }
  }
  return items
}

/** `onWhole` is called once the whole content is drawn, in place of its preview. */
function Said({ log, node, onWhole }: { log: Log; node: TreeNode; onWhole?(): void }): JSX.Element {
  const { value, error } = useQuery(() => api.details(log.id, seqsOf(node)), [log.id, node.id])
  useEffect(() => void (value && onWhole?.()), [value, onWhole])
  const events: SessionEvent[] = value?.map(({ event }) => event) ?? []
  const [event] = events
  if (node.kind === 'error') return <Text text={failureIn(node, events)} look="failure" />
  if (!event || !isMessageEvent(event)) return error ? <Problem error={error} /> : <p>{node.text}</p>
  const content = joinCut(messageOf(event).content).filter((block) => node.kind === 'user' || isSpeech(block))
  return content.length > 0 ? (
    <Blocks session={log.id} content={content} isMarkdown={node.kind === 'assistant'} />
  ) : (
    <p class="note">{node.text}</p>
  )
}

interface CardProps {
  log: Log
  item: Item
  /** The search has just led here. A card can be longer than the window, so it tells how far down its first hit is. */
  onHitPlaced?(depthPx: number): void
}

function Card({ log, item: { node, steps }, onHitPlaced }: CardProps): JSX.Element {
  const card = useRef<HTMLElement>(null)
  const placeHit = (): void => {
    const { top } = card.current!.getBoundingClientRect()
    onHitPlaced!((card.current!.querySelector('mark')?.getBoundingClientRect().top ?? top) - top)
  }
  if (node.kind === 'event') return <p class="divider">{`${node.source}: ${node.text}`}</p>
  if (node.kind === 'gap') return <p class="divider">From here the log is incomplete: {node.text}</p>
  const marks = standings(log, node)
  const open = (): void =>
    steps
      ? visit(
          { ...NO_FILTERS, view: undefined, node: undefined, range: `${steps.first}-${steps.last}` },
          { found: undefined, trajectory: { anchor: { key: node.id } } },
        )
      : showRow(node.id)
  return (
    <article
      ref={card}
      class={classes('card', node.kind, ...marks)}
      aria-current={here().q && here().node === node.id ? true : undefined}
    >
      <header>
        <span class={`tag ${node.kind}`}>{node.kind}</span>
        <span class="quiet grow">
          {joined(node.kind !== 'user' && node.kind !== 'compaction' && node.source, ...marks)}
        </span>
        <button class="plain" onClick={open}>
          Trajectory {steps && <span class="quiet">{counted(steps.count, 'step')}</span>}
        </button>
      </header>
      {node.kind === 'compaction' ? (
        <Compaction log={log} node={node} onJump={showRow} />
      ) : (
        <Said log={log} node={node} onWhole={onHitPlaced && placeHit} />
      )}
    </article>
  )
}

/** The indexes of the items that the search has found, and how many rows it has found that only the trajectory has. */
function hitsAmong(items: Item[], { rows = [] }: Found): { hits: number[]; elsewhere: number } {
  const keyOf = ({ seq, kind }: TreeNode): string => `${seq} ${kind}`
  const [found, shown] = [new Set(rows.map(({ node }) => keyOf(node))), new Set(items.map(({ node }) => keyOf(node)))]
  const hits = items.flatMap(({ node }, index) => (found.has(keyOf(node)) ? index : []))
  return { hits, elsewhere: rows.filter(({ node }) => !shown.has(keyOf(node))).length }
}

function Search({ items, found, onSelect }: { items: Item[]; found: Found; onSelect(key: string): void }): JSX.Element {
  const { hits, elsewhere } = useMemo(() => hitsAmong(items, found), [items, found.rows])
  const current = items.findIndex(({ node }) => node.id === here().node)
  const place = hits.indexOf(current) + 1
  const count = place > 0 ? `${whole(place)} of ${whole(hits.length)}` : `${whole(hits.length)} found`
  const openTrajectory = (): void => visit({ ...NO_FILTERS, q: here().q, view: undefined }, { found: undefined })
  return (
    <SearchBox
      placeholder="Search the conversation"
      hits={hits}
      orderOf={(index) => index}
      current={current}
      isSearching={found.isSearching}
      onSelect={(index) => onSelect(items[index]!.node.id)}
    >
      {found.isSearching ? 'Searching…' : found.rows && count}
      {!found.isSearching && elsewhere > 0 && (
        <>
          {', and '}
          <button class="link" onClick={openTrajectory}>
            {whole(elsewhere)} more in the trajectory
          </button>
        </>
      )}
    </SearchBox>
  )
}

export function ConversationView({ log }: { log: Log }): JSX.Element {
  const items = useMemo(() => itemsOf(log), [log])
  const outline = useMemo(() => outlineOf(log, new Map()), [log])
  const found = useFound(outline, log.done, { q: here().q })
  const [sought, setSought] = useState<string>()
  const select = (key: string): void => {
    go({ node: key }, { conversation: { anchor: { key } } })
    setSought(key)
  }
  const { scroller, virtualizer, onScroll } = useAnchored('conversation', {
    count: items.length,
    height: 110,
    keyAt: (index) => items[index]!.node.id,
    indexOf(key) {
      const exact = items.findIndex(({ node }) => node.id === key)
      return exact >= 0 ? exact : lastAtOrBefore(items, parseInt(key), ({ node }) => node.seq)
    },
    start: here().node,
  })
  useScrollKeys('conversation', scroller)
  const centerHit = (depthPx: number): void => {
    setList('conversation', { anchor: { key: sought!, offset: scroller.current!.clientHeight / 2 - depthPx } })
    setSought(undefined)
  }
  return (
    <Words.Provider value={found.words}>
      <div class="toolbar single">
        <Search items={items} found={found} onSelect={select} />
        <Follow list="conversation" lastKey={items.at(-1)?.node.id} />
      </div>
      <Problem error={found.error} doing="The search failed." />
      <div class="conversation" ref={scroller} role="region" aria-label="Conversation" tabIndex={0} onScroll={onScroll}>
        {items.length === 0 && log.done && !log.error && <p class="empty">Nothing has been said in this session.</p>}
        <div class="canvas" style={{ height: `${virtualizer.getTotalSize()}px` }}>
          {virtualizer.getVirtualItems().map(({ index, start }) => (
            <div
              class="slot"
              key={items[index]!.node.id}
              data-index={index}
              ref={virtualizer.measureElement}
              style={{ top: `${start}px` }}
            >
              <Card
                log={log}
                item={items[index]!}
                onHitPlaced={sought === items[index]!.node.id ? centerHit : undefined}
              />
            </div>
          ))}
        </div>
      </div>
      {log.streaming && <Streaming text={log.streaming} />}
    </Words.Provider>
  )
}

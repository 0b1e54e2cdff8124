// What differs between two requests, as text diffs.
import { diffLines, diffWordsWithSpace } from 'diff'
import type { ComponentChildren, JSX } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import type { TextChange } from '../../query/text-changes.ts'
import { Copy, Folded } from './containers.tsx'

const SHOWN_CHANGES = 8

/** Of a longer stretch, so much shows at each end. */
const EDGE_LINES = 3
const EDGE_CHARS = 300

/** Texts that differ in more places than this have little in common, and are shown whole. */
const MAX_EDITS = 1000

function Clipped({ text }: { text: string }): JSX.Element {
  const [isWhole, setWhole] = useState(false)
  const lines = text.split('\n')
  const head = lines.slice(0, EDGE_LINES).join('\n').slice(0, EDGE_CHARS)
  const tail = lines.slice(-EDGE_LINES).join('\n').slice(-EDGE_CHARS)
  const hidden = text.length - head.length - tail.length
  if (isWhole || hidden < EDGE_CHARS) return <>{text}</>
  return (
    <>
      {head}
      <button class="more" onClick={() => setWhole(true)}>
        ⋯ {counted(hidden, 'more character')}
      </button>
      {tail}
    </>
  )
}

const trimmed = (lines: string): string => lines.replace(/\n$/, '')

/** Lines that were replaced, with the words that differ in bold. */
function replaced(a: string, b: string): JSX.Element[] {
  const words = diffWordsWithSpace(a, b, { maxEditLength: MAX_EDITS / 10 })
  const side = (text: string, other: 'added' | 'removed'): ComponentChildren =>
    words
      ?.filter((word) => !word[other])
      .map(({ value, added, removed }) => (added || removed ? <b>{value}</b> : <Clipped text={value} />)) ?? (
      <Clipped text={text} />
    )
  return [<del>{side(a, 'added')}</del>, <ins>{side(b, 'removed')}</ins>]
}

function textDiff({ a, b }: TextChange): ComponentChildren {
  if (a === undefined)
    return (
      <ins>
        <Clipped text={b || '(empty)'} />
      </ins>
    )
  if (b === undefined)
    return (
      <del>
        <Clipped text={a || '(empty)'} />
      </del>
    )
  const hunks = diffLines(`${a}\n`, `${b}\n`, { maxEditLength: MAX_EDITS })
  if (!hunks) return replaced(a, b)
  return hunks.map(({ value, added, removed }, index) => {
    const next = hunks[index + 1]
    if (removed && next?.added) return replaced(trimmed(value), trimmed(next.value))
    if (added && hunks[index - 1]?.removed) return null
    const Lines = added ? 'ins' : removed ? 'del' : 'div'
    return (
      <Lines>
        <Clipped text={trimmed(value)} />
      </Lines>
    )
  })
}

function ChangeItem({ change }: { change: TextChange }): JSX.Element {
  const { title, a, b } = change
  return (
    <li>
      <div class="with-actions quiet">
        <span class="grow">{title}</span>
        {a !== undefined && <Copy label="Copy −" text={() => a} />}
        {b !== undefined && <Copy label="Copy +" text={() => b} />}
      </div>
      <div class="diff">{useMemo(() => textDiff(change), [a, b])}</div>
    </li>
  )
}

export function TextChanges({ changes }: { changes: TextChange[] }): JSX.Element {
  const list = (some: TextChange[]): JSX.Element => (
    <ul class="changes">
      {some.map((change) => (
        <ChangeItem change={change} />
      ))}
    </ul>
  )
  const rest = changes.slice(SHOWN_CHANGES)
  return (
    <>
      {list(changes.slice(0, SHOWN_CHANGES))}
      {rest.length > 0 && <Folded summary={counted(rest.length, 'more change')}>{() => list(rest)}</Folded>}
    </>
  )
}

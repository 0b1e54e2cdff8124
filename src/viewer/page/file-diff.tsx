// The change of one file, as a unified diff.
import { diffWordsWithSpace } from 'diff'
import type { ComponentChildren, JSX } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import type { DiffHunk, LineCounts } from '../../model/line-diff.ts'
import { counted } from '../../model/words.ts'
import type { FileChange } from '../../model/workspace.ts'
import { OMISSIONS } from '../../workspace/limits.ts'
import type { DiffSource } from '../file-changes.ts'
import { anyOf } from '../hits.ts'
import { store, useQuery } from './api.ts'
import { Note, Problem } from './content.tsx'
import { classes, whole } from './format.ts'
import { Marked, useWords } from './marked.tsx'

/** A longer diff shows its start, and the rest on request. */
const SHOWN_LINES = 60

/** Two lines that differ in more words than this have too little in common to point the differences out. */
const MAX_WORD_EDITS = 12

const LETTERS = { added: 'A', modified: 'M', deleted: 'D', renamed: 'R' }

interface Line {
  kind: 'same' | 'removed' | 'added' | 'remark' | 'gap'
  text: string
  numbers?: [before?: number, after?: number]
  /** The line on the other side that this one replaces, or is replaced by. */
  counterpart?: string
}

const KINDS: Record<string, Line['kind']> = { ' ': 'same', '-': 'removed', '+': 'added' }

/** Where as many lines are added as were removed just before, each has most likely become the one in its place. */
function pairUp(lines: Line[]): void {
  const signs = lines.map(({ kind }) => kind[0]).join('')
  for (const { index, 1: removed = '', 2: added = '' } of signs.matchAll(/(r+)(a*)/g)) {
    if (removed.length !== added.length) continue
    for (let at = index; at < index + removed.length; at++) {
      const [before, after] = [lines[at]!, lines[at + removed.length]!]
      ;[before.counterpart, after.counterpart] = [after.text, before.text]
    }
  }
}

function linesOf({ starts, heading, lines }: DiffHunk, index: number): Line[] {
  let [before = 0, after = 0] = starts ?? []
  const own = lines.map((line): Line => {
    const kind = KINDS[line[0]!]
    if (!kind) return { kind: 'remark', text: line.slice(2) }
    const numbers: Line['numbers'] = [kind === 'added' ? undefined : before++, kind === 'removed' ? undefined : after++]
    return { kind, text: line.slice(1), numbers: starts && numbers }
  })
  pairUp(own.filter(({ kind }) => kind !== 'remark'))
  return index > 0 || heading ? [{ kind: 'gap', text: heading ?? '' }, ...own] : own
}

/** A carriage return is shown where it may be all that has changed. */
function visible({ text, counterpart }: Line): [text: string, counterpart?: string] {
  const hasOtherEnd = counterpart !== undefined && text.endsWith('\r') !== counterpart.endsWith('\r')
  const show = (line: string): string => line.replace(/\r$/, hasOtherEnd ? '␍' : '')
  return [show(text), counterpart === undefined ? undefined : show(counterpart)]
}

function LineText({ line }: { line: Line }): JSX.Element {
  const [text, counterpart] = visible(line)
  const words = useWords()
  // A hit of the search may span words that differ and words that do not, and must not be cut in two.
  const hasHit = words.length > 0 && anyOf(words).test(text)
  const parts =
    counterpart === undefined || hasHit
      ? undefined
      : diffWordsWithSpace(counterpart, text, { maxEditLength: MAX_WORD_EDITS })?.filter(({ removed }) => !removed)
  const hasCommonText = parts?.some(({ added, value }) => !added && value.trim() !== '')
  if (!parts || !hasCommonText) return <Marked text={text} />
  return <>{parts.map(({ added, value }) => (added ? <b>{value}</b> : value))}</>
}

export function Hunks({ hunks }: { hunks: DiffHunk[] }): JSX.Element {
  const lines = useMemo(() => hunks.flatMap(linesOf), [hunks])
  const words = useWords()
  const [isWhole, setWhole] = useState(false)
  const hasLateHit = words.length > 0 && lines.slice(SHOWN_LINES).some(({ text }) => anyOf(words).test(text))
  const shown = isWhole || hasLateHit || lines.length < SHOWN_LINES * 1.5 ? lines : lines.slice(0, SHOWN_LINES)
  const isNumbered = hunks.some(({ starts }) => starts)
  return (
    <div class={classes('hunks', isNumbered && 'numbered')}>
      {shown.map((line) => {
        const Text = line.kind === 'added' ? 'ins' : line.kind === 'removed' ? 'del' : 'span'
        return (
          <div class={line.kind}>
            {isNumbered && [0, 1].map((side) => <i aria-hidden="true" data-number={line.numbers?.[side]} />)}
            <Text>
              <LineText line={line} />
            </Text>
          </div>
        )
      })}
      {shown.length < lines.length && (
        <button class="plain" onClick={() => setWhole(true)}>
          Show {counted(lines.length - shown.length, 'more line')}
        </button>
      )}
    </div>
  )
}

export function Counts({ added, removed }: LineCounts): JSX.Element {
  return (
    <span class="counts">
      {Boolean(added) && <span class="plus">+{whole(added!)}</span>}{' '}
      {Boolean(removed) && <span class="minus">−{whole(removed!)}</span>}
    </span>
  )
}

export function Status({ status }: Pick<FileChange, 'status'>): JSX.Element {
  return (
    <abbr class={`status ${status}`} title={status}>
      {LETTERS[status]}
    </abbr>
  )
}

/** `more` stands beside the file's name, and says what changed it. */
export function FileDiff({
  file,
  more,
  children,
}: {
  file: FileChange
  more?: ComponentChildren
  children: ComponentChildren
}): JSX.Element {
  const cut = file.path.lastIndexOf('/') + 1
  return (
    <section class="file-diff">
      <header>
        <Status {...file} />
        <span class="path mono">
          <span class="quiet">
            <Marked text={`${file.from ? `${file.from} → ` : ''}${file.path.slice(0, cut)}`} />
          </span>
          <wbr />
          <Marked text={file.path.slice(cut)} />
        </span>
        <Counts {...file} />
        {more}
      </header>
      {children}
    </section>
  )
}

function whyNoLines({ binary, omitted, status, added, removed }: FileChange): string {
  if (binary) return 'A binary file.'
  if (omitted) return `Its content is ${omitted === 'lost' ? '' : 'not in the log, since it is '}${OMISSIONS[omitted]}.`
  if (added === undefined || removed === undefined) return 'Its content is missing from the log.'
  if (status === 'modified') return 'No line has changed. Its mode may have.'
  return status === 'renamed' ? 'No line has changed.' : 'An empty file.'
}

/** The lines of a change in the working files, which only the server can work out. */
export function StoredHunks({ source, file }: { source: DiffSource; file: FileChange }): JSX.Element {
  const { value, error } = useQuery(() => store!.hunks(source, file.path), [source, file.path], JSON.stringify(file))
  if (!value) return error ? <Problem error={error} /> : <Note text="Loading…" />
  const isEarlierUnknown = file.removed === undefined && value.length > 0
  return (
    <>
      {file.label === 'unknown' && <Note text="This file also changed in a way that the log does not explain." />}
      {isEarlierUnknown && <Note text="The file was written whole, and its earlier lines cannot be compared." />}
      {value.length > 0 ? <Hunks hunks={value} /> : <Note text={whyNoLines(file)} />}
    </>
  )
}

// The change of one file, as a unified diff.
import { diffWordsWithSpace } from 'diff'
import type { ComponentChildren, JSX } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { inert } from '../../model/inert.ts'
import type { DiffHunk, LineCounts } from '../../model/line-diff.ts'
import { counted, STATUS_LETTERS } from '../../model/words.ts'
import type { FileChange } from '../../model/workspace.ts'
import { OMISSIONS } from '../../workspace/limits.ts'
import type { DiffSource } from '../file-changes.ts'
import type { FileOfRun } from '../file-history.ts'
import { anyOf } from '../hits.ts'
import { store, useQuery } from './api.ts'
import { Note, Problem } from './content.tsx'
import { classes, whole } from './format.ts'
import { Marked, useWords } from './marked.tsx'

/** A longer diff shows its start, and the rest on request. */
const SHOWN_LINES = 60
/** Each request shows this many more, since a browser takes seconds to lay out tens of thousands. */
const MORE_LINES = 2000
/** A longer line, as in minified code, is cut. */
const MAX_LINE_CHARS = 2000

/** Two lines that differ in more words than this have too little in common to point the differences out. */
const MAX_WORD_EDITS = 12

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
  const show = (line: string): string => {
    const more = line.length - MAX_LINE_CHARS
    if (more > 0) return `${inert(line.slice(0, MAX_LINE_CHARS))}… ${counted(more, 'more character')}`
    return inert(line.replace(/\r$/, hasOtherEnd ? '␍' : ''))
  }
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

/** Whether a long diff is unfolded, for a list that keeps this in the user's place. */
export interface Unfolding {
  isOpen: boolean
  onOpen(): void
}

export function Hunks({ hunks, unfolding }: { hunks: DiffHunk[]; unfolding?: Unfolding }): JSX.Element {
  const lines = useMemo(() => hunks.flatMap(linesOf), [hunks])
  const words = useWords()
  const [requests, setRequests] = useState(Number(unfolding?.isOpen ?? false))
  const firstHit = words.length > 0 ? lines.findIndex(({ text }) => anyOf(words).test(text)) : -1
  const wanted = Math.max(SHOWN_LINES + requests * MORE_LINES, firstHit + SHOWN_LINES / 2)
  const shown = lines.length < wanted + SHOWN_LINES / 2 ? lines : lines.slice(0, wanted)
  const hidden = lines.length - shown.length
  const showMore = (): void => {
    setRequests(requests + 1)
    unfolding?.onOpen()
  }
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
      {hidden > 0 && (
        <button class="plain" onClick={showMore}>
          Show {counted(Math.min(hidden, MORE_LINES), 'more line')} {hidden > MORE_LINES && `of ${whole(hidden)}`}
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
      {STATUS_LETTERS[status]}
    </abbr>
  )
}

/** A path's directory and its name, with any control character as an escape. */
export function splitPath(path: string): [dir: string, name: string] {
  const text = inert(path).replaceAll('\n', '\\n')
  const cut = text.lastIndexOf('/') + 1
  return [text.slice(0, cut), text.slice(cut)]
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
  const [dir, name] = splitPath(file.path)
  return (
    <section class="file-diff">
      <header>
        <Status {...file} />
        <span class="path mono">
          <span class="quiet">
            <Marked text={`${file.from ? `${splitPath(file.from).join('')} → ` : ''}${dir}`} />
          </span>
          <wbr />
          <Marked text={name} />
        </span>
        <Counts {...file} />
        {more}
      </header>
      {children}
    </section>
  )
}

/** A file of a step, of a whole run or of a comparison. */
export type ShownFile = FileChange & Partial<Pick<FileOfRun, 'diff'>>

function whyNoLines({ diff, binary, omitted, status, added, removed }: ShownFile): string {
  if (diff === 'none') return 'The file ends as it began.'
  if (binary) return 'A binary file.'
  if (omitted && omitted !== 'lost') return `Its content is not in the log, since it is ${OMISSIONS[omitted]}.`
  if (added === undefined || removed === undefined) return 'The log lacks its content, before the change or after it.'
  if (added + removed > 0) return 'Its text is not UTF-8, so its lines are not shown.'
  if (status === 'modified') return 'No line has changed. Its mode may have.'
  return status === 'renamed' ? 'No line has changed.' : 'An empty file.'
}

function caveatOf({ diff, removed }: ShownFile): string | undefined {
  if (diff === 'edits') return "The log lacks the whole file, so these are the steps' edits in turn."
  return removed === undefined ? 'The file was written whole, and its earlier lines cannot be compared.' : undefined
}

/** The lines of a change in the working files, which only the server can work out. */
export function StoredHunks({
  source,
  file,
  unfolding,
}: {
  source: DiffSource
  file: ShownFile
  unfolding?: Unfolding
}): JSX.Element {
  const { value, error } = useQuery(() => store!.hunks(source, file.path), [source, file.path], JSON.stringify(file))
  if (!value) return error ? <Problem error={error} /> : <Note text="Loading…" />
  const caveat = value.length > 0 && caveatOf(file)
  return (
    <>
      {file.label === 'unknown' && <Note text="This file also changed in a way that the log does not explain." />}
      {caveat && <Note text={caveat} />}
      {value.length > 0 ? <Hunks hunks={value} unfolding={unfolding} /> : <Note text={whyNoLines(file)} />}
    </>
  )
}

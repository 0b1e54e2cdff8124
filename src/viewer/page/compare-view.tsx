// Two runs side by side.
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import type { DiffSide } from '../../query/diff-types.ts'
import type { SessionSummary } from '../../store/listing.ts'
import type { Comparison } from '../store-queries.ts'
import { store, useQuery } from './api.ts'
import { REBUILT } from './changes-view.tsx'
import { Folded } from './containers.tsx'
import { Problem } from './content.tsx'
import { DiffList, fileItem } from './diff-list.tsx'
import { duration, estimate, joined, tokens } from './format.ts'
import { SessionPicker } from './home/session-picker.tsx'
import { isOnPath, type Log } from './logs.ts'
import { go, here, href, listOf, setList } from './place.ts'
import { isHeading, outlineOf, type Row, show } from './rows.ts'
import { TextChanges } from './text-changes.tsx'
import { Tree } from './tree.tsx'

function Side({ letter, log, side }: { letter: 'A' | 'B'; log: Log; side: DiffSide }): JSX.Element {
  const { folds } = listOf(letter)
  const { shown, diverging } = useMemo(() => {
    // A subagent does not unfold here. Its row leads to where it does.
    const outline = outlineOf(log, new Map())
    for (const row of outline.rows) row.session = undefined
    const onPath = outline.rows.filter(({ node }) => isOnPath(log, node.seq) && !node.isBookkeeping)
    const steps = onPath.filter(({ node }) => node.kind === 'step' && node.seq <= (side.divergence?.seq ?? -1))
    // A request differs because of what came after the last answer that both gave, so that step is shown too.
    const diverging = side.divergence?.step ? steps.pop() : undefined
    const rows = onPath.filter(({ node }) => !isHeading(node) && node.seq >= (steps.at(-1)?.node.seq ?? 0))
    return { shown: show(outline, folds ?? {}, () => true, rows), diverging }
  }, [log, side, folds])
  const toggle = (row: Row): void => setList(letter, { folds: { ...folds, [row.key]: !shown.isOpen(row) } })
  return (
    <div class="column">
      <h2 class="toolbar">
        {letter}: {log.id} <span class="quiet">{joined(tokens(side.usage), estimate(side), duration(side.ms))}</span>
      </h2>
      <Tree
        label={`Trajectory of ${log.id}`}
        list={letter}
        shown={shown}
        selected={diverging}
        onSelect={({ key }) => (location.hash = href({ session: log.id, node: key }))}
        onToggle={toggle}
      />
    </div>
  )
}

const FIGURES = 'The figures are those of each whole run, with its subagents and with all that a fork inherits.'

function Files({ a, b, files: compared }: { a: Log; b: Log; files: NonNullable<Comparison['files']> }): JSX.Element {
  if ('error' in compared) return <Problem error={new Error(compared.error)} doing="The files cannot be compared." />
  const { files, isRebuilt } = compared
  if (!files)
    return <p class="empty">The files cannot be compared here. Start dsl view in a clone of the runs' project.</p>
  const items = files
    .filter(({ path }) => !here().file || path === here().file)
    .map((file) => fileItem('files', { session: a.id, other: b.id }, file))
  return (
    <>
      <p class="toolbar quiet">{`From the end of A, ${a.id} (−), to the end of B, ${b.id} (+). ${isRebuilt ? REBUILT : ''}`}</p>
      {files.length === 0 ? (
        <p class="empty">The runs end with the same files.</p>
      ) : (
        <DiffList list="files" files={files} items={items} />
      )}
    </>
  )
}

function Tabs({ files }: { files: NonNullable<Comparison['files']> }): JSX.Element {
  const count = 'files' in files && files.files ? ` (${files.files.length})` : ''
  return (
    <div class="segmented" role="group" aria-label="What to compare">
      <button aria-pressed={!here().net} onClick={() => go({ net: undefined })}>
        Steps
      </button>
      <button aria-pressed={Boolean(here().net)} onClick={() => go({ net: '1' })}>
        Files{count}
      </button>
    </div>
  )
}

export function CompareView({
  log,
  other,
  sessions,
}: {
  log: Log
  other?: Log
  sessions: SessionSummary[]
}): JSX.Element {
  const ends = [log.epoch, log.lastSeq, other?.epoch, other?.lastSeq].join()
  const {
    value: diff,
    error,
    isCurrent,
  } = useQuery(() => other && store!.compare(log.id, other.id), [log.id, other?.id], ends)
  const isOutdated = !isCurrent && diff?.changes.length === 0
  const files = here().net ? diff?.files : undefined
  return (
    <>
      <div class="toolbar">
        <SessionPicker
          sessions={sessions}
          own={log.id}
          chosen={other?.id}
          onPick={(id) => go({ with: id, file: undefined }, { A: undefined, B: undefined, files: undefined })}
        />
        {diff?.files && <Tabs files={diff.files} />}
        <span role="status">{diff && !isOutdated ? diff.verdict : other && !error && 'Comparing…'}</span>
      </div>
      <Problem error={error} />
      {files && other && <Files a={log} b={other} files={files} />}
      {diff && !files && diff.changes.length > 0 && (
        <section class="summary" aria-label="Changes" tabIndex={0}>
          <Folded open summary={`Changes from A (−) to B (+): ${diff.changes.length}`}>
            {() => <TextChanges changes={diff.changes} />}
          </Folded>
        </section>
      )}
      {diff && !files && <p class="toolbar quiet">{FIGURES}</p>}
      {diff && !files && other && (
        <div class="split sides">
          <Side letter="A" log={log} side={diff.a} />
          <Side letter="B" log={other} side={diff.b} />
        </div>
      )}
    </>
  )
}

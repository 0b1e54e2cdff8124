// The files that a run changed, and each step's diff.
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { inert } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import type { FileOfStep, LinkedCall, RunChanges, StepFiles } from '../file-changes.ts'
import { previewOf } from '../nodes.ts'
import { store, useQuery } from './api.ts'
import { Problem } from './content.tsx'
import { type DiffItem, DiffList, fileItem } from './diff-list.tsx'
import { splitPath } from './file-diff.tsx'
import { classes, joined } from './format.ts'
import type { Log } from './logs.ts'
import { go, here, href, showRow } from './place.ts'

export const REBUILT =
  'The log has no snapshots, so these files are rebuilt from its edits and reads. What a command wrote may be missing.'

/** Asks again as the log grows, and keeps the last answer meanwhile. */
export function useChanges(log: Log, isWanted = true): ReturnType<typeof useQuery<RunChanges>> {
  return useQuery(
    () => (isWanted && log.done ? store?.changes(log.id) : undefined),
    [log.id],
    `${log.epoch} ${log.lastSeq} ${log.done} ${isWanted}`,
  )
}

function CallLink({ call: { name, command, subagent, seq } }: { call: LinkedCall }): JSX.Element {
  const text = inert(`${subagent ? "a subagent's " : ''}${name}${command ? `: ${previewOf(command)}` : ''}`)
  if (seq === undefined) return <span class="cause">{text}</span>
  return (
    <button
      class="link cause"
      title="Show this call in the trajectory"
      onClick={() => showRow(subagent ? `${subagent.session}:${seq}` : seq)}
    >
      {text}
    </button>
  )
}

function Causes({ calls }: FileOfStep): JSX.Element {
  return (
    <span class="causes">
      {calls.map((call) => (
        <CallLink call={call} />
      ))}
    </span>
  )
}

function titleOf({ step, before, byUser }: StepFiles): string {
  if (step) return `Step ${step}`
  return `${byUser ? 'Your changes' : 'Changes'} ${before ? `before step ${before}` : 'at the end'}`
}

function StepHeading({ log, step }: { log: Log; step: StepFiles }): JSX.Element {
  const { seq, files, mayHaveWritten } = step
  const isInherited = seq < log.firstOwnSeq
  const calls = here().file ? [] : mayHaveWritten
  return (
    <div class={classes('step-heading', files.length === 0 && 'minor')}>
      <h2>
        <button class="link" title="Show this step in the trajectory" onClick={() => showRow(seq)}>
          {titleOf(step)}
        </button>
      </h2>
      {isInherited && <span class="standing">inherited</span>}
      {calls.length > 0 && <span class="quiet">may have written {files.length > 0 && 'other '}files:</span>}
      {calls.map((call) => (
        <CallLink call={call} />
      ))}
    </div>
  )
}

function itemsOf(log: Log, { steps, files }: RunChanges, file: string | undefined, isNet: boolean): DiffItem[] {
  const session = log.id
  const isWanted = (path: string): boolean => file === undefined || path === file
  if (isNet) return files.filter(({ path }) => isWanted(path)).map((one) => fileItem('changes', { session }, one))
  return steps.flatMap((step) => {
    const diffs = step.files
      .filter(({ finalPath }) => isWanted(finalPath))
      .map((one) => fileItem('changes', { session, seq: step.seq }, one, <Causes {...one} />))
    const heading = { key: String(step.seq), draw: () => <StepHeading log={log} step={step} /> }
    return file === undefined || diffs.length > 0 ? [heading, ...diffs] : []
  })
}

export function ChangesView({ log }: { log: Log }): JSX.Element {
  const { value: changes, error } = useChanges(log)
  const { file, net, node } = here()
  const items = useMemo(() => (changes ? itemsOf(log, changes, file, Boolean(net)) : []), [changes, file, net])
  if (!changes) return error ? <Problem error={error} /> : <p class="empty">Loading…</p>
  const { files, isRebuilt, recordedIn } = changes
  if (recordedIn)
    return (
      <p class="empty">
        What this subagent changed is among the{' '}
        <a href={href({ session: recordedIn, view: 'changes' })}>changes of {recordedIn}</a>.
      </p>
    )
  if (changes.steps.length === 0 && files.length === 0) return <p class="empty">The log shows no change to any file.</p>
  const changing = changes.steps.filter((step) => step.files.length > 0)
  /** The heading of the step that holds a seq, or else of the last one before it. */
  const nearest = (key: string): number => {
    const seq = items.findLast((item) => parseInt(item.key) <= parseInt(key))?.key.split(' ')[0]
    return items.findIndex((item) => item.key === seq)
  }
  const choice = (value: string | undefined, label: string): JSX.Element => (
    <button aria-pressed={net === value} onClick={() => go({ net: value }, { changes: undefined })}>
      {label}
    </button>
  )
  return (
    <>
      <div class="toolbar">
        <div class="segmented" role="group" aria-label="Diffs">
          {choice(undefined, 'By step')}
          {choice('1', 'Start to end')}
        </div>
        {file && (
          <button aria-pressed onClick={() => go({ file: undefined })}>
            Only {splitPath(file)[1]} ✕
          </button>
        )}
        <span class="quiet grow" role="status">
          {joined(`${counted(files.length, 'file')} in ${counted(changing.length, 'step')}`, isRebuilt && REBUILT)}
        </span>
      </div>
      <DiffList list="changes" files={files} items={items} nearest={nearest} start={node} />
    </>
  )
}

// For the inspector: the files that the selected step or call changed, and the way to them in Changes.
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import type { FileOfStep, LinkedCall } from '../file-changes.ts'
import { useChanges } from './changes-view.tsx'
import { Note } from './content.tsx'
import { FileDiff, StoredHunks } from './file-diff.tsx'
import type { Log } from './logs.ts'
import { visit } from './place.ts'
import type { Row } from './rows.ts'

const SHOWN_FILES = 5

/** The height of a step's heading in Changes, which stays in view above the step's first file. */
const HEADING_PX = 36

/** Some or all of the files of the step that starts at `seq`. */
export interface Changed {
  session: string
  seq: number
  files: FileOfStep[]
  isOfStep: boolean
}

/** `root` is the session that is open. A subagent's changes belong to the step of the root in which it ran. */
export function useChanged(root: Log, { node, log }: Row): Changed | undefined {
  const { value } = useChanges(root, node.kind === 'step' || node.kind === 'tool')
  return useMemo(() => {
    const isOfStep = node.kind === 'step'
    const isThisCall = ({ seq, subagent }: LinkedCall): boolean =>
      (subagent?.session ?? root.id) === log.id && seq !== undefined && [node.callSeq, node.result?.seq].includes(seq)
    for (const { seq, files: all } of value?.steps ?? []) {
      const isThisStep = isOfStep && log.id === root.id && seq === node.seq
      const files = isThisStep ? all : all.filter(({ calls }) => calls.some(isThisCall))
      if (files.length > 0) return { session: root.id, seq, files, isOfStep }
    }
    return undefined
  }, [value, node, log.id])
}

export function openInChanges({ seq, files, isOfStep }: Changed): void {
  const anchor = isOfStep ? { key: String(seq), offset: 0 } : { key: `${seq} ${files[0]!.path}`, offset: HEADING_PX }
  visit({ view: 'changes', file: undefined, net: undefined }, { changes: { anchor } })
}

export function ChangedFiles({ session, seq, files, isOfStep }: Changed): JSX.Element {
  return (
    <section aria-label="Changed files">
      <h3>Changed {counted(files.length, 'file')}</h3>
      {files.slice(0, SHOWN_FILES).map((file) => (
        <FileDiff file={file}>
          {!isOfStep && file.calls.length > 1 && (
            <Note text="Another call of this step may have made all or a part of this change." />
          )}
          <StoredHunks source={{ session, seq }} file={file} />
        </FileDiff>
      ))}
      {files.length > SHOWN_FILES && <Note text={`Changes has ${counted(files.length - SHOWN_FILES, 'more file')}.`} />}
    </section>
  )
}

// The changed files beside their diffs: the frame that Changes and Compare share.
import type { ComponentChildren, JSX } from 'preact'
import { useRef } from 'preact/hooks'
import type { FileChange } from '../../model/workspace.ts'
import type { DiffSource } from '../file-changes.ts'
import { useAnchored, useEndKeys } from './anchored.ts'
import { Counts, FileDiff, Status, StoredHunks } from './file-diff.tsx'
import { joined } from './format.ts'
import { go, here, type ListName } from './place.ts'
import { useVirtual } from './virtual.ts'

const FILE_PX = 38

/** One item of the list of diffs. Only those in view are drawn, and so asked for. */
export interface DiffItem {
  key: string
  draw(): JSX.Element
}

export function fileItem(source: DiffSource, file: FileChange, more?: ComponentChildren): DiffItem {
  return {
    key: `${source.seq ?? ''} ${file.path}`,
    draw: () => (
      <FileDiff file={file} more={more}>
        <StoredHunks source={source} file={file} />
      </FileDiff>
    ),
  }
}

export type ListedFile = FileChange & { remark?: string }

/** A click shows only that file's diffs, and another click all of them again. */
function FileList({ files, list }: { files: ListedFile[]; list: ListName }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null)
  const virtualizer = useVirtual(scroller, files.length, FILE_PX)
  return (
    <div class="file-list" ref={scroller} role="group" aria-label="Changed files">
      <div class="canvas" style={{ height: `${virtualizer.getTotalSize()}px` }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const file = files[index]!
          const isChosen = here().file === file.path
          const cut = file.path.lastIndexOf('/') + 1
          return (
            <button
              key={file.path}
              class="plain"
              title={file.path}
              aria-pressed={isChosen}
              style={{ top: `${start}px` }}
              onClick={() => go({ file: isChosen ? undefined : file.path }, { [list]: undefined })}
            >
              <Status {...file} />
              <span class="grow">
                <b class="line">{file.path.slice(cut)}</b>
                <span class="line quiet">{joined(file.remark, file.path.slice(0, cut))}</span>
              </span>
              <Counts {...file} />
            </button>
          )
        })}
      </div>
    </div>
  )
}

interface Props {
  list: ListName
  files: ListedFile[]
  items: DiffItem[]
  /** The item that stands for a key which no item has, such as that of a row in another view. */
  nearest?(key: string): number
  start?: string
}

export function DiffList({ list, files, items, nearest, start }: Props): JSX.Element {
  const { scroller, virtualizer, onScroll } = useAnchored(list, {
    count: items.length,
    height: 160,
    keyAt: (index) => items[index]!.key,
    indexOf(key) {
      const exact = items.findIndex((item) => item.key === key)
      return exact >= 0 ? exact : (nearest?.(key) ?? -1)
    },
    start,
  })
  useEndKeys(list)
  return (
    <div class="split diffs">
      <FileList files={files} list={list} />
      <div class="diff-list" ref={scroller} role="region" aria-label="Diffs" tabIndex={0} onScroll={onScroll}>
        <div class="canvas" style={{ height: `${virtualizer.getTotalSize()}px` }}>
          {virtualizer.getVirtualItems().map(({ index, start: top }) => (
            <div
              class="slot"
              key={items[index]!.key}
              data-index={index}
              ref={virtualizer.measureElement}
              style={{ top: `${top}px` }}
            >
              {items[index]!.draw()}
            </div>
          ))}
        </div>
      </div>
    </div>
  )
}

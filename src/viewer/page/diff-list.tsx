// The changed files beside their diffs: the frame that Changes and Compare share.
import type { ComponentChildren, JSX } from 'preact'
import { useRef } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import type { DiffSource } from '../file-changes.ts'
import { useAnchored, useScrollKeys } from './anchored.ts'
import { Counts, FileDiff, type ShownFile, splitPath, Status, StoredHunks } from './file-diff.tsx'
import { joined } from './format.ts'
import { go, here, type ListName, listOf, setList } from './place.ts'
import { useVirtual } from './virtual.ts'

const FILE_PX = 38

/** One item of the list of diffs. Only those in view are drawn, and so asked for. */
export interface DiffItem {
  key: string
  draw(): JSX.Element
}

export function fileItem(list: ListName, source: DiffSource, file: ShownFile, more?: ComponentChildren): DiffItem {
  const key = `${source.seq ?? ''} ${file.path}`
  const onOpen = (): void => setList(list, { folds: { ...listOf(list).folds, [key]: true } })
  return {
    key,
    draw: () => (
      <FileDiff file={file} more={more}>
        <StoredHunks source={source} file={file} unfolding={{ isOpen: listOf(list).folds?.[key] === true, onOpen }} />
      </FileDiff>
    ),
  }
}

type ListedFile = ShownFile & { steps?: number }

/** The list is one stop for Tab, and the arrows move within it. */
function moveFocus(event: KeyboardEvent): void {
  const button = event.target as Element
  const next = { ArrowDown: button.nextElementSibling, ArrowUp: button.previousElementSibling }[event.key]
  if (next === undefined) return
  event.preventDefault()
  event.stopPropagation()
  ;(next as HTMLElement | null)?.focus()
}

/** A click shows only that file's diffs, and another click all of them again. */
function FileList({ files, list }: { files: ListedFile[]; list: ListName }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null)
  const virtualizer = useVirtual(scroller, files.length, FILE_PX)
  return (
    <div class="file-list" ref={scroller} role="group" aria-label="Changed files" onKeyDown={moveFocus}>
      <div class="canvas" style={{ height: `${virtualizer.getTotalSize()}px` }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const file = files[index]!
          const { path, steps = 0, diff } = file
          const isChosen = here().file === path
          const [dir, name] = splitPath(path)
          return (
            <button
              key={path}
              class="plain"
              title={dir + name}
              aria-pressed={isChosen}
              tabIndex={index === virtualizer.range?.startIndex ? 0 : -1}
              style={{ top: `${start}px` }}
              onClick={() => go({ file: isChosen ? undefined : path }, { [list]: undefined })}
            >
              <Status {...file} />
              <span class="grow">
                <b class="line">{name}</b>
                <span class="line quiet">
                  {joined(steps > 1 && counted(steps, 'step'), diff === 'none' && 'ends as it began', dir)}
                </span>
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
  useScrollKeys(list, scroller)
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

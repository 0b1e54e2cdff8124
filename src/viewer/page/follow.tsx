// Keeps the end of a live session in view.
import type { JSX } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import type { SessionSummary } from '../../store/listing.ts'
import { store } from './api.ts'
import { useKeys } from './keys.ts'
import type { Log } from './logs.ts'
import { here, type ListName, listOf, setList } from './place.ts'

/** A session with an open turn that was written to this lately is live. */
const LIVE_MS = 60_000

const FOLLOWED = ['trajectory', 'conversation'] as const

/** A session that is live, or that grows, is followed unless the user has gone somewhere in it. */
export function useFollowIfLive(log: Log | undefined, summary: SessionSummary | undefined): void {
  const firstEnd = useRef<number>(undefined)
  if (log?.done) firstEnd.current ??= log.lastSeq
  const hasGrown = log !== undefined && log.lastSeq > (firstEnd.current ?? Infinity)
  const isLive = hasGrown || (summary?.status === 'running' && Date.now() - (summary.updatedAt ?? 0) < LIVE_MS)
  useEffect(() => {
    if (!store || !isLive || here().node) return
    for (const name of FOLLOWED) if (!listOf(name).anchor) setList(name, { anchor: 'end' })
  }, [isLive])
}

/** `lastKey` is where the list stays when it is no longer followed. */
export function Follow({ list, lastKey = '' }: { list: ListName; lastKey?: string }): JSX.Element | null {
  const isOn = listOf(list).anchor === 'end'
  const toggle = (): void => {
    for (const name of new Set([list, ...FOLLOWED])) {
      if (!isOn) setList(name, { anchor: 'end' })
      else if (listOf(name).anchor === 'end') setList(name, { anchor: { key: lastKey } })
    }
  }
  useKeys(store ? { f: toggle } : {})
  return store ? (
    <button aria-pressed={isOn} onClick={toggle}>
      Follow
    </button>
  ) : null
}

/** Text that is still coming, with its end in view. */
export function Streaming({ text }: { text: string }): JSX.Element {
  const box = useRef<HTMLPreElement>(null)
  useEffect(() => box.current!.scrollTo({ top: box.current!.scrollHeight }), [text])
  return (
    <div class="streaming">
      <span class="tag assistant">The answer so far</span>
      <pre ref={box} role="log" aria-label="The answer as it streams" tabIndex={0}>
        {text}
      </pre>
    </div>
  )
}

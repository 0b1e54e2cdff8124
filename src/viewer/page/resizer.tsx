// The edge by which the inspector is widened.
import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { preference, savePreference } from './preferences.ts'

/** The inspector's share of the width beside the list of sessions, in percent. */
const SHARE = { least: 20, usual: 40, most: 80, step: 5 }

const withinBounds = (share: number): number => Math.round(Math.min(Math.max(share, SHARE.least), SHARE.most))

export function useInspectorShare(): [number, (share: number) => void] {
  const [share, setShare] = useState(() => withinBounds(Number(preference('inspector')) || SHARE.usual))
  const change = (wanted: number): void => {
    setShare(withinBounds(wanted))
    savePreference('inspector', String(withinBounds(wanted)))
  }
  return [share, change]
}

export function Resizer({ share, onChange }: { share: number; onChange(share: number): void }): JSX.Element {
  const drag = (event: PointerEvent): void => {
    const edge = event.currentTarget as HTMLElement
    if (!edge.hasPointerCapture(event.pointerId)) return
    const { right, width } = edge.closest('.split')!.getBoundingClientRect()
    onChange((100 * (right - event.clientX)) / width)
  }
  const onKeyDown = ({ key }: KeyboardEvent): void => {
    const step = { ArrowLeft: SHARE.step, ArrowRight: -SHARE.step }[key]
    if (step) onChange(share + step)
  }
  return (
    <div
      class="resizer"
      role="separator"
      aria-label="Width of the inspector"
      aria-orientation="vertical"
      aria-valuemin={SHARE.least}
      aria-valuemax={SHARE.most}
      aria-valuenow={share}
      title="Drag to resize. A double click widens or narrows."
      tabIndex={0}
      onPointerDown={(event) => {
        event.preventDefault()
        event.currentTarget.setPointerCapture(event.pointerId)
      }}
      onPointerMove={drag}
      onDblClick={() => onChange(share > SHARE.usual ? SHARE.usual : SHARE.most - 2 * SHARE.step)}
      onKeyDown={onKeyDown}
    />
  )
}

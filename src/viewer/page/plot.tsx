// A bar for each step. Where they would be too thin to hit, neighbours share a bar.
import type { JSX } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { classes } from './format.ts'

export interface Point {
  name: string
  /** Stacked from the bottom. */
  parts: number[]
  text: string
  /** Something happened here that is worth finding. */
  isMarked: boolean
}

interface Props {
  label: string
  points: Point[]
  /** The class of each part, and of the mark. */
  looks: string[]
  mark: string
  scale(value: number): string
  current: number
  onPick(index: number): void
}

const BAR_PX = 8

const heightOf = ({ parts }: Point): number => parts.reduce((sum, part) => sum + part)

/** The indexes of two points in a group of neighbours. The bar stands for the highest, and its marker for the first marked one. */
interface Bar {
  highest: number
  marked?: number
}

function barsOf(points: Point[], perBar: number): Bar[] {
  const indexes = [...points.keys()]
  return Array.from({ length: Math.ceil(points.length / perBar) }, (_, bar) => {
    const group = indexes.slice(bar * perBar, (bar + 1) * perBar)
    return {
      highest: group.reduce((best, index) => (heightOf(points[index]!) > heightOf(points[best]!) ? index : best)),
      marked: group.find((index) => points[index]!.isMarked),
    }
  })
}

export function Plot({ label, points, looks, mark, scale, current, onPick }: Props): JSX.Element {
  const area = useRef<HTMLDivElement>(null)
  const [width, setWidth] = useState(BAR_PX)
  const [hovered, setHovered] = useState<number>()
  const [hasFocus, setFocus] = useState(false)
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry!.contentRect.width))
    observer.observe(area.current!)
    return () => observer.disconnect()
  }, [])
  const perBar = Math.ceil(points.length / Math.max(Math.floor(width / BAR_PX), 1))
  const bars = useMemo(() => barsOf(points, perBar), [points, perBar])
  const peak = Math.max(...bars.map(({ highest }) => heightOf(points[highest]!)))
  const last = points.length - 1
  const onKeyDown = (event: KeyboardEvent): void => {
    const index = {
      ArrowLeft: current - 1,
      ArrowRight: current + 1,
      PageUp: current - 10,
      PageDown: current + 10,
      Home: 0,
      End: last,
    }[event.key]
    if (index === undefined) return
    event.preventDefault()
    setHovered(undefined)
    onPick(Math.min(Math.max(index, 0), last))
  }
  const leadingTo = (index: number): Record<string, () => void> => ({
    onPointerEnter: () => setHovered(index),
    onClick: () => onPick(index),
  })
  const describe = (point: Point | undefined): string | undefined => point && `${point.name}: ${point.text}`
  const tip = describe(points[hovered ?? (hasFocus ? current : -1)])
  return (
    <div class="plot">
      <div class="scale">
        <span>{peak > 0 && scale(peak)}</span>
        <span>0</span>
      </div>
      <div
        class="bars"
        ref={area}
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={Math.max(current, 0)}
        aria-valuetext={describe(points[current])}
        onKeyDown={onKeyDown}
        onFocus={(event) => setFocus(event.currentTarget.matches(':focus-visible'))}
        onBlur={() => setFocus(false)}
        onPointerLeave={() => setHovered(undefined)}
      >
        {bars.map(({ highest, marked }, index) => (
          <div class={classes('slice', index === Math.floor(current / perBar) && 'here')}>
            {marked === undefined ? (
              <div class="marker" {...leadingTo(highest)} />
            ) : (
              <div class={classes('marker', mark)} {...leadingTo(marked)} />
            )}
            <div class="bar" {...leadingTo(highest)}>
              {points[highest]!.parts.map((part, layer) => (
                <i class={looks[layer]} style={{ height: `${(100 * part) / (peak || 1)}%` }} />
              ))}
            </div>
          </div>
        ))}
      </div>
      <div class="axis">
        <span>{points[0]!.name}</span>
        <span>{perBar > 1 && `highest of ${perBar}`}</span>
        <span>{last > 0 && points[last]!.name}</span>
      </div>
      {tip && <div role="tooltip">{tip}</div>}
    </div>
  )
}

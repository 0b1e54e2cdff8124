// The charts of time and of context size, by step.
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { lastAtOrBefore } from '../../model/seq-runs.ts'
import { contextTokens } from '../../trajectory/usage.ts'
import type { TreeNode } from '../nodes.ts'
import { duration, joined, short, whole } from './format.ts'
import { isOnPath, type Log } from './logs.ts'
import { Plot, type Point } from './plot.tsx'

interface Series {
  time: Point[]
  size: Point[]
}

const sumOf = (points: Point[], part: number): number => points.reduce((sum, { parts }) => sum + parts[part]!, 0)

function seriesOf(log: Log, steps: TreeNode[]): Series {
  const marked = (is: (node: TreeNode) => unknown, place: (seq: number) => number): Set<number> =>
    new Set(log.nodes.filter((node) => is(node) && isOnPath(log, node.seq)).map(({ seq }) => place(seq)))
  const failed = marked(
    ({ kind, result }) => kind === 'error' || result?.isError,
    (seq) => lastAtOrBefore(steps, seq, (step) => step.seq),
  )
  const compacted = marked(
    ({ kind }) => kind === 'compaction',
    (seq) => steps.findIndex(({ before }) => before! >= seq),
  )
  const time = steps.map(({ source, ms = 0, modelMs = 0 }, index): Point => {
    const model = Math.min(modelMs, ms)
    const figures = joined(model && `model ${duration(model)}`, ms > model && `tools ${duration(ms - model)}`)
    const isMarked = failed.has(index)
    return {
      name: source,
      parts: [model, ms - model],
      isMarked,
      text: joined(figures || 'no time known', isMarked && 'with a failure'),
    }
  })
  const size = steps.map(({ source, usage }, index): Point => {
    const tokens = usage ? contextTokens(usage) : 0
    const isMarked = compacted.has(index)
    return {
      name: source,
      parts: [tokens],
      isMarked,
      text: joined(tokens ? `${whole(tokens)} tokens` : 'no token count', isMarked && 'after a compaction'),
    }
  })
  return { time, size }
}

const Key = ({ look, label }: { look: string; label: string }): JSX.Element => (
  <span>
    <i class={`key ${look}`} /> {label}
  </span>
)

export function Charts({
  log,
  seq = -1,
  onJump,
}: {
  log: Log
  seq?: number
  onJump(key: string): void
}): JSX.Element | null {
  const steps = useMemo(() => log.nodes.filter((node) => node.kind === 'step' && isOnPath(log, node.seq)), [log])
  const { time, size } = useMemo(() => seriesOf(log, steps), [steps])
  if (steps.length === 0) return null
  const shared = {
    current: steps.findLastIndex((step) => step.seq <= seq),
    onPick: (index: number) => onJump(steps[index]!.id),
  }
  return (
    <div class="charts">
      <figure>
        <figcaption>
          <Key look="model" label={`Model ${duration(sumOf(time, 0))}`} />
          <Key look="tools" label={`Tools ${duration(sumOf(time, 1))}`} />
          {time.some(({ isMarked }) => isMarked) && <Key look="failures" label="Failure" />}
        </figcaption>
        <Plot
          label="Time by step"
          points={time}
          looks={['model', 'tools']}
          mark="failures"
          scale={duration}
          {...shared}
        />
      </figure>
      <figure>
        <figcaption>
          <Key
            look="context"
            label={sumOf(size, 0) > 0 ? 'Context, in tokens' : 'Context: no token counts in this log'}
          />
          {size.some(({ isMarked }) => isMarked) && <Key look="compactions" label="Compaction" />}
        </figcaption>
        <Plot
          label="Context size by step"
          points={size}
          looks={['context']}
          mark="compactions"
          scale={short}
          {...shared}
        />
      </figure>
    </div>
  )
}

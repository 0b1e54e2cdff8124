// The cost of the selected sessions: the total, and a bar for each day.
import type { JSX } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { counted, UNKNOWN } from '../../../model/words.ts'
import type { Stats } from '../../../query/tally.ts'
import { costText, unpricedText } from '../../../trajectory/cost.ts'
import type { Spending } from '../../overview.ts'
import { classes, joined, tokens } from '../format.ts'
import { href } from '../place.ts'
import { type Slot, slotsOf } from './calendar.ts'
import { shortId } from './session-facts.tsx'

/** So many dates fit under the chart. */
const LABELS = 8

/** With more bars than this, there is no room between them. */
const SPACED_BARS = 150

/** The note under the total names this many sessions. The lines of the others say it too. */
const NAMED_UNCOUNTED = 3

interface Props {
  /** Absent until it is known. */
  spending?: Spending
  /** It is still that of the filters before. */
  isOutdated: boolean
  onPick(day: string): void
}

function amount(stats: Stats | undefined): string {
  return (stats && costText(stats)) || (stats?.unpricedCalls ? 'No price' : '$0')
}

function volume(stats: Stats | undefined): string {
  return stats ? joined(counted(stats.modelCalls, 'model call'), tokens(stats.usage)) : ''
}

function notesOn({ total, days, unreadable }: Spending, slots: Slot[]): string[] {
  const missing = unpricedText(total)
  const undated = days.find(({ name }) => name === UNKNOWN)
  return [
    missing && `${missing}: add one to prices.json.${total.cost ? ' The total is a lower bound.' : ''}`,
    unreadable > 0 ? `The total leaves out ${counted(unreadable, 'damaged session')}.` : '',
    undated?.cost && undated.cost >= 0.01 ? `${costText(undated)} of the total has no date.` : '',
    slots.some((slot) => typeof slot === 'number') ? 'A dashed line stands for over a week without a call.' : '',
  ].filter(Boolean)
}

function UncountedNote({ uncounted }: Pick<Spending, 'uncounted'>): JSX.Element | null {
  if (uncounted.length === 0) return null
  const dearestFirst = uncounted.toSorted(([, a], [, b]) => (b.cost ?? 0) - (a.cost ?? 0))
  return (
    <>
      The total leaves out the calls that {counted(uncounted.length, 'session')} copied from a parent that is not in
      this store:
      {dearestFirst
        .slice(0, NAMED_UNCOUNTED)
        .map(([id, copied], index) => [
          index > 0 ? ', ' : ' ',
          <a href={href({ session: id })}>{shortId(id)}</a>,
          copied.cost && ` (${costText(copied)})`,
        ])}
      {uncounted.length > NAMED_UNCOUNTED && ` and ${uncounted.length - NAMED_UNCOUNTED} more`}. Import the parent to
      count them.{' '}
    </>
  )
}

/** A label starts under its bar, and has the room up to the next label. The last one ends under the last bar. */
function Axis({ slots }: { slots: Slot[] }): JSX.Element {
  const hasEach = slots.length <= LABELS
  const count = hasEach ? slots.length : LABELS
  const starts = Array.from({ length: count }, (_, order) => (order * slots.length) / count)
    .map(Math.round)
    .map((index) => (typeof slots[index] === 'number' && !hasEach ? index + 1 : index))
  return (
    <div class={classes('day-axis', hasEach && 'each')} aria-hidden="true">
      {starts.map((index, order) => {
        const end = starts[order + 1] ?? slots.length
        const slot = order === count - 1 ? slots.at(-1) : slots[index]
        return (
          end > index && (
            <span style={hasEach ? {} : { flexGrow: end - index }}>{typeof slot === 'string' && slot}</span>
          )
        )
      })}
    </div>
  )
}

/** The arrows move from day to day. A click or Enter narrows the page to one. */
function Bars({ slots, days, onPick }: { slots: Slot[]; days: Stats[]; onPick: Props['onPick'] }): JSX.Element {
  const byDay = useMemo(() => new Map<Slot, Stats>(days.map((day) => [day.name, day])), [days])
  const [pointed, setPointed] = useState<number>()
  const last = slots.length - 1
  const current = Math.min(pointed ?? last, last)
  const peak = slots.reduce<number>((most, slot) => Math.max(most, byDay.get(slot)?.cost ?? 0), 0)
  const describe = (slot: Slot): string =>
    typeof slot === 'number'
      ? `${counted(slot, 'day')} without a call`
      : `${slot}: ${joined(amount(byDay.get(slot)), volume(byDay.get(slot)))}`
  const pick = (slot: Slot): unknown => typeof slot === 'string' && onPick(slot)
  const onKeyDown = (event: KeyboardEvent): void => {
    const target = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last, Enter: current }[event.key]
    if (target === undefined || event.altKey) return
    event.preventDefault()
    setPointed(Math.min(Math.max(target, 0), last))
    if (event.key === 'Enter') pick(slots[current]!)
  }
  return (
    <div class="day-plot">
      <div class="day-scale" aria-hidden="true">
        <span>{peak > 0 && costText({ cost: peak }).slice(1)}</span>
        <span>$0</span>
      </div>
      <div
        class={classes('days', slots.length <= SPACED_BARS && 'spaced')}
        role="slider"
        tabIndex={0}
        aria-label="Cost by day"
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={current}
        aria-valuetext={describe(slots[current]!)}
        onKeyDown={onKeyDown}
        onFocus={() => setPointed(current)}
        onBlur={() => setPointed(undefined)}
        onPointerLeave={() => setPointed(undefined)}
      >
        {slots.map((slot, index) => {
          const { cost, unpricedCalls } = byDay.get(slot) ?? {}
          return (
            <div
              class={classes(typeof slot === 'number' ? 'idle' : 'day', index === pointed && 'pointed')}
              onPointerEnter={() => setPointed(index)}
              onClick={() => pick(slot)}
            >
              {(cost ?? unpricedCalls) && (
                <i class={classes(!cost && 'unpriced')} style={{ height: `${(100 * (cost ?? 0)) / (peak || 1)}%` }} />
              )}
            </div>
          )
        })}
      </div>
      <Axis slots={slots} />
      {pointed !== undefined && (
        <div role="tooltip" class={classes(current < slots.length / 2 && 'right')}>
          {describe(slots[current]!)}
        </div>
      )}
    </div>
  )
}

/** A day may have nothing but a copy of what was paid for elsewhere. */
const hasSpent = (day: Stats): boolean => Boolean(day.modelCalls || day.cost || day.unpricedCalls)

/** The axis covers the days that the filters name, and else those on which something was spent. */
function axisOf({ days, firstDay, lastDay, today }: Spending): Slot[] {
  const spent = days.filter((day) => day.name !== UNKNOWN && hasSpent(day)).map(({ name }) => name)
  const end = lastDay ?? (firstDay && today)
  return spent.length > 0 ? slotsOf([...spent, ...[firstDay, end].filter((day) => day !== undefined)]) : []
}

export function CostChart({ spending, isOutdated, onPick }: Props): JSX.Element {
  const slots = useMemo(() => (spending ? axisOf(spending) : []), [spending])
  return (
    <section class="spending" aria-label="Cost" aria-busy={!spending || isOutdated}>
      <header>
        <h2>Cost by day</h2>
        {spending && (
          <p>
            Total <b class="total">{amount(spending.total)}</b>{' '}
            <span class="quiet">{joined(spending.total.cost && 'estimate', volume(spending.total))}</span>
          </p>
        )}
      </header>
      {slots.length > 0 ? (
        <Bars slots={slots} days={spending!.days} onPick={onPick} />
      ) : (
        <p class="day-plot blank">{spending ? 'There is no dated call to show.' : 'Adding up…'}</p>
      )}
      <p class="quiet notes">
        {spending && <UncountedNote uncounted={spending.uncounted} />}
        {spending && notesOn(spending, slots).join(' ')}
      </p>
    </section>
  )
}

// The home page's filters by project, agent and date.
import type { JSX } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { Selection } from '../../../query/selection.ts'
import type { Days } from '../../overview.ts'
import { go, visit } from '../place.ts'
import type { Project } from './session-facts.tsx'

type Choice = [value: string, label: string]

const PERIODS: Choice[] = [
  ['', 'All time'],
  ['today', 'Today'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
  ['90d', 'Last 90 days'],
]

const OTHER_DAYS = 'other'
const NOTHING = { project: undefined, agent: undefined, since: undefined, until: undefined }

/** Back undoes a filter. The list starts again from its top. */
export function select(change: Selection): void {
  visit(change, { home: undefined })
}

interface MenuProps {
  label: string
  choices: Choice[]
  value?: string
  /** The label of a value from the address that is none of the choices. */
  otherLabel?: string
  onChange(value: string | undefined): void
}

function Menu({ label, choices, value = '', otherLabel = value, onChange }: MenuProps): JSX.Element {
  const isOffered = choices.some(([one]) => one === value)
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value || undefined)}>
      {[...choices, ...(isOffered ? [] : [[value, otherLabel]])].map(([one, text]) => (
        <option key={one} value={one}>
          {text}
        </option>
      ))}
    </select>
  )
}

/** The field keeps its own value, since a date that is half typed has none that the page could hold. */
function DayField({ label, name, day = '' }: { label: string; name: 'since' | 'until'; day?: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null)
  useLayoutEffect(() => {
    if (field.current!.value !== day) field.current!.value = day
  }, [day])
  const onChange = (): void => {
    const { value, validity } = field.current!
    if (validity.valid) go({ [name]: value || undefined }, { home: undefined })
  }
  return (
    <label>
      {label} <input ref={field} type="date" min="1970-01-01" max="9999-12-31" onChange={onChange} />
    </label>
  )
}

interface Props {
  selection: Selection
  days?: Days
  projects: Project[]
  agents: string[]
}

export function SelectionFilters({ selection, days, projects, agents }: Props): JSX.Element {
  const { project, agent, since, until } = selection
  const shownDay = (given: string | undefined, resolved: string | undefined): string | undefined =>
    given === undefined || /^\d{4}-\d\d-\d\d$/.test(given) ? given : resolved
  const byName = projects.toSorted((a, b) => a.name.localeCompare(b.name))
  const isPreset = until === undefined && PERIODS.some(([value]) => value === (since ?? ''))
  return (
    <>
      <Menu
        label="Project"
        choices={[['', 'All projects'], ...byName.map(({ dir, name }): Choice => [dir, name])]}
        value={project}
        onChange={(value) => select({ project: value })}
      />
      <Menu
        label="Agent"
        choices={[['', 'All agents'], ...agents.toSorted().map((name): Choice => [name, name])]}
        value={agent}
        onChange={(value) => select({ agent: value })}
      />
      <span class="group">
        <Menu
          label="Period"
          choices={PERIODS}
          value={isPreset ? since : OTHER_DAYS}
          otherLabel="These days"
          onChange={(value) => select({ since: value, until: undefined })}
        />
        <DayField label="From" name="since" day={shownDay(since, days?.firstDay)} />
        <DayField label="To" name="until" day={shownDay(until, days?.lastDay)} />
      </span>
      <button disabled={!Object.values(selection).some(Boolean)} onClick={() => select(NOTHING)}>
        Clear filters
      </button>
    </>
  )
}

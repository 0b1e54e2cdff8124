// The choice of the session to compare with.
import type { JSX } from 'preact'
import { useEffect, useMemo, useRef, useState } from 'preact/hooks'
import { omit } from '../../../model/json.ts'
import type { SessionSummary } from '../../../store/listing.ts'
import { Dialog } from '../containers.tsx'
import { joined } from '../format.ts'
import { here, setList } from '../place.ts'
import { forkLabel, projectsOf } from './session-facts.tsx'
import { SessionFinder } from './session-finder.tsx'

interface Props {
  sessions: SessionSummary[]
  /** The session that is being compared, which is no choice. */
  own: string
  chosen?: string
  onPick(id: string): void
}

function Choices({ sessions, own, onPick }: Props): JSX.Element {
  const [query, setQuery] = useState('')
  const frame = useRef<HTMLDivElement>(null)
  const others = useMemo(() => sessions.filter(({ id }) => id !== own), [sessions, own])
  const projects = useMemo(() => projectsOf(sessions), [sessions])
  useEffect(() => {
    frame.current!.querySelector('input')!.focus()
    return () => setList('picker', { anchor: undefined })
  }, [])
  return (
    <div class="picker" ref={frame}>
      <SessionFinder
        list="picker"
        sessions={others}
        projects={projects}
        query={query}
        onQuery={setQuery}
        addressOf={({ session }) => ({ ...omit(here(), 'lists'), with: session.id })}
        onPick={onPick}
      />
    </div>
  )
}

export function SessionPicker(props: Props): JSX.Element {
  const { sessions, chosen, onPick } = props
  const [isOpen, setOpen] = useState(false)
  const summary = sessions.find(({ id }) => id === chosen)
  const name = joined(summary?.title, (summary && forkLabel(summary)) ?? chosen)
  const pick = (id: string): void => {
    setOpen(false)
    onPick(id)
  }
  return (
    <>
      <button class="picked" aria-haspopup="dialog" title={name} onClick={() => setOpen(true)}>
        {chosen ? `Compared with: ${name}` : 'Compare with…'}
      </button>
      {isOpen && (
        <Dialog title="Compare with" onClose={() => setOpen(false)}>
          <Choices {...props} onPick={pick} />
          <footer>
            <button onClick={() => setOpen(false)}>Cancel</button>
          </footer>
        </Dialog>
      )}
    </>
  )
}

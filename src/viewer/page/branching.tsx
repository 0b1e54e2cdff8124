// The dialog to fork, to resume from an earlier point, and to undo that.
import type { JSX } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import type { Branched } from '../store-queries.ts'
import { type Failure, store, useQuery } from './api.ts'
import { Copy, Dialog } from './containers.tsx'
import { Problem } from './content.tsx'
import { href } from './place.ts'

/** For an undo, `after` is the seq of the rewind. */
export interface Intent {
  action: 'fork' | 'rewind' | 'undo'
  session: string
  /** What the two seqs lie before and after, if that is more than the row. */
  row?: { before: string; after: string }
  before: number
  after: number
}

const ASKING = {
  fork: {
    title: 'Fork',
    verb: 'Fork',
    what: 'A new session goes on from there. It copies nothing, and the one above stays as it is.',
  },
  rewind: {
    title: 'Resume from an earlier point?',
    verb: 'Resume',
    what: 'That session returns to the point that you choose. Nothing is deleted: later events stay in the log, and you can undo this.',
  },
  undo: {
    title: 'Undo the rewind?',
    verb: 'Undo',
    what: 'That session returns to where it was before the rewind. What came since stays in the log.',
  },
}

function Kept({ session, seq, closes }: { session: string; seq: number; closes: boolean }): JSX.Element {
  const { value, error } = useQuery(() => store!.boundary(session, seq), [session], String(seq))
  if (!value) return <Problem error={error} />
  const { last, inTurn, openCalls } = value
  return (
    <section aria-label="What is kept">
      <p class="quiet">{last ? `The last message that is kept, at seq ${last.seq}:` : 'No message is kept.'}</p>
      {last && (
        <p class="kept">
          <span class={`tag ${last.role}`}>{last.role}</span> {last.text}
        </p>
      )}
      {closes && inTurn && (
        <p class="quiet">
          That lies inside a turn, which is closed there.
          {openCalls > 0 && ` Each call without a result gets an error: ${counted(openCalls, 'call')}.`}
        </p>
      )}
    </section>
  )
}

function Ask({
  intent,
  onDone,
  onChange,
  onClose,
}: {
  intent: Intent
  onDone(done: Branched): void
  onChange(intent: Intent): void
  onClose(): void
}): JSX.Element {
  const { action, session, row = { before: 'this row', after: 'this row' } } = intent
  const [side, setSide] = useState<'before' | 'after'>('after')
  const [name, setName] = useState('')
  const [{ error, isBusy }, setState] = useState<{ error?: Failure; isBusy?: true }>({})
  const seq = intent[action === 'undo' ? 'before' : side]
  const isLocked = action !== 'fork' && error?.code === 'SESSION_LOCKED'
  const act = (event: Event): void => {
    event.preventDefault()
    if (isBusy) return
    setState(isLocked ? {} : { isBusy: true })
    if (isLocked) return onChange({ ...intent, action: 'fork', ...(action === 'undo' && { after: seq }) })
    const acting =
      action === 'fork'
        ? store!.fork(session, seq, name.trim())
        : action === 'undo'
          ? store!.undo(session, intent.after)
          : store!.rewind(session, seq)
    acting.then(onDone, (failure: Failure) => setState({ error: failure }))
  }
  const choice = (value: typeof side, label: string): JSX.Element => (
    <label>
      <input type="radio" name="side" checked={side === value} onChange={() => setSide(value)} /> {label}
    </label>
  )
  return (
    <form onSubmit={act}>
      <p class="mono">{session}</p>
      <p>{ASKING[action].what}</p>
      {action !== 'undo' && [
        choice('before', `Before ${row.before}, to try it again`),
        choice('after', `After ${row.after}, which is kept`),
      ]}
      <Kept session={session} seq={seq} closes={action !== 'undo'} />
      {action === 'fork' && (
        <label>
          Name <input value={name} placeholder="optional" onInput={(event) => setName(event.currentTarget.value)} />
        </label>
      )}
      <Problem
        error={
          isLocked ? new Error('This session is being written by another program. A fork leaves it alone.') : error
        }
      />
      <footer>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
        <button class="primary" aria-busy={isBusy}>
          {isLocked ? 'Fork instead' : ASKING[action].verb}
        </button>
      </footer>
    </form>
  )
}

/** The server cannot stop halfway. So a fork that is cancelled is removed once it is made, and a rewind is undone. */
function takeBack({ id, rewind }: Branched): Promise<unknown> {
  return rewind === undefined ? store!.discardFork(id) : store!.undo(id, rewind)
}

interface Props {
  intent: Intent
  onClose(): void
  /** An action that was cancelled could not be taken back. The dialog is closed by then. */
  onCancelError(error: Failure): void
}

/** Asks, acts, and then says how to go on. */
export function Branching({ intent: first, onClose, onCancelError }: Props): JSX.Element {
  const [intent, setIntent] = useState(first)
  const [done, setDone] = useState<Branched>()
  const isCancelled = useRef(false)
  const { action } = intent
  const cancel = (): void => {
    isCancelled.current = true
    onClose()
  }
  const finish = (branched: Branched): unknown =>
    isCancelled.current ? takeBack(branched).catch(onCancelError) : setDone(branched)
  if (!done)
    return (
      <Dialog title={ASKING[action].title} onClose={cancel}>
        <Ask intent={intent} onDone={finish} onChange={setIntent} onClose={cancel} />
      </Dialog>
    )
  const { id, command, rewind = 0 } = done
  const undo = (): void => {
    setIntent({ ...intent, action: 'undo', before: rewind - 1, after: rewind })
    setDone(undefined)
  }
  return (
    <Dialog
      title={{ fork: `Forked as ${id}`, rewind: 'Rewound', undo: 'The rewind is undone' }[action]}
      onClose={onClose}
    >
      <p>
        In your own program, go on with <code>{`await store.open('${id}')`}</code>. In a coding agent:
      </p>
      <pre>{command}</pre>
      <footer>
        <button onClick={onClose}>Close</button>
        {action === 'rewind' && <button onClick={undo}>Undo</button>}
        {action === 'fork' && (
          <a class="button" href={href({ session: id })} onClick={onClose}>
            Open the fork
          </a>
        )}
        <Copy label="Copy the command" text={() => command} />
      </footer>
    </Dialog>
  )
}

// The dialogs to fork and to resume.
import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { Branched } from '../store-queries.ts'
import { type Failure, store } from './api.ts'
import { Dialog } from './containers.tsx'
import { Problem } from './content.tsx'
import { href } from './route.ts'

export interface Intent {
  action: 'fork' | 'rewind'
  session: string
  seq: number
}

function GoOn({ id, command, closedTurn }: Branched): JSX.Element {
  return (
    <>
      {closedTurn && (
        <p>That lies inside a turn, so the turn was closed. Each call without a result got an error result.</p>
      )}
      <p>Go on from there in a coding agent:</p>
      <pre>{command}</pre>
      <p>Or in your own program:</p>
      <pre>{`const session = await store.open('${id}')`}</pre>
    </>
  )
}

/** Asks, acts, and then says how to go on. */
export function Branching({ intent: first, onClose }: { intent: Intent; onClose(): void }): JSX.Element {
  const [{ action, session, seq }, setIntent] = useState(first)
  const [name, setName] = useState('')
  const [{ done, error, busy }, setState] = useState<{ done?: Branched; error?: Failure; busy?: true }>({})
  const change = (intent: Partial<Intent>): void => {
    setIntent({ action, session, seq, ...intent })
    setState({})
  }
  const act = (event: Event): void => {
    event.preventDefault()
    setState({ busy: true })
    const acting = action === 'fork' ? store!.fork(session, seq, name.trim()) : store!.rewind(session, seq)
    acting.then(
      (result) => setState({ done: result }),
      (failure: Failure) => setState({ error: failure }),
    )
  }
  const close = (
    <button type="button" onClick={onClose}>
      {done ? 'Close' : 'Cancel'}
    </button>
  )
  if (done) {
    const opened = (): void => {
      location.hash = href({ session: done.id })
      onClose()
    }
    return (
      <Dialog
        key="done"
        title={action === 'fork' ? `Forked as ${done.id}` : `Resumed from seq ${seq}`}
        onClose={onClose}
      >
        <GoOn {...done} />
        {done.back !== undefined && <p>What followed is still in the log. The way back is seq {done.back}.</p>}
        <footer>
          {close}
          {action === 'fork' ? (
            <button class="primary" onClick={opened}>
              Open the fork
            </button>
          ) : (
            <button onClick={() => change({ seq: done.back })}>Go back</button>
          )}
        </footer>
      </Dialog>
    )
  }
  if (action === 'rewind' && error?.code === 'SESSION_LOCKED') {
    return (
      <Dialog key="locked" title="This session is being written" onClose={onClose}>
        <p>
          A session has one writer, and another program has {session} open. A resume would change its history under it.
          A fork from seq {seq} leaves it alone.
        </p>
        <footer>
          {close}
          <button class="primary" onClick={() => change({ action: 'fork' })}>
            Fork instead
          </button>
        </footer>
      </Dialog>
    )
  }
  return (
    <Dialog
      key={action}
      title={action === 'fork' ? `Fork from seq ${seq}` : `Resume from seq ${seq}?`}
      onClose={onClose}
    >
      <form onSubmit={act}>
        {action === 'fork' ? (
          <>
            <p>A new session goes on from here. It copies nothing, and {session} stays as it is.</p>
            <label>
              Name <input value={name} placeholder="optional" onInput={(event) => setName(event.currentTarget.value)} />
            </label>
          </>
        ) : (
          <p>
            {session} returns to its state after seq {seq}. Nothing is deleted: later events stay in the log as
            deprecated, and you can go back to them.
          </p>
        )}
        <Problem error={error} />
        <footer>
          {close}
          <button class="primary" disabled={busy}>
            {action === 'fork' ? 'Fork' : 'Resume'}
          </button>
        </footer>
      </form>
    </Dialog>
  )
}

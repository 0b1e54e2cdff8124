// Plays a run at its own pace.
import type { JSX } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { LONGEST_PAUSE_MS } from '../../model/stream.ts'
import { type Failure, useLoop } from './api.ts'
import { Problem } from './content.tsx'
import { Streaming } from './follow.tsx'
import { duration, whole } from './format.ts'
import { useKeys } from './keys.ts'
import type { Log } from './logs.ts'
import { Tape } from './tape.ts'

const SPEEDS = [0.5, 1, 2, 5]

interface Props {
  log: Log
  /** The events through this seq are shown. */
  cursor: number
  onCursor(seq: number): void
  onClose(): void
}

/** Moves the cursor through the log at the run's own pace. */
export function Player({ log, cursor, onCursor, onClose }: Props): JSX.Element {
  const [playing, setPlaying] = useState(true)
  const [speed, setSpeed] = useState(1)
  const [text, setText] = useState('')
  const [error, setError] = useState<Failure>()
  const [tape, setTape] = useState(() => new Tape(log, cursor))
  useLoop(
    async (active) => {
      const failure = await tape.load().catch((thrown: Failure) => thrown)
      if (!active()) return null
      const wait = playing && !failure ? tape.play(performance.now(), speed) : null
      onCursor(tape.cursor)
      setText(tape.streamed.text)
      if (failure) setError(failure)
      if (failure || tape.isOver) setPlaying(false)
      return tape.isOver ? null : wait
    },
    [playing, speed, tape],
  )
  const seek = (seq: number): void => {
    setTape(new Tape(log, seq))
    onCursor(seq)
  }
  const toggle = (): void => {
    if (tape.isOver) seek(-1)
    tape.pause()
    setError(undefined)
    setPlaying(!playing)
  }
  useKeys({ ' ': toggle })
  // The focus is on the button that started the replay, where Space would start it again.
  const playButton = useRef<HTMLButtonElement>(null)
  useLayoutEffect(() => playButton.current!.focus(), [])
  return (
    <section class="player" aria-label="Replay">
      <Streaming text={text} />
      <Problem error={error} doing="The replay has stopped." />
      <div class="toolbar">
        <button class="primary" ref={playButton} onClick={toggle}>
          {playing ? 'Pause' : 'Play'}
        </button>
        <div class="segmented" role="group" aria-label="Speed">
          {SPEEDS.map((value) => (
            <button aria-pressed={value === speed} onClick={() => setSpeed(value)}>
              {value}×
            </button>
          ))}
        </div>
        <input
          type="range"
          aria-label="Position"
          min={-1}
          max={log.lastSeq}
          value={cursor}
          onInput={(event) => seek(event.currentTarget.valueAsNumber)}
        />
        <span class="quiet mono">seq {whole(cursor)}</span>
        <span class="quiet">Pauses are cut to {duration(LONGEST_PAUSE_MS)}</span>
        <button onClick={onClose}>Stop</button>
      </div>
    </section>
  )
}

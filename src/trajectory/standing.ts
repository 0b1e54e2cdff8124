// Where a session stands at a point of one path: its status, its model and its title.
import { defined } from '../model/json.ts'
import type { Mark, ModelName } from './marks.ts'

/** A title or the start of a prompt, and the event that it is from. */
interface Quote {
  text: string
  seq: number
}

export interface Standing extends ModelName {
  status: string
  /** The last one that was set, on any branch. */
  title?: Quote
  /** The first one on the path. */
  prompt?: Quote
}

export const NO_STANDING: Standing = { status: 'no-turns' }

export function nextStanding(standing: Standing, mark: Mark): Standing {
  switch (mark.kind) {
    case 'turn':
      return { ...standing, status: 'running' }
    case 'turn-end':
      return { ...standing, status: mark.reason }
    case 'end':
      return standing.status === 'running' ? { ...standing, status: 'unfinished' } : standing
    case 'header':
      return { ...standing, model: mark.model, provider: mark.provider }
    case 'title':
      return { ...standing, title: { text: mark.text, seq: mark.seq } }
    case 'prompt':
      return standing.prompt === undefined ? { ...standing, prompt: { text: mark.text, seq: mark.seq } } : standing
    default:
      return standing
  }
}

/** What a listing says of a session. */
export interface Headline {
  /** `empty`, `no-turns`, the reason that the last turn ended with, or for an open turn `running` or `unfinished`. */
  status: string
  /** The title that was set, or else the start of what the person first typed. Credentials in it are masked. */
  title?: string
  /** The model in force. */
  model?: string
}

/** A log does not say that its agent has died. After this long without an event, it is taken to have. */
const SILENCE_MS = 60 * 60 * 1000

/** Where a session stands at a seq. `lastTime` is that of the last mark by then. */
export function headlineOf(
  { status, title, prompt, model }: Standing,
  seq: number,
  lastTime: number | undefined,
  now: number,
): Headline {
  if (seq < 0) return { status: 'empty' }
  const isStale = status === 'running' && Math.abs(now - lastTime!) > SILENCE_MS
  return defined({ status: isStale ? 'unfinished' : status, title: (title ?? prompt)?.text, model })
}

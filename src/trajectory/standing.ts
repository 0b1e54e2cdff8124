// Where a session stands at a point of one path: its status, its model and its title.
import { defined } from '../model/json.ts'
import type { Mark, ModelSettings } from './marks.ts'
import { chosenTitle, nextChoice, NO_TITLE, type TitleChoice } from './title-choice.ts'

export interface Standing extends ModelSettings {
  status: string
  titles: TitleChoice
}

export const NO_STANDING: Standing = { status: 'no-turns', titles: NO_TITLE }

export function nextStanding(before: Standing, mark: Mark): Standing {
  const titles = nextChoice(before.titles, mark, before.model !== undefined)
  const standing = titles === before.titles ? before : { ...before, titles }
  switch (mark.kind) {
    case 'turn':
      return { ...standing, status: 'running' }
    case 'turn-end':
      return { ...standing, status: mark.reason }
    case 'end':
      return standing.status === 'running' ? { ...standing, status: 'unfinished' } : standing
    case 'header':
      return { ...standing, model: mark.model, provider: mark.provider, requestedTier: mark.requestedTier }
    default:
      return standing
  }
}

/** What a listing says of a session. */
export interface Headline {
  /** `empty`, `no-turns`, the reason that the last turn ended with, or for an open turn `running` or `unfinished`. */
  status: string
  /** The person's name for it, or else a generated one, or else the start of its own first prompt. Credentials are masked. */
  title?: string
  /** The model in force. */
  model?: string
}

/** A log does not say that its agent has died. After this long without an event, it is taken to have. */
const SILENCE_MS = 60 * 60 * 1000

/** Where a session stands at a seq. `lastTime` is that of the last mark by then that is no rewind. */
export function headlineOf(
  { status, titles, model }: Standing,
  seq: number,
  lastTime: number | undefined,
  now: number,
): Headline {
  if (seq < 0) return { status: 'empty' }
  const isStale = status === 'running' && Math.abs(now - lastTime!) > SILENCE_MS
  return defined({ status: isStale ? 'unfinished' : status, title: chosenTitle(titles)?.text, model })
}

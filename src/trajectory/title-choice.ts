// Chooses a session's title: the person's own name for it, or else a generated one, or else its first prompt.
// What a fork or a subagent has of its own comes before all that it inherits.
import type { Charge, Mark, MarkOf } from './marks.ts'

export type Quote = MarkOf<'prompt' | 'title'>

interface Candidates {
  name?: Quote
  generated?: Quote
  prompt?: Quote
}

export interface TitleChoice {
  own: Candidates
  inherited: Candidates
  /** The first seq of the session that `own` is from. It is greater for each fork on the path. */
  ownFrom: number
  /** A prompt that becomes the first one if the model is called before another comes. */
  pending?: MarkOf<'prompt'>
  /** The session has paid for a response on some branch, so any copy of its parent has ended. */
  hasOwnResponse?: true
}

export const NO_TITLE: TitleChoice = { own: {}, inherited: {}, ownFrom: 0 }

const bestOf = ({ name, generated, prompt }: Candidates): Quote | undefined => name ?? generated ?? prompt

function ownCandidates({ own, pending }: TitleChoice): Candidates {
  return pending?.wait === 'shown' ? { ...own, prompt: pending } : own
}

export function chosenTitle(choice: TitleChoice): Quote | undefined {
  return bestOf(ownCandidates(choice)) ?? bestOf(choice.inherited)
}

/** At a fork's boundary, the title that its parent had becomes the one to fall back on. */
function afterBoundary(choice: TitleChoice, ownFrom: number): TitleChoice {
  const own = ownCandidates(choice)
  return { own: {}, inherited: bestOf(own) ? own : choice.inherited, ownFrom }
}

/** A fork that is stored whole has no boundary. Each copied response shows that all before it is the parent's. */
function afterCopy(choice: TitleChoice): TitleChoice {
  const { inherited, ownFrom } = choice
  const { name = inherited.name, generated = inherited.generated, prompt } = ownCandidates(choice)
  return { own: {}, inherited: { name, generated, prompt: inherited.prompt ?? prompt }, ownFrom }
}

function withQuote(before: TitleChoice, mark: Quote): TitleChoice {
  const { ownFrom = 0 } = mark
  const choice = ownFrom > before.ownFrom ? afterBoundary(before, ownFrom) : before
  const { own } = choice
  if (mark.kind === 'title') {
    // An empty title takes the name away.
    return { ...choice, own: { ...own, [mark.generated ? 'generated' : 'name']: mark.text.trim() ? mark : undefined } }
  }
  if (own.prompt) return choice
  return mark.wait ? { ...choice, pending: mark } : { ...choice, own: { ...own, prompt: mark }, pending: undefined }
}

/** `hasModel` is false before the first request's header. An answer there is history that the session started with. */
export function nextChoice(before: TitleChoice, mark: Mark, hasModel: boolean): TitleChoice {
  let choice = mark.kind === 'prompt' || mark.kind === 'title' ? withQuote(before, mark) : before
  const isCall = mark.kind === 'sent' || mark.charge !== undefined || (mark.kind === 'answer' && hasModel)
  if (isCall && choice.pending)
    choice = { ...choice, own: { ...choice.own, prompt: choice.pending }, pending: undefined }
  if (choice.hasOwnResponse) return choice
  if (mark.charge?.inherited || ('copied' in mark && mark.copied)) return afterCopy(choice)
  return mark.charge ? { ...choice, hasOwnResponse: true } : choice
}

/**
 * A rewind goes back to an earlier choice, but the names that were set since then stay. So does `hasOwnResponse`, since
 * a branch may repeat one of the session's own responses, and that copy is no sign of a parent.
 */
export function rewoundChoice(earlier: TitleChoice, latest: TitleChoice, to: number): TitleChoice {
  const { own, inherited, hasOwnResponse } = latest
  const named = [inherited.name, inherited.generated, own.name, own.generated]
    .filter((mark) => mark !== undefined)
    .filter(({ seq }) => seq > to)
    .toSorted((a, b) => a.seq - b.seq)
    .reduce((choice, mark) => nextChoice(choice, mark, false), earlier)
  return hasOwnResponse ? { ...named, hasOwnResponse } : named
}

/** For a reader that follows only one path: what `rewoundChoice` keeps of a charge on a branch that was left. */
export function afterAbandonedCharge(choice: TitleChoice, { inherited }: Charge): TitleChoice {
  return inherited ? choice : { ...choice, hasOwnResponse: true }
}

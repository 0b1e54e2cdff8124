// What every rule for secrets has in common.
import type { Secret } from './secret.ts'
import type { Sign } from './signs.ts'
import { type Demand, meets } from './values.ts'

/** A value that stands where a secret may. One that does not count may yet, if a stream adds to it. */
export interface Candidate extends Secret {
  counts: boolean
}

/** A rule's sign must also be found in any JSON of a text in which the rule finds a secret. */
export interface Rule extends Sign {
  /** `positions` are those of the sign in `text`, in order. */
  find(text: string, positions: number[]): Iterable<Candidate>
}

/** Judges a value without a shape of its own by what its place demands. */
export function candidate(kind: 'password' | 'secret', value: string, start: number, demand: Demand): Candidate {
  return { kind, value, start, end: start + value.length, guessable: true, counts: meets(demand, value) }
}

export function secretsAmong(candidates: Candidate[]): Secret[] {
  return candidates.flatMap(({ counts, ...secret }) => (counts ? [secret] : []))
}

/** `pattern` has the flag `y`. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at
  return pattern.exec(text)
}

/** The matches at these positions. None overlaps the one before, so that no text is read again and again. */
export function* matchesAt(pattern: RegExp, text: string, positions: number[]): Generator<RegExpExecArray> {
  let end = 0
  for (const at of positions) {
    const match = at < end ? null : matchAt(pattern, text, at)
    if (!match) continue
    end = at + match[0].length
    yield match
  }
}

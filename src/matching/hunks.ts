// Splits the difference between two texts into the places that changed.
import { diffLines, diffWordsWithSpace } from 'diff'

/** Beyond this limit the texts are different altogether, so more detail would not help. */
const MAX_EDITS = 400

/** A changed part of a text, with the unchanged text around it. */
export interface Hunk {
  before: string
  a: string
  b: string
  after: string
}

/** Matches a character of a value, which is any character that does not end a value in prose, JSON or markup. */
export const VALUE_CHAR = String.raw`[^\s"',;<>()[\]{}⟨⟩]`

/** Splits a diff into hunks. Changes that are separated only by white space or by part of a value form one hunk. */
export function hunksOf(a: string, b: string): Hunk[] {
  const hunks: Hunk[] = []
  const parts =
    diffWordsWithSpace(a, b, { maxEditLength: MAX_EDITS }) ?? diffLines(a, b, { maxEditLength: MAX_EDITS }) ?? []
  const joins = new RegExp(`^(?:\\s+|${VALUE_CHAR}{1,40})$`)
  let same = ''
  for (const { value, added, removed } of parts) {
    const last = hunks.at(-1)
    if (!added && !removed) {
      same = value
      if (last) last.after = value
      continue
    }
    const extendsLastHunk = last && (same === '' || joins.test(same))
    const hunk = extendsLastHunk
      ? { ...hunks.pop()!, a: last.a + same, b: last.b + same, after: '' }
      : { before: same, a: '', b: '', after: '' }
    hunk[removed ? 'a' : 'b'] += value
    hunks.push(hunk)
    same = ''
  }
  return hunks
}

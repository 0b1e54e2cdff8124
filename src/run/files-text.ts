// Puts into words where the files of a new checkout came from.
import { counted } from '../model/words.ts'
import { sourceLines } from '../replay/report.ts'
import type { WrittenFiles } from './file-types.ts'

/** The lines that `dsl checkout` prints: each file that is not confirmed, and those that did not come from the log. */
export function describeFiles({ sources = {}, labels }: Partial<WrittenFiles>): string[] {
  if (!labels) return sourceLines(sources)
  const { confirmed, unconfirmed, unknown, guessedCommit } = labels
  const named = (words: string, paths: string[]): string[] =>
    paths.length > 0 ? [`${words}: ${paths.join(', ')}.`] : []
  return [
    `The session has no snapshots here, so its files are rebuilt from the log and from git, with ${counted(confirmed.length, 'file')} confirmed.`,
    ...(guessedCommit
      ? [
          `The log names no commit that is here, so the one that it started from is a guess: ${guessedCommit.slice(0, 7)}.`,
        ]
      : []),
    ...named('Unconfirmed, since there is nothing to check them against', unconfirmed),
    ...named('Unknown, since they changed in a way that the log does not explain', unknown),
    ...sourceLines(sources),
  ]
}

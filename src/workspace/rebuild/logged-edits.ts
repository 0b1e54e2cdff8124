// Describes the changes that a run's calls are logged to have made, with their line counts.
import { diffLines } from 'diff'
import { type TextEdit, withLf } from '../../actions/text-edits.ts'
import { defined } from '../../model/json.ts'
import type { Change } from './facts.ts'
import type { LoggedEdit } from './rebuilt-files.ts'
import { type Entry, textOfVersion } from './timeline.ts'

type Counts = Pick<LoggedEdit, 'added' | 'removed'>

/** Past this many differing lines a comparison takes too long, and the counts stay unknown. */
const MAX_EDIT_LENGTH = 2000

const lineCount = (text: string): number => text.split('\n').length - Number(text === '' || text.endsWith('\n'))

function countsBetween(before: string | undefined, after: string | undefined): Counts {
  if (!before || !after)
    return {
      added: after === undefined ? after : lineCount(after),
      removed: before === undefined ? before : lineCount(before),
    }
  const parts = diffLines(withLf(before), withLf(after), { maxEditLength: MAX_EDIT_LENGTH })
  const sum = (side: 'added' | 'removed'): number | undefined =>
    parts?.reduce((count, part) => count + (part[side] ? part.count : 0), 0)
  return { added: sum('added'), removed: sum('removed') }
}

/** The counts that an edit shows by itself, for a file whose content is not known. */
function countsOfEdit(edit: TextEdit): Counts {
  if (edit.kind === 'append') return countsBetween('', edit.text)
  const whole = (text: string): string => text.replace(/[^\n]$/, '$&\n')
  const sides =
    edit.kind === 'patch'
      ? edit.hunks.map(({ before, after }) => [before, after].map((lines) => lines.map((line) => `${line}\n`).join('')))
      : edit.replacements.map(({ before, after }) => [whole(before), whole(after)])
  const counts = sides.map(([before, after]) => countsBetween(before, after))
  const sum = (side: keyof Counts): number => counts.reduce((count, one) => count + (one[side] ?? 0), 0)
  return { added: sum('added'), removed: sum('removed') }
}

const contentOf = ({ version }: Entry): string | undefined => (version?.kind === 'absent' ? '' : textOfVersion(version))

/** `entries` is the timeline of the changed file. Returns nothing for a change that changed nothing, such as `rm -f`. */
export function loggedEdit({ deed, path, from, fact }: Change, entries: readonly Entry[]): LoggedEdit[] {
  const index = entries.findIndex((entry) => entry.fact === fact)
  const [before, after] = [entries[index - 1], entries[index]]
  if (!before || !after) return []
  const [wasAbsent, isAbsent] = [before, after].map(({ version }) => version?.kind === 'absent')
  if (wasAbsent && isAbsent && fact.kind === 'write') return []
  const isDeleted = isAbsent && fact.kind === 'write'
  const status = from ? 'renamed' : isDeleted ? 'deleted' : wasAbsent && !isAbsent ? 'added' : 'modified'
  const [old, now] = [contentOf(before), contentOf(after)]
  const needsOwnCounts = fact.kind === 'edit' && (old === undefined || now === undefined || old === now)
  const counts = from ? { added: 0, removed: 0 } : needsOwnCounts ? countsOfEdit(fact.edit) : countsBetween(old, now)
  return [
    defined({ position: fact.position, session: deed.session, callId: deed.callId, path, status, from, ...counts }),
  ]
}

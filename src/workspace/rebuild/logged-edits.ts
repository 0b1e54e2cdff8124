// Describes the changes that a run's calls are logged to have made, with their texts and line counts.
import { textsOfEdit } from '../../actions/call-diff.ts'
import { defined } from '../../model/json.ts'
import { countLines, withLf } from '../../model/line-diff.ts'
import type { Change } from './facts.ts'
import type { LoggedEdit } from './rebuilt-files.ts'
import { type Entry, textOfVersion } from './timeline.ts'

function contentOf({ version }: Entry): string | undefined {
  const text = version?.kind === 'absent' ? '' : textOfVersion(version)
  return text && withLf(text)
}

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
  const isOnlyEditKnown = fact.kind === 'edit' && (old === undefined || now === undefined || old === now)
  const texts = from ? [] : isOnlyEditKnown ? textsOfEdit(fact.edit) : [{ before: old, after: now, isWholeFile: true }]
  const { session, callId } = deed
  return [defined({ position: fact.position, session, callId, path, status, from, texts, ...countLines(texts) })]
}

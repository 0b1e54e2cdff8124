// The documents that a session can be exported as.
import { EventSnapshot, type Snapshot } from '../log/snapshot.ts'
import type { Store } from '../store/store.ts'
import { exportJson } from './json.ts'
import { exportMarkdown } from './markdown.ts'
import { masked, maskerFor } from './masking.ts'

/** Puts sessions into the viewer's page. */
type Page = (sessions: Snapshot[]) => Iterable<string>

/** Each format writes sessions as one document, piece by piece. */
export const EXPORTS = {
  json: { extension: 'json', write: exportJson },
  markdown: { extension: 'md', write: exportMarkdown },
  html: { extension: 'html', write: (sessions: Snapshot[], page: Page) => page(sessions) },
}

export type ExportFormat = keyof typeof EXPORTS

/** A session and its subagents, as an export holds them: with credentials masked, unless `masks` is false. */
export function exportedSessions(store: Store, id: string, masks = true): Snapshot[] {
  const snapshots = [...store.family(id).values()]
  const masker = masks ? maskerFor(snapshots, store.context) : undefined
  return snapshots.map((snapshot) => {
    const session = snapshot.standalone()
    return new EventSnapshot(masker ? masked(session, masker) : session, snapshot.options)
  })
}

// The documents that a session can be exported as.
import { EventSnapshot, type Snapshot } from '../log/snapshot.ts'
import type { Store } from '../store/store.ts'
import { type AtifSources, exportAtif } from './atif.ts'
import { exportJson } from './json.ts'
import { exportMarkdown } from './markdown.ts'
import { masked, maskerFor } from './masking.ts'

/** What some formats need besides the sessions. */
export interface ExportSources extends AtifSources {
  /** Puts sessions into the viewer's page. */
  page(sessions: Snapshot[]): Iterable<string>
}

/** Each format writes sessions as one document, piece by piece. */
export const EXPORTS = {
  json: { extension: 'json', write: exportJson },
  markdown: { extension: 'md', write: exportMarkdown },
  html: { extension: 'html', write: (sessions: Snapshot[], { page }: ExportSources) => page(sessions) },
  atif: { extension: 'atif.json', write: exportAtif },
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

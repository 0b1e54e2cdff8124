import type { SessionEvent } from '../model/events.ts'
import type { SessionMeta } from '../model/header.ts'
import { defined } from '../model/json.ts'
import type { View } from './view.ts'

/** A session with all that it inherits, as a copy or an export holds it. */
export interface Standalone {
  id: string
  createdAt: number
  meta: SessionMeta
  events(): Iterable<SessionEvent>
}

/** Changes what a copy or an export holds. It keeps every seq. */
export type Rewrite = (session: Standalone) => Standalone

export function standalone({ history }: View, rewrite: Rewrite = (session) => session): Standalone {
  const { createdAt, meta } = history.files.manifest.header
  // Inherited history that was imported is still imported.
  const origin = history.lineage.map(({ manifest }) => manifest.header.meta.import).find(Boolean)
  return rewrite({
    id: history.files.id,
    createdAt,
    meta: defined({ ...meta, import: origin }),
    events: () => history.events(),
  })
}

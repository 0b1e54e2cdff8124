// Copies a session so that it needs no other.
import type { StoreContext } from '../log/context.ts'
import { createWriter, withWriter } from '../log/lifecycle.ts'
import type { SessionEvents } from '../log/snapshot.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { Writer } from '../log/writer.ts'
import type { EventDraft } from '../model/events.ts'
import { suffixedId } from '../model/ids.ts'
import { defined } from '../model/json.ts'
import { findBlobRefs } from '../model/messages.ts'
import { type FixtureFile, readFixtureFile, writeFixtureFile } from '../storage/fixture-files.ts'
import { sessionDir } from '../storage/layout.ts'
import { checkFree } from '../storage/staging.ts'
import { ignoredExtent } from '../storage/withholding.ts'
import { Draft } from './draft.ts'

export interface Copied {
  id: string
  from: string
  events: number
}

function* drafts(session: SessionEvents, writer: Writer, names: Map<string, string>): Generator<EventDraft> {
  for (const event of session.events(0)) {
    for (const ref of findBlobRefs(event.data)) {
      writer.putBlob(session.blob(ref), ref.mediaType)
    }
    const links = event.type === 'agent/subagent-spawned' || event.type === 'agent/subagent-joined'
    yield links
      ? { ...event, data: { ...event.data, session: names.get(event.data.session) ?? event.data.session } }
      : event
  }
}

/** A fork goes by the rules of the sessions that it comes from, too. */
function fixtureFilesOf({ history }: StoredSnapshot): [FixtureFile, string | undefined][] {
  const rules = history.lineage.flatMap((owner) => readFixtureFile(owner, 'rules')?.trimEnd().concat('\n') ?? [])
  return [
    ['text', readFixtureFile(history.files, 'text')],
    ['rules', rules.toReversed().join('')],
    ['command', history.lineage.map((owner) => readFixtureFile(owner, 'command')).find(Boolean)],
  ]
}

/** @internal How a copy differs from its source. */
export interface Rewriting {
  session(session: SessionEvents): SessionEvents
  /** Undefined leaves the file out. */
  file(text: string, file: FixtureFile): string | undefined
}

const AS_IT_IS: Rewriting = { session: (session) => session, file: (text) => text }

/** @internal Writes a session anew with all that it inherits, as one folder. The rest of `snapshots` are its subagents. */
export async function copySessions(
  snapshots: StoredSnapshot[],
  target: StoreContext,
  newId: string,
  rewrite = AS_IT_IS,
): Promise<Copied[]> {
  const ids = snapshots.map((_, index) => (index === 0 ? newId : suffixedId(newId, `sub-${index}`)))
  // Links go by the name that a session had at first, or by the one that it has now.
  const names = new Map([
    ...snapshots.map(({ header }, index) => [header.id, ids[index]!] as const),
    ...snapshots.map(({ id }, index) => [id, ids[index]!] as const),
  ])
  const draft = new Draft(target, newId)
  try {
    for (const id of ids) checkFree(sessionDir(target.volume, id))
    const copied: Copied[] = []
    for (const [index, snapshot] of snapshots.entries()) {
      const session = rewrite.session(snapshot.standalone())
      const { createdAt, meta: own } = session.header
      const spawner = index === 0 ? undefined : own.subagentOf
      const meta = defined({
        ...own,
        copyOf: snapshot.id,
        subagentOf: spawner && { ...spawner, session: names.get(spawner.session) ?? newId },
      })
      const fill = async (writer: Writer): Promise<void> => {
        await writer.adopt(drafts(session, writer, names))
        await writer.seal()
      }
      const creating = createWriter(draft.context, ids[index]!, { meta, createdAt, fill, isLinked: index > 0 })
      copied.push({
        id: ids[index]!,
        from: snapshot.id,
        events: await withWriter(creating, (writer) => writer.nextSeq),
      })
    }
    // A text shows the part of a log that git gets, and that part may be another in the copy.
    const isWithheld = (snapshot: StoredSnapshot, at: number): boolean =>
      Boolean(snapshot.history.files.manifest.withheld) ||
      ignoredExtent(sessionDir(draft.context.volume, ids[at]!)) !== undefined
    for (const [file, text] of fixtureFilesOf(snapshots[0]!)) {
      const kept = text && !(file === 'text' && snapshots.some(isWithheld)) && rewrite.file(text, file)
      if (kept) await writeFixtureFile(sessionDir(draft.context.volume, newId), file, kept)
    }
    await draft.publish()
    return copied
  } finally {
    draft.close()
  }
}

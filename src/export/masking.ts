// Rewrites a session with placeholders in the place of its secrets.
import { blobRef } from '../io/hash.ts'
import type { StoreContext } from '../log/context.ts'
import { encodingOf, fingerprint, secretsAround } from '../log/credentials.ts'
import { FalseAlarms } from '../log/false-alarms.ts'
import type { SessionEvents } from '../log/snapshot.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import type { SessionMeta } from '../model/header.ts'
import { omit } from '../model/json.ts'
import { findBlobRefs } from '../model/messages.ts'
import { isCoreType } from '../model/shapes.ts'
import type { EventFilter } from '../model/stream.ts'
import { Masker, type MaskOptions } from '../secrets/masker.ts'
import { byStream, type IsPiece, piecesAmong, streamedTexts, textAt } from '../secrets/streams.ts'

/**
 * A masker for these sessions. It reads them first, since a password that one event shows for what it is may stand bare
 * in another. `context` is of the store whose false alarms count.
 */
export function maskerFor(
  snapshots: StoredSnapshot[],
  context: StoreContext,
  more: Pick<MaskOptions, 'patterns' | 'home' | 'addresses'> = {},
): Masker {
  const known = secretsAround(snapshots)
  return new Masker({ ...more, known, fingerprint, isAllowed: new FalseAlarms(context).has })
}

/** Copies the events of one stream, with each text masked across its pieces. */
function withMaskedPieces(group: SessionEvent[], masker: Masker): { events: SessionEvent[]; isPiece: IsPiece } {
  const events = structuredClone(group)
  const texts = streamedTexts(events)
  for (const slots of texts) {
    const pieces = masker.pieces(slots.map(textAt))
    for (const [index, [holder, key]] of slots.entries()) holder[key] = pieces[index]
  }
  return { events, isPiece: piecesAmong(texts) }
}

/** Masking is most of what an export costs, so an event that the reader does not want is left out before it. */
function* maskEvents(
  session: SessionEvents,
  masker: Masker,
  blobs: Map<string, Buffer>,
  wanted: EventFilter,
): Generator<SessionEvent> {
  for (const group of byStream(session.events(0))) {
    let copy: ReturnType<typeof withMaskedPieces> | undefined
    for (const [at, original] of group.entries()) {
      if (!wanted(original)) continue
      // Pieces and references to blobs are changed in place. Most events have neither, and need no copy.
      const needsCopy = streamedTexts([original]).length > 0 || findBlobRefs(original.data).length > 0
      if (needsCopy) copy ??= withMaskedPieces(group, masker)
      const event = copy?.events[at] ?? original
      for (const ref of needsCopy ? findBlobRefs(event.data) : []) {
        const bytes = Buffer.from(session.blob(ref))
        const encoding = encodingOf(bytes)
        const clean = Buffer.from(masker.text(bytes.toString(encoding), encoding === 'latin1'), encoding)
        if (!clean.equals(bytes)) blobs.set(Object.assign(ref, blobRef(clean, ref.mediaType)).$blob, clean)
      }
      const data = masker.value(event.data, { isPiece: copy?.isPiece, freeForm: !isCoreType(event.type) })
      yield { ...omit(event, 'secrets'), data } as SessionEvent
    }
  }
}

/** The links to other sessions must hold. The rest is the user's. */
function maskMeta(meta: SessionMeta, masker: Masker): SessionMeta {
  const { subagentOf, forkOf, import: origin, ...rest } = meta
  return { ...masker.value(rest, { freeForm: true }), ...masker.value({ subagentOf, forkOf, import: origin }) }
}

/** The same session with placeholders. */
export function masked(session: SessionEvents, masker: Masker): SessionEvents {
  const blobs = new Map<string, Buffer>()
  return {
    ...session,
    header: { ...session.header, meta: maskMeta(session.header.meta, masker) },
    events: (from, wanted) =>
      maskEvents(session, masker, blobs, (event) => event.seq >= from && (!wanted || wanted(event))),
    blob: (ref) => blobs.get(ref.$blob) ?? session.blob(ref),
  }
}

import { isUtf8 } from 'node:buffer'
import { homedir } from 'node:os'
import type { SessionEvent } from '../model/events.ts'
import { asList, asObject, type Fields } from '../model/json.ts'
import { findBlobRefs } from '../model/messages.ts'
import { copySession } from '../session/copy.ts'
import type { Rewrite, Standalone } from '../session/standalone.ts'
import type { Store } from '../session/store.ts'
import { blobRef } from '../storage/blobs.ts'
import { allowedFingerprints } from '../storage/hold.ts'
import { Masker } from './masker.ts'

/** Where one piece of a streamed text stands. */
type Slot = [holder: Fields | unknown[], key: string | number]

const ATTEMPT_ENDS = ['assistant/message', 'request/failed', 'request/sent', 'step/end', 'session/rewind']

/** The pieces of each streamed text in one attempt's events, in all three forms that a log holds a stream in. */
function streamedTexts(events: SessionEvent[]): Slot[][] {
  const texts = new Map<string, Slot[]>()
  const add = (name: unknown[], holder: Slot[0], key: Slot[1]): void => {
    const text = JSON.stringify(name)
    if (typeof (holder as Fields)[key] === 'string' && !texts.get(text)?.push([holder, key]))
      texts.set(text, [[holder, key]])
  }
  for (const { data, seq } of events) {
    const { chunk, stream } = asObject(data)
    for (const entry of [{ chunk }, ...asList(stream)].map(asObject)) {
      const [run, delta] = [asList(entry.texts ?? entry.args), asObject(entry.chunk)]
      for (const index of run.keys()) add([entry.index], run, index)
      add([delta.index], delta, 'text' in delta ? 'text' : 'argumentsDelta')
    }
    // A frame's first value is its delta. Parallel calls interleave, and a text's first frame may have a shape of its own.
    for (const frame of asList(asObject(stream).frames).map(asList))
      for (const name of [
        [seq, frame[0]],
        [seq, 'all'],
      ])
        add(name, frame, 1)
  }
  return [...texts.values()]
}

function* maskEvents(session: Standalone, masker: Masker, blobs: Map<string, Buffer>): Generator<SessionEvent> {
  function* flush(attempt: SessionEvent[]): Generator<SessionEvent> {
    const events = structuredClone(attempt)
    for (const slots of streamedTexts(events)) {
      const pieces = masker.pieces(slots.map(([holder, key]) => (holder as Fields)[key] as string))
      for (const [index, [holder, key]] of slots.entries()) (holder as Fields)[key] = pieces[index]
    }
    for (const event of events) {
      for (const ref of findBlobRefs(event.data)) {
        const bytes = session.blob(ref)
        const encoding = isUtf8(bytes) ? 'utf8' : 'latin1'
        const masked = Buffer.from(masker.text(bytes.toString(encoding), encoding === 'latin1'), encoding)
        if (!masked.equals(bytes)) blobs.set(Object.assign(ref, blobRef(masked, ref.mediaType)).$blob, masked)
      }
      yield { ...event, data: masker.value(event.data) } as SessionEvent
    }
  }
  let attempt: SessionEvent[] = []
  for (const event of session.events()) {
    attempt.push(event)
    // Pieces are held until their stream has ended, since a secret may lie across any of them.
    if (attempt[0]!.type === 'assistant/chunk' && !ATTEMPT_ENDS.includes(event.type)) continue
    yield* flush(attempt)
    attempt = []
  }
  yield* flush(attempt)
}

/** @internal The same session with placeholders. */
export function masking(masker: Masker): Rewrite {
  return (session) => {
    const blobs = new Map<string, Buffer>()
    return {
      ...session,
      meta: masker.value(session.meta),
      events: () => maskEvents(session, masker, blobs),
      blob: (ref) => blobs.get(ref.$blob) ?? session.blob(ref),
    }
  }
}

/** @internal What exports use by default. */
export function credentialMasker(store: Store): Masker {
  return new Masker({ allowed: allowedFingerprints(store.context.volume) })
}

interface RedactOptions {
  /** More to take out. */
  patterns?: readonly RegExp[]
  /** The store for the copy. By default, the same one. */
  to?: Store
}

/** Writes a self-contained copy without credentials, the user's patterns and the home path. Returns the placeholders used. */
export async function redact(
  store: Store,
  id: string,
  newId: string,
  { patterns, to = store }: RedactOptions = {},
): Promise<{ id: string; placeholders: string[] }> {
  const masker = new Masker({ patterns, home: homedir(), allowed: allowedFingerprints(to.context.volume) })
  await copySession(store, id, to, newId, (session) =>
    masking(masker)({ ...session, meta: { ...session.meta, redacted: true } }),
  )
  return { id: newId, placeholders: [...masker.used] }
}

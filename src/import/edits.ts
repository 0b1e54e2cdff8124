// Tells whether a source was edited since its import. Events alone cannot tell, because a file that has only grown may
// convert to other events. So this compares what the session keeps of the file itself: lines, header and damaged bytes.
import { basename } from 'node:path'
import { requestHolder } from '../agents/kept-lines.ts'
import { Scribe } from '../agents/scribe.ts'
import type { SourceEvent, SourceSession } from '../agents/source.ts'
import { lineReader } from '../agents/write-back.ts'
import { xxh64 } from '../io/hash.ts'
import { setAsideFiles } from '../log/credentials.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { orElse } from '../model/errors.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asList, asObject, isCount, sameJson, sortedJson } from '../model/json.ts'
import type { BlobReader } from '../providers/provider.ts'

/** The label of the files in `set-aside/` that hold what an import could not read. */
export const UNREAD_LABEL = 'source'

export const unreadBytes = ({ damage }: SourceSession): Buffer =>
  Buffer.concat(damage.bytes.flatMap((bytes) => [bytes, Buffer.from('\n')]))

type Lineage = StoredSnapshot['history']['lineage']

/** The session, and those of its ancestors that are earlier versions of the same source. */
function versionsIn({ history }: StoredSnapshot, source: SourceSession): Lineage {
  const other = history.lineage.findIndex(({ manifest }) => manifest.header.meta.import?.id !== source.id)
  return other < 0 ? history.lineage : history.lineage.slice(0, other)
}

/** The first seq whose kept lines are from this source. The lines before it are from the file that the source is a copy of. */
export function firstOwnLineSeq(snapshot: StoredSnapshot, source: SourceSession): number {
  const oldest = versionsIn(snapshot, source).at(-1)
  return oldest ? (oldest.manifest.fork?.boundary ?? -1) + 1 : Infinity
}

/** Compares the parts of a source that become no event. Call it once the source's events have been read to their end. */
export function isEditedOutsideEvents(snapshot: StoredSnapshot, source: SourceSession): boolean {
  const header = snapshot.header.meta.import?.header
  if (source.hasHeaderLine && header !== undefined && !sameJson(header, source.details.header)) return true
  const unread = unreadBytes(source)
  const setAside = versionsIn(snapshot, source).flatMap((version) => [...setAsideFiles(version)])
  // A file that has grown may have more damage, and an older copy less.
  const isStartOfOther = (bytes: Buffer): boolean =>
    bytes.subarray(0, unread.length).equals(unread.subarray(0, bytes.length))
  return setAside.some(([path, bytes]) => basename(path).startsWith(`${UNREAD_LABEL}.`) && !isStartOfOther(bytes))
}

const hashOf = (value: unknown): string => xxh64(sortedJson(value))

interface HashedLine {
  seq: number
  nth: number
  whole: string
  /** The hash of the line without the fields around its message, which a copy in another file has other values for. */
  body: string
  /** For a line that repeats a request: the hashes of its template, and of the texts that the template may refer to. */
  repeat?: { template: string; texts: string[] }
}

/** The lines behind the events of all branches. `texts` gets the hash of each message's content, system prompt and tool list. */
function* hashedLines(events: Iterable<SessionEvent>, blob: BlobReader, texts?: Set<string>): Generator<HashedLine> {
  const log = new Scribe(0)
  const linesOf = lineReader(blob)
  const repeatOf = ({ data }: SessionEvent): HashedLine['repeat'] => {
    const { line, last } = asObject(data)
    if (!isCount(last)) return undefined
    const { system, tools, content } = requestHolder(log.fold.header?.data.header, log.fold.surface.nodes, last)
    return { template: hashOf(line), texts: [system, tools, ...asList(content)].filter(Boolean).map(hashOf) }
  }
  for (const event of events) {
    log.follow(event)
    if (isMessageEvent(event)) texts?.add(hashOf(messageOf(event).content))
    if (event.type === 'request/header')
      texts?.add(hashOf(event.data.header.system)).add(hashOf(event.data.header.tools))
    for (const { nth, line } of linesOf(event, log.fold)) {
      const body = hashOf(line.message ?? line.payload)
      yield { seq: event.seq, nth, whole: hashOf(line), body, repeat: repeatOf(event) }
    }
  }
}

/**
 * Compares a source with the lines that a session has kept from `firstSeq` on. Lines that only one side has at its end
 * are no edit. The result is `unknown` if the session is from a release that kept no lines.
 */
export function compareLines(
  snapshot: StoredSnapshot,
  source: Iterable<SourceEvent>,
  { firstSeq, inheritsLines }: { firstSeq: number; inheritsLines: boolean },
): 'edited' | 'same' | 'unknown' {
  // A blob that the session lacks makes its line differ in any case, so its hash can stand in for it.
  const blob: BlobReader = (ref) => orElse(() => snapshot.blob(ref), Buffer.from(ref.$blob))
  const texts = new Set<string>()
  const stored = [...hashedLines(snapshot.read(), blob, texts)]
  const own = new Map(stored.filter(({ seq }) => seq >= firstSeq).map((line) => [line.nth, line]))
  const bodies = new Set(stored.map(({ body }) => body))
  const unmet = new Set(stored.filter(({ seq }) => inheritsLines && seq < firstSeq).map(({ body }) => body))
  // Where a session was carried on from other events, a template may stand just before the texts that it refers to.
  const isSameRepeat = ({ repeat }: HashedLine, kept: HashedLine): boolean =>
    repeat !== undefined && repeat.template === kept.repeat?.template && repeat.texts.every((text) => texts.has(text))
  let hasNewBody = false
  for (const line of hashedLines(source as Iterable<SessionEvent>, blob)) {
    const kept = own.get(line.nth)
    if (kept && kept.whole !== line.whole && !isSameRepeat(line, kept)) return 'edited'
    unmet.delete(line.body)
    hasNewBody ||= !bodies.has(line.body)
  }
  // Inherited lines have their places in the parent's file, so they are compared as a set.
  if (unmet.size > 0 && hasNewBody) return 'edited'
  return stored.some(({ nth }) => nth <= 1) ? 'same' : 'unknown'
}

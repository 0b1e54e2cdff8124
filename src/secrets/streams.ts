// A stream cuts a text into pieces, and a secret may lie across any of them.
import type { SessionEvent } from '../model/events.ts'
import { addTo, asList, asObject, type Fields } from '../model/json.ts'

/** Where one piece of a streamed text stands. */
export type Slot = [holder: Fields, key: string | number]

/** After one of these, blocks are numbered from the start again. */
const STREAM_ENDS = new Set([
  'assistant/message',
  'request/failed',
  'request/sent',
  'step/start',
  'step/end',
  'turn/end',
  'session/rewind',
])

export function endsStream({ type }: { type: string }): boolean {
  return STREAM_ENDS.has(type)
}

export const textAt = ([holder, key]: Slot): string => holder[key] as string

/** Each string of a frame, with its path. Lists have no index in it, since some streams list their pieces. */
function* stringsOf(holder: object, path: string): Generator<[path: string, slot: Slot]> {
  for (const [key, value] of Object.entries(holder)) {
    const inner = Array.isArray(holder) ? path : `${path}.${key}`
    if (typeof value === 'string') yield [inner, [holder as Fields, key]]
    else if (typeof value === 'object' && value !== null) yield* stringsOf(value, inner)
  }
}

/** The pieces of each streamed text in these events, in all the forms that a log holds a stream in. */
export function streamedTexts(events: readonly SessionEvent[]): Slot[][] {
  const texts = new Map<string, Slot[]>()
  const add = (name: string, holder: object, key: Slot[1]): void => {
    const slot: Slot = [holder as Fields, key]
    if (typeof textAt(slot) === 'string') addTo(texts, name, slot)
  }
  for (const { data, seq } of events) {
    const { chunk, stream, wire } = asObject(data)
    // An answer goes back as it came, and that may be in pieces.
    for (const [path, slot] of stringsOf(asList(asObject(wire).items), '')) add(`${seq} item ${path}`, ...slot)
    for (const entry of [{ chunk }, ...asList(stream)].map(asObject)) {
      const run = asList(entry.texts ?? entry.args)
      const delta = asObject(entry.chunk)
      for (const index of run.keys()) add(`block ${JSON.stringify(entry.index)}`, run, index)
      add(`block ${JSON.stringify(delta.index)}`, delta, 'text' in delta ? 'text' : 'argumentsDelta')
    }
    const { frames, shapes } = asObject(stream)
    for (const frame of asList(frames).map(asList)) {
      // A frame's first value is its delta. Parallel calls interleave, and a text's first frame may have a shape of its own.
      add(`${seq} shape ${JSON.stringify(frame[0])}`, frame, 1)
      add(`${seq} all`, frame, 1)
      // A delta of a kind that dsl does not read stays in its shape.
      const shape = asObject(asList(shapes)[frame[0] as number])
      for (const [path, slot] of stringsOf(shape, '')) if (!textAt(slot).startsWith('$')) add(`${seq} ${path}`, ...slot)
    }
  }
  return [...texts.values()]
}

export type IsPiece = (holder: object, key: string | number) => boolean

export const NO_PIECES: IsPiece = () => false

/** Tells the slots that hold only a piece of a text. Alone, half a word of code can look like a password. */
export function piecesAmong(texts: Slot[][]): IsPiece {
  const keys = new Map<object, Set<Slot[1]>>()
  for (const [holder, key] of texts.flat()) {
    if (Array.isArray(holder) || 'index' in holder) keys.set(holder, (keys.get(holder) ?? new Set()).add(key))
  }
  return (holder, key) => keys.get(holder)?.has(key) ?? false
}

/** Events in groups, so that all the chunks of one stream are in one group. Any other event is alone in its own. */
export function* byStream(events: Iterable<SessionEvent>): Generator<SessionEvent[]> {
  let group: SessionEvent[] = []
  for (const event of events) {
    group.push(event)
    if (group[0]!.type === 'assistant/chunk' && !endsStream(event)) continue
    yield group
    group = []
  }
  if (group.length > 0) yield group
}

// Gives back the lines of an agent's file that an import kept.
import { Fold } from '../fold/fold.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asCount, asList, asObject, type Fields, isCount } from '../model/json.ts'
import { CONTINUED_TYPE } from '../model/recording.ts'
import type { BlobReader } from '../providers/provider.ts'
import { fill } from '../providers/template.ts'
import { LINES_TYPE, requestHolder } from './kept-lines.ts'
import type { KeptLine } from './writer.ts'

const kept = (nth: unknown, line: unknown): KeptLine => ({ nth: asCount(nth), line: asObject(line) })

/** Returns a function that takes the events of a log in turn, each with the state after it, and gives the lines that it completes. */
export function lineReader(readBlob: BlobReader): (event: SessionEvent, fold: Fold) => KeptLine[] {
  let waiting: unknown[][] = []
  const restore = (holder: Fields): KeptLine[] =>
    waiting.splice(0).map(([nth, template]) => kept(nth, fill(template, holder, readBlob)))
  return (event, { header, surface }) => {
    const { line, nth, last, lines, meta, uuids } = asObject(event.data)
    if (event.type === LINES_TYPE) waiting = asList(lines).map(asList)
    if (isMessageEvent(event)) return restore({ content: messageOf(event).content, meta })
    // The lines of a failure, and more lines of an answer, have no message of their own.
    if (uuids) return restore({})
    if (isCount(last)) return [kept(nth, fill(line, requestHolder(header?.data.header, surface.nodes, last), readBlob))]
    return isCount(nth) ? [kept(nth, line)] : []
  }
}

/** The lines behind the events of one path, in the order of their files. */
export function writtenBack(path: Iterable<SessionEvent>, readBlob: BlobReader): KeptLine[] {
  const fold = new Fold()
  const linesOf = lineReader(readBlob)
  const files: KeptLine[][] = [[]]
  for (const event of path) {
    fold.apply(event)
    if (event.type === CONTINUED_TYPE) files.push([])
    else for (const line of linesOf(event, fold)) files.at(-1)!.push(line)
  }
  return files.flatMap((lines) => lines.toSorted((a, b) => a.nth - b.nth))
}

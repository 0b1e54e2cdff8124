// Gives back the lines of an agent's file that an import kept.
import { Fold } from '../fold/fold.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asCount, asList, asObject, type Fields, isCount } from '../model/json.ts'
import type { BlobReader } from '../providers/provider.ts'
import { fill } from '../providers/template.ts'
import { CONTINUED_TYPE, LINES_TYPE, requestHolder } from './kept-lines.ts'
import type { KeptLine } from './writer.ts'

/** The lines behind the events of one path, in the order of their files. */
export function writtenBack(path: Iterable<SessionEvent>, readBlob: BlobReader): KeptLine[] {
  const fold = new Fold()
  const files: KeptLine[][] = [[]]
  let waiting: unknown[][] = []
  const add = (nth: unknown, line: unknown): void =>
    void files.at(-1)!.push({ nth: asCount(nth), line: asObject(line) })
  const restore = (holder: Fields): void => {
    for (const [nth, template] of waiting.splice(0)) add(nth, fill(template, holder, readBlob))
  }
  for (const event of path) {
    const { line, nth, last, lines, meta, uuids } = asObject(event.data)
    fold.apply(event)
    if (event.type === CONTINUED_TYPE) files.push([])
    else if (event.type === LINES_TYPE) waiting = asList(lines).map(asList)
    else if (isMessageEvent(event)) restore({ content: messageOf(event).content, meta })
    // The lines of a failure, and more lines of an answer, have no message of their own.
    else if (uuids) restore({})
    else if (isCount(last))
      add(nth, fill(line, requestHolder(fold.header?.data.header, fold.surface.nodes, last), readBlob))
    else if (isCount(nth)) add(nth, line)
  }
  return files.flatMap((lines) => lines.toSorted((a, b) => a.nth - b.nth))
}

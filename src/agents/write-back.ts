// Gives back the lines of an agent's file that an import kept.
import { Fold } from '../fold/fold.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asCount, asList, asObject, type Fields, isCount } from '../model/json.ts'
import type { BlobReader } from '../providers/provider.ts'
import { fill } from '../providers/template.ts'
import { LINES_TYPE, requestHolder } from './kept-lines.ts'

/** The lines behind the events of one path, in the order of their file. */
export function writtenBack(path: Iterable<SessionEvent>, readBlob: BlobReader): Fields[] {
  const fold = new Fold()
  const lines: [nth: number, line: Fields][] = []
  let waiting: unknown[][] = []
  const restore = (nth: unknown, template: unknown, holder: Fields): void =>
    void lines.push([asCount(nth), asObject(fill(template, holder, readBlob))])
  for (const event of path) {
    const { line, nth, last, lines: templates, meta } = asObject(event.data)
    fold.apply(event)
    if (event.type === LINES_TYPE) waiting = [...waiting, ...asList(templates).map(asList)]
    else if (isMessageEvent(event)) {
      const holder = { content: messageOf(event).content, meta }
      for (const [place, template] of waiting.splice(0)) restore(place, template, holder)
    } else if (isCount(last)) restore(nth, line, requestHolder(fold.header?.data.header, fold.surface.nodes, last))
    else if (isCount(nth)) lines.push([nth, asObject(line)])
  }
  for (const [place, template] of waiting) restore(place, template, {})
  return lines.toSorted(([a], [b]) => a - b).map(([, line]) => line)
}

// Keeps an agent's lines so that they can be written back, without repeating the text that other events hold.
import type { SurfaceNode } from '../fold/surface.ts'
import type { RequestHeader } from '../model/events.ts'
import { type Fields, valueAt } from '../model/json.ts'
import type { Template } from '../model/wire.ts'
import type { BlobReader } from '../providers/provider.ts'
import { abstract, refsOf } from '../providers/template.ts'

/** Its `lines` are `[nth, template]`, and their holder is the next message. */
export const LINES_TYPE: string = 'import/lines'

/** A shorter passage is cheaper to repeat than to refer to. */
const MIN_PASSAGE_CHARS = 80

/** The holder of a line that repeats a request: the header, and the last messages on the surface. */
export function requestHolder(header: RequestHeader | undefined, nodes: readonly SurfaceNode[], last: number): Fields {
  const content = nodes.slice(nodes.length - last).map(({ message }) => message.content)
  return { system: header?.system, tools: header?.tools, content }
}

interface TextLine {
  ref: string
  lines: string[]
  index: number
}

/** Where each line of the holder's texts first stands. */
function indexLines(holder: Fields, refs: Iterable<string>): Map<string, TextLine> {
  const places = new Map<string, TextLine>()
  for (const ref of refs) {
    const text = /^\$(system|content[\d.]*\.text)$/.test(ref) && valueAt(holder, ref.slice(1).split('.'))
    const lines = typeof text === 'string' ? text.split('\n') : []
    for (const [index, line] of lines.entries()) if (line && !places.has(line)) places.set(line, { ref, lines, index })
  }
  return places
}

/** A text as lines, in which a reference stands for each passage that the holder has. Undefined if it has none. */
function withPassages(text: string, places: Map<string, TextLine>): string | undefined {
  const lines = text.split('\n')
  const parts = ['$']
  let refers = false
  for (let at = 0; at < lines.length; at++) {
    const place = places.get(lines[at]!)
    let count = 0
    while (place && at + count < lines.length && lines[at + count] === place.lines[place.index + count]) count++
    if (lines.slice(at, at + count).join('\n').length < MIN_PASSAGE_CHARS) parts.push(lines[at]!.replace(/^\$/, '$$$$'))
    else {
      parts.push(`${place!.ref}:${place!.index}-${place!.index + count}`)
      at += count - 1
      refers = true
    }
  }
  return refers ? parts.join('\n') : undefined
}

/**
 * Templates that fill back to these lines. An agent wraps, joins and cuts text as it sends it, so passages are found too.
 * They are counted in lines, since masking a secret moves the characters after it.
 */
export function lineTemplates(lines: Fields[], holder: Fields, readBlob: BlobReader): Template[] {
  const refs = refsOf(holder, readBlob)
  let places: Map<string, TextLine> | undefined
  const passages = (text: string): string | undefined =>
    text.length < MIN_PASSAGE_CHARS ? undefined : withPassages(text, (places ??= indexLines(holder, refs.all)))
  return lines.map((line) => abstract(line, refs, passages))
}

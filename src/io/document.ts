// A file that is one JSON document, as a tool's export is.
import { DslError } from '../model/errors.ts'
import { asObject, type Fields } from '../model/json.ts'
import { lineText } from './line-splitter.ts'
import type { SourceFile } from './records.ts'

/** One JSON document must fit in one string. */
const MAX_BYTES = 500 * 1024 * 1024

const START_BYTES = 1024

/** Each importer asks for a file's start, which is read once. */
const starts = new WeakMap<SourceFile, string>()

/** The first bytes of a file as text, which are enough to tell its kind. */
export function startOf(file: SourceFile): string {
  if (!starts.has(file)) {
    const [start] = file.disk.stream(file.path, undefined, Buffer.allocUnsafe(START_BYTES))
    starts.set(file, start?.toString('utf8', 0, START_BYTES) ?? '')
  }
  return starts.get(file)!
}

/** `remedy` is for a document that is too large. */
export function readDocument({ disk, path }: SourceFile, remedy: string): Fields {
  if (disk.stat(path)!.size > MAX_BYTES)
    throw new DslError('LIMIT_EXCEEDED', 'the export is larger than 500 MiB', { remedy })
  const text = lineText(disk.read(path)!)
  try {
    return asObject(JSON.parse(text))
  } catch {
    throw new DslError('BAD_SOURCE', 'the export is not valid JSON; it may have been cut short', {
      remedy: 'Export the session again.',
    })
  }
}

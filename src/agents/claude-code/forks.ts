// The history of a forked subagent. Its file has only a reference to a line of its parent's transcript.
import { dirname, join } from 'node:path'
import { sha256 } from '../../io/hash.ts'
import { type SourceFile, sourceFile } from '../../io/records.ts'
import { DslError, isSystemError } from '../../model/errors.ts'
import { findBlobRefs } from '../../model/messages.ts'
import { Chapters, ReachesBack } from '../chapters.ts'
import { Damage } from '../damage.ts'
import { LineShapes } from '../line-shapes.ts'
import { CLOSED } from '../pauses.ts'
import type { SourceBlob } from '../source.ts'
import { Converter, type Inheritance } from './convert.ts'
import { sessionFolder } from './folders.ts'
import { type ParsedLine, parsedLines, type TranscriptLine } from './schemas.ts'
import { showsRequests } from './stretches.ts'

/** The context of a transcript at one of its lines. What is amiss in it is left for its own import to say. */
function contextAt(file: SourceFile, uuid: string, chapters?: Chapters): Inheritance | undefined {
  const damage = new Damage()
  let isFound = false
  function* linesThrough(): Generator<TranscriptLine> {
    for (const line of parsedLines(file.records(), new LineShapes(damage.notes, 'Claude Code'))) {
      if (line.parsed.isSidechain) continue
      yield line
      if ((isFound = line.parsed.uuid === uuid)) return
    }
  }
  const whole = chapters ? undefined : [...linesThrough()]
  const converter = new Converter(0, damage, { chapters, hasRequests: whole?.some(showsRequests) })
  const blobs = new Map<string, SourceBlob>()
  for (const event of converter.events(whole ?? linesThrough(), [CLOSED]))
    for (const blob of event.blobs ?? []) blobs.set(sha256(blob.bytes), blob)
  const { messages, gaps } = converter.context
  return isFound
    ? { messages, gaps, blobs: findBlobRefs(messages).flatMap(({ $blob }) => blobs.get($blob) ?? []) }
    : undefined
}

/** What a `fork-context-ref` line stands for. Undefined if the parent's transcript, or the line in it, is not there. */
export function inheritanceOf({ disk, path }: SourceFile, reference: ParsedLine): Inheritance | undefined {
  const { parentSessionId: id = '', parentLastUuid: uuid } = reference
  // The id becomes a file's name, so it must not be a path.
  if (!/^[\w-]{1,200}$/.test(id) || uuid === undefined) return undefined
  const parent = sourceFile(disk, join(dirname(sessionFolder(path)), `${id}.jsonl`))
  try {
    if (!disk.stat(parent.path)?.size) return undefined
    try {
      return contextAt(parent, uuid, new Chapters())
    } catch (error) {
      if (!(error instanceof ReachesBack)) throw error
      return contextAt(parent, uuid)
    }
  } catch (error) {
    // The subagent's own lines are worth having, although its parent cannot be read.
    if (error instanceof DslError || isSystemError(error)) return undefined
    throw error
  }
}

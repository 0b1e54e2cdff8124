// The long outputs of tools, which Claude Code saves in a session's `tool-results/`. The model gets only a preview.
import { basename, dirname, extname, join } from 'node:path'
import type { SourceFile } from '../../io/records.ts'
import { isSystemError } from '../../model/errors.ts'
import { isObject } from '../../model/json.ts'
import { type Message, textIn, textOf } from '../../model/messages.ts'
import type { Damage } from '../damage.ts'
import type { SourceBlob } from '../source.ts'
import { sessionFolder } from './folders.ts'

const FOLDER = 'tool-results'

/** A file is read into memory whole. */
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024

/** The notice of a saved output opens or ends a result, and lies within this many characters of that end. */
const NOTICE_CHARS = 600
const SAYING = /saved to.*/

/** A name has no separator and does not start with a dot, so it cannot lead out of the folder. */
const FILE_IN_FOLDER = /[\\/]tool-results[\\/](\w[\w.-]{0,199}\.\w{1,10})(?![\w\\/])/

const MEDIA_TYPES = new Map([
  ['.txt', 'text/plain'],
  ['.md', 'text/markdown'],
  ['.json', 'application/json'],
  ['.pdf', 'application/pdf'],
])

/** The name of the file that a result says its whole output is in. `display` is its line's `toolUseResult`. */
export function savedOutputName({ content }: Message, display: unknown): string | undefined {
  const path = isObject(display) ? display.persistedOutputPath : undefined
  if (typeof path === 'string') return FILE_IN_FOLDER.exec(path)?.[1]
  const text = content.length === 1 ? (textIn(content[0]!) ?? '') : textOf(content)
  const saying = (SAYING.exec(text.slice(0, NOTICE_CHARS)) ?? SAYING.exec(text.slice(-NOTICE_CHARS)))?.[0]
  return saying && FILE_IN_FOLDER.exec(saying)?.[1]
}

/** Undefined if the session's own folder has no such file. One that is there and is left out gets a note. */
export function readSavedOutput({ disk, path }: SourceFile, name: string, { notes }: Damage): SourceBlob | undefined {
  const folder = sessionFolder(path)
  const leftOut = (why: string): undefined => void notes.add(`a saved output in ${FOLDER}/ was left out, since ${why}`)
  try {
    const file = disk.realPath(join(folder, FOLDER, name))
    if (file === undefined) return undefined
    // A folder that someone else has made may hold a link to any file on this machine.
    if (dirname(file) !== join(disk.realPath(dirname(folder))!, basename(folder), FOLDER))
      return leftOut("a link leads out of the session's folder")
    const stat = disk.stat(file)
    // A pipe or a device has no size, and a read of it may never end.
    if (!stat?.size || stat.isDirectory) return undefined
    if (stat.size > MAX_OUTPUT_BYTES) return leftOut('it is larger than 256 MiB')
    const bytes = disk.read(file)
    return bytes && { bytes, mediaType: MEDIA_TYPES.get(extname(name)) ?? 'application/octet-stream' }
  } catch (error) {
    if (!isSystemError(error)) throw error
    return leftOut(`it cannot be read (${error.code})`)
  }
}

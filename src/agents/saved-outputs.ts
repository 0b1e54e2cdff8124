// Reads the file in which an agent has saved a long tool output. Agents delete those after some days.
import { dirname, extname, join } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { isSystemError } from '../model/errors.ts'
import type { Damage } from './damage.ts'
import type { SourceBlob } from './source.ts'

/** A file is read into memory whole. */
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024

const MEDIA_TYPES = new Map([
  ['', 'text/plain'],
  ['.txt', 'text/plain'],
  ['.md', 'text/markdown'],
  ['.json', 'application/json'],
  ['.pdf', 'application/pdf'],
])

/** Gives the output of a name, which must not be a path. Undefined if there is no such file. */
export type SavedOutputs = (name: string) => SourceBlob | undefined

/** The outputs in `folder`, which is a path below `root`. One that is there and is left out gets a note. */
export function savedOutputsIn(disk: Disk, root: string, folder: string, { notes }: Damage): SavedOutputs {
  const leftOut = (why: string): undefined => void notes.add(`a saved output was left out, since ${why}`)
  return (name) => {
    try {
      const file = disk.realPath(join(root, folder, name))
      if (file === undefined) return undefined
      // A folder that someone else has made may hold a link to any file on this machine.
      if (dirname(file) !== join(disk.realPath(root)!, folder)) return leftOut('a link leads out of its folder')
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
}

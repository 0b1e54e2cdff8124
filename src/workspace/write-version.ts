// Writes one version of a file into a checkout. Every file from a log goes through here.
import { dirname, join } from 'node:path'
import fs from 'fs-extra'
import { orElse } from '../model/errors.ts'
import { isInside, isReachable, linkStaysInside, parentsOf } from './paths.ts'
import { digestOf, readVersion, statIn, type Version } from './versions.ts'

/** Removes a file, and then the directories that it leaves empty, as git does. */
function removeFile(root: string, path: string): void {
  if (statIn(root, path)?.isDirectory() !== false) return
  fs.removeSync(join(root, path))
  for (const dir of parentsOf(path).toReversed()) orElse(() => fs.rmdirSync(join(root, dir)), undefined)
}

/** Returns false, and writes nothing, if the path or a link's target would lead out of the checkout or into `.git`. */
export function writeVersion(root: string, version: Version): boolean {
  const { path, kind, bytes = Buffer.alloc(0) } = version
  if (!isInside(path)) return false
  if (kind === 'absent') {
    removeFile(root, path)
    return true
  }
  if (!isReachable(root, path) || (kind === 'link' && !linkStaysInside(path, bytes.toString()))) return false
  // An agent notices a newer time on a file that it has read, even if the content is the same.
  if (digestOf(readVersion(root, path)) === digestOf(version)) return true
  const file = join(root, path)
  fs.removeSync(file)
  fs.ensureDirSync(kind === 'repository' ? file : dirname(file))
  if (kind === 'link') fs.symlinkSync(bytes, file)
  else if (kind !== 'repository')
    fs.writeFileSync(file, bytes, { flag: 'wx', mode: kind === 'executable' ? 0o777 : 0o666 })
  return true
}

// Checks that a store can be where the user has named it.
import { dirname } from 'node:path'
import { DslError, orElse } from '../model/errors.ts'
import type { Volume } from './layout.ts'

/** A store need not exist yet. But if a file is in its way, it would pass for an empty one until the first write. */
export function checkStorePath({ disk, root }: Volume): void {
  for (let path = root; path !== dirname(path); path = dirname(path)) {
    const stats = orElse(() => disk.stat(path), undefined)
    if (stats?.isDirectory) return
    if (!stats) continue
    const problem = path === root ? `${root} is a file` : `${root} lies under the file ${path}`
    throw new DslError('USAGE', `${problem}, and so cannot be a store`, {
      remedy: 'Name a directory. To read an agent\'s log or an export, use "dsl import FILE".',
    })
  }
}

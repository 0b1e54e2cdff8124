// Finds the logs under a directory.
import { join } from 'node:path'
import { sourceFile } from '../io/records.ts'
import type { Store } from '../store/store.ts'
import { IMPORTERS } from './detect.ts'

/** The files under a directory that may be logs. */
export function findSources(store: Store, dir: string, seen = new Set<string>()): string[] {
  const { volume, warn } = store.context
  const { disk } = volume
  const id = disk.stat(dir)?.id ?? dir
  const names = disk.list(dir).toSorted()
  // A link may lead back to a directory above.
  if (seen.has(id) || store.hasAt(dir)) return []
  seen.add(id)
  const passed = IMPORTERS.flatMap(({ passesOver }) => passesOver?.({ disk, path: dir, names }, warn) ?? [])
  const skipped = new Set(['node_modules', '.git', '.dsl', ...passed])
  return names.flatMap((name) => {
    const path = join(dir, name)
    if (skipped.has(name)) return []
    if (disk.stat(path)?.isDirectory) return findSources(store, path, seen)
    const file = sourceFile(disk, path)
    return IMPORTERS.some(({ mayBeLog }) => mayBeLog(file)) ? [path] : []
  })
}

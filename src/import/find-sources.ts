// Finds the logs under a directory.
import { basename, dirname, join } from 'node:path'
import { sourceFile } from '../io/records.ts'
import type { Store } from '../store/store.ts'
import { IMPORTERS } from './detect.ts'

/** Asks each importer about some names in a directory, which may warn of something there. */
function passedOver({ context: { volume, warn } }: Store, path: string, names: string[]): string[] {
  return IMPORTERS.flatMap(({ passesOver }) => passesOver?.({ disk: volume.disk, path, names }, warn) ?? [])
}

/** The files to import for a path. A file that the user names is one, whatever an importer makes of its name. */
export function sourcesAt(store: Store, path: string): string[] {
  if (store.context.volume.disk.stat(path)?.isDirectory) return findSources(store, path)
  passedOver(store, dirname(path), [basename(path)])
  return [path]
}

/** The files under a directory that may be logs. */
export function findSources(store: Store, dir: string, seen = new Set<string>()): string[] {
  const { disk } = store.context.volume
  const id = disk.stat(dir)?.id ?? dir
  const names = disk.list(dir).toSorted()
  // A link may lead back to a directory above.
  if (seen.has(id) || store.hasAt(dir)) return []
  seen.add(id)
  const skipped = new Set(['node_modules', '.git', '.dsl', ...passedOver(store, dir, names)])
  return names.flatMap((name) => {
    const path = join(dir, name)
    if (skipped.has(name)) return []
    if (disk.stat(path)?.isDirectory) return findSources(store, path, seen)
    const file = sourceFile(disk, path)
    return IMPORTERS.some(({ mayBeLog }) => mayBeLog(file)) ? [path] : []
  })
}

import type { Store } from '../session/store.ts'
import type { ImportOptions, ImportResult } from './import-types.ts'

/** Imports files and directories of logs. The importers and zstd are loaded here, so that other users never pay for them. */
export async function importFiles(store: Store, paths: string[], options?: ImportOptions): Promise<ImportResult[]> {
  const { importEach } = await import('./import-files.ts')
  const results: ImportResult[] = []
  for await (const result of importEach(store, paths, options)) results.push(result)
  return results
}

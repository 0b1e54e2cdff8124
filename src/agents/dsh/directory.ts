// What a directory of dsh's holds besides its current logs.
import { join } from 'node:path'
import type { Importer } from '../source.ts'

/** The format number in the name of a dsh log. */
function generation(name: string): number | undefined {
  const match = /^session(?:\.v([1-9]\d*))?\.jsonl(?:\.zstd)?$/.exec(name)
  return match ? Number(match[1] ?? 0) : undefined
}

/** Of several generations of one session, only the highest is current. */
export const passesOver: Importer['passesOver'] = ({ disk, path, names }, warn) => {
  if (disk.stat(join(path, '.segments', 'sessions.sqlite'))) {
    warn(
      `${path} has a dsh SQLite store, which dsl does not read. Sessions that moved there are imported as far as their files go.`,
    )
  }
  const highest = names.reduce((most, name) => Math.max(most, generation(name) ?? 0), 0)
  return names.filter((name) => (generation(name) ?? highest) < highest)
}

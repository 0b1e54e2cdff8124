// What a directory of dsh's holds besides its current logs.
import { join, resolve } from 'node:path'
import type { Importer } from '../source.ts'

/** The format number in the name of a dsh log. */
function generation(name: string): number | undefined {
  const match = /^session(?:\.v([1-9]\d*))?\.jsonl(?:\.zstd)?$/.exec(name)
  return match ? Number(match[1] ?? 0) : undefined
}

/** dsh's logs lie in `ROOT/PROJECT/SESSION/`, and its database in `ROOT/.segments/`. */
const ROOTS = ['.', '..', '../..']

/** Of several generations of one session, only the highest is current. A store gives each warning once. */
export const passesOver: Importer['passesOver'] = ({ disk, path, names }, warn) => {
  // A root is met on the way down, unless the search starts inside it.
  for (const root of names.some((name) => generation(name) !== undefined) ? ROOTS : ['.']) {
    if (!disk.stat(join(path, root, '.segments', 'sessions.sqlite'))) continue
    warn(
      `${resolve(path, root)} has a dsh SQLite store, which dsl does not read. Sessions that moved there are imported as far as their files go.`,
    )
  }
  const highest = names.reduce((most, name) => Math.max(most, generation(name) ?? 0), 0)
  return names.filter((name) => (generation(name) ?? highest) < highest)
}

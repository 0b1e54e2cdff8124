// Short forms of the long ids that agents make up. Tables show them, and commands take them.
import { sharedLength } from '../model/difference.ts'
import { addTo } from '../model/json.ts'

/** The first eight digits of a UUID, or of another long hexadecimal number. */
const MADE_UP = /[0-9a-f]{8}(?=-?[0-9a-f]{4})/
/** What dsl appends to an id for a fork, a subagent or another version, as in `-fork-1` and `-v2`. */
const SUFFIX = /(?:-(?:v|(?:fork|sub|live|branch|recovered)-)\d+)*$/

function split(id: string): { stem: string; suffix: string } {
  const at = id.search(SUFFIX)
  return { stem: id.slice(0, at), suffix: id.slice(at) }
}

/** @internal Whether an id holds a UUID, or another long hexadecimal number. */
export const isMadeUp = (id: string): boolean => MADE_UP.test(id)

/** @internal The made-up ids that a name may be short for: it has a start of the id, and then all of its suffix. */
export function idsShortenedTo(name: string, ids: readonly string[]): string[] {
  const short = split(name)
  return ids.filter((id) => {
    const { stem, suffix } = split(id)
    return suffix === short.suffix && stem.startsWith(short.stem) && isMadeUp(stem)
  })
}

/** @internal Gives `019d7d08` for a UUID, and `019d7d08-fork-1` for its fork, with more digits where ids start alike. */
export function shortIds(ids: readonly string[]): (id: string) => string {
  const stemsBySuffix = new Map<string, string[]>()
  for (const { stem, suffix } of ids.map(split)) addTo(stemsBySuffix, suffix, stem)
  const named = ids.filter((id) => !isMadeUp(id))
  const shortened = new Map<string, string>()
  for (const [suffix, stems] of stemsBySuffix) {
    for (const [at, stem] of stems.sort().entries()) {
      const madeUp = MADE_UP.exec(stem)
      if (!madeUp) continue
      const distinct = [stems[at - 1], stems[at + 1]].map((other = '') => sharedLength(stem, other) + 1)
      const short = stem.slice(0, Math.max(madeUp.index + 8, ...distinct)) + suffix
      // A session that someone has named so would be found in its place.
      if (!named.some((id) => id.startsWith(short))) shortened.set(stem + suffix, short)
    }
  }
  return (id) => shortened.get(id) ?? id
}

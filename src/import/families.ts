// The order in which files are imported, and which of them can be imported side by side.
import { slugId } from '../agents/source.ts'
import { oldestFirst } from '../model/ancestry.ts'
import { addTo } from '../model/json.ts'
import type { Found } from './detect.ts'

/** Oldest first, but never a child before its parent: a fork can only point at a session that is there. */
export function parentsFirst(sources: Found[]): Found[] {
  const byId = new Map(sources.map((source) => [source.id, source]))
  const ordered = new Set<Found>()
  for (const source of sources.toSorted((a, b) => a.createdAt - b.createdAt))
    for (const link of oldestFirst(source, ({ parent }) => byId.get(parent!), ordered)) ordered.add(link)
  return [...ordered]
}

/** Files are of one family if they name one session, or begin alike. Nothing else makes one import depend on another. */
export function familiesOf(sources: Found[]): Found[][] {
  const heads = new Map<string, string>()
  const headOf = (name: string): string => {
    let head = name
    while (heads.has(head)) head = heads.get(head)!
    if (head !== name) heads.set(name, head)
    return head
  }
  for (const { id, parent, start } of sources) {
    const kin = [parent && slugId(parent), start !== undefined && `start ${start}`].filter(
      (name) => typeof name === 'string',
    )
    for (const name of kin) if (headOf(name) !== headOf(slugId(id))) heads.set(headOf(slugId(id)), headOf(name))
  }
  const families = new Map<string, Found[]>()
  for (const source of sources) addTo(families, headOf(slugId(source.id)), source)
  return [...families.values()]
}

/** A listing is useful long before the import of a year's logs ends, if that starts with the latest work. */
export function newestFirst(families: Found[][], lastActivityOf: (log: Found) => number): Found[][] {
  if (families.length < 2) return families
  const dated = families.map((family) => ({
    family,
    time: family.reduce((latest, log) => Math.max(latest, lastActivityOf(log)), 0),
  }))
  return dated.toSorted((a, b) => b.time - a.time).map(({ family }) => family)
}

export const bytesOf = (sources: Found[]): number => sources.reduce((sum, { size }) => sum + size, 0)

// Work that must reach a parent before its child.

/** `start` and its ancestors up to one that is done, the oldest first. A loop, since a chain can be deeper than the stack. */
export function oldestFirst<T>(start: T, parentOf: (child: T) => T | undefined, done: { has(one: T): boolean }): T[] {
  const chain = new Set<T>()
  for (let next: T | undefined = start; next && !done.has(next) && !chain.has(next); next = parentOf(next))
    chain.add(next)
  return [...chain].toReversed()
}

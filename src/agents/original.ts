// How the user's own checkout relates to the scratch checkout of a replay.
import { dirname, join, resolve } from 'node:path'
import type { Machine } from './agent.ts'

/** Agents keep a linked worktree's trust and memory under the name of its main checkout. */
export function mainCheckoutOf({ read }: Machine, repository: string): string {
  const gitDir = /^gitdir: (.*)/.exec(read(join(repository, '.git')) ?? '')?.[1]
  if (!gitDir) return repository
  const commonDir = read(resolve(repository, gitDir, 'commondir'))?.trim()
  return commonDir ? dirname(resolve(repository, gitDir, commonDir)) : repository
}

/** The entries whose keys start with the directory `from`, with `to` in its place. */
export function movedEntries<Value>(entries: Record<string, Value>, from: string, to: string): Record<string, Value> {
  const isInside = (key: string): boolean => key.startsWith(from) && /^(?:[\\/]|$)/.test(key.slice(from.length))
  return Object.fromEntries(
    Object.entries(entries).flatMap(([key, value]) => (isInside(key) ? [[to + key.slice(from.length), value]] : [])),
  )
}

// Which sessions are forks of which.
import { join } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import { MANIFEST, type SessionDir, sessionDir, type Volume } from '../storage/layout.ts'
import type { ForkEntry } from '../storage/manifest.ts'
import { readWholeManifest, sessionIds } from '../storage/session-files.ts'
import { findParent } from './lineage.ts'

export interface ForkLink {
  id: string
  fork: ForkEntry
  /** The session that holds the pinned bytes, or if none does, the one that the entry names. */
  parent: string
  isIntact: boolean
}

/**
 * For each manifest that was read and is no fork's, what its file was like then. A test file that updates its recordings
 * asks once for each of them. No program can set back a file's change time.
 */
const notForks = new WeakMap<Disk, Map<string, string>>()

function forkEntryOf(session: SessionDir): ForkEntry | undefined {
  const { disk } = session.volume
  const known = notForks.get(disk) ?? new Map<string, string>()
  const stat = disk.stat(join(session.dir, MANIFEST))
  const stamp = stat && `${stat.id} ${stat.size} ${stat.changedAt}`
  if (stamp && known.get(session.dir) === stamp) return undefined
  const { manifest, fault } = readWholeManifest(session)
  if (fault && (fault.line ?? 0) <= 2) throw fault
  if (stamp && !manifest!.fork) notForks.set(disk, known.set(session.dir, stamp))
  return manifest!.fork
}

/** Every fork in a store, and the sessions whose manifests cannot be read well enough to tell whether they are forks. */
export function forkLinks(volume: Volume): { links: ForkLink[]; unknown: string[] } {
  const links: ForkLink[] = []
  const unknown: string[] = []
  for (const id of sessionIds(volume)) {
    let fork: ForkEntry | undefined
    try {
      const session = sessionDir(volume, id)
      fork = forkEntryOf(session)
      if (fork) links.push({ id, fork, parent: findParent(session, fork).id, isIntact: true })
    } catch (error) {
      rethrowUnlessSessionFault(error)
      if (fork) links.push({ id, fork, parent: fork.parent, isIntact: false })
      else unknown.push(id)
    }
  }
  return { links, unknown }
}

/** A session's forks, and theirs. */
export function descendantsOf(volume: Volume, id: string): string[] {
  const { links } = forkLinks(volume)
  const family = new Set([id])
  for (const member of family) for (const link of links) if (link.parent === member) family.add(link.id)
  return [...family].slice(1)
}

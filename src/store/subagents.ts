// Finds the subagents of a session in its store.
import type { StoreContext } from '../log/context.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { StoredSnapshot } from '../log/stored-snapshot.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import { checkSessionId, isSessionId } from '../model/ids.ts'
import { addTo } from '../model/json.ts'
import { linkedDir, ownerOf, sessionDir, type Volume } from '../storage/layout.ts'
import { isSession, linkedIds, sessionHeaders } from '../storage/session-files.ts'
import { type Spawn, spawnsOf } from '../trajectory/marks.ts'
import { type Child, isSpawnOf, kinship, type Parent } from './kinship.ts'
import { startOf } from './started-at.ts'

interface Subagent extends Child {
  proven: boolean
}

/** dsl names each subagent of a recording `ID-sub-N`, or else logs its name in the parent. */
const isRecording = ({ meta }: SessionHeader): boolean => meta.dslFixture === true && meta.import === undefined

/**
 * The headers of a store's sessions, by the names that they give as their parent's. Headers are read as questions need
 * them, so a recording's subagents are found at the same cost however many fixtures lie beside it.
 */
export class Kin {
  readonly #volume: Volume
  readonly #headers = new Map<string, SessionHeader>()
  readonly #claims = new Map<unknown, string[]>()
  /** For each session that lies in another's folder, that other; and the reverse. */
  readonly #owners = new Map<string, string>()
  readonly #folders = new Map<string, string[]>()
  /** The sessions whose folders have been searched for subagents. */
  readonly #searched = new Set<string>()
  #hasAll = false

  /** `headers` are those of the whole store, if the caller has read them. */
  constructor(volume: Volume, headers?: Map<string, SessionHeader>) {
    this.#volume = volume
    if (headers) this.#addAll(headers)
  }

  /** The sessions beside it that say they are subagents of a session of this name. */
  claiming(name: string): string[] {
    this.#read([name])
    this.#readAround({ id: name, header: this.#headers.get(name), spawns: [] })
    return this.#claimsOn(name)
  }

  /** A link counts from either end: an import can often write only the child's. */
  subagentsOf(parent: Parent): Subagent[] {
    this.#readAround(parent)
    const beside = [
      ...parent.spawns.map(({ session }) => session).filter((id) => !this.#owners.has(id)),
      ...this.#claimsOn(parent.id),
      ...this.#claimsOn(parent.header.id),
    ]
    const inFolder = this.#folders.get(this.#owners.get(parent.id) ?? parent.id)?.toSorted() ?? []
    return [...new Set([...inFolder, ...beside])].flatMap((id) => {
      const header = this.#headers.get(id)
      if (!header) return []
      // A folder may have been copied under any name. Its sessions know each other by their first ones.
      const found = this.#owners.has(id)
        ? kinship({ ...parent, id: parent.header.id }, { id: header.id, header })
        : kinship(parent, { id, header })
      return found ? [{ id, header, proven: found === 'proven' }] : []
    })
  }

  /** The event that started a subagent may lie behind its parent's damage, so there the subagent's own word counts. */
  subagentsOfDamaged(parent: Parent): Child[] {
    this.#readAround(parent)
    const namesParent = (id: string): boolean => this.#headers.get(id)!.meta.subagentOf?.session === parent.header.id
    const claiming = [...this.#claimsOn(parent.id), ...(this.#folders.get(parent.id) ?? []).filter(namesParent)]
    // A fork's spawns may be inherited, and their subagents then name an ancestor.
    const spawned = parent.spawns.flatMap((spawn) => {
      const header = this.#headers.get(spawn.session)
      return header && isSpawnOf(spawn, { id: spawn.session, header }) ? spawn.session : []
    })
    const ids = [...this.subagentsOf(parent).map(({ id }) => id), ...claiming, ...spawned]
    return [...new Set(ids)].filter((id) => id !== parent.id).map((id) => ({ id, header: this.#headers.get(id)! }))
  }

  /** The ids of the sessions that these spawns name, and whose headers cannot be read. */
  unreadableOf(spawns: readonly Spawn[]): string[] {
    return spawns.filter((spawn) => this.#isUnreadable(spawn)).map(({ session }) => session)
  }

  /** A session of that name may be the child, but its header is damaged or may not be read. */
  #isUnreadable({ session: id }: Spawn): boolean {
    this.#read([id])
    return isSessionId(id) && !this.#headers.has(id) && isSession(sessionDir(this.#volume, id))
  }

  missingOf(parent: Parent): Spawn[] {
    const children = this.subagentsOf(parent)
    return parent.spawns.filter(
      (spawn) => !children.some((child) => isSpawnOf(spawn, child)) && !this.#isUnreadable(spawn),
    )
  }

  #claimsOn(name: string): string[] {
    return this.#claims.get(name)?.toSorted() ?? []
  }

  /** Reads the header of each session that may be a subagent of this one. */
  #readAround({ id, header, spawns }: Omit<Parent, 'header'> & Partial<Parent>): void {
    const volume = this.#volume
    if (this.#hasAll) return
    if (!header || !isRecording(header)) return this.#addAll(sessionHeaders(volume))
    // A recording from before `linked/` has its subagents beside it, and so has one whose id had to be cut.
    if (this.#searched.size === 0) this.#read(volume.disk.list(volume.root).filter((name) => linkedDir(volume, name)))
    const owner = ownerOf(sessionDir(volume, id)) ?? id
    if (!this.#searched.has(owner)) this.#read(linkedIds(volume, owner))
    this.#searched.add(owner)
    this.#read(spawns.map(({ session }) => session))
  }

  #read(ids: readonly string[]): void {
    if (this.#hasAll) return
    const isNew = (id: string): boolean => isSessionId(id) && !this.#headers.has(id)
    const sessions = ids.filter((id) => isNew(id) && isSession(sessionDir(this.#volume, id)))
    this.#add(sessionHeaders(this.#volume, sessions))
  }

  #addAll(headers: Map<string, SessionHeader>): void {
    this.#add(headers)
    this.#hasAll = true
  }

  #add(headers: Map<string, SessionHeader>): void {
    for (const [id, header] of headers) {
      if (this.#headers.has(id)) continue
      this.#headers.set(id, header)
      const owner = ownerOf(sessionDir(this.#volume, id))
      if (owner) this.#owners.set(id, owner)
      if (owner) addTo(this.#folders, owner, id)
      else addTo(this.#claims, header.meta.subagentOf?.session, id)
    }
  }
}

/** A session and each of its ancestors, with the spawns that it has from each. */
function parentsIn({ history, spawns }: StoredSnapshot): Parent[] {
  return history.lineage.map((owner) => ({
    id: owner.id,
    header: owner.manifest.header,
    spawns: spawns.filter(({ seq }) => history.pieceOf(seq).owner.id === owner.id),
  }))
}

/** The subagents that a session itself started, as far as its files can still tell. */
export function ownSubagents(snapshot: () => StoredSnapshot, kin: Kin): Subagent[] {
  try {
    return kin.subagentsOf(parentsIn(snapshot())[0]!)
  } catch (error) {
    rethrowUnlessSessionFault(error)
    return []
  }
}

export function openIn(context: StoreContext, id: string): StoredSnapshot {
  return new StoredSnapshot(context, sessionDir(context.volume, checkSessionId(id)))
}

/** The subagents that a session started, and for a fork those that were started in what it inherits. */
export function childrenOf(snapshot: StoredSnapshot, kin = new Kin(snapshot.context.volume)): Child[] {
  const { history, context } = snapshot
  const [own, ...ancestors] = parentsIn(snapshot) as [Parent, ...Parent[]]
  const inherited = ancestors.flatMap((parent, depth) => {
    const { boundary } = history.lineage[depth]!.manifest.fork!
    const children = kin.subagentsOf(parent).filter(({ id }) => id !== snapshot.id)
    const marks = children.length > 0 ? snapshot.marks.filter(({ seq }) => seq <= boundary) : []
    return children.filter((child) => startOf(child, marks, (id) => openIn(context, id)))
  })
  return [...inherited, ...kin.subagentsOf(own)]
}

/**
 * Like `childrenOf`, for a reader that shows damage and goes on. The snapshot may be the part of a session before its
 * damage, and a subagent whose header cannot be read comes without one.
 */
export function childrenDespiteDamage(volume: Volume, snapshot: Snapshot): (Child | { id: string })[] {
  const kin = new Kin(volume)
  const { id, header } = snapshot
  const isWhole = snapshot instanceof StoredSnapshot
  const spawns = isWhole ? snapshot.spawns : spawnsOf(snapshot.marks)
  const children = isWhole ? childrenOf(snapshot, kin) : kin.subagentsOfDamaged({ id, header, spawns })
  return [...children, ...kin.unreadableOf(spawns).map((child) => ({ id: child }))]
}

/** A session, then its subagents and theirs. */
export function withSubagents(context: StoreContext, id: string): Map<string, StoredSnapshot> {
  const kin = new Kin(context.volume)
  const snapshots = new Map([[id, openIn(context, id)]])
  for (const snapshot of snapshots.values()) {
    // Reading one of these fails, which is better than leaving it out without a word.
    const unreadable = kin.unreadableOf(snapshot.spawns)
    for (const child of [...childrenOf(snapshot, kin).map((one) => one.id), ...unreadable]) {
      if (!snapshots.has(child)) snapshots.set(child, openIn(context, child))
    }
  }
  return snapshots
}

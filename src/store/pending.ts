// A recording that is written outside its store while it runs, since the agent must not see its own fixture in the
// working tree. It is moved in at the end or, after a kill, by the next command that opens that store.
import { join } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { makeDurableDir, writeFile } from '../io/durable.ts'
import { sha256 } from '../io/hash.ts'
import type { StoreContext } from '../log/context.ts'
import { StoredSnapshot } from '../log/stored-snapshot.ts'
import { memoryCache } from '../storage/cache.ts'
import { cliName, ownerOf, type SessionDir, sessionDir } from '../storage/layout.ts'
import { lockSession, tryLockSession } from '../storage/lock.ts'
import type { OpenFile } from '../storage/open-file.ts'
import { sessionIds } from '../storage/session-files.ts'
import { Draft, replacedBy, standInFor } from './draft.ts'

const shortHash = (text: string): string => sha256(text).slice(0, 16)

/** The two directories may be on different disks, where a rename cannot move a file. */
async function copyDurably(disk: Disk, from: string, to: string): Promise<void> {
  if (disk.stat(from)!.isDirectory) {
    disk.makeDir(to)
    for (const name of disk.list(from)) await copyDurably(disk, join(from, name), join(to, name))
  } else writeFile(disk, to, disk.read(from)!, { sync: false })
  await disk.syncInBackground(to)
}

/** The sessions of a recording that have folders of their own: the main one, then any whose id had to be cut. */
function foldersIn({ volume }: StoreContext): SessionDir[] {
  const sessions = sessionIds(volume).map((id) => sessionDir(volume, id))
  return sessions.filter((session) => !ownerOf(session))
}

async function moveIn(
  home: StoreContext,
  pending: StoreContext,
  id: string,
  newId: string,
  replaces: boolean,
): Promise<void> {
  const draft = new Draft(home, newId, { replaces })
  try {
    for (const session of foldersIn(pending)) {
      const target = join(draft.context.volume.root, session.id === id ? newId : session.id)
      await copyDurably(home.volume.disk, session.dir, target)
    }
    await draft.publish()
  } finally {
    draft.close()
  }
}

function release({ volume: { disk }, dir }: SessionDir, lock: OpenFile): void {
  disk.remove(dir)
  disk.remove(lock.path)
  lock.close()
}

/** @internal */
export class PendingRecording {
  /** A store of its own, in which to record the session under its id. */
  readonly context: StoreContext
  readonly #home: StoreContext
  readonly #id: string
  readonly #replaces: boolean
  readonly #holder: SessionDir
  /** While this is held, nobody takes the recording for one that was killed. */
  readonly #lock: OpenFile
  #hasFailedToMove = false

  /** `dir` holds the pending recordings of all stores. */
  constructor(home: StoreContext, id: string, dir: string) {
    const gone = replacedBy(home, id, true)
    this.#home = home
    this.#id = id
    this.#replaces = gone.length > 0
    this.#holder = sessionDir({ ...home.volume, root: dir }, `${shortHash(home.volume.root)}-${shortHash(id)}`)
    makeDurableDir(home.volume.disk, dir)
    this.#lock = lockSession(this.#holder, sessionDir(home.volume, id))
    makeDurableDir(home.volume.disk, this.#holder.dir)
    this.context = standInFor(home, this.#holder.dir, id, gone)
  }

  /** Call when all its sessions are closed. */
  async publish(): Promise<void> {
    this.#hasFailedToMove = true
    await moveIn(this.#home, this.context, this.#id, this.#id, this.#replaces)
    this.#hasFailedToMove = false
  }

  /** Removes the recording from where it was written. One that could not be moved in stays there, to be recovered. */
  close(): void {
    if (this.#hasFailedToMove) this.#lock.close()
    else release(this.#holder, this.#lock)
  }
}

/** @internal Moves a store's killed recordings in. `freeId` gives the id for one, which is another if its own is taken. */
export async function recoverRecordings(
  home: StoreContext,
  dir: string,
  freeId: (id: string) => string,
): Promise<void> {
  const volume = { ...home.volume, root: dir }
  for (const name of volume.disk.list(dir).filter((one) => one.startsWith(`${shortHash(home.volume.root)}-`))) {
    const holder = sessionDir(volume, name)
    const lock = tryLockSession(holder)
    if (!lock) continue
    try {
      const pending = { ...home, volume: { ...volume, root: holder.dir }, cache: memoryCache(), live: new Map() }
      const main = foldersIn(pending).find(({ id }) => name.endsWith(shortHash(id)))
      if (main && new StoredSnapshot(pending, main).steps().length > 0) {
        const id = freeId(main.id)
        await moveIn(home, pending, main.id, id, false)
        home.warn(`a recording that was cut short has been moved in as ${cliName(sessionDir(home.volume, id))}.`)
      }
      release(holder, lock)
    } catch (error) {
      lock.close()
      throw error
    }
  }
}

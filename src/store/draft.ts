// A session that is made out of sight, with all that lies in its folder, and then appears by one rename.
import { dirname, join } from 'node:path'
import { makeDurableDir, writeFile } from '../io/durable.ts'
import { randomHex } from '../io/hash.ts'
import type { StoreContext } from '../log/context.ts'
import { StoredSnapshot } from '../log/stored-snapshot.ts'
import { checkSessionId } from '../model/ids.ts'
import { backUp } from '../storage/backups.ts'
import { memoryCache } from '../storage/cache.ts'
import { ALLOWED, cliName, ownerOf, type SessionDir, sessionDir, temporaryPath } from '../storage/layout.ts'
import { lockSession } from '../storage/lock.ts'
import type { OpenFile } from '../storage/open-file.ts'
import { isSession, linkedIds, sessionIds } from '../storage/session-files.ts'
import { abandon, checkFree, makeStore, removeOnExit } from '../storage/staging.ts'
import { tidy } from '../storage/tidy.ts'
import { ignore, ignoredExtent } from '../storage/withholding.ts'
import { checkRemovable, removeSessions } from './remove.ts'
import { Kin, ownSubagents } from './subagents.ts'

/** The session, and the subagents that a recording from before `linked/` has beside it. */
function familyOf(home: StoreContext, id: string): string[] {
  const { volume } = home
  const kin = new Kin(volume)
  const family = new Set([id])
  for (const parent of family) {
    for (const child of ownSubagents(() => new StoredSnapshot(home, sessionDir(volume, parent)), kin))
      if (child.id.startsWith(`${id}-sub-`)) family.add(child.id)
  }
  return [...family]
}

/** @internal The sessions that a new one of this id would replace. Throws if it cannot take their place, or the id is taken. */
export function replacedBy(home: StoreContext, id: string, replaces: boolean): string[] {
  const target = sessionDir(home.volume, checkSessionId(id))
  const gone = replaces && isSession(target) ? familyOf(home, id) : []
  if (gone.length > 0) checkRemovable(home, gone)
  else checkFree(target)
  return gone
}

/** @internal A store at `root` that stands in for `home` while the session `id` is made. `gone` will be replaced by that. */
export function standInFor(home: StoreContext, root: string, id: string, gone: readonly string[]): StoreContext {
  const { volume } = home
  const own = { ...volume, root, isStandIn: true } as const
  volume.disk.makeDir(root)
  // A subagent must not take the id of a session that stays.
  for (const name of volume.disk.list(volume.root))
    if (name.startsWith(`${id}-sub-`) && !gone.includes(name)) volume.disk.makeDir(join(root, name))
  const allowed = volume.disk.read(join(volume.root, ALLOWED))
  if (allowed) writeFile(volume.disk, join(root, ALLOWED), allowed, { sync: false })
  const renamed = (text: string, one: string): string =>
    text.replaceAll(cliName(sessionDir(own, one)), cliName(sessionDir(volume, one)))
  const warn = (message: string): void => home.warn(sessionIds(own).concat(id).reduce(renamed, message))
  return { ...home, volume: own, cache: memoryCache(), live: new Map(), warn }
}

/** @internal */
export class Draft {
  /** A store of its own, in which to make the session under its id. */
  readonly context: StoreContext
  readonly #home: StoreContext
  readonly #target: SessionDir
  readonly #replaces: boolean
  readonly #scratch: SessionDir
  /** While this is held, nobody tidies the draft away. */
  readonly #lock: OpenFile

  /** With `replaces`, a session of that id stays as it is until `publish`. */
  constructor(home: StoreContext, id: string, { replaces = false } = {}) {
    const { volume } = home
    tidy(volume)
    this.#home = home
    this.#target = sessionDir(volume, checkSessionId(id))
    const gone = replacedBy(home, id, replaces)
    this.#replaces = gone.length > 0
    makeStore(volume)
    const holder = sessionDir(volume, `draft-${randomHex(8)}`)
    this.#lock = lockSession(holder)
    this.#scratch = removeOnExit({ ...holder, dir: temporaryPath(holder, 'store') })
    this.context = standInFor(home, this.#scratch.dir, id, gone)
  }

  /** Call when all its sessions are closed. */
  async publish(): Promise<void> {
    const { disk, root } = this.#home.volume
    const made = sessionDir(this.context.volume, this.#target.id)
    // A subagent lies beside its parent if its id had to be cut.
    const beside = sessionIds(made.volume).filter((id) => id !== made.id && !ownerOf(sessionDir(made.volume, id)))
    if (this.#replaces) {
      ignore(made, ignoredExtent(made), this.#target)
      await removeSessions(this.#home, familyOf(this.#home, made.id), true, made.dir)
    } else {
      checkFree(this.#target)
      makeDurableDir(disk, dirname(this.#target.dir))
      disk.rename(made.dir, this.#target.dir)
    }
    for (const id of beside) disk.rename(join(this.#scratch.dir, id), join(root, id))
    await disk.syncInBackground(root)
    const { volume, warn } = this.#home
    for (const id of [made.id, ...linkedIds(volume, made.id), ...beside]) backUp(sessionDir(volume, id), warn)
  }

  /** Removes whatever has not been published. */
  close(): void {
    abandon(this.#scratch)
    this.#home.volume.disk.remove(this.#lock.path)
    this.#lock.close()
  }
}

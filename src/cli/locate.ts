// Finds the store and the sessions that a command's arguments name.
import { realpathSync } from 'node:fs'
import { slugId } from '../agents/source.ts'
import { pendingDirOf } from '../io/user-dirs.ts'
import type { SessionLog } from '../log/log.ts'
import { DslError } from '../model/errors.ts'
import { checkSessionId } from '../model/ids.ts'
import { openAt, openStore, type Store } from '../store/store.ts'
import { warn } from './output.ts'

/** The options that every command takes. */
export interface Common {
  store?: string
  allowType?: string[]
  json?: boolean
}

export interface OneSession extends Common {
  session: string
}

interface Located {
  store: Store
  id: string
}

/** A recording that was killed lies outside its store until a command opens that. */
async function recovered(store: Store): Promise<Store> {
  await store.recover(pendingDirOf(process.env))
  return store
}

export async function storeOf(args: Common): Promise<Store> {
  return recovered(await openStore(args.store, { allowTypes: args.allowType, onWarning: warn }))
}

/** The session of exactly this id or path. It need not exist. */
export async function locateExact(args: Common, name: string): Promise<Located> {
  const store = await storeOf(args)
  const atPath = store.hasAt(name)
  // An id of the store's wins over a directory of that name. A name without a slash is a path only if it is there.
  const isPath = atPath ? !store.has(name) : /[\\/]/.test(name)
  if (!isPath) return { store, id: name }
  // A session that is reached by two names must have one lock.
  const found = await openAt(atPath ? realpathSync(name) : name, { allowTypes: args.allowType, onWarning: warn })
  return { store: await recovered(found.store), id: found.id }
}

/** SESSION is an id, a unique prefix of one, an agent's own id for an imported session, or the path of a session directory. */
export async function locate(args: Common, name: string): Promise<Located> {
  const { store, id } = await locateExact(args, name)
  if (store.hasRemainsOf(id)) return { store, id }
  if (id === name && store.has(slugId(name))) return { store, id: slugId(name) }
  if (id === name) return { store, id: store.completeId(name) }
  if (store.has(checkSessionId(id))) return { store, id }
  throw store.notFound(id)
}

export async function openLog(args: OneSession): Promise<SessionLog> {
  const { store, id } = await locate(args, args.session)
  return store.get(id)
}

/** Several sessions of one store. With no name, all of them. `find` is `locate` or `locateExact`. */
export async function locateAll(
  args: Common,
  names: string[],
  find = locate,
): Promise<{ store: Store; ids: string[] }> {
  const found = await Promise.all(names.map((name) => find(args, name)))
  const store = found[0]?.store ?? (await storeOf(args))
  if (found.some((other) => other.store.dir !== store.dir)) {
    throw new DslError('USAGE', 'these sessions are in different stores', { remedy: 'Take one store at a time.' })
  }
  const ids = found.length > 0 ? found.map(({ id }) => id) : store.ids()
  // In CI, a wrong path must not pass for a sound store.
  if (ids.length > 0) return { store, ids }
  throw new DslError('SESSION_NOT_FOUND', `there are no sessions in ${store.dir}`, {
    remedy: 'Name the store with --store.',
  })
}

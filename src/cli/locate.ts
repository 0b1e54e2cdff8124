// Finds the sessions that a command's arguments name.
import { existsSync, realpathSync } from 'node:fs'
import { slugId } from '../agents/source.ts'
import type { SessionLog } from '../log/log.ts'
import { DslError, orElse } from '../model/errors.ts'
import { checkSessionId } from '../model/ids.ts'
import type { Store } from '../store/store.ts'
import { note } from './notes.ts'
import { type Common, mentionPersonalStore, personalStoreBeside, projectStore, storeAt, storeOf } from './stores.ts'

export interface OneSession extends Common {
  session: string
}

interface Located {
  store: Store
  id: string
}

/** An id of the project's store wins over a directory of that name. A name without a slash is a path only if it is there. */
async function atPath(args: Common, name: string): Promise<Located | undefined> {
  const store = await projectStore(args)
  // A session that is reached by two names must have one lock.
  if (store.hasAt(name)) return store.has(name) ? undefined : storeAt(args, realpathSync(name))
  return /[\\/]/.test(name) ? storeAt(args, name) : undefined
}

/** The id that a name stands for in a store. Undefined if it has no such session. */
function idIn(store: Store, name: string): string | undefined {
  if (store.hasRemainsOf(name)) return name
  return store.has(slugId(name)) ? slugId(name) : store.findId(name)
}

function inPersonalStore(store: Store, name: string): DslError {
  return new DslError('SESSION_NOT_FOUND', `there is no session "${name}" in ${store.dir}`, {
    remedy: 'Your personal store has one. If you mean that, add --personal.',
  })
}

/** The session of exactly this id or path, which need not exist. An id is one of the project's store. */
export async function locateExact(args: Common, name: string): Promise<Located> {
  return (await atPath(args, name)) ?? { store: await projectStore(args), id: name }
}

/** SESSION is an id, a unique prefix of one, an agent's own id for an imported session, or the path of a session directory. */
export async function locate(args: Common, name: string): Promise<Located> {
  const found = await atPath(args, name)
  if (found) {
    if (found.store.hasRemainsOf(found.id) || found.store.has(checkSessionId(found.id))) return found
    throw found.store.notFound(found.id)
  }
  const store = await storeOf(args)
  const id = idIn(store, name)
  if (id && name === 'last' && !id.startsWith(name)) await mentionPersonalStore(args, store)
  if (id) return { store, id }
  const personal = await personalStoreBeside(args, store)
  const personalId = personal && idIn(personal, name)
  if (!personalId) throw store.notFound(name)
  if ((args.personalUse ?? 'fallback') !== 'fallback') throw inPersonalStore(store, name)
  note(`${personalId} is in your personal store.`)
  return { store: personal, id: personalId }
}

/** Like `locate`, but a prefix or a short form is refused, with the whole id to give in its place. */
export async function locateWhole(args: Common, name: string): Promise<Located> {
  const { store, id } = await locateExact(args, name)
  if (id !== name || store.has(id) || store.hasRemainsOf(id)) return { store, id }
  const whole = orElse(() => store.findId(name), undefined)
  if (whole)
    throw new DslError('SESSION_NOT_FOUND', `there is no session "${name}" in ${store.dir}`, {
      remedy: `If you mean ${whole}, give that whole id.`,
    })
  const personal = await personalStoreBeside(args, store)
  if (personal && orElse(() => idIn(personal, name), undefined)) throw inPersonalStore(store, name)
  return { store, id }
}

/** Where `ls` shows the personal store, one of its ids must not start a second session of that name in a new store. */
export async function locateForAppend(args: Common, name: string): Promise<Located> {
  const { store, id } = await locateExact(args, name)
  const isShown = id === name && !existsSync(store.dir) && (await personalStoreBeside(args, store))?.has(id)
  if (!isShown) return { store, id }
  throw new DslError('USAGE', `"${id}" is a session of your personal store`, {
    remedy: 'To append to it, add --personal. To start a new session here, add --store .dsl',
  })
}

export async function openLog(args: OneSession): Promise<SessionLog> {
  const { store, id } = await locate(args, args.session)
  return store.get(id)
}

/** Several sessions of one store. With no name, all of them. `find` is `locate` or `locateWhole`. */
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
  const naming = (await personalStoreBeside(args, store)) ? '--store, or your personal one with --personal' : '--store'
  throw new DslError('SESSION_NOT_FOUND', `there are no sessions in ${store.dir}`, {
    remedy: store.isPersonal
      ? 'Start with "dsl import", or name a store with --store.'
      : `Name the store with ${naming}.`,
  })
}

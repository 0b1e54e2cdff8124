import { realpathSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { DslError } from '../model/errors.ts'
import { isSessionId } from '../model/ids.ts'
import type { SessionLog } from '../session/log.ts'
import { openStore, type Store } from '../session/store.ts'
import { sessionDir } from '../storage/layout.ts'
import { isSession, notFound, sessionIds } from '../storage/session-files.ts'

/** The options that every command takes. */
export interface Common {
  store?: string
  allowType?: string[]
  json?: boolean
}

export interface OneSession extends Common {
  session: string
}

export interface Located {
  store: Store
  id: string
}

export function storeOf(args: Common): Promise<Store> {
  return openStore(args.store, { allowTypes: args.allowType })
}

/** The session of exactly this id or path. It need not exist. */
export async function locateExact(args: Common, name: string): Promise<Located> {
  const store = await storeOf(args)
  const { volume } = store.context
  const atPath = isSession({ volume, id: name, dir: name })
  if (isSessionId(name) ? !atPath || isSession(sessionDir(volume, name)) : !atPath && !/[\\/]/.test(name))
    return { store, id: name }
  // A session that is reached by two names must have one lock.
  const dir = atPath ? realpathSync(name) : name
  // A directory of the user's, such as fixtures/, gets no cache.
  const cache = basename(dirname(dir)) === '.dsl'
  return { store: await openStore(dirname(dir), { allowTypes: args.allowType, cache }), id: basename(dir) }
}

/** SESSION is an id, a unique prefix of one, or the path of a session directory. */
export async function locate(args: Common, name: string): Promise<Located> {
  const { store, id } = await locateExact(args, name)
  const { volume } = store.context
  if (isSessionId(id) && isSession(sessionDir(volume, id))) return { store, id }
  const matches = id === name && id !== '' ? sessionIds(volume).filter((candidate) => candidate.startsWith(id)) : []
  if (matches.length === 1) return { store, id: matches[0]! }
  if (matches.length === 0) throw notFound(sessionDir(volume, id))
  throw new DslError('USAGE', `"${name}" starts ${matches.length} ids: ${matches.slice(0, 8).join(', ')}`, {
    remedy: 'Give more of the id.',
  })
}

export async function openLog(args: OneSession): Promise<SessionLog> {
  const { store, id } = await locate(args, args.session)
  return store.get(id)
}

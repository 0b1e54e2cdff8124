// Decides which store a command uses: the one that is named, the nearest `.dsl`, or the user's personal store.
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pendingDirOf } from '../io/user-dirs.ts'
import { DslError, rethrowIfBug } from '../model/errors.ts'
import { shellWord } from '../model/inert.ts'
import { counted } from '../model/words.ts'
import { nearestStore } from '../store/location.ts'
import { openAt, openPersonalStore, openStore, type Store, type StoreOptions } from '../store/store.ts'
import type { PersonalUse } from './command.ts'
import { note, noteWarning } from './notes.ts'

/** The options that every command takes. */
export interface Common {
  store?: string
  personal?: boolean
  allowType?: string[]
  json?: boolean
  /** From the table of commands, and not from the user. */
  personalUse?: PersonalUse
  /** Gets the store's warnings, which are otherwise printed at once. */
  onWarning?: (message: string) => void
}

const optionsOf = ({ allowType, onWarning = noteWarning }: Common): StoreOptions => ({
  allowTypes: allowType,
  onWarning,
})

/** A recording that was killed lies outside its store until a command opens that. */
async function recovered(store: Store): Promise<Store> {
  await store.recover(pendingDirOf(process.env))
  return store
}

export function namesStore({ store, personal }: Common): boolean {
  return Boolean(store || personal || process.env.DSL_STORE)
}

export async function personalStore(args: Common): Promise<Store> {
  return recovered(await openPersonalStore(optionsOf(args)))
}

/** The store that is named, else the nearest `.dsl`, else a new one here. A session under a new name goes there. */
export async function projectStore(args: Common): Promise<Store> {
  if (args.personal && args.store)
    throw new DslError('USAGE', '--store and --personal each name a store', { remedy: 'Give one of them.' })
  return args.personal ? personalStore(args) : recovered(await openStore(args.store, optionsOf(args)))
}

/** The store that a command works on. */
export async function storeOf(args: Common): Promise<Store> {
  // Opening the project's store comes first, since a recording that it recovers may be what makes it.
  const store = await projectStore(args)
  return args.personalUse === 'never' || namesStore(args) || existsSync(store.dir) ? store : personalStore(args)
}

/** The personal store, if a command has not been told which store to use, and has another. */
export async function personalStoreBeside(args: Common, store: Store): Promise<Store | undefined> {
  if (namesStore(args) || store.isPersonal) return undefined
  try {
    const personal = await personalStore(args)
    return personal.ids().length > 0 ? personal : undefined
  } catch (error) {
    // A data directory that cannot be read must not stop the work on a project's store.
    rethrowIfBug(error)
    return undefined
  }
}

/** For an answer that covers one whole store, and so may be taken to cover all of the user's sessions. */
export async function mentionPersonalStore(args: Common, covered: Store): Promise<void> {
  const personal = args.json ? undefined : await personalStoreBeside(args, covered)
  const here = new Set(personal && covered.ids())
  const more = personal?.ids().filter((id) => !here.has(id)).length
  if (more) note(`Your personal store has ${counted(more, 'more session')}. For those, add --personal.`)
}

/** Runs a command, and warns if it has made a `.dsl` that takes the place of the personal store from now on. */
export async function warningOfNewStore<T>(args: Common, command: () => Promise<T>): Promise<T> {
  const mayMakeOne = !namesStore(args) && !existsSync(nearestStore())
  const result = await command()
  if (!mayMakeOne || !existsSync(nearestStore())) return result
  const made = await projectStore(args)
  if (await personalStoreBeside(args, made))
    noteWarning(
      `${made.dir} is a new store. Here and below, commands now use it, and your personal store only with --personal.`,
    )
  return result
}

/** The stores in which a command looks for a session. */
export async function searchedStores(args: Common): Promise<Store[]> {
  const store = await storeOf(args)
  const personal = (args.personalUse ?? 'fallback') === 'fallback' && (await personalStoreBeside(args, store))
  return personal ? [store, personal] : [store]
}

/** The session at a path, with its store. */
export async function storeAt(args: Common, path: string): Promise<{ store: Store; id: string }> {
  const { store, id } = await openAt(path, optionsOf(args))
  return { store: await recovered(store), id }
}

/**
 * What a suggested command needs at its end to read this store from this directory. `DSL_STORE` may have been set for
 * one command only, so a suggestion must work with it and without it.
 */
export function storeOption(store: Store): string {
  const nearest = resolve(nearestStore())
  const isFound = existsSync(nearest) ? store.dir === nearest : store.isPersonal
  if (isFound && resolve(process.env.DSL_STORE || store.dir) === store.dir) return ''
  return store.isPersonal ? ' --personal' : ` --store ${shellWord(store.dir)}`
}

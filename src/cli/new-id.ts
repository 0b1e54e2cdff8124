// The id of a recording that the user has not named.
import { basename } from 'node:path'
import { randomHex } from '../io/hash.ts'
import { repositoryOf } from '../replay/environment.ts'
import type { Store } from '../store/store.ts'

const PROJECT_CHARS = 12

/** As in `shop-3f9a`. A counter would give two terminals the same id, since a session appears only once its agent is set up. */
export function newId(store: Store): string {
  const dir = repositoryOf(process.cwd()) ?? process.cwd()
  const words = basename(dir)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['session']
  const project = words.join('-').slice(0, PROJECT_CHARS).replace(/-$/, '')
  for (;;) {
    const id = `${project}-${randomHex(2)}`
    if (!store.has(id)) return id
  }
}

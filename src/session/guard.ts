import type { Secret } from '../model/secrets.ts'
import { hold, isHeld, unallowed } from '../storage/hold.ts'
import { cliName, type SessionDir, sessionDir } from '../storage/layout.ts'
import type { StoreContext } from './context.ts'
import { descendantsOf } from './dependents.ts'

/** Keeps a session and its forks out of git once it is about to store a credential. */
export class Guard {
  readonly #context: StoreContext
  readonly #session: SessionDir
  #held = false

  constructor(context: StoreContext, session: SessionDir) {
    this.#context = context
    this.#session = session
  }

  /** Call before the bytes are written. True if they hold a credential and the session had none. `place` is for the user. */
  admit(secrets: Secret[], place: string): boolean {
    const { volume, warn } = this.#context
    const [secret] = this.#held ? [] : unallowed(volume, secrets)
    if (!secret) return false
    this.#held = true
    if (isHeld(this.#session)) return true
    const { id } = this.#session
    // The session's own file comes last: it marks all this as done.
    for (const fork of descendantsOf(volume, id)) hold(sessionDir(volume, fork))
    hold(this.#session)
    const name = cliName(sessionDir(volume, id))
    warn(
      `"${id}" holds a credential (${secret.kind}, ${place}), so it and its forks are kept out of "git add". ` +
        `"dsl redact ${name} NEW" writes a copy that can be committed. If it is a false alarm, run "dsl allow ${name}".`,
    )
    return true
  }
}

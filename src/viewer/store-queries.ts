// What only the server can answer: the checks and changes of a store.
import type { Finding } from '../integrity/findings.ts'
import { verify } from '../integrity/verify.ts'
import type { Store } from '../store/store.ts'
import { Queries } from './queries.ts'
import { continueCommand } from '../continue/origin.ts'

/** Where a fork or a rewind left a session. `command` goes on from there. */
export interface Branched {
  id: string
  command: string
  seq: number
  closedTurn: boolean
  /** For a rewind: the seq that leads back. */
  back?: number
}

/** The queries on a store, and what only a store allows. Inside a turn, a fork or rewind closes it. */
export class StoreQueries extends Queries {
  readonly #store: Store

  constructor(store: Store) {
    super({
      list: () => store.list(),
      open: (id) => store.snapshot(id),
      base64: (id, ref) => store.snapshot(id).blob(ref).toString('base64'),
    })
    this.#store = store
  }

  async findings(id: string): Promise<Finding[]> {
    return (await verify(this.#store, { sessions: [id] }))[0]!.findings
  }

  async fork(id: string, seq: number, name: string): Promise<Branched> {
    const child = await this.#store.fork(id, seq, name || undefined, { midTurn: 'close' })
    await child.close()
    return {
      id: child.id,
      command: continueCommand(this.#store, child.id),
      seq,
      closedTurn: child.writer.fork!.midTurn !== undefined,
    }
  }

  async rewind(id: string, seq: number): Promise<Branched> {
    const session = await this.#store.open(id, { repair: false })
    const event = await session.rewind(seq, { midTurn: 'close' }).finally(() => session.close())
    return {
      id,
      command: continueCommand(this.#store, id),
      seq,
      closedTurn: event.data.midTurn !== undefined,
      back: event.seq - 1,
    }
  }
}

// Checks each session once, and a fork after its ancestors.
import { type ForkLink, forkLinks } from '../log/dependents.ts'
import { oldestFirst } from '../model/ancestry.ts'
import { addTo } from '../model/json.ts'
import { sessionDir } from '../storage/layout.ts'
import { type CheckContext, checkSession, type SessionCheck } from './check-session.ts'
import type { Finding } from './findings.ts'
import type { Helper } from './helper.ts'

/** `inherited` has what its ancestors' checks found in the part that it has from them. */
type Checked = SessionCheck & { inherited: Finding[] }

export class Checks {
  readonly #context: CheckContext
  readonly #helper: Helper
  readonly #onBytes: (count: number) => void
  readonly #done = new Map<string, Checked>()
  readonly #links = new Map<string, ForkLink>()
  readonly #boundaries = new Map<string, number[]>()

  constructor(context: CheckContext, helper: Helper, onBytes: (count: number) => void) {
    this.#context = context
    this.#helper = helper
    this.#onBytes = onBytes
    for (const link of forkLinks(context.volume).links.filter(({ isIntact }) => isIntact)) {
      this.#links.set(link.id, link)
      addTo(this.#boundaries, link.parent, link.fork.boundary)
    }
  }

  async of(id: string): Promise<Checked> {
    for (const one of oldestFirst(id, (child) => this.#links.get(child)?.parent, this.#done))
      this.#done.set(one, await this.#check(one))
    return this.#done.get(id)!
  }

  async #check(id: string): Promise<Checked> {
    const link = this.#links.get(id)
    const parent = link && this.#done.get(link.parent)
    const family = { parent, boundaries: this.#boundaries.get(id) }
    const session = sessionDir(this.#context.volume, id)
    const own =
      (await this.#helper.check(session, this.#onBytes, family)) ??
      (await checkSession(this.#context, session, this.#onBytes, family))
    const isInherited = ({ severity, seq, code }: Finding): boolean =>
      (severity === 'error' || code === 'CREDENTIAL') && seq! <= link!.fork.boundary
    return { ...own, inherited: parent ? [...parent.findings.filter(isInherited), ...parent.inherited] : [] }
  }
}

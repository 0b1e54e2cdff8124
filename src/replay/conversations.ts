// Routes the calls of a recording to its conversations: the main conversation, its subagents and its side calls.
import type { Agent } from '../agents/agent.ts'
import type { Session } from '../log/session.ts'
import { type ContentBlock, textOf } from '../model/messages.ts'
import type { Store } from '../store/store.ts'
import { Conversation, type Outgoing } from './conversation.ts'
import { callServed, fit, FIT } from './routing.ts'

const RECENT_ANSWERS = 3

/** What the agent's request reveals about the conversation that the request belongs to. */
type ConversationHints = Pick<Conversation, 'thread' | 'isAside'>

export class Conversations {
  readonly main: Conversation
  readonly #store: Store
  /** Maps each conversation other than the main conversation to its parent. */
  readonly #linked = new Map<Conversation, Conversation>()
  #recentAnswers: string[] = []
  #hasBegun = false

  constructor(store: Store, session: Session) {
    this.#store = store
    this.main = new Conversation(session)
  }

  get all(): Conversation[] {
    return [this.main, ...this.#linked.keys()]
  }

  answered(content: readonly ContentBlock[]): void {
    this.#recentAnswers = [textOf(content), ...this.#recentAnswers].slice(0, RECENT_ANSWERS)
  }

  /** Returns the conversation that a request belongs to, and starts a conversation if none fits. */
  async route(request: Outgoing, agent: Agent | undefined, headers: Headers): Promise<Conversation> {
    const hints = {
      thread: agent?.threadOf?.(headers) ?? null,
      isAside: agent?.isSideCall(request.header, headers) ?? false,
    }
    // The first call names the main thread. A fork already has a history, though, so its first call may be a
    // subagent's.
    if (!this.#hasBegun && !hints.isAside && !(hints.thread && this.#caller(request).call)) {
      this.#hasBegun = true
      this.main.thread = hints.thread
    }
    return this.#continued(request, hints) ?? this.#start(request, hints)
  }

  #continued(request: Outgoing, { thread, isAside }: ConversationHints): Conversation | undefined {
    const { main, all } = this
    const free = all.filter((one) => !one.busy && one.thread === thread && one.isAside === isAside)
    // The calls of a session are ordered and concurrent calls are not, so the main conversation does not accept an
    // unrelated request while another call is in flight.
    const isAlone = !all.some((one) => one.busy && !one.isAside)
    const fits = free.map((one) =>
      fit(one.fold, request, thread !== null || (one === main && isAlone), this.#recentAnswers),
    )
    const best = Math.max(FIT.none, ...fits)
    return best > FIT.none ? free[fits.indexOf(best)] : undefined
  }

  /** Finds the conversation and the tool call that would have started a new conversation with this request. */
  #caller(request: Outgoing): { parent: Conversation; call: ReturnType<typeof callServed> } {
    const callers = this.all.map((parent) => ({ parent, call: callServed(parent.fold, request) }))
    return callers.find(({ call }) => call?.holdsTask) ?? callers[0]!
  }

  /**
   * Starts a child conversation. The child is a subagent if it has its own thread, got its task from a tool call, or
   * has tools while a tool call runs. Any other child is a side call.
   */
  async #start(request: Outgoing, hints: ConversationHints): Promise<Conversation> {
    const { parent, call } = this.#caller(request)
    const isNewThread = hints.thread !== null && !this.all.some((one) => one.thread === hints.thread && !one.isAside)
    const isSubagent = !hints.isAside && (isNewThread || call?.holdsTask || (call && request.header.tools))
    const link = {
      callId: hints.isAside ? undefined : call?.id,
      side: isSubagent ? undefined : true,
      dslFixture: true,
    } as const
    const session = await parent.session.spawn(this.#store.freeId(this.main.session.id, 'sub-'), link)
    const child = Object.assign(new Conversation(session), hints)
    this.#linked.set(child, parent)
    return child
  }

  /** Ends the turn of each conversation, and joins each child to its parent. */
  async end(): Promise<void> {
    for (const [child, parent] of [...this.#linked].toReversed()) {
      child.endTurn()
      await parent.session.joinSubagent(child.session)
    }
    this.main.endTurn()
  }
}

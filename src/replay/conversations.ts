// Routes the calls of a recording to its conversations: the main conversation, its subagents and its side calls.
import type { Agent } from '../agents/agent.ts'
import type { Session } from '../log/session.ts'
import { type ContentBlock, type Message, textOf, toolCallsOf } from '../model/messages.ts'
import type { Store } from '../store/store.ts'
import { hasRoleOf, quotesWork, retells } from './compaction.ts'
import { Conversation, type Outgoing } from './conversation.ts'
import { callServed, fit, FIT } from './routing.ts'

/** A summary may be made in several calls, and the last of them need not quote the conversation. */
const RECENT_ANSWERS = 8

/** An open session holds five files, so no more than this many linked conversations stay open between their calls. */
const MAX_IDLE_OPEN = 16

/** What the agent's request reveals about the conversation that the request belongs to. */
type ConversationHints = Pick<Conversation, 'thread' | 'isAside'>

export class Conversations {
  readonly main: Conversation
  readonly #store: Store
  /** Maps each conversation other than the main conversation to its parent. */
  readonly #linked = new Map<Conversation, Conversation>()
  /** The linked conversations whose sessions are open. The one that was used last comes last. */
  readonly #open = new Set<Conversation>()
  /** The newest answer comes first. An answer with a tool call is no summary and has no `text` here, unless it is structured output. */
  #recentAnswers: { by: Conversation; text: string }[] = []
  #hasBegun = false

  constructor(store: Store, session: Session) {
    this.#store = store
    this.main = new Conversation(session)
  }

  get all(): Conversation[] {
    return [this.main, ...this.#linked.keys()]
  }

  answered(by: Conversation, content: readonly ContentBlock[]): void {
    const calls = toolCallsOf({ role: 'assistant', content })
    const output = by.isStructured ? calls.map((call) => call.arguments).join('\n') : ''
    const text = calls.length > 0 ? output : textOf(content)
    this.#recentAnswers = [{ by, text }, ...this.#recentAnswers].slice(0, RECENT_ANSWERS)
  }

  /** Registers credentials as secrets of all the conversations. */
  learn(credentials: string[]): void {
    const known = this.main.session.writer.knownSecrets()
    for (const value of credentials) known.add(value, 'credential')
    for (const conversation of [this.main, ...this.#open]) conversation.searchForNewSecrets()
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
    const conversation = this.#continued(request, hints) ?? (await this.#start(request, hints))
    await this.#use(conversation)
    // A request may quote any other conversation, with a secret in it that no rule finds.
    if (this.all.some(({ session }) => session.writer.isWithheld))
      for (const { session } of [this.main, conversation]) session.writer.withholdRest()
    return conversation
  }

  /** Makes sure that a conversation's session is open, and suspends those that have been idle longest. */
  async #use(conversation: Conversation): Promise<void> {
    if (conversation === this.main) return
    this.#open.delete(conversation)
    for (const idle of [...this.#open].filter(({ busy }) => !busy).slice(0, -MAX_IDLE_OPEN)) {
      this.#open.delete(idle)
      await idle.suspend()
    }
    await conversation.resume()
    this.#open.add(conversation)
  }

  #continued(request: Outgoing, { thread, isAside }: ConversationHints): Conversation | undefined {
    const { main, all } = this
    const free = all.filter((one) => !one.busy && one.thread === thread && one.isAside === isAside)
    // The calls of a session are ordered and concurrent calls are not, so the main conversation does not accept an
    // unrelated request while another call is in flight.
    const isAlone = !all.some((one) => one.busy && !one.isAside)
    const takesAny = (one: Conversation): boolean => thread !== null || (one === main && isAlone)
    const fits = free.map((one) => fit(one.fold, request, takesAny(one)))
    const best = Math.max(FIT.none, ...fits)
    // A subagent's compaction is found before its parent's, since it came later.
    const compacted =
      best < FIT.continues && free.findLast((one) => this.#goesOnFromSummary(one, request, takesAny(one)))
    return compacted || (best > FIT.none ? free[fits.indexOf(best)] : undefined)
  }

  /** Whether a summary of a conversation has just been written, and the request has that conversation's role. */
  #goesOnFromSummary(conversation: Conversation, request: Outgoing, takesAny: boolean): boolean {
    const { fold, firstHeader, workHeader, session } = conversation
    const ownAt = this.#recentAnswers.findIndex(({ by }) => by === conversation)
    const isWaiting = fold.facts.turns.pending.length > 0
    if (ownAt < 0 && !isWaiting) return false
    if (![firstHeader, workHeader, session.requestHeader].some((one) => one && hasRoleOf(request, one))) return false
    const messagesOf = (one: Conversation): Message[] => one.fold.surface.nodes.map(({ message }) => message)
    const own = this.#recentAnswers[ownAt]?.text
    const hasHistory = messagesOf(conversation).filter(({ role }) => role === 'assistant').length > 1
    if (own && hasHistory && (takesAny || retells(request, own))) return true
    // A conversation that has called a tool is a subagent, and its last answer is a result.
    const since = this.#recentAnswers
      .slice(0, ownAt < 0 ? undefined : ownAt)
      .filter(({ by, text }) => text && !by.workHeader)
    return since.some(({ by, text }) => {
      const isAboutIt = quotesWork(messagesOf(by), fold)
      return retells(request, text) ? isAboutIt || isWaiting : isAboutIt && !callServed(fold, request)?.holdsTask
    })
  }

  /** Finds the conversation and the tool call that would have started a new conversation with this request. */
  #caller(request: Outgoing): { parent: Conversation; call: ReturnType<typeof callServed> } {
    const callers = this.all.map((parent) => ({ parent, call: callServed(parent.fold, request) }))
    return callers.find(({ call }) => call?.holdsTask) ?? callers[0]!
  }

  /**
   * Starts a child conversation. The child is a subagent if it has its own thread, got its task from a tool call, or
   * has tools while a tool call runs and does not ask about its parent's work. Any other child is a side call.
   */
  async #start(request: Outgoing, hints: ConversationHints): Promise<Conversation> {
    const { parent, call } = this.#caller(request)
    const isNewThread = hints.thread !== null && !this.all.some((one) => one.thread === hints.thread && !one.isAside)
    const isSubagent =
      !hints.isAside &&
      (isNewThread || call?.holdsTask || (call && request.header.tools && !quotesWork(request.messages, parent.fold)))
    const link = {
      callId: hints.isAside ? undefined : call?.id,
      side: isSubagent ? undefined : true,
      dslFixture: true,
    } as const
    await this.#use(parent)
    const session = await parent.session.spawn(this.#store.freeId(this.main.session.id, 'sub-'), link)
    const child = Object.assign(new Conversation(session), hints)
    this.#linked.set(child, parent)
    return child
  }

  /** Ends the turn of each conversation, and joins each child to its parent. */
  async end(): Promise<void> {
    for (const [child, parent] of [...this.#linked].toReversed()) {
      await child.resume()
      child.endTurn()
      await child.suspend()
      await this.#use(parent)
      await parent.session.joinSubagent(child.session)
    }
    this.main.searchForNewSecrets()
    this.main.endTurn()
  }
}

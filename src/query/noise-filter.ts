// Takes out of two runs of coding agents what a replay would pass over, so that only real differences are left.
import type { Agent } from '../agents/agent.ts'
import { environmentIn } from '../agents/recorded.ts'
import type { ModelRequest } from '../fold/request.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { CallRules } from '../matching/call-rules.ts'
import { Comparison, plainText, type TextRules } from '../matching/compare.ts'
import type { EnvironmentValues } from '../matching/spellings.ts'
import { normaliseTiming, REMINDERS } from '../matching/timing.ts'
import { Translation } from '../matching/translation.ts'
import { compiledRulesOf } from '../matching/variation.ts'
import { asText, defined, type Fields, mapStrings, sameJson } from '../model/json.ts'
import { type Message, toBlocks, type ToolCall, toolCallsOf } from '../model/messages.ts'
import { dayOf } from '../model/words.ts'
import { Store } from '../store/store.ts'
import { runsOf } from '../workspace/runs.ts'
import { changedPairs, comparable, type Header, kindOf } from './changes.ts'

type Both<T> = [a: T, b: T]

export interface NoiseFilter {
  headers(a: ModelRequest, b: ModelRequest): Both<Header>
  messages(a: Message[], b: Message[]): Both<Message[]>
}

/** A program's runs are compared as they are, since dsl does not know what a program varies. */
export const NO_FILTER: NoiseFilter = { headers: (a, b) => [a, b], messages: (a, b) => [a, b] }

/** An agent's own file does not have the line of the system prompt in which it sends such fields. */
const TRACKING_LINE = /^.*⟨tracking fields⟩\n*/

const USUAL_HOME = /^(?:\/home\/|\/Users\/|[A-Z]:\\Users\\)[^/\\]+/

/** A recording names all its surroundings. An import or a continued try has only its directory, and its day. */
function environmentsOf(snapshot: StoredSnapshot): EnvironmentValues[] {
  const recorded = [...snapshot.path(undefined, ({ type }) => type === 'recording/surroundings')].flatMap((event) =>
    event.type === 'recording/surroundings' ? environmentIn(event) : [],
  )
  const store = new Store(snapshot.context)
  const others = runsOf(snapshot, (id) => store.snapshot(id)).flatMap(({ run: { log, from, cwd, repository } }) => {
    const date = dayOf(log.marks.find(({ seq }) => seq >= from)?.time ?? 0)
    if (!cwd || recorded.some((one) => one.cwd === cwd)) return []
    return { cwd, repository, home: USUAL_HOME.exec(cwd)?.[0] ?? '', tmp: '', date }
  })
  return [...recorded, ...others]
}

/** The index of the last answer before the first difference, since a result is read together with its call. */
function startOfDifferences(a: readonly Message[], b: readonly Message[]): number {
  let start = 0
  for (let at = 0; at < Math.min(a.length, b.length) && sameJson(a[at], b[at]); at++)
    if (a[at]!.role === 'assistant') start = at
  return start
}

/** The results of parallel calls are put in the order of their calls, and their reminders after the last. */
function withReminders({ [REMINDERS]: reminders, ...message }: Message & { [REMINDERS]?: string[] }): Message {
  const blocks = reminders?.flatMap((text) => toBlocks(text)) ?? []
  return { ...message, content: [...message.content, ...blocks] } as Message
}

/** Returns a function that gives the call which the message at an index answers. */
function callFinder(messages: readonly Message[]): (at: number) => ToolCall | undefined {
  const calls = new Map(messages.flatMap(toolCallsOf).map((call) => [call.id, call]))
  return (at) => calls.get(messages[at]!.toolCallId!)
}

/** The message with the content of another. It keeps the ids of its calls, by which its results find them. */
function withContentOf(message: Message, { content }: Message): Message {
  const ids = toolCallsOf(message).map(({ id }) => id)
  const blocks = content.map((block) =>
    block.type === 'tool-call' ? { ...block, id: ids.shift() ?? block.id } : block,
  )
  return { ...message, content: blocks } as Message
}

export class ReplayFilter implements NoiseFilter {
  readonly #rules: TextRules

  constructor(a: StoredSnapshot, b: StoredSnapshot, { variation }: Agent) {
    const translation = new Translation(environmentsOf(a))
    for (const environment of environmentsOf(b)) translation.setEnvironment(environment)
    this.#rules = { translation, variation, rules: compiledRulesOf(variation) }
  }

  /** What an imported log does not have is left out of both sides. */
  headers(a: ModelRequest, b: ModelRequest): Both<Header> {
    const partial = [a, b].filter(({ fidelity }) => fidelity !== 'exact')
    const systems = this.#field('system', a.system, b.system).map((text) =>
      partial.some(({ system }) => !system) ? undefined : partial[0] ? text?.replace(TRACKING_LINE, '') : text,
    )
    const tools = partial.some((side) => side.tools.length === 0) ? [[], []] : this.#field('tools', a.tools, b.tools)
    const settings = Object.keys({ ...a.config, ...b.config })
      .filter((name) => partial.length === 0 || (name in a.config && name in b.config))
      .map((name) => ({ name, values: this.#field(name, a.config[name], b.config[name]) }))
    const side = (at: number): Header => ({
      system: systems[at],
      tools: tools[at]!,
      config: defined(Object.fromEntries(settings.map(({ name, values }) => [name, values[at]]))),
    })
    return [side(0), side(1)]
  }

  messages(wholeA: Message[], wholeB: Message[]): Both<Message[]> {
    const start = startOfDifferences(wholeA, wholeB)
    const timed = normaliseTiming(
      { messages: wholeA.slice(start) },
      { messages: wholeB.slice(start) },
      this.#rules.variation,
    )
    const [a, b] = [timed.a, timed.b].map((side) => (side as { messages: Message[] }).messages.map(withReminders))
    const [plainA, plainB] = [this.#plain(a!), this.#plain(b!)]
    const [callOf, plainCallOfA, plainCallOfB] = [callFinder(a!), callFinder(plainA), callFinder(plainB)]
    for (const { atA, atB } of changedPairs(comparable(plainA), comparable(plainB), kindOf)) {
      if (atA === undefined || atB === undefined) continue
      const found = this.#differences(a![atA]!, b![atB]!, callOf(atA))
      const isSameCall = plainCallOfA(atA)?.arguments === plainCallOfB(atB)?.arguments
      if (found.length === 0) plainB[atB] = withContentOf(plainB[atB]!, plainA[atA]!)
      else if (isSameCall && found.every((one) => 'part' in one && typeof one.a === 'string')) {
        // Two results of one call differ, and are shown without the noise around the difference.
        plainA[atA] = { ...plainA[atA]!, content: found.flatMap((one) => toBlocks(asText(one.a))) } as Message
        plainB[atB] = { ...plainB[atB]!, content: found.flatMap((one) => toBlocks(asText(one.b))) } as Message
      }
    }
    return [
      [...wholeA.slice(0, start), ...plainA],
      [...wholeB.slice(0, start), ...plainB],
    ]
  }

  #plain<T>(value: T): T {
    return mapStrings(value, (text) => plainText(text, this.#rules))
  }

  #compare(a: Fields, b: Fields): Comparison['differences'] {
    const comparison = new Comparison(a, b, {
      ...this.#rules,
      unmatched: new Set(),
      isModelCall: true,
      isRedactionOf: () => false,
      callRules: new CallRules([], []),
      agentRun: { uncaptured: new Set(), pids: new Set(), sourceOf: () => undefined },
    })
    // This keeps the ids that it has paired, such as a process's, for the messages that name them later.
    comparison.accept()
    return comparison.differences
  }

  /** A result is read by what its call did, so both are compared as answers to the call of side A. */
  #differences(a: Message, b: Message, call: ToolCall | undefined): Comparison['differences'] {
    const requestOf = (message: Message): Fields => {
      const [{ role, content, isError }] = comparable([message]) as [Message]
      const own = defined({ role, content, isError, toolCallId: call?.id })
      return { messages: call ? [{ role: 'assistant', content: [call] }, own] : [own] }
    }
    return this.#compare(requestOf(a), requestOf(b))
  }

  #field<T>(name: string, a: T, b: T): Both<T> {
    if (sameJson(a, b) || this.#compare({ [name]: a }, { [name]: b }).length === 0) return [a, a]
    return [this.#plain(a), this.#plain(b)]
  }
}

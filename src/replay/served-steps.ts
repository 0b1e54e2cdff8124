// A step that reaches outside the machine is not run again. Its calls are renamed in the answer, so that the agent finds no
// such tool and runs nothing. In later requests, the recorded calls and results stand in for what the agent made of that.
import type { Action } from '../actions/action.ts'
import { notifiedCall, withoutReminders } from '../actions/outcome.ts'
import { maskerFor } from '../export/masking.ts'
import { stepName } from '../fold/turns.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { CallRules } from '../matching/call-rules.ts'
import { answeredCall, callIn, spansOf } from '../matching/wire-items.ts'
import { asList, asObject, asText, type Fields, isObject, omit } from '../model/json.ts'
import { withoutNotes } from '../trajectory/typed-text.ts'
import { recordedBody } from './comparer.ts'
import type { RecordedCall, RecordedRun } from './recorded-run.ts'
import { keyOf, type RecordedTool, type RecordedTools, refersTo } from './recorded-tools.ts'
import type { ServedStep } from './report.ts'

const RENAMED = /\bdsl_served_(\d+)_\d+\b/

/** These change nothing, and the agent keeps state by them, such as which files it has read. So they run in a served step too. */
const HARMLESS: readonly Action['kind'][] = ['read', 'search', 'internal']

interface Plan extends Omit<ServedStep, 'session'> {
  snapshot: StoredSnapshot
  number: number
  /** The ids of the calls that keep their names. */
  kept: Set<string>
  /** The next call of the conversation, whose request holds this step's results. */
  next?: RecordedCall
  /** This step's items in that request, once a live request has needed them. */
  items?: unknown[]
}

/** What a person typed is compared even in a served step. An agent's own notes stand in tags. */
function isPrompt(item: unknown): boolean {
  const { role, content, parts = content } = asObject(item)
  const blocks = typeof parts === 'string' ? [{ text: parts }] : asList(parts)
  const texts = blocks.map((block) => ({ type: 'text' as const, text: asText(asObject(block).text) }))
  return (
    role === 'user' && blocks.every((block) => answeredCall(block) === undefined) && withoutNotes(texts).trim() !== ''
  )
}

/** The number of the served step that a span of a request starts with. */
function servedIn(span: unknown[] | undefined): number | undefined {
  const calls = (span ?? []).flatMap((item) => {
    const { content, tool_calls: chat, parts } = asObject(item)
    return [item, ...asList(content), ...asList(chat), ...asList(parts)].flatMap((one) => callIn(one) ?? [])
  })
  // opencode puts a call of an unknown tool into its history as a call of `invalid`, with the name in the arguments.
  const [, number] =
    RENAMED.exec(calls.map((call) => (call.name === 'invalid' ? call.arguments : call.name)).join()) ?? []
  return number === undefined ? undefined : Number(number)
}

/** Leaves out what an agent tells its model when a command in the background ends. A served one never starts. */
function withoutNotices(items: unknown[], callIds: readonly string[]): unknown[] {
  if (callIds.length === 0) return items
  const isNotice = (text: unknown): boolean => callIds.includes(notifiedCall(asText(text)) ?? '')
  return items.flatMap((item) => {
    const { content, text } = asObject(item)
    if (isNotice(text) || (answeredCall(item) === undefined && isNotice(content))) return []
    if (typeof content === 'string') return { ...asObject(item), content: withoutReminders(content, isNotice) }
    if (!Array.isArray(content) || content.length === 0) return [item]
    const parts = withoutNotices(content, callIds)
    return parts.length > 0 ? { ...asObject(item), content: parts } : []
  })
}

/** A provider takes only a few cache marks, and the agent has put its own on the request that goes out. */
function withoutCacheMarks(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutCacheMarks)
  if (!isObject(value)) return value
  const rest: Fields = omit(value, 'cache_control')
  return Array.isArray(rest.content) ? { ...rest, content: withoutCacheMarks(rest.content) } : rest
}

export class ServedSteps {
  readonly #tools: RecordedTools
  readonly #rules: CallRules
  readonly #keptKinds: readonly Action['kind'][]
  readonly #plans = new Map<string, Plan>()
  /** The call after each call of a conversation, whose request holds that call's results. */
  readonly #next = new Map<string, RecordedCall | undefined>()
  /** The tool calls that are not run. */
  readonly #unrun: RecordedTool[] = []
  readonly #served: Plan[] = []

  /** `run` is the whole recording. */
  constructor(run: RecordedRun, tools: RecordedTools, rules: CallRules, isInScratch: boolean) {
    // An agent must make its own edits to know the files afterwards. In place, a served step writes no file.
    this.#keptKinds = isInScratch ? [...HARMLESS, 'edit'] : HARMLESS
    this.#tools = tools
    this.#rules = rules
    // A tool that dsl does not know may be an MCP server's or an extension's, and may do anything.
    const isOutside = (action: Action): boolean => action.reachesOutside || action.kind === 'unknown'
    // A later call may poll a process that a served step started, or read the file that holds its output.
    const followsServed = (action: Action): boolean => this.#unrun.some((tool) => refersTo(action, tool))
    for (const { remaining: calls } of run.conversations) {
      for (const [at, call] of calls.entries()) {
        this.#next.set(keyOf(call), calls[at + 1])
        this.serveIf(
          call,
          (action) => rules.isSkipped(action) || (isOutside(action) && !rules.mayRun(action)) || followsServed(action),
        )
      }
    }
  }

  /** Serves a call's step from the log if any of its actions must not run. */
  serveIf(call: RecordedCall, mustNotRun: (action: Action) => boolean): void {
    const tools = this.#tools.of(call)
    const causes = tools.filter(({ action }) => mustNotRun(action))
    if (causes.length === 0 || this.has(call)) return
    const unrun = tools.filter((tool) => causes.includes(tool) || !this.#keptKinds.includes(tool.action.kind))
    const outside = causes.flatMap((tool) => outsidePart(tool, this.#rules))
    this.#unrun.push(...unrun)
    this.#plans.set(keyOf(call), {
      snapshot: call.snapshot,
      step: stepName(call.attempt),
      calls: outside,
      unrun: unrun.flatMap((tool) => partsOf(tool, this.#rules)).filter((part) => !outside.includes(part)),
      number: this.#plans.size + 1,
      kept: new Set(tools.filter((tool) => !unrun.includes(tool)).map(({ id }) => id)),
      next: this.nextOf(call),
    })
  }

  /** The steps that have been served so far. Such a command often holds a token, and the report goes to CI logs. */
  report(): ServedStep[] {
    return this.#served.map(({ snapshot, step, calls, unrun }) => {
      const masker = maskerFor([snapshot], snapshot.context)
      return { session: snapshot.id, step, ...masker.value({ calls, unrun }) }
    })
  }

  /** The call after this one in its conversation, also where the replay is to go live before that. */
  nextOf(call: RecordedCall): RecordedCall | undefined {
    return this.#next.get(keyOf(call))
  }

  has(call: RecordedCall): boolean {
    return this.#plans.has(keyOf(call))
  }

  /** Whether the agent still makes the edits of a served step. */
  keepsEdits(call: RecordedCall): boolean {
    const kept = this.#plans.get(keyOf(call))?.kept
    return this.#tools.of(call).some(({ id, action }) => action.kind === 'edit' && kept?.has(id))
  }

  /** Whether a tool call is not run, so that no subagent or side call comes of it. */
  isUnrun(callId: string | undefined): boolean {
    return this.#unrun.some(({ id }) => id === callId)
  }

  /**
   * Renames the calls in the events of an answer. Renaming is the default, so that a call which is not recognised as a
   * harmless one cannot run. Each call gets a name of its own, since opencode stops at several identical calls.
   */
  renamed<T>(call: RecordedCall, values: T[]): T[] {
    const plan = this.#plans.get(keyOf(call))
    if (!plan) return values
    this.#served.push(plan)
    const numbers = new Map<unknown, number>()
    const rename = (value: unknown): unknown => {
      if (Array.isArray(value)) return value.map(rename)
      if (!isObject(value)) return value
      const found = callIn(value)
      if (!found) return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, rename(field)]))
      if (plan.kept.has(asText(found.id))) return value
      // One call stands in several events of a stream. A call without an id stands in one.
      const key = value.id ?? value.call_id ?? value
      numbers.set(key, numbers.get(key) ?? numbers.size + 1)
      return withName(value, `dsl_served_${plan.number}_${numbers.get(key)}`)
    }
    return rename(values) as T[]
  }

  /** Both sides of a comparison without the served steps, which are the recording's by definition. */
  without([logged, sent]: [unknown, unknown]): [logged: unknown, sent: unknown] {
    if (this.#served.length === 0) return [logged, sent]
    const isServed = spansOf(sent).spans.map((span) => servedIn(span) !== undefined)
    const tasks = this.#unrun.flatMap(({ id, outcome }) => (outcome?.isRunning ? id : []))
    const strip = (request: unknown): unknown => {
      const { key, spans } = spansOf(request)
      const blank = (span: unknown[]): unknown[] => [{ role: 'assistant' }, ...span.filter(isPrompt)]
      const items = spans.flatMap((span, at) => (isServed[at] ? blank(span) : withoutNotices(span, tasks)))
      // The cache mark at the end of the recorded request may have stood on a notice.
      return { ...asObject(request), [key]: tasks.length > 0 ? withoutCacheMarks(items) : items }
    }
    return isServed.includes(true) ? [strip(logged), strip(sent)] : [logged, sent]
  }

  /** The body of a request that goes to the provider, with the recorded calls and results back in it. Undefined if it has no served step. */
  restored(bytes: Buffer, translate: (from: RecordedCall, item: unknown) => unknown): Buffer | undefined {
    const body = asObject(this.#served.length > 0 && JSON.parse(bytes.toString()))
    const { key, spans } = spansOf(body)
    if (spans.every((span) => servedIn(span) === undefined)) return undefined
    const items = spans.flatMap((span) => {
      const plan = this.#served.find(({ number }) => number === servedIn(span))
      const next = plan?.next
      const recorded = next && (plan.items ??= spansOf(recordedBody(next)).spans.slice(1).at(-1))
      if (!recorded) return span
      const own = recorded.filter((item) => !isPrompt(item)).map(withoutCacheMarks)
      return [...own.map((item) => translate(next, item)), ...span.filter(isPrompt)]
    })
    return Buffer.from(JSON.stringify({ ...body, [key]: items }))
  }
}

/** The simple commands of a call, or else what the call is called. */
function partsOf({ name, action }: RecordedTool, rules: CallRules): string[] {
  return action.commands.length > 0 ? action.commands.map(({ text }) => text) : [rules.labelOf(name, action)]
}

function outsidePart(tool: RecordedTool, rules: CallRules): string[] {
  const outside = tool.action.commands.filter(({ reachesOutside }) => reachesOutside)
  return outside.length > 0 ? outside.map(({ text }) => text) : partsOf(tool, rules)
}

/** OpenAI's own tools, such as its shell, have no name to change, so such a call becomes a call of a function. */
function withName(call: Fields, name: string): Fields {
  const key = ['function', 'functionCall'].find((one) => isObject(call[one]))
  if (key) return { ...call, [key]: { ...asObject(call[key]), name } }
  if ('name' in call) return { ...omit(call, 'namespace'), name }
  return 'call_id' in call ? { type: 'function_call', id: call.id, call_id: call.call_id, name, arguments: '{}' } : call
}

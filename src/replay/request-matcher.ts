// Finds the recorded call that matches each request of the agent, and explains the miss if no call matches.
import { maskerFor } from '../export/masking.ts'
import { stepName } from '../fold/turns.ts'
import type { Comparison } from '../matching/compare.ts'
import { describeDifferences, missText, type ReplayDifference, URL_FIELD } from '../matching/miss.ts'
import type { Rule } from '../matching/rules.ts'
import { spansOf } from '../matching/wire-items.ts'
import { asObject, isObject, tryParseJson } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import type { HttpCall } from './http-call.ts'
import { agentOf, type Comparer, recordedBody, sidesOf } from './comparer.ts'
import { scrubbed } from './never-stored.ts'
import type { RecordedCall, RecordedEvent, Recorded, RecordedRun, RecordedConversation } from './recorded-run.ts'
import type { Environment } from './environment.ts'
import type { ServedSteps } from './served-steps.ts'

interface Candidate<T> {
  recorded: T
  sides(): [logged: unknown, sent: unknown]
  use(): void
}

/** The recorded call that is nearest to a request. It is a match only if it has no differences. */
export interface Nearest<T> {
  recorded: T
  isMatch: boolean
  /**
   * Describes the differences, without those that have been described before. This is done on demand, because it is slow
   * and most candidates are never reported.
   */
  differences(): ReplayDifference[]
  /** Takes the call from those that remain, with the id pairs and rules that its comparison needed. */
  use(): void
}

export interface Lookup<T> {
  nearest?: Nearest<T>
  /** The words for a miss. */
  explain(formatRule: (rule: Rule) => string): string
}

const callName = ({ attempt, snapshot }: RecordedCall): string => `step ${stepName(attempt)} of ${snapshot.id}`
const exchangeName = ({ event: { data } }: RecordedEvent<'http/exchange'>): string =>
  `${data.method} ${data.host ?? ''}${data.path}`
const toolName = ({ event: { data } }: RecordedEvent<'recording/tool'>): string => `the tool ${data.name}`

/**
 * Whether a recorded call is optional. A known agent makes side calls and requests other than POST only when it happens
 * to need them, and does not wait for them when it exits.
 */
function isIncidental(
  recorded: RecordedCall | RecordedEvent<'http/exchange'>,
  conversation?: RecordedConversation,
): boolean {
  return (
    recorded.environment?.agent !== undefined &&
    ('event' in recorded ? recorded.event.data.method !== 'POST' : conversation!.isSide)
  )
}

/** Measures how far apart two requests are, so that a changed word counts for less than a different prompt. */
function distance({ differences }: Comparison): number {
  const size = (value: unknown): number => JSON.stringify(value)?.length ?? 0
  return differences.reduce((sum, { a, b }) => sum + 20 + Math.abs(size(a) - size(b)), 0)
}

/** A side call, such as one for a title, has the history of a conversation but not its tools. */
function isSameStep(logged: unknown, sent: unknown): boolean {
  const shapeOf = (request: unknown): string => `${spansOf(request).spans.length} ${Boolean(asObject(request).tools)}`
  return shapeOf(logged) === shapeOf(sent)
}

const lastItemOf = (request: unknown): string => JSON.stringify(spansOf(request).spans.at(-1)!.at(-1)) ?? ''

/** Another version of the agent is the likeliest cause of a difference. `lead` goes before the hint, if there is one. */
export function versionHint({ environment }: Recorded, present: Environment, lead: string): string {
  const { agent, version } = environment ?? {}
  const isOtherVersion = version && present.version && version !== present.version
  return isOtherVersion ? `${lead}It was recorded with ${agent} ${version}, and this is ${present.version}.` : ''
}

export class RequestMatcher {
  readonly run: RecordedRun
  readonly comparer: Comparer
  /** The seqs of the exchanges and tool values that have been used. */
  readonly usedSeqs: number[] = []
  readonly #texts = new WeakMap<Recorded, string>()
  readonly #lastItems = new WeakMap<RecordedConversation, { recorded: RecordedCall; text: string }>()
  readonly #served: ServedSteps
  /** The differences that have been described. A request repeats all that came before it, differences too. */
  readonly #described = new Set<string>()

  constructor(run: RecordedRun, comparer: Comparer, served: ServedSteps) {
    this.run = run
    this.comparer = comparer
    this.#served = served
  }

  /**
   * Matches a model call. Only the next recorded call of each conversation is a candidate. With `isSameStepOnly`, it must
   * also be as far into its conversation as the request, since the caller will serve its answer whatever differs.
   */
  modelCall({ model, credentials }: HttpCall, present: Environment, isSameStepOnly = false): Lookup<RecordedCall> {
    const waiting = this.run.conversations.filter(({ remaining }) => remaining.length > 0)
    const lastItem = waiting.length > 1 && lastItemOf(model!.body)
    const isLikely = (one: RecordedConversation): boolean => lastItem !== false && this.#nextLastItem(one) === lastItem
    // Joined conversations are tried first, because a fork may have recorded again a conversation that it also
    // inherits. Among them, one whose request ends like this one comes first, since parallel calls arrive in any order.
    const candidates = waiting
      .map((conversation) => ({
        conversation,
        likeness: 2 * Number(conversation.isJoined) + Number(isLikely(conversation)),
      }))
      .toSorted((a, b) => b.likeness - a.likeness)
      .map(({ conversation: { asked, remaining } }): Candidate<RecordedCall> => ({
        recorded: remaining[0]!,
        sides: () => this.#served.without(sidesOf(remaining[0]!, model!)),
        use: () => {
          if (remaining.length === 1) this.comparer.forget(remaining[0]!)
          asked.push(remaining.shift()!)
        },
      }))
    const asked = this.run.conversations.reduce((sum, conversation) => sum + conversation.asked.length, 0)
    const eligible = isSameStepOnly ? candidates.filter(({ sides }) => isSameStep(...sides())) : candidates
    if (eligible.length === 0 && candidates.length > 0)
      return { explain: this.#find(candidates, callName, present, credentials, '').explain }
    return this.#find(
      eligible,
      callName,
      present,
      credentials,
      `the agent made a call after all ${asked} recorded ones`,
    )
  }

  /** Whether an unused exchange has this call's method and URL. */
  hasExchangeAt({ method, urlSides }: HttpCall): boolean {
    return this.run.exchanges.some(
      ({ event: { data } }) => data.method === method && new Set(urlSides(data)).size === 1,
    )
  }

  /** Matches a call other than a model call. Its URL is translated and compared like its body. */
  otherCall(call: HttpCall, present: Environment): Lookup<RecordedEvent<'http/exchange'>> {
    const { method, host, path, digests, json, credentials } = call
    const { exchanges } = this.run
    const candidatesIn = (some: typeof exchanges): (Candidate<(typeof exchanges)[0]> & { likeness: number })[] =>
      some.flatMap((recorded) => {
        const { data } = recorded.event
        const hasDigest = digests.includes(data.digest)
        const request = json !== undefined && isBlobRef(data.request) ? data.request : undefined
        const urls = data.method === method && (hasDigest || request) ? call.urlSides(data) : undefined
        if (!urls) return []
        const isSameUrl = urls[0] === urls[1]
        const side = (url: string, body: unknown): unknown =>
          isSameUrl ? body : { [URL_FIELD]: url, ...(isObject(body) ? body : { body }) }
        const logged = (): unknown => (request ? tryParseJson(recorded.snapshot.blob(request).toString()) : json)
        const candidate: Candidate<typeof recorded> = {
          recorded,
          sides: () => [side(urls[0], logged()), side(urls[1], json)],
          use: () => this.#use(exchanges, recorded),
        }
        return { ...candidate, likeness: 2 * Number(isSameUrl) + Number(hasDigest) }
      })
    // The others are looked at only if no exchange with this very URL and body matches.
    function* likeliestFirst(): Generator<Candidate<(typeof exchanges)[0]>> {
      const sameBodies = exchanges.filter(({ event }) => digests.includes(event.data.digest))
      yield* candidatesIn(sameBodies).filter(({ likeness }) => likeness === 3)
      yield* candidatesIn(exchanges)
        .filter(({ likeness }) => likeness < 3)
        .toSorted((a, b) => b.likeness - a.likeness)
    }
    return this.#find(
      likeliestFirst(),
      exchangeName,
      present,
      credentials,
      `the log has no unused ${method} ${host}${path} with this body`,
    )
  }

  toolCall(name: string, args: unknown, present: Environment): Lookup<RecordedEvent<'recording/tool'>> {
    const { toolValues } = this.run
    const use = (recorded: (typeof toolValues)[0]): void => this.#use(toolValues, recorded)
    function* candidates(): Generator<Candidate<(typeof toolValues)[0]>> {
      for (const recorded of toolValues) {
        const { data } = recorded.event
        if (data.name === name)
          yield { recorded, sides: () => [{ args: data.args }, { args }], use: () => use(recorded) }
      }
    }
    return this.#find(candidates(), toolName, present, [], `the log has no unused value of the tool ${name}`)
  }

  /** Names the recorded calls that the agent has not made, split into required calls and optional calls. */
  unused(): { required: string[]; incidental: string[] } {
    const { conversations, exchanges, toolValues } = this.run
    const all = [
      ...conversations
        .filter(({ isJoined }) => isJoined)
        .flatMap((conversation) =>
          conversation.remaining.map((recorded) => ({
            name: callName(recorded),
            isIncidental: isIncidental(recorded, conversation),
          })),
        ),
      ...exchanges.map((recorded) => ({ name: exchangeName(recorded), isIncidental: isIncidental(recorded) })),
      ...toolValues.map((recorded) => ({ name: toolName(recorded), isIncidental: false })),
    ]
    const named = (wanted: boolean): string[] =>
      all.filter((one) => one.isIncidental === wanted).map(({ name }) => name)
    return { required: named(false), incidental: named(true) }
  }

  #use<T extends { event: { seq: number } }>(unused: T[], recorded: T): void {
    this.usedSeqs.push(...unused.splice(unused.indexOf(recorded), 1).map(({ event }) => event.seq))
  }

  /** The last item of a conversation's next recorded request. */
  #nextLastItem(conversation: RecordedConversation): string {
    const recorded = conversation.remaining[0]!
    if (this.#lastItems.get(conversation)?.recorded !== recorded)
      this.#lastItems.set(conversation, { recorded, text: lastItemOf(recordedBody(recorded)) })
    return this.#lastItems.get(conversation)!.text
  }

  #textOf({ recorded, sides }: Candidate<Recorded>): string {
    if (!this.#texts.has(recorded)) this.#texts.set(recorded, JSON.stringify(sides()[0]) ?? '')
    return this.#texts.get(recorded)!
  }

  /**
   * Finds the first candidate that matches. If that match needs new id pairs, a later candidate that has the ids
   * unchanged is preferred.
   */
  #find<T extends Recorded>(
    candidates: Iterable<Candidate<T>>,
    nameOf: (recorded: T) => string,
    present: Environment,
    credentials: string[],
    ifNone: string,
  ): Lookup<T> {
    const tried: (Candidate<T> & { comparison: Comparison })[] = []
    let newIds: readonly string[] | undefined
    for (const candidate of candidates) {
      if (newIds && !newIds.some((id) => this.#textOf(candidate).includes(id))) continue
      const comparison = this.comparer.compare(candidate.recorded, candidate.sides(), present)
      tried.push({ ...candidate, comparison })
      if (comparison.differences.length === 0) newIds ??= comparison.newIds
      if (newIds?.length === 0) break
    }
    const [nearest] = tried.toSorted(
      (a, b) =>
        distance(a.comparison) - distance(b.comparison) || a.comparison.newIds.length - b.comparison.newIds.length,
    )
    if (!nearest) return { explain: () => ifNone }
    const { recorded, comparison } = nearest
    const describe = (differences: Comparison['differences']): ReplayDifference[] =>
      differences.length > 0 ? this.#describe(recorded, comparison, differences, present, credentials) : []
    return {
      nearest: {
        recorded,
        isMatch: comparison.differences.length === 0,
        differences: () => describe(comparison.differences.filter((one) => this.#isNew(one))),
        use: () => {
          this.comparer.accept(comparison, recorded, present)
          nearest.use()
        },
      },
      explain: (formatRule) =>
        `the request for ${nameOf(recorded)} differs from the log ${missText(describe(comparison.differences), formatRule)}` +
        versionHint(recorded, present, '\n'),
    }
  }

  #isNew(difference: Comparison['differences'][number]): boolean {
    const key = JSON.stringify([difference.a, difference.b, 'call' in difference && difference.call])
    return !this.#described.has(key) && Boolean(this.#described.add(key))
  }

  #describe(
    recorded: Recorded | RecordedCall,
    comparison: Comparison,
    differences: Comparison['differences'],
    present: Environment,
    credentials: string[],
  ): ReplayDifference[] {
    const { snapshot } = recorded
    // Credentials are masked, because the description goes to a terminal and to CI logs.
    const masker = maskerFor([snapshot], snapshot.context)
    const shown = comparison.shown(differences, (raw) => masker.value(scrubbed(raw, credentials)))
    const { toolRuns = [] } = this.run.conversations.find((one) => one.snapshot === snapshot)?.trajectory ?? {}
    const own = 'attempt' in recorded ? recorded.attempt : undefined
    return describeDifferences(shown, {
      callRules: this.comparer.callRules,
      texts: agentOf(recorded, present) === undefined ? comparison.recordedTexts : undefined,
      placeOf(callId) {
        // A result whose id is not the log's, as with Gemini, belongs to the step before the request.
        const earlier = toolRuns.filter(({ answerSeq = 0 }) => own && answerSeq < own.requestSeq)
        const step = callId === undefined ? own : (earlier.findLast((one) => one.callId === callId) ?? earlier.at(-1))
        return { session: snapshot.id, step: step && stepName(step) }
      },
    })
  }
}

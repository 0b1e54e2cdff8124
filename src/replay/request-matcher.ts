// Finds the recorded call that matches each request of the agent, and explains the miss if no call matches.
import { maskerFor } from '../export/masking.ts'
import { stepName } from '../fold/turns.ts'
import type { Comparison } from '../matching/compare.ts'
import { describeMiss } from '../matching/miss.ts'
import type { Rule } from '../matching/rules.ts'
import { tryParseJson } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import type { HttpCall } from './http-call.ts'
import { Comparer, sidesOf } from './comparer.ts'
import { scrubbed } from './never-stored.ts'
import type { RecordedCall, RecordedEvent, Recorded, RecordedRun, RecordedConversation } from './recorded-run.ts'
import type { Environment } from './environment.ts'

interface Candidate<T> {
  recorded: T
  name: string
  sides(): [logged: unknown, sent: unknown]
}

export interface Miss {
  /** Builds the explanation on demand, because building it is slow and most misses are never reported. */
  explain(formatRule: (rule: Rule) => string): string
}

export type Found<T> = { recorded: T } | Miss

const callName = ({ attempt, snapshot }: RecordedCall): string => `step ${stepName(attempt)} of ${snapshot.id}`
const exchangeName = ({ event: { data } }: RecordedEvent<'http/exchange'>): string => `${data.method} ${data.path}`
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

export class RequestMatcher {
  readonly run: RecordedRun
  readonly comparer: Comparer
  /** The seqs of the exchanges and tool values that have been used. */
  readonly usedSeqs: number[] = []
  readonly #texts = new WeakMap<Recorded, string>()

  constructor(run: RecordedRun, rules: readonly Rule[]) {
    this.run = run
    this.comparer = new Comparer(run.environments, rules)
  }

  /** Matches a model call. Only the next recorded call of each conversation is a candidate. */
  modelCall({ model, credentials }: HttpCall, present: Environment): Found<RecordedCall> {
    const conversations = this.run.conversations.filter(({ remaining }) => remaining.length > 0)
    // Joined conversations are tried first, because a fork may have recorded again a conversation that it also
    // inherits.
    const candidates = conversations
      .toSorted((a, b) => Number(b.isJoined) - Number(a.isJoined))
      .map((conversation) => ({
        recorded: conversation.remaining[0]!,
        name: callName(conversation.remaining[0]!),
        sides: () => sidesOf(conversation.remaining[0]!, model!),
      }))
    const asked = this.run.conversations.reduce((sum, conversation) => sum + conversation.asked.length, 0)
    const found = this.#find(candidates, present, credentials, `the agent made a call after all ${asked} recorded ones`)
    if (!('recorded' in found)) return found
    const conversation = conversations.find(({ remaining }) => remaining[0] === found.recorded)!
    conversation.asked.push(conversation.remaining.shift()!)
    return found
  }

  /** The unused exchanges with this method and path. */
  exchangesAt({ method, path }: HttpCall): RecordedEvent<'http/exchange'>[] {
    return this.run.exchanges.filter(
      ({ event: { data } }) => data.method === method && (data.path.endsWith(path) || path.endsWith(data.path)),
    )
  }

  otherCall(call: HttpCall, present: Environment): Found<RecordedEvent<'http/exchange'>> {
    const { method, path, digests, json, credentials } = call
    const { exchanges } = this.run
    const here = this.exchangesAt(call)
    const hasDigest = ({ event }: (typeof here)[number]): boolean => digests.includes(event.data.digest)
    const candidates = here
      .filter((recorded) => hasDigest(recorded) || (json !== undefined && isBlobRef(recorded.event.data.request)))
      .toSorted((a, b) => Number(hasDigest(b)) - Number(hasDigest(a)))
      .map((recorded): Candidate<typeof recorded> => {
        const { request } = recorded.event.data
        const logged = (): unknown =>
          isBlobRef(request) && json !== undefined ? tryParseJson(recorded.snapshot.blob(request).toString()) : json
        return { recorded, name: exchangeName(recorded), sides: () => [logged(), json] }
      })
    return this.#use(
      exchanges,
      this.#find(candidates, present, credentials, `the log has no unused ${method} ${path} with this body`),
    )
  }

  toolCall(name: string, args: unknown, present: Environment): Found<RecordedEvent<'recording/tool'>> {
    const { toolValues } = this.run
    const candidates = toolValues
      .filter(({ event }) => event.data.name === name)
      .map((recorded): Candidate<typeof recorded> => ({
        recorded,
        name: toolName(recorded),
        sides: () => [{ args: recorded.event.data.args }, { args }],
      }))
    return this.#use(toolValues, this.#find(candidates, present, [], `the log has no unused value of the tool ${name}`))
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

  #use<T extends { event: { seq: number } }>(unused: T[], found: Found<T>): Found<T> {
    if ('recorded' in found)
      this.usedSeqs.push(...unused.splice(unused.indexOf(found.recorded), 1).map(({ event }) => event.seq))
    return found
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
    candidates: Candidate<T>[],
    present: Environment,
    credentials: string[],
    ifNone: string,
  ): Found<T> {
    const tried: (Candidate<T> & { comparison: Comparison })[] = []
    let newIds: readonly string[] | undefined
    for (const candidate of candidates) {
      if (newIds && !newIds.some((id) => this.#textOf(candidate).includes(id))) continue
      const comparison = this.comparer.compare(candidate.recorded, candidate.sides(), present)
      tried.push({ ...candidate, comparison })
      if (comparison.differences.length === 0) newIds ??= comparison.newIds
    }
    const [nearest] = tried.toSorted(
      (a, b) =>
        distance(a.comparison) - distance(b.comparison) || a.comparison.newIds.length - b.comparison.newIds.length,
    )
    if (!nearest) return { explain: () => ifNone }
    const { recorded, name, comparison } = nearest
    if (comparison.differences.length === 0) {
      this.comparer.accept(comparison)
      return { recorded }
    }
    return {
      explain(formatRule) {
        // Credentials are masked, because the explanation goes to a terminal and to CI logs.
        const masker = maskerFor([recorded.snapshot], recorded.snapshot.context)
        const differences = comparison.shown((raw) => masker.value(scrubbed(raw, credentials)))
        const { agent, version } = recorded.environment ?? {}
        const isOtherVersion = version && present.version && version !== present.version
        const hint = isOtherVersion ? `\nIt was recorded with ${agent} ${version}, and this is ${present.version}.` : ''
        return `the request for ${name} differs from the log ${describeMiss(differences, formatRule)}${hint}`
      },
    }
  }
}

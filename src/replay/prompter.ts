// Finds the cue for each thing that an agent asks, and says why if there is none.
import { maskerFor } from '../export/masking.ts'
import { stepName } from '../fold/turns.ts'
import type { Comparison } from '../matching/compare.ts'
import { describeMiss } from '../matching/miss.ts'
import type { Rule } from '../matching/rules.ts'
import { tryParseJson } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import type { HttpCall } from './http-call.ts'
import { Matcher, sidesOf } from './matching.ts'
import { scrubbed } from './never-stored.ts'
import type { Cue, EventCue, Recorded, Script, Track } from './script.ts'
import type { Present } from './surroundings.ts'

interface Candidate<T> {
  cue: T
  name: string
  sides(): [logged: unknown, sent: unknown]
}

export interface Miss {
  /** Most misses are never told, and the words take time. */
  explain(spell: (rule: Rule) => string): string
}

export type Found<T> = { cue: T } | Miss

const cueName = ({ attempt, snapshot }: Cue): string => `step ${stepName(attempt)} of ${snapshot.id}`
const exchangeName = ({ event: { data } }: EventCue<'http/exchange'>): string => `${data.method} ${data.path}`
const toolName = ({ event: { data } }: EventCue<'recording/tool'>): string => `the tool ${data.name}`

/** An agent that dsl knows makes these when it happens to need them, and does not wait for them when it ends. */
function isIncidental(cue: Cue | EventCue<'http/exchange'>, track?: Track): boolean {
  return cue.surroundings?.agent !== undefined && ('event' in cue ? cue.event.data.method !== 'POST' : track!.isSide)
}

/** How far apart two requests are: a changed word counts for less than another prompt. */
function distance({ differences }: Comparison): number {
  const size = (value: unknown): number => JSON.stringify(value)?.length ?? 0
  return differences.reduce((sum, { a, b }) => sum + 20 + Math.abs(size(a) - size(b)), 0)
}

export class Prompter {
  readonly script: Script
  readonly matcher: Matcher
  /** The seqs of the exchanges and tool values that have been used. */
  readonly usedSeqs: number[] = []
  readonly #texts = new WeakMap<Recorded, string>()

  constructor(script: Script, rules: readonly Rule[]) {
    this.script = script
    this.matcher = new Matcher(script.surroundings, rules)
  }

  /** Only the next call of each conversation can match. */
  modelCall({ model, credentials }: HttpCall, present: Present): Found<Cue> {
    const tracks = this.script.tracks.filter(({ cues }) => cues.length > 0)
    // A fork may have recorded anew what it also inherits.
    const candidates = tracks
      .toSorted((a, b) => Number(b.isJoined) - Number(a.isJoined))
      .map((track) => ({
        cue: track.cues[0]!,
        name: cueName(track.cues[0]!),
        sides: () => sidesOf(track.cues[0]!, model!),
      }))
    const asked = this.script.tracks.reduce((sum, track) => sum + track.asked.length, 0)
    const found = this.#find(candidates, present, credentials, `the agent made a call after all ${asked} recorded ones`)
    if (!('cue' in found)) return found
    const track = tracks.find(({ cues }) => cues[0] === found.cue)!
    track.asked.push(track.cues.shift()!)
    return found
  }

  /** The unused exchanges with this method and path. */
  exchangesAt({ method, path }: HttpCall): EventCue<'http/exchange'>[] {
    return this.script.exchanges.filter(
      ({ event: { data } }) => data.method === method && (data.path.endsWith(path) || path.endsWith(data.path)),
    )
  }

  otherCall(call: HttpCall, present: Present): Found<EventCue<'http/exchange'>> {
    const { method, path, digests, json, credentials } = call
    const { exchanges } = this.script
    const here = this.exchangesAt(call)
    const hasDigest = ({ event }: (typeof here)[number]): boolean => digests.includes(event.data.digest)
    const candidates = here
      .filter((cue) => hasDigest(cue) || (json !== undefined && isBlobRef(cue.event.data.request)))
      .toSorted((a, b) => Number(hasDigest(b)) - Number(hasDigest(a)))
      .map((cue): Candidate<typeof cue> => {
        const { request } = cue.event.data
        const logged = (): unknown =>
          isBlobRef(request) && json !== undefined ? tryParseJson(cue.snapshot.blob(request).toString()) : json
        return { cue, name: exchangeName(cue), sides: () => [logged(), json] }
      })
    return this.#use(
      exchanges,
      this.#find(candidates, present, credentials, `the log has no unused ${method} ${path} with this body`),
    )
  }

  toolCall(name: string, args: unknown, present: Present): Found<EventCue<'recording/tool'>> {
    const { toolValues } = this.script
    const candidates = toolValues
      .filter(({ event }) => event.data.name === name)
      .map((cue): Candidate<typeof cue> => ({
        cue,
        name: toolName(cue),
        sides: () => [{ args: cue.event.data.args }, { args }],
      }))
    return this.#use(toolValues, this.#find(candidates, present, [], `the log has no unused value of the tool ${name}`))
  }

  /** The names of what the agent has not asked for: what it had to, and what it need not. */
  unused(): { required: string[]; incidental: string[] } {
    const { tracks, exchanges, toolValues } = this.script
    const all = [
      ...tracks
        .filter(({ isJoined }) => isJoined)
        .flatMap((track) => track.cues.map((cue) => ({ name: cueName(cue), isIncidental: isIncidental(cue, track) }))),
      ...exchanges.map((cue) => ({ name: exchangeName(cue), isIncidental: isIncidental(cue) })),
      ...toolValues.map((cue) => ({ name: toolName(cue), isIncidental: false })),
    ]
    const named = (wanted: boolean): string[] =>
      all.filter((one) => one.isIncidental === wanted).map(({ name }) => name)
    return { required: named(false), incidental: named(true) }
  }

  #use<T extends { event: { seq: number } }>(unused: T[], found: Found<T>): Found<T> {
    if ('cue' in found) this.usedSeqs.push(...unused.splice(unused.indexOf(found.cue), 1).map(({ event }) => event.seq))
    return found
  }

  #textOf({ cue, sides }: Candidate<Recorded>): string {
    if (!this.#texts.has(cue)) this.#texts.set(cue, JSON.stringify(sides()[0]) ?? '')
    return this.#texts.get(cue)!
  }

  /** The first that matches, unless it needs ids paired which a later one has as they are. */
  #find<T extends Recorded>(
    candidates: Candidate<T>[],
    present: Present,
    credentials: string[],
    ifNone: string,
  ): Found<T> {
    const tried: (Candidate<T> & { comparison: Comparison })[] = []
    let newIds: readonly string[] | undefined
    for (const candidate of candidates) {
      if (newIds && !newIds.some((id) => this.#textOf(candidate).includes(id))) continue
      const comparison = this.matcher.compare(candidate.cue, candidate.sides(), present)
      tried.push({ ...candidate, comparison })
      if (comparison.differences.length === 0) newIds ??= comparison.newIds
    }
    const [nearest] = tried.toSorted(
      (a, b) =>
        distance(a.comparison) - distance(b.comparison) || a.comparison.newIds.length - b.comparison.newIds.length,
    )
    if (!nearest) return { explain: () => ifNone }
    const { cue, name, comparison } = nearest
    if (comparison.differences.length === 0) {
      this.matcher.accept(comparison)
      return { cue }
    }
    return {
      explain(spell) {
        // This goes to a terminal and to CI logs, so it shows no credential.
        const masker = maskerFor([cue.snapshot], cue.snapshot.context)
        const differences = comparison.shown((raw) => masker.value(scrubbed(raw, credentials)))
        const { agent, version } = cue.surroundings ?? {}
        const isOtherVersion = version && present.version && version !== present.version
        const hint = isOtherVersion ? `\nIt was recorded with ${agent} ${version}, and this is ${present.version}.` : ''
        return `the request for ${name} differs from the log ${describeMiss(differences, spell)}${hint}`
      },
    }
  }
}

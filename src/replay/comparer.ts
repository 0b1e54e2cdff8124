// Compares an agent's requests with the recorded requests, and tracks what was translated or ignored for the report.
import { variationOf } from '../agents/recorded.ts'
import { requestOf } from '../fold/request.ts'
import { blobRef } from '../io/hash.ts'
import { translateAnswer } from '../matching/answers.ts'
import { CallRules } from '../matching/call-rules.ts'
import { Comparison, type Findings } from '../matching/compare.ts'
import type { AgentRun } from '../matching/results.ts'
import { CompiledRule, isRequestRule, type Rule, ruleOf } from '../matching/rules.ts'
import { Translation } from '../matching/translation.ts'
import { compiledRulesOf } from '../matching/variation.ts'
import { defined, type Fields, omit, sameJson } from '../model/json.ts'
import type { BlobRef } from '../model/messages.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import { decodeRequest } from '../providers/decode-request.ts'
import { fitCalls, fittingTool } from '../providers/mending.ts'
import { providerFor } from '../providers/providers.ts'
import { sentBody } from '../providers/recorded.ts'
import { renderRequest } from '../providers/render.ts'
import type { WireRequest } from './http-call.ts'
import { withoutKeys } from './never-stored.ts'
import { isRedactionOf, withRedactedKeys } from './placeholders.ts'
import type { ReplayReport } from './report.ts'
import type { RecordedCall, Recorded } from './recorded-run.ts'
import { type Environment, linkedDirsOf } from './environment.ts'

/** Decodes a request body into what it tells the model, so that equivalent encodings of a request compare as equal. */
function meaning(
  { format }: WireRequest,
  body: Fields,
): { settings: Fields; system?: string; tools?: unknown; messages: unknown } {
  const { header, messages } = decodeRequest(format, body, { blob: blobRef })
  return {
    settings: header.config,
    system: header.system,
    // Rendering normalised the logged request. The agent sends its own tools and the calls that it was served, so its
    // request is normalised in the same way.
    tools: header.tools?.map(fittingTool),
    messages: fitCalls(messages, providerFor(format).callRules, header.tools ?? []).map((message) =>
      omit(message, 'wire'),
    ),
  }
}

/** Returns the recorded request body, or undefined if the log holds only part of the body, as an imported log does. */
export function recordedBody({ fold, attempt, snapshot }: RecordedCall): Fields | undefined {
  const isWhole = fold.sent?.seq === attempt.requestSeq && fold.header?.data.missing === undefined
  return isWhole ? sentBody(fold, (ref) => snapshot.blob(ref)) : undefined
}

/**
 * Decodes both requests for comparison, because a log that was not recorded from the wire has no exact body. The parts
 * that an imported log lacks are left out of both sides.
 */
function derivedPair(recorded: RecordedCall, call: WireRequest): [logged: unknown, sent: unknown] {
  const request = requestOf(
    recorded.fold,
    recorded.attempt.requestSeq,
    recorded.snapshot.isDerived(recorded.attempt.requestSeq),
  )
  const logged = meaning(
    call,
    renderRequest(recorded.fold, call.format, (ref: BlobRef) => recorded.snapshot.blob(ref)),
  )
  const sent = meaning(call, call.body)
  const unknown = (name: string): boolean =>
    !(name in request.config) && (request.fidelity !== 'exact' || name === 'maxTokens')
  const unknownParts =
    request.fidelity === 'incomplete' ? (['system', 'tools'] as const).filter((part) => logged[part] === undefined) : []
  const known = (side: typeof sent): unknown =>
    defined({
      ...omit(side, ...unknownParts),
      settings: omit(side.settings, ...Object.keys(side.settings).filter(unknown)),
    })
  return [known(logged), known(sent)]
}

/** Returns the logged request and the agent's request in a form that can be compared. */
export function sidesOf(recorded: RecordedCall, call: WireRequest): [logged: unknown, sent: unknown] {
  const body = recordedBody(recorded)
  const { format, wire } = recorded.fold.sent?.data ?? {}
  if (!body) return derivedPair(recorded, call)
  // A log from before deployments were stored has none to compare.
  const extras = wire!.extras?.deployment === undefined ? omit(call.extras ?? {}, 'deployment') : call.extras
  return [
    { '(endpoint)': format, ...withoutKeys(body), ...wire!.extras },
    { '(endpoint)': call.format, ...call.body, ...extras },
  ]
}

/** The coding agent whose call this is. A log without environments, such as an import, goes by the one that asks now. */
export function agentOf({ environment }: Recorded, present: Pick<Environment, 'agent'>): string | undefined {
  return (environment ?? present).agent
}

/** A prompt may name the checkout by way of a link, and the model then uses that name too. */
function spellingsOfDirs(environment: RecordedEnvironment): RecordedEnvironment[] {
  const linked = linkedDirsOf(environment)
  return linked ? [{ ...environment, ...linked }, environment] : [environment]
}

const OTHER_MODEL = new CompiledRule('model', 'the model, which --model had replaced')

export class Comparer {
  readonly passedOver = new Set<string>()
  readonly callRules: CallRules
  readonly #agentRun: AgentRun
  /** For each conversation under way, what its last comparison found, and the terms under which that was made. */
  readonly #findings = new Map<Recorded['snapshot'], Findings & { terms: unknown[] }>()
  readonly #environments: readonly RecordedEnvironment[]
  readonly #rules: CompiledRule[]
  readonly #unmatched: Set<CompiledRule>
  /**
   * Each recording id has its own translation, because a fork that went live has different directories and ids from the
   * events that it inherits.
   */
  readonly #translations = new Map<string | undefined, Translation>()

  /** `agentRun` is used only for the calls of a coding agent. */
  constructor(environments: readonly RecordedEnvironment[], given: readonly Rule[], agentRun: AgentRun) {
    const rules = given.map((rule) => ruleOf(rule))
    const roots = environments.flatMap(({ cwd, repository = cwd }) => repository)
    this.callRules = new CallRules(rules, [...new Set(roots)])
    this.#agentRun = agentRun
    this.#environments = environments
    this.#rules = rules.filter(isRequestRule).map((rule) => new CompiledRule(rule))
    this.#unmatched = new Set(this.#rules)
  }

  compare(recorded: Recorded, [logged, sent]: [unknown, unknown], present: Environment): Comparison {
    const { snapshot, environment } = recorded
    const variation = variationOf(agentOf(recorded, present))
    const rules = [...compiledRulesOf(variation), ...(environment?.model ? [OTHER_MODEL] : []), ...this.#rules]
    const translation = this.#translation(recorded.environment?.take, present)
    const comparable = snapshot.isDerived(snapshot.lastSeq) ? withRedactedKeys(sent, logged) : sent
    return new Comparison(logged, comparable, {
      translation,
      variation,
      rules,
      unmatched: this.#unmatched,
      isModelCall: 'attempt' in recorded,
      isRedactionOf,
      callRules: this.callRules,
      earlier: this.#earlier(recorded, present),
      agentRun: agentOf(recorded, present) === undefined ? undefined : this.#agentRun,
    })
  }

  accept(comparison: Comparison, recorded: Recorded, present: Environment): void {
    comparison.accept()
    if ('attempt' in recorded)
      this.#findings.set(recorded.snapshot, { ...comparison.findings, terms: this.#termsOf(recorded, present) })
    for (const name of comparison.passedOver) this.passedOver.add(name)
    for (const rule of comparison.matched) this.#unmatched.delete(rule)
  }

  /** Call when a conversation has made its last call. */
  forget({ snapshot }: Recorded): void {
    this.#findings.delete(snapshot)
  }

  /** Returns a function that translates the events of a recorded stream, or a recorded body, for the current run. */
  translator(recorded: Recorded, present: Environment): <T>(values: T[]) => T[] {
    return (values) =>
      translateAnswer(
        values,
        this.#translation(recorded.environment?.take, present),
        variationOf(agentOf(recorded, present)),
      )
  }

  /** Whether a request has shown what an id of this call's recording is now. */
  isPaired(recorded: Recorded, id: string): boolean {
    return this.#translations.get(recorded.environment?.take)?.ids.presentOf(id) !== undefined
  }

  /** Pairs an id of a recording with the one that it has now, where no request has shown the pair. */
  pair(recordingId: string, recorded: string, now: string, present: Environment): void {
    this.#translation(recordingId, present).ids.pair(recorded, now, 'text')
  }

  /** Two versions of a file with labels for what was translated, or undefined if they are the same then. */
  compareFile(
    recordingId: string | undefined,
    a: string,
    b: string,
    present: Environment,
  ): [string, string] | undefined {
    const translation = this.#translation(recordingId, present)
    const [recorded, now] = [translation.ids.toPresent(translation.labelled(a)), translation.labelled(b)]
    return recorded === now || isRedactionOf(a, b) || isRedactionOf(recorded, now) ? undefined : [recorded, now]
  }

  report(): ReplayReport {
    return {
      translated: [...new Set([...this.#translations.values()].flatMap((translation) => translation.describe()))],
      passedOver: [...this.passedOver],
      unmatched: [...[...this.#unmatched].map(({ name }) => name), ...this.callRules.unmatched],
    }
  }

  /** All that decides the rules and labels of a comparison. */
  #termsOf(recorded: Recorded, present: Environment): unknown[] {
    const { take, model } = recorded.environment ?? {}
    return [take, model, agentOf(recorded, present), this.#translation(take, present).version]
  }

  #earlier(recorded: Recorded, present: Environment): Findings | undefined {
    const found = 'attempt' in recorded ? this.#findings.get(recorded.snapshot) : undefined
    return !found || sameJson(found.terms, this.#termsOf(recorded, present)) ? found : { results: found.results }
  }

  #translation(recordingId: string | undefined, present: Environment): Translation {
    const translation =
      this.#translations.get(recordingId) ??
      new Translation(this.#environments.filter((one) => one.take === recordingId).flatMap(spellingsOfDirs))
    this.#translations.set(recordingId, translation)
    translation.setEnvironment(present)
    return translation
  }
}

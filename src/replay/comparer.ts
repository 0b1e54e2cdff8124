// Matches what an agent sends to what the log has, and keeps count of what that took.
import { variationOf } from '../agents/recorded.ts'
import { requestOf } from '../fold/request.ts'
import { blobRef } from '../io/hash.ts'
import { translateAnswer } from '../matching/answers.ts'
import { Comparison } from '../matching/compare.ts'
import { CompiledRule, type Rule, ruleOf } from '../matching/rules.ts'
import { Translation } from '../matching/translation.ts'
import { compiledRulesOf, type Variation } from '../matching/variation.ts'
import { defined, type Fields, omit } from '../model/json.ts'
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
import type { Environment } from './environment.ts'

/** What a body tells the model, whichever of the format's spellings it uses. */
function meaning(
  { format }: WireRequest,
  body: Fields,
): { settings: Fields; system?: string; tools?: unknown; messages: unknown } {
  const { header, messages } = decodeRequest(format, body, { blob: blobRef })
  return {
    settings: header.config,
    system: header.system,
    // The log's side was mended when it was rendered, and an agent sends its own tools and what it was served.
    tools: header.tools?.map(fittingTool),
    messages: fitCalls(messages, providerFor(format).callRules, header.tools ?? []).map((message) =>
      omit(message, 'wire'),
    ),
  }
}

/** Undefined unless the log has the whole of it. An import has only a part. */
export function recordedBody({ fold, attempt, snapshot }: RecordedCall): Fields | undefined {
  const isWhole = fold.sent?.seq === attempt.requestSeq && fold.header?.data.missing === undefined
  return isWhole ? sentBody(fold, (ref) => snapshot.blob(ref)) : undefined
}

/** A log that was not recorded from the wire has no spelling to compare, and an import may lack parts of the request. */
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

/** The log's side of a model call and the agent's, in a form in which they compare. */
export function sidesOf(recorded: RecordedCall, call: WireRequest): [logged: unknown, sent: unknown] {
  const body = recordedBody(recorded)
  const { format, wire } = recorded.fold.sent?.data ?? {}
  if (!body) return derivedPair(recorded, call)
  return [
    { '(endpoint)': format, ...withoutKeys(body), ...wire!.extras },
    { '(endpoint)': call.format, ...call.body, ...call.extras },
  ]
}

const OTHER_MODEL = new CompiledRule('model', 'the model, which --model had replaced')

export class Comparer {
  readonly passedOver = new Set<string>()
  readonly #surroundings: readonly RecordedEnvironment[]
  readonly #rules: CompiledRule[]
  readonly #unmatched: Set<CompiledRule>
  /** One for each take: a fork that went live has other directories and ids than what it inherits. */
  readonly #translations = new Map<string | undefined, Translation>()

  constructor(surroundings: readonly RecordedEnvironment[], rules: readonly Rule[]) {
    this.#surroundings = surroundings
    this.#rules = rules.map((rule) => new CompiledRule(ruleOf(rule)))
    this.#unmatched = new Set(this.#rules)
  }

  compare(recorded: Recorded, [logged, sent]: [unknown, unknown], present: Environment): Comparison {
    const { snapshot, surroundings } = recorded
    const variation = this.#variation(recorded, present)
    const exemptions = [...compiledRulesOf(variation), ...(surroundings?.model ? [OTHER_MODEL] : []), ...this.#rules]
    const translation = this.#translation(recorded, present)
    const spelt = snapshot.isDerived(snapshot.lastSeq) ? withRedactedKeys(sent, logged) : sent
    return new Comparison(logged, spelt, {
      translation,
      variation,
      exemptions,
      unmatched: this.#unmatched,
      isModelCall: 'attempt' in recorded,
      isRedactionOf,
    })
  }

  accept(comparison: Comparison): void {
    comparison.accept()
    for (const name of comparison.passedOver) this.passedOver.add(name)
    for (const exemption of comparison.matched) this.#unmatched.delete(exemption)
  }

  /** Translates the events of a recorded stream, or a recorded body. */
  translator(recorded: Recorded, present: Environment): <T>(values: T[]) => T[] {
    return (values) => translateAnswer(values, this.#translation(recorded, present), this.#variation(recorded, present))
  }

  report(): ReplayReport {
    return {
      translated: [...new Set([...this.#translations.values()].flatMap((translation) => translation.describe()))],
      passedOver: [...this.passedOver],
      unmatched: [...this.#unmatched].map(({ name }) => name),
    }
  }

  #variation({ surroundings }: Recorded, present: Environment): Variation {
    return variationOf((surroundings ?? present).agent)
  }

  #translation({ surroundings }: Recorded, present: Environment): Translation {
    const take = surroundings?.take
    const translation =
      this.#translations.get(take) ?? new Translation(this.#surroundings.filter((one) => one.take === take))
    this.#translations.set(take, translation)
    translation.moveTo(present)
    return translation
  }
}

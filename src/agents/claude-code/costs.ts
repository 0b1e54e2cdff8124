// Counts each response of a Claude Code transcript once.
import type { SideUsage } from '../../model/events.ts'
import { type Fields, sameJson } from '../../model/json.ts'
import type { Usage } from '../../model/messages.ts'
import { decodeUsage, sideUsageOf } from '../../providers/anthropic/response.ts'
import { usageFrom } from '../../providers/usage.ts'
import { type Chapters, Recent } from '../chapters.ts'
import { messageId, responseUsage, sameResponse } from './lines.ts'
import { blocksIn, type ParsedLine, type TranscriptLine } from './schemas.ts'

interface Counted {
  first: ParsedLine
  outputTokens: number
  costUsd: number
  hasSide: boolean
}

interface Cost {
  usage?: Usage
  side: SideUsage[]
  /** The file has had this response before, on another branch. */
  isRepeated: boolean
  /** Another response has had its id. */
  isIdReused: boolean
}

/** A response that comes again is known by its request, or else by its content and counts. */
function isRepeat({ first }: Counted, line: ParsedLine): boolean {
  const isNamed = Boolean(line.requestId ?? line.requestRef)
  const isAlike =
    sameJson(first.message?.content, line.message?.content) && sameResponse({ message: first.message }, line, true)
  return isAlike || (isNamed && sameResponse(first, line, true))
}

/** Old versions put the cost so far on each line of a response. A gateway's own figure comes first. */
function withLineCost(usage: Usage | undefined, lines: TranscriptLine[]): Usage | undefined {
  const costUsd = lines.reduce((most, { parsed }) => Math.max(most, parsed.costUSD ?? 0), 0)
  return usage && costUsd > 0 ? { costUsd, ...usage } : usage
}

export class Costs {
  /** The latest response with each id. */
  readonly #counted = new Recent<string, Counted>()

  readonly #chapters: Chapters | undefined

  constructor(chapters?: Chapters) {
    this.#chapters = chapters
  }

  nextChapter(): void {
    for (const id of this.#counted.nextChapter()) this.#chapters?.forgotten.add(id)
  }

  /** What these lines add. They may be more of the last response, or one that is written again. */
  of(lines: TranscriptLine[], continues: boolean): Cost {
    const first = lines[0]!.parsed
    const counts = responseUsage(lines)
    const usage = withLineCost(decodeUsage(counts), lines)
    // The blocks of an answer say why an attempt before a fallback was declined, and so whether it is billed.
    const blocks = (): Fields[] => lines.flatMap(({ parsed }) => blocksIn(parsed.message?.content))
    const side = counts?.iterations?.length ? sideUsageOf(counts, blocks()) : []
    const earlier = this.#counted.get(messageId(first))
    if (!earlier && this.#chapters?.forgotten.has(messageId(first))) this.#chapters.lacks()
    const counted = earlier && (continues || isRepeat(earlier, first)) ? earlier : undefined
    const outputTokens = Math.max(usage?.outputTokens ?? -1, counted?.outputTokens ?? -1)
    const costUsd = Math.max(usage?.costUsd ?? 0, counted?.costUsd ?? 0)
    this.#counted.set(messageId(first), {
      first,
      outputTokens,
      costUsd,
      hasSide: side.length > 0 || counted?.hasSide === true,
    })
    const isRepeated = counted !== undefined && !continues
    if (!counted || counted.outputTokens < 0)
      return { usage, side, isRepeated, isIdReused: earlier !== undefined && !counted }
    return {
      usage:
        usage &&
        usageFrom({
          inputTokens: 0,
          outputTokens: outputTokens - counted.outputTokens,
          serviceTier: usage.serviceTier,
          costUsd: costUsd - counted.costUsd,
        }),
      side: counted.hasSide ? [] : side,
      isRepeated,
      isIdReused: false,
    }
  }
}

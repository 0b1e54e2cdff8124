// Cuts a long tool output as Codex does when it enters the history. The rollout has the whole of it.
import { isObject } from '../../model/json.ts'

/** Codex counts this many bytes as a token. */
export const BYTES_PER_TOKEN = 4

const tokensIn = (bytes: number): number => Math.ceil(bytes / BYTES_PER_TOKEN)

/** Keeps half of the budget at each end, in whole characters. The wording here is what the model got. */
function cutText(text: string, tokens: number): string {
  const bytes = Buffer.from(text)
  const half = (tokens * BYTES_PER_TOKEN) / 2
  if (bytes.length <= 2 * half) return text
  const isInside = (at: number): boolean => bytes[at]! >> 6 === 0b10
  let [head, tail] = [half, bytes.length - half]
  while (isInside(head)) head--
  while (isInside(tail)) tail++
  const note = `…${tokensIn(bytes.length - 2 * half)} tokens truncated…`
  return bytes.toString('utf8', 0, head) + note + bytes.toString('utf8', tail)
}

/** The parts of a list share the budget, first come first served. */
export function cutOutput(output: unknown, tokens: number): unknown {
  if (!Array.isArray(output)) return typeof output === 'string' ? cutText(output, tokens) : output
  let left = tokens
  let omitted = 0
  const parts = output.flatMap((part: unknown) => {
    if (!isObject(part) || part.type !== 'input_text' || typeof part.text !== 'string') return [part]
    const { text } = part
    if (text && left <= 0) omitted++
    if (!text || left <= 0) return []
    const kept = cutText(text, left)
    left -= tokensIn(Buffer.byteLength(text))
    return [{ ...part, text: kept }]
  })
  return omitted > 0 ? [...parts, { type: 'input_text', text: `[omitted ${omitted} text items ...]` }] : parts
}

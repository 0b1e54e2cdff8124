// Translates an answer on its way to the agent. A value may be split over any number of a stream's events.
import { addTo, asObject, asText, type Fields, isObject } from '../model/json.ts'
import type { Translation } from './translation.ts'
import { idsIn, type Variation } from './variation.ts'

/** A provider refuses signed thinking whose text has changed, and a run that goes live sends it back. */
export const SIGNED = /^(thinking|signature|thoughtSignature|encrypted_content)$/

type Slot = [holder: Fields, key: string]

/** In every format, the pieces of one text stand at one path, in events of one type and with the same indexes. */
function addSlots(value: object, lane: string, lanes: Map<string, Slot[]>): void {
  const indexes = Object.entries(value).filter(([key]) => /(^|_)index$/.test(key))
  const prefix = lane + indexes.map(([, index]) => ` ${String(index)}`).join('')
  for (const [key, field] of Object.entries(value)) {
    if (typeof field === 'string' && !SIGNED.test(key)) addTo(lanes, `${prefix}.${key}`, [value as Fields, key])
    if (typeof field !== 'object' || field === null) continue
    const hasOwnIndex = Array.isArray(value) && isObject(field) && 'index' in field
    addSlots(field, hasOwnIndex ? prefix : `${prefix}.${key}`, lanes)
  }
}

/** A copy. A tool's input may have paths for keys. */
function withKeys(value: unknown, translate: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => withKeys(item, translate))
  if (!isObject(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [translate(key), withKeys(field, translate)]))
}

/** A replacement goes into the piece where its match starts, so the stream keeps its events. */
function replaceInPieces(pieces: string[], pattern: RegExp, replace: (found: string) => string): string[] {
  const whole = pieces.join('')
  const matches = [...whole.matchAll(pattern)].filter(([found]) => replace(found) !== found)
  let end = 0
  let done = 0
  return pieces.map((piece) => {
    let text = ''
    end += piece.length
    while (matches[0] && matches[0].index < end) {
      const { index, 0: found } = matches.shift()!
      text += whole.slice(done, index) + replace(found)
      done = index + found.length
    }
    text += whole.slice(done, Math.max(end, done))
    done = Math.max(end, done)
    return text
  })
}

/** `values` are the events of one stream, or one whole body. An id in them is not the agent's, so it must come back as it is. */
export function translateAnswer<T>(values: T[], translation: Translation, variation: Variation): T[] {
  const pattern = translation.answerPattern()
  const translateKey = (text: string): string => text.replace(pattern, (found) => translation.answerFor(found, false))
  const holders = values.map((value) => ({ value: withKeys(value, translateKey) as T }))
  const lanes = new Map<string, Slot[]>()
  for (const holder of holders) addSlots(holder, asText(asObject(holder.value).type), lanes)
  for (const [lane, slots] of lanes) {
    const pieces = slots.map(([holder, key]) => asText(holder[key]))
    const given = /\.(call_)?id$/.test(lane) ? pieces : []
    for (const id of [...given, ...idsIn(pieces.join(''), variation)]) translation.ids.pair(id, id, 'text')
    const inJson = /\.(arguments|partial_json)$|_call_arguments\.delta\b/.test(lane)
    const translated = replaceInPieces(pieces, pattern, (found) => translation.answerFor(found, inJson))
    for (const [at, [holder, key]] of slots.entries()) holder[key] = translated[at]
  }
  return holders.map(({ value }) => value)
}

// A model's stream: its chunks, their packed form, and their pace in a playback.
import type { SessionEvent, StreamChunk } from './events.ts'
import { type Fields, isObject } from './json.ts'

/** The packed row type for each kind of delta. */
export const RUN_TYPES = {
  'text-delta': 'text-chunks',
  'reasoning-delta': 'reasoning-chunks',
  'tool-call-delta': 'tool-call-chunks',
} as const

export type Delta = Extract<StreamChunk, { type: keyof typeof RUN_TYPES }>

export interface TimedChunk {
  time: number
  chunk: StreamChunk
}

export function isRunType(type: unknown): boolean {
  return type === 'text-chunks' || type === 'reasoning-chunks' || type === 'tool-call-chunks'
}

/** Chooses events by what the start of their row tells. A packed row has the seq of its first delta. */
export type EventFilter = (row: { seq: number; type: string }) => boolean

/** Leaves out the stream, which is most of a log and shapes no request. */
export const notStream: EventFilter = ({ type }) =>
  type !== 'assistant/chunk' && type !== 'response/wire' && !isRunType(type)

export function deltaText(chunk: StreamChunk): string | undefined {
  const text = 'argumentsDelta' in chunk ? chunk.argumentsDelta : (chunk as Fields).text
  return typeof text === 'string' ? text : undefined
}

/** The members' texts, or undefined if this is no well-formed run. */
export function runTexts(type: string, run: Fields): string[] | undefined {
  const isCall = type === 'tool-call-chunks'
  const texts = isCall ? run.args : run.texts
  const { dt } = run
  if (!Array.isArray(texts) || !Array.isArray(dt) || dt.length !== texts.length - 1 || typeof run.index !== 'number')
    return undefined
  for (let member = 0; member < texts.length; member++) {
    if (typeof texts[member] !== 'string' || (member > 0 && !Number.isSafeInteger(dt[member - 1]))) return undefined
  }
  return !isCall || typeof run.id === 'string' ? texts : undefined
}

/** The deltas that a run stands for, or undefined if it is malformed. */
export function expandRun(type: string, firstTime: number, run: Fields): TimedChunk[] | undefined {
  const { index, id, name, dt } = run as { index: number; id: string; name?: string; dt: number[] }
  const delta = (text: string): Delta => {
    if (type === 'text-chunks') return { type: 'text-delta', index, text }
    if (type === 'reasoning-chunks') return { type: 'reasoning-delta', index, text }
    return { type: 'tool-call-delta', index, id, ...(name !== undefined && { name }), argumentsDelta: text }
  }
  let time = firstTime
  return runTexts(type, run)?.map((text, member) => {
    if (member > 0) time += dt[member - 1]!
    return { time, chunk: Object.freeze(delta(text)) }
  })
}

/** The stream that an event carries: its one chunk, or the whole stream that an imported event holds in `data`. */
export function chunksOf(event: SessionEvent): TimedChunk[] {
  if (event.type === 'assistant/chunk') return [{ time: event.time, chunk: event.data.chunk }]
  const stream: unknown = isObject(event.data) && (event.data as Fields).stream
  if (!Array.isArray(stream)) return []
  return stream.filter(isObject).flatMap((entry) => {
    const time = entry.time ?? entry.time0
    const at = typeof time === 'number' ? time : event.time
    if (isRunType(entry.type)) return expandRun(entry.type as string, at, entry) ?? []
    return isObject(entry.chunk) ? [{ time: at, chunk: entry.chunk as StreamChunk }] : []
  })
}

export const LONGEST_PAUSE_MS = 1500

/** How long a playback waits between two moments of a log. Long idle gaps are shortened, and time may step backwards. */
export function pauseMs(from: number | undefined, to: number, speed: number): number {
  return Math.min(Math.max(to - (from ?? to), 0), LONGEST_PAUSE_MS) / speed
}

// What a recording keeps of the bytes that went over the wire.
import type { JsonPath } from './json.ts'

export type ProviderFormat = 'openai' | 'anthropic' | 'responses' | 'gemini'

/** JSON in which strings that start with `$` stand for values that the log holds elsewhere. */
export type Template = unknown

/** How one message stood in a request: as items of the list, or as more content of the item before it. */
export type WireShape = { items: Template[] } | { content: Template[] }

/** How an answer goes back to the provider that gave it, where its content does not say all of that. */
export interface AnswerWire {
  format: ProviderFormat
  items: Template[]
}

/** What one recorded attempt adds to the header and the surface to give the body that was sent. */
export interface SentWire {
  /** The shapes that are new or changed. Each holds until the next one for that seq. */
  shapes?: [seq: number, shape: WireShape][]
  /** Values that move from call to call, such as cache marks, with their places in the body. */
  marks?: [path: JsonPath, value: unknown][]
  /** What else the provider was told: the query, beta headers, and whole numbers too long for a double. */
  extras?: Record<string, string>
}

/** A response as it came, for replay. */
export interface ResponseWire {
  /** Absent if no response came. */
  status?: number
  headers?: Record<string, string>
  /** One of these three, or none: a JSON body, another body, or server-sent events. */
  body?: Template
  text?: string
  stream?: {
    shapes: { event?: string; data?: Template; text?: string }[]
    frames: [shape: number, ...values: unknown[]][]
  }
  /** Set if it did not end by itself: the client gave up, or the connection broke. */
  cut?: 'aborted' | 'broken'
}

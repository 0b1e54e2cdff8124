// The methods that the page may call on the server, and the check of their arguments.
import * as v from 'valibot'
import { DslError } from '../model/errors.ts'
import { tryParseJson } from '../model/json.ts'
import { type BlobRef, isBlobRef } from '../model/messages.ts'
import type { StoreQueries } from './store-queries.ts'

const session = v.string()
const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0))
/** The position before the first event is -1. */
const seq = v.pipe(v.number(), v.safeInteger(), v.minValue(-1))
const words = v.pipe(v.array(v.pipe(v.string(), v.nonEmpty())), v.nonEmpty())
const text = v.optional(v.string())
const selection = v.object({ since: text, until: text, project: text, agent: text })

const ARGUMENTS: Record<keyof StoreQueries, v.TupleItems> = {
  sessions: [],
  location: [],
  idsStartingWith: [v.string()],
  selected: [selection],
  spending: [selection],
  uncounted: [session],
  searchSessions: [v.array(v.object({ id: session, from: count, to: seq })), words],
  nodes: [session, count, v.nullish(count)],
  subagents: [session],
  details: [session, v.array(count)],
  settings: [session, seq],
  seen: [session, seq, v.boolean()],
  compaction: [session, count],
  search: [session, words],
  beats: [session, count],
  streamed: [session, seq],
  blob: [session, v.custom<BlobRef>(isBlobRef, 'Expected a reference to a blob')],
  cost: [session],
  compare: [session, session],
  changes: [session],
  hunks: [v.object({ session, seq: v.optional(seq), other: v.optional(session) }), v.string()],
  findings: [session],
  boundary: [session, seq],
  fork: [session, seq, v.string()],
  discardFork: [session],
  rewind: [session, seq],
  undo: [session, count],
}

export function malformed(problem: string): DslError {
  return new DslError('USAGE', `the request is malformed: ${problem}`, {
    remedy: 'Reload the page at the address that "dsl view" printed.',
  })
}

/** Returns the arguments in a request's body. Throws unless they are those of a method. */
export function argumentsFor(method: string, body: string): unknown[] {
  if (!Object.hasOwn(ARGUMENTS, method)) throw malformed('there is no such method')
  const given = tryParseJson(body)
  if (!Array.isArray(given)) throw malformed('its body is not a JSON array')
  const { success, output, issues } = v.safeParse(v.tuple(ARGUMENTS[method as keyof StoreQueries]), given)
  if (success) return output
  throw malformed(`argument ${Number(issues[0].path![0].key) + 1} of ${method}. ${issues[0].message}`)
}

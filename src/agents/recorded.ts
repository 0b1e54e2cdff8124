// Reads the surroundings that a log has, and with them what its agent varies.
import * as v from 'valibot'
import { USUAL, type Variation } from '../matching/variation.ts'
import { DslError } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import { agentNamed } from './agents.ts'

/** No path is longer, and each value goes into a pattern. */
const word = v.pipe(v.string(), v.maxLength(4096))
const text = v.optional(word)

const Stored = v.object({
  take: v.string(),
  cwd: word,
  repository: text,
  link: text,
  home: word,
  tmp: word,
  date: v.string(),
  agent: text,
  agentDir: text,
  configDir: text,
  agentTmp: text,
  version: text,
  shell: text,
  thread: text,
  keys: v.optional(v.array(v.string())),
  model: text,
})

export function environmentIn({ seq, data }: SessionEvent<'recording/surroundings'>): RecordedEnvironment {
  const { success, output } = v.safeParse(Stored, data)
  if (success) return output
  throw new DslError('INVALID_EVENT', 'invalid recording/surroundings', { seq, remedy: 'Record the run again.' })
}

export function variationOf(agent: string | undefined): Variation {
  return agentNamed(agent)?.variation ?? USUAL
}

// What dsl knows of writing one agent's own session file, and of starting the agent on it.
import type { Fields } from '../model/json.ts'
import type { ContentBlock, Message } from '../model/messages.ts'
import type { BlobReader } from '../providers/provider.ts'
import type { Agent, Machine, Original } from './agent.ts'
import type { LineImporter } from './line-importer.ts'

/** A file that is about to be written. Whatever is no part of the conversation comes from `machine`, and never from a log. */
export interface Target {
  id: string
  now: number
  machine: Machine
  /** The agent is to start in a terminal. Otherwise it runs a prompt, or the retry, and exits. */
  isInteractive: boolean
}

export interface KeptLine {
  nth: number
  line: Fields
}

export interface Timed {
  message: Message
  time: number
}

/** A conversation that any provider accepts, and that has only what the writer `keeps`. */
export interface History {
  messages: Timed[]
  readBlob: BlobReader
}

export interface Start {
  prompt?: string
  /** The model is to answer the history as it stands. */
  retries: boolean
  /** There is no history. */
  isEmpty: boolean
  /** The path of a file that is shipped in `bin/`. */
  shipped(name: string): string
}

export interface Launch {
  args: string[]
  env?: Record<string, string>
  /** Where what it prints is not for people: the answer or the error in that. */
  gistOf?(output: string): string
  /** What the user should know of this way to start. */
  note?: string
}

export interface Writer {
  /** Reads what this writes. */
  importer: LineImporter
  title: string
  newId(now: number): string
  /** Whether it has a place for a block that is no text and no call. */
  keeps(block: ContentBlock, message: Message, target: Target): boolean
  /** What else its lines have no field for, if the history has any. */
  lacks?(messages: readonly Message[]): string | undefined
  rebuilt(history: History, target: Target): Fields[]
  /** On a resume it drops an answer whose calls have no results. A rebuilt history answers them. */
  dropsOpenCalls?: true
  /** Its own lines under the new id, without what would set up the agent. None, if they cannot serve. */
  own?(lines: KeptLine[], target: Target): Fields[]
}

/** A writer whose agent dsl can start on the file. */
export interface Resumer extends Writer {
  agent: Agent
  /** Where its model calls would go from this machine, as `destinationOf` names it. Undefined if that is in doubt. */
  destination(machine: Machine): string | undefined
  /** The options that give a new worktree the trust of the user's checkout, where the agent does not see to that itself. */
  trustOptions?(machine: Machine, original: Original): string[]
  path(target: Target): string
  launch(target: Target, start: Start): Launch
  /** Where the files of its subagents may lie. `ids` are theirs. */
  subagentPaths(target: Target, ids: string[]): string[]
}

/** A time that a log has scrubbed or damaged must still be one that the agent can read. */
export function stamp(time: number): string {
  return new Date(time >= 0 && time < 253e12 ? time : 0).toISOString()
}

/** A version 7 UUID, which starts with its time. */
export function timedUuid(now: number): string {
  return now.toString(16).padStart(12, '0').replace(/^.{8}/, '$&-') + `-7${crypto.randomUUID().slice(15)}`
}

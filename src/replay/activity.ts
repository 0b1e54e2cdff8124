// Follows what a recorded agent's tools do between two snapshots: when they run, and which paths and refs they name.
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { type Action, actionOf } from '../actions/action.ts'
import { outcomeOf } from '../actions/outcome.ts'
import { type Message, textOf, type ToolCall, toolCallsOf } from '../model/messages.ts'
import { withoutNotes } from '../trajectory/typed-text.ts'
import type { Activity } from '../workspace/capture.ts'
import type { Conversation } from './conversation.ts'

/** A file system stamps a file with a coarse clock, which may lag this far behind the one that times the tools. */
const CLOCK_LAG_MS = 20

/** These print a file's name, and do not read the file. */
const ONLY_PRINTS = /^(echo|printf)$/

const runsGit = ({ commands }: Action): boolean => commands.some(({ words }) => words[0] === 'git')

export class ActivityTracker {
  readonly #root: string
  readonly #cwd: string
  /** The seq of the last message of each conversation that has been read. */
  readonly #readThrough = new Map<Conversation, number>()
  readonly #calls = new Map<string, ToolCall>()
  #paths = new Set<string>()
  #git = { commands: '', output: '' }
  #hasBackground = false

  /** `root` is the top of the checkout, and `cwd` is where the agent started. */
  constructor(root: string, cwd: string) {
    this.#root = root
    this.#cwd = cwd
  }

  /** Returns what has happened since the last call. */
  take(conversations: readonly Conversation[]): Activity {
    for (const conversation of conversations) {
      const from = this.#readThrough.get(conversation) ?? -1
      const fresh = conversation.fold.surface.nodes.filter(({ seq }) => seq > from)
      for (const { message } of fresh) this.#read(message)
      this.#readThrough.set(conversation, Math.max(from, ...fresh.map(({ seq }) => seq)))
    }
    const starts = conversations.flatMap(({ toolsSince }) => toolsSince ?? [])
    // A command in the background may write at any time, so within a turn no change can be put down to the person.
    const toolsSince = this.#hasBackground ? 0 : Math.min(...starts) - CLOCK_LAG_MS
    const activity = {
      toolsSince: starts.length > 0 ? toolsSince : undefined,
      paths: this.#paths,
      git: this.#git,
    }
    this.#paths = new Set()
    this.#git = { commands: '', output: '' }
    return activity
  }

  /** A path in a result is not named by the run: `ls` and `git status` list every private file. */
  #read(message: Message): void {
    // The notes that an agent adds to a prompt, each in a block of its own, may hold its `git status`.
    const typed = message.role === 'user' ? message.content.map((block) => withoutNotes([block])).join(' ') : ''
    for (const word of typed.split(/[\s@`'"()]+/)) this.#name(word.replace(/[.,;:!?]+$/, ''))
    for (const call of toolCallsOf(message)) this.#readCall(call)
    const call = message.role === 'tool' && this.#calls.get(message.toolCallId)
    if (!call) return
    this.#calls.delete(call.id)
    const { output, isRunning } = outcomeOf(call, { text: textOf(message.content), isError: message.isError })
    this.#hasBackground ||= isRunning
    if (runsGit(actionOf(call))) this.#git.output += `${output}\n`
  }

  #readCall(call: ToolCall): void {
    const action = actionOf(call)
    this.#calls.set(call.id, call)
    for (const path of [...action.reads, ...action.edits]) this.#name(path)
    for (const { words, dir } of action.commands.filter(({ words: [program] }) => !ONLY_PRINTS.test(program ?? '')))
      for (const word of words) this.#name(word.replace(/^--?\w[\w-]*=/, ''), dir)
    if (runsGit(action)) this.#git.commands += `${action.subject}\n`
  }

  #name(path: string, dir = '.'): void {
    const inCheckout = relative(this.#root, resolve(this.#cwd, dir, path))
    if (path.length < 4096 && !isAbsolute(inCheckout)) this.#paths.add(inCheckout.replaceAll(sep, '/'))
  }
}

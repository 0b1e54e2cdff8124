// Builds the rows of a log. What is a step, a model call, a tool run or a compaction, the trajectory says.
import type { Call } from '../actions/action.ts'
import { failureGist, failureOf, NO_REASON } from '../fold/failure.ts'
import { gistOf } from '../fold/gist.ts'
import { isMadeUpResult } from '../fold/closers.ts'
import { isMessageEvent, type LoggedMessage, messageOf, type SessionEvent } from '../model/events.ts'
import { asObject, asText, sameJson } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import { isCoreType } from '../model/shapes.ts'
import { Ledger } from '../trajectory/ledger.ts'
import { markOf } from '../trajectory/marks.ts'
import { type Attempt, knownTime, type Step, stepTotals, type ToolRun } from '../trajectory/parts.ts'
import { type ReadEvents, StepCalls } from '../trajectory/step-calls.ts'
import { FAILED } from '../trajectory/tool-errors.ts'
import { typedText } from '../trajectory/typed-text.ts'
import {
  argumentsGist,
  blockPreview,
  type Figures,
  isSpeech,
  isSummary,
  providersCall,
  messagePreview,
  type NodeKind,
  previewOf,
  type TreeNode,
} from './nodes.ts'
import { callPreview, resultPreview } from './tool-text.ts'

type Live = Figures & Pick<TreeNode, 'before'>

/** A response's tokens may be counted a few rows after its step has ended. */
const LATE_ROWS = 50

/** A snapshot is logged in the step after the one that changed the files, where its row would mislead. */
const RECORDERS_NOTES = new Set(['workspace/snapshot', 'recording/setup', 'recording/surroundings'])

function ofStep(step: Step): Live {
  const { ms, modelMs, usage, inheritedUsage } = stepTotals(step)
  const before = step.attempts[0]?.requestSeq ?? step.requestSeq
  return { ms, modelMs, usage: usage ?? inheritedUsage, model: step.attempts.at(-1)?.model, before }
}

function ofAttempt({ ms, usage, inheritedUsage, model, requestSeq }: Attempt): Live {
  return { ms, usage: usage ?? inheritedUsage, model, before: requestSeq }
}

function sourceOf({ source }: Message): string {
  return asText(source.kind === 'model' ? source.model : source.plugin) || source.kind
}

export function kindOf({ role, source }: Message): NodeKind {
  if (role === 'system' || role === 'developer') return 'system'
  return role === 'user' && source.kind === 'user' ? 'user' : 'context'
}

/** Turns, steps and events as a tree, over all branches, built as the events come. */
export class Tree {
  readonly #isImport: boolean
  readonly #nodes: TreeNode[] = []
  readonly #ledger = new Ledger()
  readonly #stepCalls = new StepCalls()
  readonly #steps = new Map<TreeNode, Step>()
  readonly #attempts = new Map<TreeNode, Attempt>()
  readonly #rewinds = new Set<number>()
  #turn: TreeNode | undefined
  #step: TreeNode | undefined
  #stepIndex = 0
  /** The rows of the calls that await a result. */
  readonly #calls = new Map<ToolRun, TreeNode>()
  #held: LoggedMessage[] = []
  #failure: TreeNode | undefined

  constructor(isImport: boolean) {
    this.#isImport = isImport
  }

  /** How many nodes no later event will change. */
  get settled(): number {
    return this.#step ? this.#stepIndex : Math.max(this.#stepIndex, this.#nodes.length - LATE_ROWS)
  }

  slice(from: number, to?: number): TreeNode[] {
    return this.#nodes.slice(from, to).map((node) => {
      const [step, attempt] = [this.#steps.get(node), this.#attempts.get(node)]
      return { ...node, ...(step && ofStep(step)), ...(attempt && ofAttempt(attempt)) }
    })
  }

  /** By seq, the figures of the active path's steps where they are not those of their rows: a rewind went into them. */
  revisions(active: readonly Step[]): [seq: number, figures: Figures][] {
    const shown = new Map([...this.#steps.values()].map((step) => [step.startSeq, ofStep(step)]))
    const current = active.map((step): [number, Figures] => [step.startSeq, ofStep(step)])
    return current.filter(([seq, figures]) => !sameJson(figures, shown.get(seq)))
  }

  /** `read` gives earlier events, for a result whose call lies before a rewind. */
  take(event: SessionEvent, read: ReadEvents): void {
    if (['turn/start', 'turn/end', 'step/start', 'session/rewind'].includes(event.type)) this.#step = undefined
    if (this.#step) this.#step.endSeq = event.seq
    this.#stepCalls.take(event)
    const mark = markOf(event, { callOf: (result) => this.#stepCalls.callOf(result, read) })
    const expenses = mark ? this.#ledger.take(mark) : []
    const attempt = expenses.find((expense) => expense.kind === 'attempt')?.attempt
    const run = expenses.find((expense) => expense.kind === 'tool')?.run
    if (mark?.kind === 'compaction') this.#takeCompaction(event)
    else if (!isMessageEvent(event)) this.#takeOther(event, attempt)
    else if (event.surfaceOp === 'hold') this.#held.push(event)
    else if (attempt) this.#takeAnswer(event, attempt)
    else if (run) this.#takeResult(event, run, read)
    else this.#takeSaid(event)
  }

  #takeSaid(event: LoggedMessage): void {
    const message = messageOf(event)
    const kind = kindOf(message)
    // An agent may put its notes before what the person typed.
    const text = messagePreview(message)
    const typed = kind === 'user' && typedText(message.content)
    this.#add(event, kind, sourceOf(message), typed && !text.startsWith(typed) ? typed : text, { isMessage: true })
  }

  #takeCompaction(event: SessionEvent): void {
    const summary = isMessageEvent(event) ? event : this.#held.findLast((held) => isSummary(messageOf(held)))
    const text = summary ? messagePreview(messageOf(summary)) : 'No summary: messages were left out, or rearranged'
    this.#add(event, 'compaction', summary ? 'summary' : '', text, this.#takeHeld())
  }

  /** Held messages have no rows of their own. They belong to the event that puts them in the context. */
  #takeHeld(): Partial<TreeNode> {
    const shows = this.#held.splice(0).map(({ seq }) => seq)
    return shows.length > 0 ? { shows, before: shows[0]! - 1 } : {}
  }

  #takeAnswer(event: LoggedMessage, attempt: Attempt): void {
    const message = messageOf(event)
    const runs = this.#ledger.awaited.filter(({ answerSeq }) => answerSeq === event.seq)
    const add = (index: number, kind: NodeKind, text: string): TreeNode => {
      const node = this.#add(event, kind, sourceOf(message), text, { id: `${event.seq}.${index}`, isMessage: true })
      this.#attempts.set(node, attempt)
      return node
    }
    for (const [index, block] of message.content.entries()) {
      if (block.type === 'reasoning' || isSpeech(block)) {
        add(index, block.type === 'reasoning' ? 'reasoning' : 'assistant', blockPreview(block))
        continue
      }
      const [name, json] = block.type === 'tool-call' ? [block.name, block.arguments] : providersCall(block)
      const { text, lines } = block.type === 'tool-call' ? callPreview(block) : { text: argumentsGist(json) }
      const more = {
        lines,
        id: `${event.seq}.${index}`,
        isMessage: true,
        before: attempt.requestSeq,
        time: undefined,
      } as const
      const call = this.#add(event, 'tool', name, text, more)
      if (block.type === 'tool-call' && runs.length > 0) this.#calls.set(runs.shift()!, call)
    }
    const failure = failureOf(event)
    const finish = asText(asObject(event.data).finish)
    if (failure !== undefined) this.#failure = add(message.content.length, 'error', failure)
    else if (message.content.length === 0) add(0, 'assistant', `(an empty answer${finish && `: ${finish}`})`)
  }

  /** After a rewind the run is traced anew, and gets another row: the first one shows the branch that was left. */
  #callOf(event: SessionEvent, run: ToolRun, logged: Call | undefined): TreeNode {
    if (!this.#calls.has(run)) {
      const { text, lines } = logged ? callPreview(logged) : { text: '' }
      this.#calls.set(run, this.#add(event, 'tool', run.name ?? 'unknown tool', text, { lines }))
    }
    return this.#calls.get(run)!
  }

  #takeResult(event: LoggedMessage, run: ToolRun, read: ReadEvents): void {
    const logged = event.type === 'tool/result' ? this.#stepCalls.callOf(event, read) : undefined
    const call = this.#callOf(event, run, logged)
    call.result = {
      seq: event.seq,
      text: resultPreview(logged, messageOf(event)),
      isError: run.error === FAILED || undefined,
    }
    call.endSeq = event.seq
    call.ms = run.ms
    if (isMadeUpResult(run.error)) call.time = run.startedAt
    this.#calls.delete(run)
  }

  #takeOther(event: SessionEvent, attempt: Attempt | undefined): void {
    switch (event.type) {
      case 'turn/start':
        this.#turn = this.#failure = undefined
        this.#turn = this.#add(event, 'turn', `Turn ${event.data.turn}`, '')
        return
      case 'turn/end':
        return this.#takeTurnEnd(event)
      case 'step/start':
        this.#stepIndex = this.#nodes.length
        this.#step = this.#add(event, 'step', `Step ${event.data.turn}.${event.data.step}`, '')
        this.#steps.set(this.#step, this.#ledger.step!)
        return
      case 'step/end':
        this.#step = undefined
        return
      case 'tool/call': {
        const run = this.#ledger.awaited.find(({ callSeq }) => callSeq === event.seq)!
        const call = this.#callOf(event, run, {
          name: asText(event.data.name),
          arguments: asText(event.data.arguments),
        })
        Object.assign(call, { callSeq: event.seq, time: run.startedAt })
        return
      }
      case 'agent/subagent-spawned':
        this.#add(event, 'subagent', event.data.session, '')
        return
      case 'session/rewind':
        return this.#takeRewind(event)
      case 'surface/set':
        this.#add(event, 'event', event.type, gistOf(event), { ...this.#takeHeld(), isBookkeeping: true })
        return
      case 'request/header':
        this.#add(event, 'system', event.type, gistOf(event))
        return
      case 'session/gap':
        // A lost stretch has one event for each seq.
        if (this.#nodes.at(-1)?.text !== previewOf(event.data.reason))
          this.#add(event, 'gap', event.type, event.data.reason)
        return
      case 'request/sent':
      case 'agent/subagent-joined':
        return
    }
    const failure = failureOf(event)
    if (failure === undefined) {
      const isAgentsLine = this.#isImport && event.ignorable && !isCoreType(event.type)
      const isBookkeeping = isAgentsLine || RECORDERS_NOTES.has(event.type) || undefined
      this.#add(event, 'event', event.type, gistOf(event), { isBookkeeping })
      return
    }
    this.#failure = this.#add(event, 'error', attempt?.model ?? event.type, failure)
    if (attempt) this.#attempts.set(this.#failure, attempt)
  }

  #takeTurnEnd(event: SessionEvent<'turn/end'>): void {
    const { turn, reason } = event.data
    const own = failureOf(event)
    const cause = own === undefined ? this.#failure : undefined
    const source = `Turn ${turn} ended`
    if (reason.kind === 'error')
      this.#add(event, 'error', source, own ?? cause?.text ?? NO_REASON, { shows: cause && [cause.seq] })
    else if (reason.kind !== 'completed') this.#add(event, 'event', source, reason.kind)
    this.#turn = undefined
  }

  #takeRewind(event: SessionEvent<'session/rewind'>): void {
    const { to } = event.data
    const isUndo = this.#rewinds.has(to + 1) || undefined
    this.#rewinds.add(event.seq)
    this.#turn = this.#failure = undefined
    this.#held = []
    const target = to < 0 ? 'to the start' : `to seq ${to}`
    this.#add(event, 'rewind', event.type, isUndo ? `undoes the rewind at seq ${to + 1}` : target, { isUndo })
  }

  #add(
    { seq, type, time }: SessionEvent,
    kind: NodeKind,
    source: string,
    text: string,
    more?: Partial<TreeNode>,
  ): TreeNode {
    const parent = (this.#step ?? this.#turn)?.id
    const node = {
      id: String(seq),
      kind,
      type,
      seq,
      endSeq: seq,
      time: knownTime(time),
      parent,
      source,
      text: previewOf(kind === 'error' ? failureGist(text) : text),
      ...more,
    }
    this.#nodes.push(node)
    return node
  }
}

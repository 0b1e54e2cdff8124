// A fold as the cache keeps it.
import { type LoggedMessage, MESSAGE_ROLES, messageDraft, type SessionEvent } from '../model/events.ts'
import type { Message } from '../model/messages.ts'
import type { WireShape } from '../model/wire.ts'
import { type Facts, Fold } from './fold.ts'
import { editedNode, nodeOf, Surface, type SurfaceNode } from './surface.ts'
import { nextTurnState } from './turns.ts'

type SavedNode = [seq: number, editSeq?: number, shapeSeq?: number]

const NONE = -1

/** A fold with seqs in the place of events, so that a cache never supplies content. */
export interface SavedFold {
  facts: Facts
  nodes: SavedNode[]
  held: SavedNode[]
  header?: number
  sent?: number
  recorded?: [header: number, sent: number]
  /** Answers, calls and results of the open step that `facts` does not count yet. */
  unsettled?: number[]
}

export function saveFold({ facts, surface, header, sent, recorded }: Fold): SavedFold {
  const save = ({ seq, editSeq = NONE, shapeSeq = NONE }: SurfaceNode): SavedNode =>
    editSeq === NONE && shapeSeq === NONE ? [seq] : [seq, editSeq, shapeSeq]
  return {
    facts,
    nodes: surface.nodes.map(save),
    held: surface.held.map(save),
    header: header?.seq,
    sent: sent?.seq,
    recorded: recorded && [recorded.header.seq, recorded.sent.seq],
  }
}

function rebuilt(saved: SavedFold, nodeFor: (node: SavedNode) => SurfaceNode, eventAt: (seq: number) => unknown): Fold {
  const [header, sent, recordedHeader, recordedSent] = [saved.header, saved.sent, ...(saved.recorded ?? [])].map(
    (seq) => (seq === undefined ? undefined : eventAt(seq)),
  )
  return Object.assign(new Fold(), {
    facts: saved.facts,
    surface: new Surface(saved.nodes.map(nodeFor), saved.held.map(nodeFor)),
    header,
    sent,
    recorded: saved.recorded && { header: recordedHeader, sent: recordedSent },
  })
}

export function restoreFold(saved: SavedFold, read: (seqs: number[]) => Map<number, SessionEvent>): Fold {
  const { facts, nodes, held, header, sent, recorded = [], unsettled = [] } = saved
  const seqs = [header, sent, ...recorded, ...unsettled, ...nodes.flat(), ...held.flat()]
  const events = read([...new Set(seqs)].filter((seq): seq is number => seq !== undefined && seq !== NONE))
  const shapes = new Map<string, WireShape>()
  for (const event of events.values()) {
    if (event.type === 'request/sent')
      for (const [seq, shape] of event.data.wire?.shapes ?? []) shapes.set(`${event.seq} ${seq}`, shape)
  }
  const restore = ([seq, editSeq = NONE, shapeSeq = NONE]: SavedNode): SurfaceNode => {
    const logged = nodeOf(events.get(seq) as LoggedMessage)
    const edit = (events.get(editSeq) as SessionEvent<'surface/edit'> | undefined)?.data.edits.findLast(
      (one) => one.seq === seq,
    )
    const node = edit ? editedNode(logged, edit, editSeq) : logged
    return shapeSeq === NONE ? node : Object.freeze({ ...node, shape: shapes.get(`${shapeSeq} ${seq}`), shapeSeq })
  }
  const turns = unsettled.reduce((state, seq) => nextTurnState(state, events.get(seq)!), facts.turns)
  return rebuilt({ ...saved, facts: { ...facts, turns } }, restore, (seq) => events.get(seq))
}

const blankMessage = (role: Message['role']): object =>
  messageDraft({ id: '', role, toolCallId: '', content: [], source: { kind: '' } } as Message, { turn: 0, step: 0 })

/** An event with no content, for each type whose content a saved fold does not depend on. */
export const BLANKS = new Map(
  [...Object.values(MESSAGE_ROLES).map(blankMessage), { type: 'request/header', data: {} }].map((draft) => {
    const blank = { seq: NONE, ...draft } as SessionEvent
    return [blank.type as string, blank]
  }),
)

/** A fold that reads nothing, and is good only for taking more events and being saved again. */
export function blankFold(saved: SavedFold): Fold {
  const blank = nodeOf(BLANKS.get('user/message') as LoggedMessage)
  const nodeFor = ([seq, editSeq, shapeSeq]: SavedNode): SurfaceNode => ({ ...blank, seq, editSeq, shapeSeq })
  return rebuilt(saved, nodeFor, (seq) => ({ seq }))
}

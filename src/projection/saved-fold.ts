import type { MessageEvent, SessionEvent } from '../model/events.ts'
import { type Facts, Fold } from './fold.ts'
import { editedNode, nodeOf, Surface, type SurfaceNode } from './surface.ts'

type SavedNode = [seq: number, editSeq?: number]

/** A fold with seqs in the place of events, so that a cache never supplies content. */
export interface SavedFold {
  facts: Facts
  nodes: SavedNode[]
  held: SavedNode[]
  header?: number
  sent?: number
}

export function saveFold({ facts, surface, header, sent }: Fold): SavedFold {
  const save = ({ seq, editSeq }: SurfaceNode): SavedNode => (editSeq === undefined ? [seq] : [seq, editSeq])
  return { facts, nodes: surface.nodes.map(save), held: surface.held.map(save), header: header?.seq, sent: sent?.seq }
}

export function restoreFold(saved: SavedFold, read: (seqs: number[]) => Map<number, SessionEvent>): Fold {
  const seqs = [saved.header, saved.sent, ...saved.nodes.flat(), ...saved.held.flat()]
  const events = read(seqs.filter((seq) => seq !== undefined))
  const restore = ([seq, editSeq]: SavedNode): SurfaceNode => {
    const node = nodeOf(events.get(seq) as MessageEvent)
    if (editSeq === undefined) return node
    const { edits } = (events.get(editSeq) as SessionEvent<'surface/edit'>).data
    return editedNode(
      node,
      edits.findLast((edit) => edit.seq === seq)!,
      editSeq,
    )
  }
  const fold = new Fold()
  fold.facts = saved.facts
  fold.surface = new Surface(saved.nodes.map(restore), saved.held.map(restore))
  fold.header = events.get(saved.header ?? -1) as Fold['header']
  fold.sent = events.get(saved.sent ?? -1) as Fold['sent']
  return fold
}

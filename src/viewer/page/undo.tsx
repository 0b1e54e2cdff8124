// The bar that offers to undo a rewind.
import type { JSX } from 'preact'
import type { TreeNode } from '../nodes.ts'
import { store } from './api.ts'
import type { Intent } from './branching.tsx'
import { isOnPath, type Log } from './logs.ts'

/** The last rewind that is in force, unless the run has gone on from it. Once that is undone, the one before it is in force. */
function undoable(log: Log): TreeNode | undefined {
  const last = log.nodes.findLast(
    ({ kind, seq, isUndo }) => ['rewind', 'turn', 'step', 'user'].includes(kind) && !isUndo && isOnPath(log, seq),
  )
  return last?.kind === 'rewind' && last.seq >= log.firstOwnSeq ? last : undefined
}

export function Undo({ log, onBranch }: { log: Log; onBranch(intent: Intent): void }): JSX.Element | null {
  const rewind = store && log.done && undoable(log)
  if (!rewind) return null
  const intent = { action: 'undo', session: log.id, before: rewind.seq - 1, after: rewind.seq } as const
  return (
    <div class="toolbar notice">
      <span class="grow">
        {log.id} was rewound {rewind.text}. What it left behind is struck through.
      </span>
      <button onClick={() => onBranch(intent)}>Undo the rewind</button>
    </div>
  )
}

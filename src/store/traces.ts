// Traces the sessions of a store. A fork goes on from its parent's trace, so its cost does not grow with its depth.
import { catchUp, type StoreContext } from '../log/context.ts'
import { History, inheritedHistory, ownPieces, type Piece } from '../log/history.ts'
import { type Ancestor, findParent } from '../log/lineage.ts'
import { pieceMarks } from '../log/stored-snapshot.ts'
import type { MarksBySegment } from '../log/written-marks.ts'
import { DslError, rethrowUnlessSessionFault } from '../model/errors.ts'
import type { SessionMeta } from '../model/header.ts'
import { asText, defined, valueAt } from '../model/json.ts'
import { sessionDir } from '../storage/layout.ts'
import { loadSessionFiles, type SessionFiles } from '../storage/session-files.ts'
import { Ledger } from '../trajectory/ledger.ts'
import type { Mark } from '../trajectory/marks.ts'
import { chargedIn } from '../trajectory/parts.ts'
import type { Expense } from '../trajectory/tracer.ts'
import { addTokens, NO_TOKENS, type Tokens } from '../trajectory/usage.ts'
import { projectName } from './projects.ts'

/** Where a session ran, if an import or a recording says. A fork has its parent's. */
export interface Provenance {
  /** The agent's working directory. */
  project?: string
  /** `claude-code`, `codex`, `pi`, `opencode` or `dsh`. */
  agent?: string
}

/** @internal A session's own marks, and what they come to. */
export interface Trace {
  marks: Mark[]
  expenses: Expense[]
  ledger: Ledger
  /** What its ancestors paid for the part that it inherits. */
  inheritedUsage: Tokens
  provenance: Provenance
}

/** @internal */
export interface Opened {
  files: SessionFiles
  pieces: Piece[]
  parent?: Ancestor
}

/** @internal */
export function provenanceOf({ import: origin }: SessionMeta, marks: readonly Mark[]): Provenance {
  const recorded = marks.find((mark) => mark.kind === 'surroundings')
  const agent = origin?.format === 'dsl' ? undefined : origin?.format
  return defined({
    project: projectName(asText(origin?.cwd ?? valueAt(origin, ['header', 'cwd']) ?? recorded?.cwd)) || undefined,
    agent: asText(agent ?? recorded?.agent).replace(/^claude$/, 'claude-code') || undefined,
  })
}

function traceOn(meta: SessionMeta, marks: Mark[], parent?: Trace, boundary = -1): Trace {
  const ledger = new Ledger(parent && { ledger: parent.ledger, boundary })
  const paid = parent && chargedIn(parent.marks.filter(({ seq }) => seq <= boundary)).usage
  return {
    marks,
    expenses: marks.flatMap((mark) => ledger.take(mark)),
    ledger,
    inheritedUsage: addTokens(parent?.inheritedUsage ?? NO_TOKENS, paid),
    provenance: { ...parent?.provenance, ...provenanceOf(meta, marks) },
  }
}

/** @internal */
export class Traces {
  readonly #context: StoreContext
  readonly #ofParents = new Map<string, Trace>()

  constructor(context: StoreContext) {
    this.#context = context
  }

  open(id: string): Opened {
    catchUp(this.#context, id)
    const files = loadSessionFiles(sessionDir(this.#context.volume, id))
    const { fork } = files.manifest
    return { files, pieces: ownPieces(files), parent: fork && findParent(files, fork) }
  }

  /** `atHand` are marks that need not be read. */
  of(session: Opened, atHand?: MarksBySegment): Trace {
    const { header, fork } = session.files.manifest
    return traceOn(header.meta, this.#ownMarks(session, atHand), fork && this.#inheritedBy(session), fork?.boundary)
  }

  #inheritedBy({ files, parent }: Opened): Trace {
    try {
      return this.#ofParent(parent!.id)
    } catch (error) {
      rethrowUnlessSessionFault(error)
      // An ancestor is damaged, which the part that the fork inherits need not be.
      const history = inheritedHistory(files)
      return traceOn(parent!.manifest.header.meta, this.#marksOf(history, history.pieces))
    }
  }

  /** A loop, since forks can be nested deeper than the stack allows. */
  #ofParent(id: string): Trace {
    const untraced = new Map<string, Opened>()
    for (let next: string | undefined = id; next && !this.#ofParents.has(next); next = untraced.get(next)!.parent?.id) {
      if (untraced.has(next)) throw new DslError('DAMAGED', 'the fork entries form a cycle')
      untraced.set(next, this.open(next))
    }
    for (const [one, session] of [...untraced].toReversed()) {
      const { files, parent } = session
      const { header, fork } = files.manifest
      this.#ofParents.set(
        one,
        traceOn(header.meta, this.#ownMarks(session), this.#ofParents.get(parent?.id ?? ''), fork?.boundary),
      )
    }
    return this.#ofParents.get(id)!
  }

  #ownMarks({ files, pieces }: Opened, atHand?: MarksBySegment): Mark[] {
    return this.#marksOf(new History(files), pieces, atHand)
  }

  #marksOf(history: History, pieces: Piece[], atHand?: MarksBySegment): Mark[] {
    return pieces.flatMap((piece) => atHand?.get(piece.firstSeq) ?? pieceMarks(history, piece, this.#context.cache))
  }
}

// A summary of each session in a store.
import { xxh64 } from '../io/hash.ts'
import type { StoreContext } from '../log/context.ts'
import { secretsAround } from '../log/credentials.ts'
import type { Piece } from '../log/history.ts'
import { cachedFor } from '../log/stored-snapshot.ts'
import { expected, rethrowUnlessSessionFault } from '../model/errors.ts'
import type { SessionMeta } from '../model/header.ts'
import { defined } from '../model/json.ts'
import { sessionDir } from '../storage/layout.ts'
import { sessionIds } from '../storage/session-files.ts'
import { isPrivate } from '../storage/withholding.ts'
import { markOf, type MarkOf, type Spawn, spawnsOf } from '../trajectory/marks.ts'
import { chargedIn } from '../trajectory/parts.ts'
import { type Headline, headlineOf, type Standing } from '../trajectory/standing.ts'
import { chosenTitle } from '../trajectory/title-choice.ts'
import { maskedTitle } from '../trajectory/titles.ts'
import { NO_TOKENS, type Tokens } from '../trajectory/usage.ts'
import type { Parent } from './kinship.ts'
import { Kin, openIn } from './subagents.ts'
import { type Provenance, type Trace, Traces } from './traces.ts'

export interface SessionSummary extends Headline, Provenance {
  id: string
  /** Why the session cannot be read. Its status is then `damaged`, and it has none of the fields below. */
  error?: { code: string; message: string }
  createdAt?: number
  updatedAt?: number
  meta?: SessionMeta
  fork?: { parent: string; boundary: number }
  /** The session of this store that started it. `meta.subagentOf` may name one that is gone. */
  subagentOf?: string
  /** Inherited events included. */
  events?: number
  /** The session's own tokens, on all its branches. Inherited ones belong to the parent. */
  usage?: Tokens
}

/** What a summary takes from a session's events. */
interface Digest {
  standing: Standing
  lastTime?: number
  usage: Tokens
  spawns: Spawn[]
  provenance: Provenance
}

function digestOf({ ledger, marks, provenance }: Trace): Digest {
  const { standing, lastTime } = ledger
  return { standing, lastTime, usage: chargedIn(marks).usage ?? NO_TOKENS, spawns: spawnsOf(marks), provenance }
}

/** A title that may hold a password which only another event shows to be one. */
interface DoubtfulTitle {
  seq: number
  pieces: Piece[]
}

function summarize({ cache, now }: StoreContext, traces: Traces, id: string): [SessionSummary, Parent, DoubtfulTitle?] {
  const session = traces.open(id)
  const { files, pieces, parent } = session
  const { header, fork, absentFrom } = files.manifest
  const { standing, lastTime, usage, spawns, provenance } = cachedFor(pieces, cache, 'summary', () =>
    digestOf(traces.of(session)),
  )
  const summary = defined({
    id,
    ...headlineOf(standing, files.lastSeq, lastTime, now()),
    ...(absentFrom !== undefined && { status: 'withheld' }),
    ...provenance,
    createdAt: header.createdAt,
    updatedAt: pieces.length > 0 ? lastTime : header.createdAt,
    meta: header.meta,
    fork: fork && { parent: parent!.id, boundary: fork.boundary },
    events: files.lastSeq + 1,
    usage,
  })
  const seq = chosenTitle(standing.titles)?.seq
  // A writer withholds a session from the first place of any known credential, so no event before that holds one.
  const isDoubtful = seq !== undefined && seq >= (files.manifest.withheld?.firstSeq ?? Infinity)
  return [summary, { id, header, spawns }, isDoubtful ? { seq, pieces } : undefined]
}

/** Makes a title again from its event, and masks the credentials that the session and its relatives have shown. */
function checkedTitle(context: StoreContext, id: string, seq: number): string {
  const snapshot = openIn({ ...context, warn: () => {} }, id)
  const known = secretsAround([snapshot])
  const mark = markOf(snapshot.event(seq), { mask: (text) => maskedTitle(text, known) })
  return (mark as MarkOf<'prompt' | 'title'>).text
}

function maskDoubtfulTitles(
  context: StoreContext,
  summaries: Map<string, SessionSummary>,
  doubtful: Map<Parent, DoubtfulTitle>,
): void {
  for (const [{ id, header, spawns }, { seq, pieces }] of doubtful) {
    const summary = summaries.get(id)!
    // A relative that has grown may have shown another credential.
    const relatives = [header.meta.subagentOf?.session, summary.fork?.parent, ...spawns.map(({ session }) => session)]
    const name = `title-${xxh64(relatives.map((one) => summaries.get(one!)?.events).join())}`
    try {
      summary.title = cachedFor(pieces, context.cache, name, () => checkedTitle(context, id, seq))
    } catch (error) {
      rethrowUnlessSessionFault(error)
      delete summary.title
    }
  }
}

/** @internal */
export function listSessions(context: StoreContext): SessionSummary[] {
  const traces = new Traces(context)
  const summaries = new Map<string, SessionSummary>()
  const parents: Parent[] = []
  const doubtful = new Map<Parent, DoubtfulTitle>()
  for (const id of sessionIds(context.volume)) {
    try {
      const [summary, parent, title] = summarize(context, traces, id)
      summaries.set(id, summary)
      parents.push(parent)
      if (title) doubtful.set(parent, title)
    } catch (error) {
      const { code, message } = expected(error)
      if (code !== 'SESSION_NOT_FOUND') summaries.set(id, { id, status: 'damaged', error: { code, message } })
    }
  }
  maskDoubtfulTitles(context, summaries, doubtful)
  const kin = new Kin(context.volume, new Map(parents.map(({ id, header }) => [id, header])))
  for (const parent of parents) {
    const { project, agent } = summaries.get(parent.id)!
    for (const { id } of kin.subagentsOf(parent))
      summaries.set(id, { ...defined({ subagentOf: parent.id, project, agent }), ...summaries.get(id)! })
  }
  return [...summaries.values()]
}

/** @internal The session that was written to last, of those that are no subagent. */
export function newestOf(sessions: SessionSummary[]): SessionSummary | undefined {
  const roots = sessions.filter(({ subagentOf, error }) => !subagentOf && !error)
  return roots.toSorted((a, b) => b.updatedAt! - a.updatedAt!)[0]
}

/** @internal Whether an import has kept the session out of git as one of the user's own conversations. */
export function isPrivateSession({ volume }: StoreContext, id: string): boolean {
  return isPrivate(sessionDir(volume, id))
}

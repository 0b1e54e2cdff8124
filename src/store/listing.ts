// A summary of each session in a store.
import { xxh64 } from '../io/hash.ts'
import type { StoreContext } from '../log/context.ts'
import { secretsAround } from '../log/credentials.ts'
import type { Piece } from '../log/history.ts'
import { cachedFor } from '../log/stored-snapshot.ts'
import { expected, orElse, rethrowUnlessSessionFault } from '../model/errors.ts'
import type { SessionMeta } from '../model/header.ts'
import { defined } from '../model/json.ts'
import type { Cache } from '../storage/cache.ts'
import { sessionDir } from '../storage/layout.ts'
import { readManifest, sessionIds } from '../storage/session-files.ts'
import { isPrivate } from '../storage/withholding.ts'
import { markOf, type MarkOf, type Spawn, spawnsOf } from '../trajectory/marks.ts'
import { chargedIn } from '../trajectory/parts.ts'
import { type Headline, headlineOf, type Standing } from '../trajectory/standing.ts'
import { chosenTitle } from '../trajectory/title-choice.ts'
import { maskedTitle } from '../trajectory/titles.ts'
import { NO_TOKENS, type Tokens } from '../trajectory/usage.ts'
import type { Parent } from './kinship.ts'
import { Soundness } from './soundness.ts'
import { Kin, openIn } from './subagents.ts'
import { type Opened, type Provenance, provenanceOf, type Trace, Traces } from './traces.ts'

export interface SessionSummary extends Headline, Provenance {
  id: string
  /** Why the session cannot be read. Its status is then `damaged`, and it has only the fields that its manifest tells. */
  error?: { code: string; message: string }
  createdAt?: number
  /** Its last activity. A rewind that has been undone is none. */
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
  lastActivity?: number
  usage: Tokens
  spawns: Spawn[]
  provenance: Provenance
}

function digestOf({ ledger, marks, provenance }: Trace): Digest {
  const { standing, lastTime, lastActivity } = ledger
  const usage = chargedIn(marks).usage ?? NO_TOKENS
  return { standing, lastTime, lastActivity, usage, spawns: spawnsOf(marks), provenance }
}

/** @internal */
export function cachedDigest({ pieces }: Opened, cache: Cache, trace: () => Trace): Digest {
  return cachedFor(pieces, cache, 'digest', () => digestOf(trace()))
}

/** A title that may hold a password which only another event shows to be one. */
interface DoubtfulTitle {
  seq: number
  pieces: Piece[]
}

function summarize(
  { cache, now }: StoreContext,
  traces: Traces,
  session: Opened,
): [SessionSummary, Parent, DoubtfulTitle?] {
  const { files, pieces, parent } = session
  const { id } = files
  const { header, fork, absentFrom } = files.manifest
  const { standing, lastTime, lastActivity, usage, spawns, provenance } = cachedDigest(session, cache, () =>
    traces.of(session),
  )
  const summary = defined({
    id,
    ...headlineOf(standing, files.lastSeq, lastTime, now()),
    ...(absentFrom !== undefined && { status: 'withheld' }),
    ...provenance,
    createdAt: header.createdAt,
    updatedAt: pieces.length > 0 ? lastActivity : header.createdAt,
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

/** A damaged session keeps its place among its relatives, as far as its manifest can be read. */
function summarizeDamaged(
  { volume }: StoreContext,
  id: string,
  error: SessionSummary['error'],
): [SessionSummary, Parent?] {
  const summary = { id, status: 'damaged', error }
  const manifest = orElse(() => readManifest(sessionDir(volume, id)).manifest, undefined)
  if (!manifest) return [summary]
  const { header, fork } = manifest
  const known = defined({
    ...provenanceOf(header.meta, []),
    createdAt: header.createdAt,
    meta: header.meta,
    fork: fork && { parent: fork.parent, boundary: fork.boundary },
  })
  return [
    { ...summary, ...known },
    { id, header, spawns: [] },
  ]
}

/** Notes each subagent's parent. A subagent that names no project or agent of its own has its parent's. */
function linkSubagents({ volume }: StoreContext, summaries: Map<string, SessionSummary>, parents: Parent[]): void {
  const kin = new Kin(volume, new Map(parents.map(({ id, header }) => [id, header])))
  for (const parent of parents) {
    const { project, agent, error } = summaries.get(parent.id)!
    const children = error ? kin.subagentsOfDamaged(parent) : kin.subagentsOf(parent)
    for (const id of [...children.map((child) => child.id), ...kin.unreadableOf(parent.spawns)]) {
      const child = summaries.get(id)
      if (child) summaries.set(id, { ...defined({ subagentOf: parent.id, project, agent }), ...child })
    }
  }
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
  const soundness = new Soundness(traces, context.cache)
  const summaries = new Map<string, SessionSummary>()
  const parents: Parent[] = []
  const doubtful = new Map<Parent, DoubtfulTitle>()
  for (const id of sessionIds(context.volume)) {
    try {
      const session = traces.open(id)
      soundness.check(session)
      const [summary, parent, title] = summarize(context, traces, session)
      summaries.set(id, summary)
      parents.push(parent)
      if (title) doubtful.set(parent, title)
    } catch (error) {
      const { code, message } = expected(error)
      if (code === 'SESSION_NOT_FOUND') continue
      const [summary, parent] = summarizeDamaged(context, id, { code, message })
      summaries.set(id, summary)
      if (parent) parents.push(parent)
    }
  }
  maskDoubtfulTitles(context, summaries, doubtful)
  linkSubagents(context, summaries, parents)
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

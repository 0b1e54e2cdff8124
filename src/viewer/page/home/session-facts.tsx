// How a list names a session, orders it and finds it by its facts. The sidebar, the home page and Compare share this.
import type { JSX } from 'preact'
import { sharedLength } from '../../../model/difference.ts'
import { addTo, asText } from '../../../model/json.ts'
import { dayOf } from '../../../model/words.ts'
import { lastActivity } from '../../../query/session-tree.ts'
import type { SessionSummary } from '../../../store/listing.ts'
import { projectKey } from '../../../store/projects.ts'
import { isMadeUp } from '../../../store/short-ids.ts'
import { knownTime } from '../../../trajectory/parts.ts'
import { classes, joined } from '../format.ts'

/** A parent's id of up to this length stays in its fork's name. */
const SHORT_ID_CHARS = 12
const UUID = /^([\da-f]{8})-[\da-f-]{27}$/
/** A recording with no name gets its project's name and four random digits. */
const UNNAMED_RECORDING = /^(.+)-[\da-f]{4}$/

const TONES: Record<string, string> = { completed: 'good', running: 'live', damaged: 'bad', error: 'bad' }

export function StatusDot({ status }: { status: string }): JSX.Element {
  return <i class={classes('dot', Object.hasOwn(TONES, status) && TONES[status])} />
}

export const shortId = (id: string): string => id.replace(UUID, '$1')

export function newestFirst(sessions: SessionSummary[]): SessionSummary[] {
  return sessions.toSorted((a, b) => lastActivity(b) - lastActivity(a))
}

/** As `2026-12-31 23:59`. Empty if the log has no times. */
export function lastActiveText(session: SessionSummary): string {
  const time = knownTime(lastActivity(session))
  return time ? `${dayOf(time)} ${new Date(time).toTimeString().slice(0, 5)}` : ''
}

export function relationOf({ fork, meta, subagentOf }: SessionSummary): 'subagent' | 'fork' | undefined {
  if (subagentOf ?? meta?.subagentOf) return 'subagent'
  return (fork ?? meta?.forkOf) ? 'fork' : undefined
}

/**
 * What tells a fork from its siblings, which often share its title: its name, and where it left its parent. A fork that
 * nobody named has its parent's id and then a suffix such as `fork-2`, which a narrow list would cut off.
 */
export function forkLabel(session: SessionSummary): string | undefined {
  const { id, fork } = session
  if (!fork || relationOf(session) !== 'fork') return undefined
  const shared = sharedLength(id, fork.parent)
  const name = shared > SHORT_ID_CHARS ? id.slice(id.lastIndexOf('-', shared) + 1) : shortId(id)
  return `${name} at seq ${fork.boundary}`
}

/** An id has only the letters and digits of what it was made from, in lower case. */
const lettersOf = (text: unknown): string =>
  asText(text)
    .toLowerCase()
    .replace(/[^a-z\d]/g, '')

/**
 * The id of a session that a person has named, which tells apart runs of one prompt. A fork's is in its `forkLabel`, and
 * a session with no title shows its id anyway.
 */
export function givenName(session: SessionSummary): string | undefined {
  const { id, title, meta, fork, project } = session
  if (!title || title === id || fork || relationOf(session) === 'subagent' || isMadeUp(id)) return undefined
  const isAgents = meta?.import && meta.import.format !== 'dsl' && lettersOf(id).includes(lettersOf(meta.import.id))
  const stem = meta?.dslFixture && UNNAMED_RECORDING.exec(id)?.[1]
  return isAgents || (stem && lettersOf(project).includes(lettersOf(stem))) ? undefined : id
}

export function factsHoldAll(session: SessionSummary, words: string[]): boolean {
  const { id, title, project, agent, model, status, createdAt, updatedAt } = session
  const days = [createdAt, updatedAt].flatMap((time) => knownTime(time) ?? []).map(dayOf)
  const text = joined(id, title, project, agent, model, status, ...days).toLowerCase()
  return words.every((word) => text.includes(word))
}

export interface Project {
  /** The first of the directory's spellings. */
  dir: string
  /** The shortest end of its path that no other project has. */
  name: string
}

/** The projects of these sessions, by each spelling of their directories. */
export function projectsOf(sessions: SessionSummary[]): Map<string | undefined, Project> {
  const spellings = new Map<string, string[]>()
  for (const dir of new Set(sessions.map(({ project }) => project))) if (dir) addTo(spellings, projectKey(dir), dir)
  const endsOf = (dir: string): string[] => {
    const parts = dir.split(/[\\/]/).filter(Boolean)
    return parts.map((_, index) => parts.slice(-index - 1).join('/'))
  }
  const owners = new Map<string, string[]>()
  for (const [dir] of spellings.values()) for (const end of endsOf(dir!)) addTo(owners, end, dir!)
  return new Map(
    [...spellings.values()].flatMap((dirs) => {
      const dir = dirs[0]!
      const project = { dir, name: endsOf(dir).find((end) => owners.get(end)!.length === 1) ?? dir }
      return dirs.map((one) => [one, project] as const)
    }),
  )
}

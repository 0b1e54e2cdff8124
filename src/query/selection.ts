// Picks sessions by their date, project and agent.
import { resolve } from 'node:path'
import { nodeDisk } from '../io/node-disk.ts'
import { DslError } from '../model/errors.ts'
import { dayOf, baseName } from '../model/words.ts'
import type { SessionSummary } from '../store/listing.ts'
import { projectKey } from '../store/projects.ts'
import type { Provenance } from '../store/traces.ts'
import { knownTime } from '../trajectory/parts.ts'

export interface Selection {
  /** A local day, as `2026-12-31`; or `today`, or so many days back, as `7d`. It counts from that day's start. */
  since?: string
  /** A day in the same forms. It counts to that day's end. */
  until?: string
  /** A directory. Sessions that ran below it count too. If no such directory is here, it may be a project's name, as `ls` shows it. */
  project?: string
  agent?: string
}

/** @internal The first and the last millisecond of a selection. An open end is infinite. */
export interface Period {
  first: number
  last: number
}

function dateOf(name: string, now: number): Date {
  const daysBack = name === 'today' ? '0' : /^(\d{1,5})d$/.exec(name)?.[1]
  const date = daysBack === undefined ? new Date(`${name}T00:00`) : new Date(now)
  if (daysBack === undefined && dayOf(date.getTime()) !== name)
    throw new DslError('USAGE', `"${name}" is no day`, {
      remedy: 'Give a date (2026-12-31), days back (7d), or today.',
    })
  date.setDate(date.getDate() - Number(daysBack ?? 0))
  return date
}

/** @internal */
export function periodOf({ since, until }: Selection, now: number): Period {
  const first = since === undefined ? -Infinity : dateOf(since, now).setHours(0, 0, 0, 0)
  const last = until === undefined ? Infinity : dateOf(until, now).setHours(24, 0, 0, 0) - 1
  if (last < first)
    throw new DslError('USAGE', `the last day, ${dayOf(last)}, is before the first, ${dayOf(first)}`, {
      remedy: 'Swap them.',
    })
  return { first, last }
}

/** @internal Whether a stretch of time reaches into a period. One with no known time lies only in the period of all time. */
export function overlaps({ first, last }: Period, start: number | undefined, end = start): boolean {
  if (first === -Infinity && last === Infinity) return true
  const knownEnd = knownTime(end)
  return knownEnd !== undefined && knownEnd >= first && Math.min(knownTime(start) ?? knownEnd, knownEnd) <= last
}

/** Tells the sessions of a project and an agent. */
export function selectorOf({ project, agent }: Selection): (session: Provenance) => boolean {
  // A log from another system may name a directory that is no path here, and an agent logs where a link leads.
  const dirs =
    project === undefined
      ? undefined
      : [project, resolve(project), nodeDisk.realPath(project) ?? project].map(projectKey)
  const name = project !== undefined && !nodeDisk.realPath(project) ? project : undefined
  const isInside = (path: string | undefined): boolean =>
    !dirs || (path !== undefined && (baseName(path) === name || dirs.some((dir) => projectKey(path).startsWith(dir))))
  return (session) =>
    isInside(session.project) && (agent === undefined || session.agent === agent.replace(/^claude$/, 'claude-code'))
}

/** @internal The sessions that were active in the selection. A damaged one is always kept, since it may have been. */
export function selectSessions(sessions: SessionSummary[], selection: Selection, now: number): SessionSummary[] {
  const period = periodOf(selection, now)
  const isSelected = selectorOf(selection)
  return sessions.filter(
    (session) => session.error || (isSelected(session) && overlaps(period, session.createdAt, session.updatedAt ?? 0)),
  )
}

// Picks sessions by their date, project and agent.
import { resolve } from 'node:path'
import { nodeDisk } from '../io/node-disk.ts'
import { DslError } from '../model/errors.ts'
import { dayOf } from '../model/words.ts'
import { projectKey } from '../store/projects.ts'
import type { Provenance } from '../store/traces.ts'

export interface Selection {
  /** A local day, as `2026-12-31`; or `today`, or so many days back, as `7d`. It counts from that day's start. */
  since?: string
  /** A directory. Sessions that ran below it count too. */
  project?: string
  agent?: string
}

export function startOf(since: string | undefined, now: number): number {
  if (since === undefined) return -Infinity
  const days = since === 'today' ? '0' : /^(\d{1,5})d$/.exec(since)?.[1]
  const day = days === undefined ? new Date(`${since}T00:00`) : new Date(now)
  if (days === undefined && dayOf(day.getTime()) !== since)
    throw new DslError('USAGE', `"${since}" is no day`, {
      remedy: 'Give a date (2026-12-31), days back (7d), or today.',
    })
  day.setDate(day.getDate() - Number(days ?? 0))
  return day.setHours(0, 0, 0, 0)
}

/** Tells the sessions of a project and an agent. */
export function selectorOf({ project, agent }: Selection): (session: Provenance) => boolean {
  // A log from another system may name a directory that is no path here, and an agent logs where a link leads.
  const dirs =
    project === undefined
      ? undefined
      : [project, resolve(project), nodeDisk.realPath(project) ?? project].map(projectKey)
  const isInside = (path: string | undefined): boolean =>
    !dirs || dirs.some((dir) => path !== undefined && projectKey(path).startsWith(dir))
  return (session) =>
    isInside(session.project) && (agent === undefined || session.agent === agent.replace(/^claude$/, 'claude-code'))
}

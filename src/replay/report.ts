// What a replay reports of how it came to its result.
import type { FileSource } from '../model/workspace.ts'

/** A step that was served from the log, and not run. */
export interface ServedStep {
  session: string
  step: string
  /** The commands and tools for which it was served. */
  calls: string[]
  /** The local commands and tools that went unrun with them. */
  unrun: string[]
}

/** How a replay came to its matches. Nothing else was allowed to differ. */
export interface ReplayReport {
  translated: string[]
  passedOver: string[]
  /** The user's rules that matched nothing. */
  unmatched: string[]
  /** Absent if every step ran. */
  served?: ServedStep[]
  /** In a scratch checkout, the paths that did not come plainly from the log, by where they came from. */
  files?: Partial<Record<FileSource, string[]>>
}

const SOURCES: Record<FileSource, string> = {
  configuration: 'Configuration from this checkout, which differs from the recording',
  instructions: 'Instructions from this checkout, which differ from the recording',
  with: 'Taken from this checkout by --with',
  'written-by-run': 'From the log, since the run wrote the version in this checkout',
  'changed-by-run': 'Configuration from this checkout that already has the change which the run makes',
  'logged-configuration':
    'Configuration from the log, which differs from yours and can run code if an agent starts there',
  ignored: 'Ignored entries copied from this checkout',
  submodule: 'Submodules copied from this checkout',
  'name-only': 'From this checkout, since the log has only their names',
  linked: 'Linked to this checkout',
  empty: 'Made empty, since the log has only their names and this checkout lacks them',
  missing: 'Ignored entries that this checkout lacks',
  credentials: 'Not copied, since they may hold credentials (--with takes them)',
  refused: 'Not written from the log, since they are configuration, are taken by --with, or lead out of the checkout',
  'lost-ref': 'Pointed at the base, since this repository lacks their commits',
}

const MAX_LISTED = 8

/** A few of many names, and how many more there are. */
export function listed(names: readonly string[]): string {
  const more = names.length - MAX_LISTED
  return names.slice(0, MAX_LISTED).join(', ') + (more > 0 ? `, and ${more} more` : '')
}

function servedLine({ step, session, calls, unrun }: ServedStep, id: string): string {
  const quoted = (commands: string[]): string =>
    listed(commands.map((one) => `\`${one.replace(/\s+/g, ' ').slice(0, 200)}\``))
  const others = unrun.length > 0 ? ` Not run with it: ${quoted(unrun)}.` : ''
  return `Served from the log, and not run: step ${step}${session === id ? '' : ` of ${session}`}, ${quoted(calls)}.${others}`
}

/** Says where the files of a new checkout came from. */
export function sourceLines(files: NonNullable<ReplayReport['files']>): string[] {
  const sources = (Object.keys(SOURCES) as FileSource[]).filter((source) => files[source])
  return sources.map((source) => `${SOURCES[source]}: ${listed(files[source]!)}.`)
}

/** `id` is the session that was replayed. */
export function reportLines({ translated, passedOver, served = [], files = {} }: ReplayReport, id: string): string[] {
  return [
    ...sourceLines(files),
    ...served.map((step) => servedLine(step, id)),
    ...(translated.length > 0 ? [`Translated: ${translated.join('; ')}.`] : []),
    ...(passedOver.length > 0 ? [`Passed over: ${passedOver.join('; ')}.`] : []),
  ]
}

// The table of sessions that `ls` prints.
import { oneLine } from '../model/inert.ts'
import { dayOf, baseName } from '../model/words.ts'
import { sessionTree } from '../query/session-tree.ts'
import type { SessionSummary } from '../store/listing.ts'
import { knownTime } from '../trajectory/parts.ts'
import { totalTokens } from '../trajectory/usage.ts'
import { COUNT, figureColumn, localTime } from './cells.ts'
import { colour } from './output.ts'
import { type Column, preview, table } from './table.ts'

/** Past this, a chain of forks is no longer indented. */
const MAX_INDENT = 8

/** A session, with the lines that join it to its parent in the tree. */
type Row = SessionSummary & { branch: string }

function rowsOf(sessions: SessionSummary[]): Row[] {
  const guides: string[] = []
  return sessionTree(sessions).map(({ session, depth, last }) => {
    const level = Math.min(depth, MAX_INDENT)
    const branch = level === 0 ? '' : guides.slice(1, level).join('') + (last ? '└─ ' : '├─ ')
    guides[level] = last ? '   ' : '│  '
    return { ...session, branch }
  })
}

/** How a session hangs on its parent, as in `subagent, fork@41`. */
function linkOf({ fork, meta }: Row): string {
  return [
    meta?.subagentOf && (meta.subagentOf.side ? 'side call' : 'subagent'),
    fork ? `fork@${fork.boundary}` : meta?.forkOf && 'fork',
  ]
    .filter(Boolean)
    .join(', ')
}

function titleCell(row: Row): string {
  const link = linkOf(row)
  return `${link && colour.dim(`(${link}) `)}${preview(row.title ?? '')}`
}

/** The day, or for today the time. */
function updatedCell({ updatedAt }: Row): string {
  if (!knownTime(updatedAt)) return ''
  const [day = '', time = ''] = localTime(updatedAt!).split(' ')
  return day === dayOf(Date.now()) ? time.slice(0, 5) : day
}

function columnsOf(shortId: (id: string) => string): Column<Row>[] {
  return [
    {
      heading: 'SESSION',
      cell: ({ branch, id, error }) => (branch && colour.dim(branch)) + (error ? colour.red : String)(shortId(id)),
      pipedCell: ({ id }) => id,
    },
    {
      heading: 'AGENT',
      cell: ({ agent = '' }) => preview(agent.replace(/^claude-code$/, 'claude'), 12),
      pipedCell: ({ agent = '' }) => preview(agent),
      priority: 6,
    },
    {
      heading: 'PROJECT',
      cell: ({ project = '' }) => preview(baseName(project)),
      pipedCell: ({ project = '' }) => oneLine(project),
      minWidth: 10,
      maxWidth: 16,
      priority: 7,
    },
    {
      heading: 'UPDATED',
      cell: updatedCell,
      pipedCell: ({ updatedAt }) => (knownTime(updatedAt) ? localTime(updatedAt!).slice(0, 16).replace(' ', 'T') : ''),
      priority: 5,
    },
    figureColumn('TOKENS', COUNT, ({ usage }) => usage && totalTokens(usage), 4),
    { heading: 'STATUS', cell: ({ status }) => preview(status, 16), priority: 3 },
    { heading: 'MODEL', cell: ({ model = '' }) => preview(model), minWidth: 28, maxWidth: 28, priority: 2 },
    figureColumn('EVENTS', COUNT, ({ events }) => events, 1),
    { heading: 'TITLE', cell: titleCell, minWidth: 20 },
  ]
}

/** Each session is followed by its forks and subagents. Only a terminal gets the lines of that tree. */
export function sessionLines(sessions: SessionSummary[], shortId: (id: string) => string): string[] {
  return table(columnsOf(shortId), rowsOf(sessions))
}

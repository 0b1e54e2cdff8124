// `dsl ls`
import stringWidth from 'string-width'
import { fingerprint } from '../../log/credentials.ts'
import { sharedLength } from '../../model/difference.ts'
import { type Selection, selectSessions } from '../../query/selection.ts'
import { sessionTree } from '../../query/session-tree.ts'
import { mayHoldSecret } from '../../secrets/find.ts'
import { Masker } from '../../secrets/masker.ts'
import type { SessionSummary } from '../../store/listing.ts'
import { maskedTitle } from '../../trajectory/titles.ts'
import { totalTokens } from '../../trajectory/usage.ts'
import { type Common, storeOf } from '../locate.ts'
import { colour, complain, printJsonLines, printLines, tell } from '../output.ts'
import { localTime, preview, table } from '../table.ts'

/** Past this, a chain of forks is no longer indented. */
const MAX_INDENT = 8

const HEADINGS = ['SESSION', 'STATUS', 'EVENTS', 'TOKENS', 'UPDATED', 'MODEL']

/** On a narrow terminal these columns go, in this order, until the titles have room. */
const SPARED = ['EVENTS', 'MODEL', 'TOKENS', 'STATUS', 'UPDATED']
const TITLE_CELLS = { least: 20, piped: 48 }

function link({ fork, meta }: SessionSummary): string {
  return [
    meta?.subagentOf && (meta.subagentOf.side ? 'side call' : 'subagent'),
    fork ? `fork@${fork.boundary}` : meta?.forkOf && 'fork',
  ]
    .filter(Boolean)
    .join(' ')
}

/** A made-up id is cut to a start that no other has, which every command takes. `ids` are in order. */
function shortIds(ids: string[]): Map<string, string> {
  const shortOf = (id: string, index: number): string => {
    const madeUp = /[0-9a-f]{8}(?=-?[0-9a-f]{4})/.exec(id)
    const shared = [ids[index - 1], ids[index + 1]].map((other = '') => sharedLength(id, other) + 1)
    return madeUp ? id.slice(0, Math.max(madeUp.index + 8, ...shared)) : id
  }
  return new Map(ids.map((id, index) => [id, shortOf(id, index)]))
}

type Row = { cells: (string | number)[]; title: string }

function rowsOf(sessions: SessionSummary[], names?: Map<string, string>): Row[] {
  const guides: string[] = []
  return sessionTree(sessions).map(({ session, depth, last }) => {
    const level = Math.min(depth, MAX_INDENT)
    const branch = level === 0 ? '' : guides.slice(1, level).join('') + (last ? '└─ ' : '├─ ')
    guides[level] = last ? '   ' : '│  '
    const { id, status, events, usage, updatedAt, model = '', title = '', error } = session
    const name = `${colour.dim(branch)}${names?.get(id) ?? id} ${colour.dim(link(session))}`
    if (error) return { cells: [name, colour.red(status)], title }
    const updated = localTime(updatedAt!).slice(0, 16)
    return {
      cells: [name, preview(status, 16), events!, totalTokens(usage!), updated, preview(maskedTitle(model), 28)],
      title,
    }
  })
}

function linesOf(rows: Row[], columns: string[], titleCells: number): string[] {
  const cellsOf = ({ cells, title }: Row): Row['cells'] => [
    ...columns.map((name) => cells[HEADINGS.indexOf(name)] ?? ''),
    preview(title, titleCells),
  ]
  return table([...columns, 'TITLE'], rows.map(cellsOf))
}

function fitted(rows: Row[], width: number): string[] {
  for (let spared = 0; ; spared++) {
    const columns = HEADINGS.filter((name) => !SPARED.slice(0, spared).includes(name))
    const room = width - stringWidth(linesOf(rows, columns, 1)[0]!) + 'TITLE'.length
    if (room >= TITLE_CELLS.least || spared === SPARED.length) return linesOf(rows, columns, Math.max(room, 1))
  }
}

/** The store has masked the title. A credential may also stand in `meta`, or in the URL that names a model. */
function masked(session: SessionSummary): SessionSummary {
  const { meta, model, project } = session
  if (!mayHoldSecret(JSON.stringify([meta, model, project]))) return session
  const masker = new Masker({ fingerprint })
  return { ...session, ...masker.value({ meta, model, project }) }
}

export async function run(args: Common & Selection): Promise<number> {
  const store = await storeOf(args)
  const all = await store.list()
  const sessions = selectSessions(all, args, Date.now())
  const width = process.stdout.columns
  if (args.json) await printJsonLines(sessions.map(masked))
  else if (all.length === 0) tell(`There are no sessions in ${store.dir}. Start with "dsl import" or "dsl append".`)
  else if (sessions.length === 0) tell('No session matches.')
  else if (width) await printLines(fitted(rowsOf(sessions, shortIds(all.map(({ id }) => id))), width))
  else await printLines(linesOf(rowsOf(sessions), HEADINGS, TITLE_CELLS.piped))
  for (const { error } of sessions) if (error) complain(error.message)
  return sessions.some(({ error }) => error) ? 1 : 0
}

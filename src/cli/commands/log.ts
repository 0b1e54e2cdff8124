// `dsl log`
import { gistOf } from '../../fold/gist.ts'
import type { SessionEvent } from '../../model/events.ts'
import { localTime } from '../cells.ts'
import { type OneSession, openLog } from '../locate.ts'
import { colour, printJsonLines, printLines, readerGone } from '../output.ts'
import { type Column, preview, rowFormatter } from '../table.ts'

function gistCell(event: SessionEvent): string {
  const { surfaceOp, deprecated } = event
  const replaces = typeof surfaceOp === 'object' && surfaceOp ? `[replaces ${surfaceOp.start}..${surfaceOp.end}] ` : ''
  const gist = preview(`${deprecated ? '[deprecated] ' : ''}${replaces}${gistOf(event)}`)
  return deprecated ? colour.dim(gist) : gist
}

const COLUMNS: Column<SessionEvent>[] = [
  { cell: ({ seq }) => colour.dim(seq), padTo: 7, align: 'right' },
  { cell: ({ time }) => colour.dim(localTime(time).slice(11)), padTo: 12, priority: 1 },
  { cell: ({ type, deprecated }) => (deprecated ? colour.dim : colour.cyan)(preview(type)), padTo: 22, minWidth: 22 },
  { cell: gistCell, minWidth: 30 },
]

/** `tool`, `tool/` and `tool/*` all mean every type under `tool/`. */
function typeFilter(patterns: string[] = []): (type: string) => boolean {
  const names = patterns.flatMap((pattern) => pattern.split(',')).map((name) => name.replace(/\/\*?$/, ''))
  return (type) => names.length === 0 || names.some((name) => type === name || type.startsWith(`${name}/`))
}

export async function run(args: OneSession & { type?: string[]; from?: string; follow?: boolean }): Promise<void> {
  const log = await openLog(args)
  const wanted = typeFilter(args.type)
  const from = args.from === undefined ? 0 : log.snapshot().resolveStart(args.from)
  async function* selected<T>(format: (event: SessionEvent) => T): AsyncGenerator<T> {
    for await (const event of log.events({ from, follow: args.follow, signal: readerGone }))
      if (wanted(event.type)) yield format(event)
  }
  await (args.json ? printJsonLines(selected((event) => event)) : printLines(selected(rowFormatter(COLUMNS))))
}

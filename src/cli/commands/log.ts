// `dsl log`
import { gistOf } from '../../fold/gist.ts'
import type { SessionEvent } from '../../model/events.ts'
import { type OneSession, openLog } from '../locate.ts'
import { colour, printJsonLines, printLines, readerGone } from '../output.ts'
import { localTime, padded, preview, screenWidth } from '../table.ts'

const TYPE_WIDTH = 22

function eventLine(event: SessionEvent): string {
  const { seq, time, type, surfaceOp, deprecated } = event
  const replaces = typeof surfaceOp === 'object' && surfaceOp ? `[replaces ${surfaceOp.start}..${surfaceOp.end}] ` : ''
  const gist = preview(
    `${deprecated ? '[deprecated] ' : ''}${replaces}${gistOf(event)}`,
    Math.max(screenWidth() - TYPE_WIDTH - 25, 20),
  )
  const name = padded(preview(type, TYPE_WIDTH), TYPE_WIDTH)
  const place = colour.dim(`${String(seq).padStart(7)}  ${localTime(time).slice(11).padEnd(12)}`)
  return `${place}  ${deprecated ? colour.dim(`${name}  ${gist}`) : `${colour.cyan(name)}  ${gist}`}`
}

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
  await (args.json ? printJsonLines(selected((event) => event)) : printLines(selected(eventLine)))
}

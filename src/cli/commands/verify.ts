// `dsl verify`
import { join, sep } from 'node:path'
import { verify } from '../../fixture/checked.ts'
import type { Finding } from '../../integrity/findings.ts'
import type { VerifyReport } from '../../integrity/verify.ts'
import { describePlace, DslError } from '../../model/errors.ts'
import { inert } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import { locateAll } from '../locate.ts'
import { note, wrapped } from '../notes.ts'
import { colour, printJsonLines, printLines } from '../output.ts'
import { withProgress } from '../progress.ts'
import type { Common } from '../stores.ts'
import { type Column, table, terminalWidth } from '../table.ts'

const SEVERITY_COLOURS = { error: colour.red, warning: colour.yellow, note: colour.dim }

/** A terminal gets the file's path within the folder of its session, whose row stands above. A whole one would not fit. */
function findingLines(finding: Finding, folder: string): string[] {
  const label = SEVERITY_COLOURS[finding.severity](finding.severity)
  const place = terminalWidth() ? describePlace(finding).replace(folder + sep, '') : describePlace(finding)
  return [
    ...wrapped(`${label} ${inert(`${place}: ${finding.problem}.`)}`, { indent: 2 }),
    ...wrapped(inert(finding.remedy), { indent: 4 }),
  ]
}

const headText = ({ ok, head }: VerifyReport): string => (ok ? colour.dim(`head ${head}`) : '')

const COLUMNS: Column<VerifyReport>[] = [
  { cell: ({ ok }) => (ok ? colour.green('ok') : colour.red('FAILED')), padTo: 'FAILED'.length },
  { cell: ({ id }) => id },
  { cell: ({ ok, events }) => (ok ? counted(events, 'event') : ''), align: 'right', priority: 2 },
  { cell: headText, priority: 1 },
]

function reportLines(reports: VerifyReport[], storeDir: string): string[] {
  const rows = table(COLUMNS, reports)
  return reports.flatMap((report, at) => {
    const { id, ok, head, uncovered, findings } = report
    // A head is of use only whole. Where it does not fit its row, a single session gets a line for it.
    const needsHeadLine = ok && reports.length === 1 && !rows[at]!.includes(head!)
    const open =
      uncovered && `The head does not cover seqs ${uncovered[0]} to ${uncovered[1]} yet. "dsl seal" seals them.`
    return [
      rows[at]!,
      ...(needsHeadLine ? [`  ${headText(report)}`] : []),
      ...(open ? wrapped(open, { indent: 2 }) : []),
      ...findings.flatMap((finding) => findingLines(finding, join(storeDir, id))),
    ]
  })
}

export async function run(args: Common & { sessions: string[]; head?: string }): Promise<number> {
  const { store, ids } = await locateAll(args, args.sessions)
  const head = args.head?.toLowerCase()
  if (head !== undefined && (ids.length > 1 || !/^[0-9a-f]{64}$/.test(head))) {
    throw new DslError('USAGE', '--head takes the 64 hex digits that verify printed for one session', {
      remedy: 'Name that session, and give its whole head.',
    })
  }
  const reports = await withProgress('verifying', (onProgress) => verify(store, { sessions: ids, head, onProgress }))
  await (args.json ? printJsonLines(reports) : printLines(reportLines(reports, store.dir)))
  const failed = reports.filter(({ ok }) => !ok).length
  note(`Verified ${counted(reports.length, 'session')}: ${failed > 0 ? `${failed} failed` : 'no errors'}.`)
  return failed > 0 ? 1 : 0
}

// `dsl verify`
import { verify } from '../../fixture/checked.ts'
import type { Finding } from '../../integrity/findings.ts'
import type { VerifyReport } from '../../integrity/verify.ts'
import { describePlace, DslError } from '../../model/errors.ts'
import { inert } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import { type Common, locateAll } from '../locate.ts'
import { colour, printJsonLines, printLines, tell } from '../output.ts'
import { withProgress } from '../progress.ts'

const SEVERITY_COLOURS = { error: colour.red, warning: colour.yellow, note: colour.dim }

function findingLines(finding: Finding): string[] {
  const label = SEVERITY_COLOURS[finding.severity](finding.severity)
  return [`  ${label} ${inert(`${describePlace(finding)}: ${finding.problem}.`)}`, `    ${inert(finding.remedy)}`]
}

function reportLines({ id, ok, events, head, uncovered, findings }: VerifyReport, width: number): string[] {
  const summary = ok ? `${counted(events, 'event').padStart(17)}  ${colour.dim(`head ${head}`)}` : ''
  const open = uncovered
    ? [`  The head does not cover seqs ${uncovered[0]} to ${uncovered[1]} yet. "dsl seal" seals them.`]
    : []
  return [
    `${ok ? colour.green('ok    ') : colour.red('FAILED')}  ${id.padEnd(width)}  ${summary}`.trimEnd(),
    ...open,
    ...findings.flatMap(findingLines),
  ]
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
  const width = reports.reduce((most, { id }) => Math.max(most, id.length), 0)
  await (args.json ? printJsonLines(reports) : printLines(reports.flatMap((report) => reportLines(report, width))))
  const failed = reports.filter(({ ok }) => !ok).length
  tell(`Verified ${counted(reports.length, 'session')}: ${failed > 0 ? `${failed} failed` : 'no errors'}.`)
  return failed > 0 ? 1 : 0
}

// `dsl repair`
import { repair } from '../../fixture/checked.ts'
import type { RepairReport } from '../../integrity/repair/report.ts'
import { inert } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import { locate, type OneSession } from '../locate.ts'
import { printJsonLines, printLines, tell } from '../output.ts'

const OUTCOMES = {
  sound: 'nothing to repair',
  restored: 'restored; no event is lost',
  salvaged: 'salvaged; requests after a loss are marked incomplete',
}

function reportLines(report: RepairReport): string[] {
  return [
    `${report.id}: ${report.withheld && report.outcome === 'sound' ? 'undamaged' : OUTCOMES[report.outcome]}${report.events > 0 ? ` (${counted(report.events, 'event')})` : ''}`,
    ...(report.fromBackup ? ["  its withheld part is back from the backup in git's directory"] : []),
    ...(report.withheld ? ['  it is now withheld from git, from its first credential on'] : []),
    ...report.lost.map((loss) => `  lost: ${loss}`),
    ...report.altered.map((seq) => `  altered: seq ${seq} no longer names what was lost`),
    ...report.forks.map(
      ({ id, boundary }) => `  fork: ${id} keeps the other side, which went its own way after seq ${boundary}`,
    ),
    ...(report.repinned ? ['  now inherits from the repaired parent'] : []),
    ...(report.text ? ['  its readable text is written anew'] : []),
    ...report.setAside.map((file) => `  set aside: ${file}`),
  ].map(inert)
}

export async function run(args: OneSession & { dryRun?: boolean }): Promise<void> {
  const { store, id } = await locate(args, args.session)
  const reports = await repair(store, id, { dryRun: args.dryRun })
  await (args.json ? printJsonLines(reports) : printLines(reports.flatMap(reportLines)))
  if (args.dryRun) tell('This was a dry run. Nothing was changed.')
  else if (reports[0]!.conflict) tell(`To resolve the conflict, "git add" ${store.dir}`)
}

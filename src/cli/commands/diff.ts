// `dsl diff`
import type { SessionLog } from '../../log/log.ts'
import { diff } from '../../query/diff.ts'
import { addCosts } from '../../trajectory/cost.ts'
import { diffLines } from '../diff-text.ts'
import { openLog } from '../locate.ts'
import { printJsonLines, printLines } from '../output.ts'
import { tellOfMissingPrices } from '../price-hint.ts'
import type { Common } from '../stores.ts'

interface Args extends Common {
  a: string
  b: string
  patch?: boolean
  full?: boolean
  redact: boolean
}

async function side(args: Common, name: string): Promise<{ log: SessionLog; at?: string }> {
  const [, session = name, at] = /^(.*)@([^/\\]+)$/.exec(name) ?? []
  return { log: await openLog({ ...args, session }), at }
}

export async function run(args: Args): Promise<number> {
  const { redact, patch, full = false } = args
  const a = await side(args, args.a)
  const b = await side(args, args.b)
  const result = await diff(a.log, b.log, { atA: a.at, atB: b.at, redact, patch, cwd: process.cwd() })
  await (args.json ? printJsonLines([result]) : printLines(diffLines(result, [a.log.id, b.log.id], full)))
  if (!args.json) tellOfMissingPrices(addCosts(result.a, result.b), a.log.snapshot().context.priceFiles)
  return result.same ? 0 : 1
}

// `dsl export`
import type { Writer } from '../../agents/writer.ts'
import { writerFor } from '../../agents/writers.ts'
import { agentFile, lineText, remarksOn } from '../../export/agent-file.ts'
import type { PricedCharge } from '../../export/atif-metrics.ts'
import { exportedSessions, type ExportFormat, EXPORTS } from '../../export/formats.ts'
import type { Snapshot } from '../../log/snapshot.ts'
import { DslError } from '../../model/errors.ts'
import { inert, inertJson } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import { PriceTable } from '../../query/price-table.ts'
import { pathCharges } from '../../query/prices.ts'
import { viewerDocument } from '../../viewer/document.ts'
import { locate, type OneSession } from '../locate.ts'
import { machineOf } from '../../run/machine.ts'
import { tell, write } from '../output.ts'

interface Args extends OneSession {
  format: ExportFormat | 'otlp' | 'claude-code' | 'codex' | 'pi' | 'dsh'
  at?: string
  redact: boolean
  endpoint?: string
  content?: boolean
}

async function exportSpans(sessions: Snapshot[], { endpoint, content = false }: Args): Promise<void> {
  const { tracesOf } = await import('../../export/otlp.ts')
  const { inRequests, otlpLine, sendSpans } = await import('../../export/otlp-requests.ts')
  for (const session of sessions) {
    const requests = inRequests(tracesOf(session, content))
    if (endpoint !== undefined) tell(`Sent ${counted(await sendSpans(requests, endpoint), 'span')} of ${session.id}.`)
    else for (const spans of requests) if (!(await write(inert(otlpLine(spans))))) return
  }
}

async function exportAgentFile(session: Snapshot, writer: Writer, at: string | undefined): Promise<void> {
  const seq = session.resolve(at)
  const file = await agentFile(session, seq, writer, machineOf([], process.cwd(), process.env))
  if (file.isEmpty)
    throw new DslError('INVALID_POSITION', `nothing has been said by seq ${seq} of ${session.id}`, {
      remedy: 'Give a later position with --at.',
    })
  for (const remark of remarksOn(file, writer)) tell(remark)
  tell(`Its id is ${file.target.id}.`)
  for (const line of file.lines) if (!(await write(inertJson(lineText(line))))) return
}

export function pricedCharges(session: Snapshot): PricedCharge[] {
  const prices = new PriceTable(session.options.priceFiles)
  return pathCharges(session).map((one) => ({ ...one, price: prices.costOf(one) }))
}

export async function run(args: Args): Promise<void> {
  if (args.format !== 'otlp' && (args.endpoint !== undefined || args.content)) {
    throw new DslError('USAGE', '--endpoint and --content are for spans', { remedy: 'Add --format otlp.' })
  }
  const writer = writerFor(args.format)
  if (!writer && args.at !== undefined)
    throw new DslError('USAGE', "--at is for an agent's file", {
      remedy: 'Export a fork, or give --format claude-code, codex, pi or dsh.',
    })
  const { store, id } = await locate(args, args.session)
  const sessions = exportedSessions(store, id, args.redact)
  if (writer) return exportAgentFile(sessions[0]!, writer, args.at)
  if (args.format === 'otlp') return exportSpans(sessions, args)
  // The page's script must stay as it is, since its hash is in the page.
  const asItIs = args.format === 'html' && !process.stdout.isTTY
  const sources = { store, page: viewerDocument, charges: pricedCharges }
  for (const piece of EXPORTS[args.format as ExportFormat].write(sessions, sources))
    if (!(await write(asItIs ? piece : inert(piece)))) return
}

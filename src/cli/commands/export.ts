import { type ExportFormat, exportSession } from '../../viewer/exports.ts'
import { locate, type OneSession } from '../locate.ts'
import { inert, write } from '../output.ts'

export async function run(args: OneSession & { format: ExportFormat }): Promise<void> {
  const { store, id } = await locate(args, args.session)
  for (const piece of await exportSession(store, id, args.format))
    await write(args.format === 'html' && !process.stdout.isTTY ? piece : inert(piece))
}

import { importFiles } from '../../formats/import.ts'
import { type Common, storeOf } from '../locate.ts'
import { complain, counted, oneLine, printJsonLines, printLines, tell, warn } from '../output.ts'
import { withProgress } from '../progress.ts'
import { table } from '../table.ts'

export async function run(args: Common & { paths: string[]; id?: string }): Promise<number> {
  const store = await storeOf(args)
  const results = await withProgress('importing', (onProgress) =>
    importFiles(store, args.paths, { id: args.id, onProgress, onWarning: warn }),
  )
  const stored = results.filter((result) => result.status !== 'failed')
  if (args.json) await printJsonLines(results)
  else if (stored.length > 0) {
    const rows = stored.map(({ id, status, events, added, file }) => [id, status, events, added, oneLine(file)])
    await printLines(table(['SESSION', 'STATUS', 'EVENTS', 'ADDED', 'FROM'], rows))
  }
  for (const result of results) {
    if (result.status === 'failed') complain(result.error.message)
    else for (const note of result.notes) warn(`${result.file}: ${note}.`)
  }
  const counts = ['imported', 'extended', 'unchanged', 'failed'].flatMap((status) => {
    const count = results.filter((result) => result.status === status).length
    return count > 0 ? [`${count} ${status}`] : []
  })
  if (stored.length > 0) tell(`${counted(results.length, 'log')}: ${counts.join(', ')}. The store is ${store.dir}`)
  return stored.length < results.length ? 1 : 0
}

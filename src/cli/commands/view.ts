// `dsl view`
import open from 'open'
import { serveViewer } from '../../viewer/server.ts'
import { locate } from '../locate.ts'
import { printJsonLines, printLines, tell } from '../output.ts'
import { interrupted } from '../signals.ts'
import { type Common, storeOf } from '../stores.ts'
import { portOf } from '../values.ts'

export async function run(args: Common & { session?: string; port?: string; open: boolean }): Promise<void> {
  const { store, id } =
    args.session === undefined ? { store: await storeOf(args), id: undefined } : await locate(args, args.session)
  const stopping = interrupted()
  const server = await serveViewer(store, portOf(args.port))
  const url = `${server.url}/${id ? `#session=${id}` : ''}`
  await (args.json ? printJsonLines([{ url }]) : printLines([url]))
  tell(`Showing ${store.dir}. The address holds this run's token. Ctrl-C stops.`)
  // Without a browser to start, the printed address is all that is needed.
  if (args.open && process.stdout.isTTY)
    await open(url).then(
      (browser) => browser.on('error', () => {}),
      () => {},
    )
  await stopping
  await server.close()
}

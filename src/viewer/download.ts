// An export for the page. It runs as "dsl export" in a process of its own, so that a large one holds up no other request.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { PassThrough, type Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import type { ExportFormat } from '../export/formats.ts'
import { packagePath } from '../io/package.ts'
import { DslError } from '../model/errors.ts'
import type { Store } from '../store/store.ts'

/** Throws if the export fails before its first byte. A later failure breaks off the stream. */
export async function download(store: Store, id: string, format: ExportFormat): Promise<Readable> {
  if (!store.has(id)) throw store.notFound(id)
  const allowed = store.context.allowTypes.map((type) => `--allow-type=${type}`)
  const args = [packagePath('bin/dsl.js'), 'export', id, `--format=${format}`, `--store=${store.dir}`, ...allowed]
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'pipe'] })
  const body = child.stdout.pipe(new PassThrough(), { end: false }).on('close', () => child.kill())
  void Promise.all([text(child.stderr), once(child, 'close')]).then(
    ([said, [code]]) =>
      code === 0 ? body.end() : body.destroy(new DslError('DAMAGED', said.replace(/^\w+: |\.\s*$/g, ''))),
    (error: Error) => body.destroy(error),
  )
  await once(body, 'readable')
  return body
}

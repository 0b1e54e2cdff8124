// Images and files, stored beside a log under their hashes.
import { join } from 'node:path'
import { replacingFile } from '../io/durable.ts'
import { sha256 } from '../io/hash.ts'
import { type Job, syncOf } from '../io/syncs.ts'
import { DslError } from '../model/errors.ts'
import { type BlobRef, isBlobRef } from '../model/messages.ts'
import { BLOBS, type SessionDir, temporaryPath } from './layout.ts'

/** Quotes inside strings are escaped, so a row names a blob only if it holds this text. A rare first byte makes a search quick. */
export const BLOB_MARK = '$blob":"'

function readIntact({ volume: { disk }, dir }: SessionDir, ref: BlobRef): Buffer | undefined {
  const path = join(dir, BLOBS, ref.$blob)
  if (disk.stat(path)?.size !== ref.bytes) return undefined
  // A link to a device has size 0 too, and reading it would never end.
  const bytes = ref.bytes === 0 ? Buffer.alloc(0) : disk.read(path)
  return bytes && sha256(bytes) === ref.$blob ? bytes : undefined
}

/** The blob is durable when this job is done, and so before any row that names it. */
export function* writingBlob(session: SessionDir, ref: BlobRef, bytes: Uint8Array): Job {
  const { disk } = session.volume
  const dir = join(session.dir, BLOBS)
  // One that is there may be from a writer that died before it synced the directory.
  if (readIntact(session, ref)) yield syncOf(disk, dir)
  else yield* replacingFile(disk, join(dir, ref.$blob), bytes, temporaryPath(session, 'blob'))
}

/** `lineage` is a session and then its ancestors. */
export function readBlob(lineage: readonly SessionDir[], ref: BlobRef): Buffer {
  if (!isBlobRef(ref))
    throw new DslError('USAGE', 'this is no blob reference', { remedy: 'Pass what putBlob returned.' })
  for (const session of lineage) {
    const bytes = readIntact(session, ref)
    if (bytes) return bytes
  }
  throw new DslError('BLOB_MISSING', 'the blob is missing, or does not match its hash', {
    file: join(lineage[0]!.dir, BLOBS, ref.$blob),
    remedy: 'Restore it from git or a backup. A new blob must be stored with putBlob before an event names it.',
  })
}

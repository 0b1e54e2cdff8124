// The untracked files that a private recording keeps beside its log, which has only their names. A copy or an export is
// made from the log, so it cannot take them along. `SEQ.json` gives the hash of each path in the snapshot at that seq, and
// the content lies under that hash. Nothing is synced: without a file, a checkout takes the present one and says so.
import { join } from 'node:path'
import { writeFile } from '../io/durable.ts'
import { sha256 } from '../io/hash.ts'
import type { Session } from '../log/session.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { orElse } from '../model/errors.ts'
import { asObject, asText, tryParseJson } from '../model/json.ts'
import { PRIVATE_FILES, type SessionDir } from '../storage/layout.ts'
import { readLogFile } from '../storage/session-files.ts'

/** @internal Gives the content of a path in the snapshot at a seq, if that was kept and is intact. */
export type PrivateFileReader = (seq: number, path: string) => Buffer | undefined

/** @internal */
export function keepPrivateFiles({ writer }: Session, seq: number, files: Map<string, Buffer>): void {
  if (files.size === 0) return
  const { disk } = writer.session.volume
  const dir = join(writer.session.dir, PRIVATE_FILES)
  disk.makeDir(dir)
  const hashes = [...files].map(([path, bytes]) => {
    const hash = sha256(bytes)
    writeFile(disk, join(dir, hash), bytes, { sync: false })
    return [path, hash]
  })
  writeFile(disk, join(dir, `${seq}.json`), JSON.stringify(Object.fromEntries(hashes)), { sync: false })
}

function readKept(session: SessionDir, name: string): Buffer | undefined {
  return orElse(() => readLogFile(session, join(session.dir, PRIVATE_FILES, name)), undefined)
}

/** @internal A fork has the files of the snapshots that it inherits. */
export function privateFilesOf({ history }: StoredSnapshot): PrivateFileReader {
  const indexes = new Map<number, Record<string, unknown>>()
  return (seq, path) => {
    const { owner } = history.pieces.findLast(({ firstSeq }) => firstSeq <= seq)!
    if (!indexes.has(seq)) indexes.set(seq, asObject(tryParseJson(String(readKept(owner, `${seq}.json`)))))
    const hash = asText(indexes.get(seq)![path])
    const bytes = /^[0-9a-f]{64}$/.test(hash) ? readKept(owner, hash) : undefined
    return bytes && sha256(bytes) === hash ? bytes : undefined
  }
}

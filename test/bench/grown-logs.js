// A year of Claude Code logs, grown from one real log: it is repeated with fresh ids, on days that end today.
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'

const DAY_MS = 86_400_000
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g
const API_ID = /\b(msg|req|toolu)_(\w{24})\b/g
const TIMESTAMP = /(?<="timestamp":")[^"]+/g

/** Writes copies of the log at `original` into `dir` until they have `bytes`. Each file is dated as its last line is. */
export function growLogs(original, dir, bytes) {
  const text = fs.readFileSync(original, 'utf8')
  const endedAt = Math.max(...text.match(TIMESTAMP).map(Date.parse))
  const [sessionId] = /(?<="sessionId":")[^"]+/.exec(text)
  const count = Math.ceil(bytes / Buffer.byteLength(text))
  const anHourAgo = Date.now() - 3_600_000
  fs.mkdirSync(dir, { recursive: true })
  for (let copy = 0; copy < count; copy++) {
    const hex = (id) => createHash('sha256').update(`${copy} ${id}`).digest('hex')
    const freshUuid = (id) => hex(id).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5')
    const end = anHourAgo - Math.round((copy / count) * 365 * DAY_MS)
    const path = join(dir, `${freshUuid(sessionId)}.jsonl`)
    fs.writeFileSync(
      path,
      text
        .replace(UUID, freshUuid)
        .replace(API_ID, (_, kind, id) => `${kind}_${hex(id).slice(0, 24)}`)
        .replace(TIMESTAMP, (time) => new Date(Date.parse(time) - endedAt + end).toISOString()),
    )
    fs.utimesSync(path, new Date(end), new Date(end))
  }
}

// Where the files of a Claude Code session lie. Only a transcript's own path says so, and never a path in its lines.
import { basename, dirname, resolve } from 'node:path'

/** A workflow's subagents lie some folders below `subagents`. */
const MAX_DEPTH = 4

/** The folder that is named after a session. It lies beside the main transcript, and holds those of the subagents. */
export function sessionFolder(transcript: string): string {
  const path = resolve(transcript)
  let dir = dirname(path)
  for (let depth = 0; depth < MAX_DEPTH && basename(path).startsWith('agent-'); depth++, dir = dirname(dir))
    if (basename(dir) === 'subagents') return dirname(dir)
  return resolve(dirname(path), basename(path).replace(/\.jsonl.*$/, ''))
}

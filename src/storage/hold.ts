import { join } from 'node:path'
import type { Secret } from '../model/secrets.ts'
import { replaceFile } from './durable.ts'
import { sha256 } from './hash.ts'
import { type SessionDir, temporaryPath, type Volume } from './layout.ts'

/** In the store's root, and meant for git: the fingerprints of false alarms, one a line. */
const ALLOWED = 'allowed-secrets'

const HOLD = `# Written by dsl: this session, or one that it was forked from, holds a credential.
# "dsl verify" says where, and "dsl redact" writes a copy that can be committed.
*
`

/** Names a secret without giving it away. */
export function fingerprint(secret: string): string {
  return sha256(secret).slice(0, 12)
}

export function allowedFingerprints({ disk, root }: Volume): Set<string> {
  return new Set(
    disk
      .read(join(root, ALLOWED))
      ?.toString()
      .match(/\b[0-9a-f]{12}\b/g),
  )
}

export function allowFingerprints(session: SessionDir, more: string[]): void {
  const { volume } = session
  const lines = [...new Set([...allowedFingerprints(volume), ...more])].toSorted().map((line) => `${line}\n`)
  replaceFile(volume.disk, join(volume.root, ALLOWED), lines.join(''), temporaryPath(session, 'allowed'))
}

export function unallowed(volume: Volume, secrets: Secret[]): Secret[] {
  const allowed = secrets.length > 0 ? allowedFingerprints(volume) : undefined
  return secrets.filter(({ value }) => !allowed!.has(fingerprint(value)))
}

export function isHeld({ volume, dir }: SessionDir): boolean {
  return Boolean(volume.disk.stat(join(dir, '.gitignore'))?.size)
}

/** Keeps a session out of `git add -A`, durably. The file ignores itself too. */
export function hold(session: SessionDir): void {
  replaceFile(session.volume.disk, join(session.dir, '.gitignore'), HOLD, temporaryPath(session, `hold-${process.pid}`))
}

export function lift({ volume, dir }: SessionDir): void {
  volume.disk.remove(join(dir, '.gitignore'))
}

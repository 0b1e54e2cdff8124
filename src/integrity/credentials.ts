import { join, relative, sep } from 'node:path'
import type { Place } from '../model/errors.ts'
import { type Secret, secretsIn } from '../model/secrets.ts'
import { fingerprint, isHeld, unallowed } from '../storage/hold.ts'
import { cliName, MANIFEST, SET_ASIDE, type SessionDir } from '../storage/layout.ts'
import { secretsInBytes } from '../storage/row-scanner.ts'
import type { Finding } from './findings.ts'
import { trackedFiles } from './git.ts'

/** The credentials in one session, as findings that name the place and never the value. */
export class CredentialFindings {
  readonly #session: SessionDir
  readonly #findings: Finding[]
  readonly #seen = new Set<string>()
  #tracked: Set<string> | undefined

  constructor(session: SessionDir, findings: Finding[]) {
    this.#session = session
    this.#findings = findings
  }

  add(secrets: Secret[], place: Place): void {
    if (secrets.length === 0) return
    const { volume, dir } = this.#session
    for (const { kind, value } of unallowed(volume, secrets)) {
      const print = fingerprint(value)
      // One finding for each credential in each file.
      if (this.#seen.size === this.#seen.add(`${print} ${place.file}`).size) continue
      const tracked = (this.#tracked ??= trackedFiles(volume.disk, dir)).has(
        relative(dir, place.file!).replaceAll(sep, '/'),
      )
      const state = tracked
        ? 'git tracks this file'
        : isHeld(this.#session)
          ? 'the session is kept out of git'
          : 'nothing keeps it out of git'
      const name = cliName(this.#session)
      const untrack = tracked ? 'Revoke it, and take the session out of git with "git rm -r --cached". ' : ''
      const remedy = `${untrack}To share the session, run "dsl redact ${name} NEW". If it is a false alarm, run "dsl allow ${name} ${print}".`
      const problem = `this holds a credential (${kind}), and ${state}`
      this.#findings.push({
        severity: tracked ? 'error' : 'warning',
        code: 'CREDENTIAL',
        problem,
        remedy,
        fingerprint: print,
        ...place,
      })
    }
  }

  /** What is no row: the header, and bytes that were set aside. */
  addOthers(meta: unknown): void {
    const {
      volume: { disk },
      dir,
    } = this.#session
    this.add(secretsIn(meta), { file: join(dir, MANIFEST), line: 1 })
    for (const name of disk.list(join(dir, SET_ASIDE))) {
      const file = join(dir, SET_ASIDE, name)
      const stat = disk.stat(file)
      if (stat?.size && !stat.isDirectory) this.add(secretsInBytes(disk.read(file)!), { file })
    }
  }
}

// What `verify` says of the credentials that it finds.
import { join } from 'node:path'
import { fingerprint, secretsInBytes, setAsideFiles } from '../log/credentials.ts'
import type { FalseAlarms } from '../log/false-alarms.ts'
import type { Place } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import { addTo, omit } from '../model/json.ts'
import { Scanner } from '../secrets/scanner.ts'
import type { Secret } from '../secrets/secret.ts'
import { cliName, MANIFEST, type SessionDir } from '../storage/layout.ts'
import { exposureOf } from './check-git.ts'
import type { Finding } from './findings.ts'
import type { GitIndex } from './git.ts'

export interface CredentialContext {
  falseAlarms: Pick<FalseAlarms, 'has'>
  index: GitIndex
}

/** A report lists so many credentials of each severity. */
const MOST_LISTED = 10

/** Puts one finding in the place of a session's further credentials, where the first of those stood. */
export function withFewCredentials(findings: Finding[], session: SessionDir): Finding[] {
  const bySeverity = new Map<string, Finding[]>()
  for (const finding of findings) if (finding.code === 'CREDENTIAL') addTo(bySeverity, finding.severity, finding)
  const standIns = new Map<Finding, Finding[]>()
  for (const rest of [...bySeverity.values()].map((all) => all.slice(MOST_LISTED))) {
    if (rest.length < 2) continue
    for (const finding of rest) standIns.set(finding, [])
    const problem = `from here on, credentials were found ${rest.length} more times`
    const remedy = `The same goes for those. "dsl allow ${cliName(session)}" with no fingerprint allows them all.`
    standIns.set(rest[0]!, [{ ...omit(rest[0]!, 'fingerprint'), problem, remedy }])
  }
  return findings.flatMap((finding) => standIns.get(finding) ?? finding)
}

/** The credentials in one session, as findings that name the place and never the value. */
export class CredentialFindings {
  readonly scanner = new Scanner()
  /** By the fingerprints in the findings. */
  readonly secrets = new Map<string, Secret>()
  readonly #context: CredentialContext
  readonly #session: SessionDir
  readonly #header: SessionHeader | undefined
  readonly #findings: Finding[]
  readonly #prints = new Map<string, string>()
  readonly #reported = new Set<string>()
  /** By file, since one may hold thousands. */
  readonly #exposures = new Map<string, ReturnType<typeof exposureOf>>()

  constructor(context: CredentialContext, session: SessionDir, header: SessionHeader | undefined, findings: Finding[]) {
    this.#context = context
    this.#session = session
    this.#header = header
    this.#findings = findings
  }

  /** One finding for each credential in each file. */
  add(secrets: Secret[], place: Place): void {
    for (const secret of secrets) {
      const print = this.#printOf(secret)
      if (this.#reported.has(`${print} ${place.file}`) || this.#context.falseAlarms.has(secret)) continue
      this.#reported.add(`${print} ${place.file}`)
      this.secrets.set(print, secret)
      this.#findings.push({ ...this.#finding(secret.kind, print, place.file!), ...place })
    }
  }

  addBytes(bytes: Uint8Array, place: Place): void {
    this.add(secretsInBytes(bytes, this.scanner), place)
  }

  /** What is no row: the header, and bytes that were set aside. */
  addOthers(): void {
    this.add(this.scanner.value(this.#header?.meta), { file: join(this.#session.dir, MANIFEST), line: 1 })
    for (const [file, bytes] of setAsideFiles(this.#session)) this.addBytes(bytes, { file })
  }

  /** What can be guessed is named by its turn among the session's secrets, which says nothing of its value. */
  #printOf({ value, guessable }: Secret): string {
    const name = guessable ? `${this.#session.id} ${this.#header?.createdAt} ${this.#prints.size}` : value
    if (!this.#prints.has(value)) this.#prints.set(value, fingerprint(name))
    return this.#prints.get(value)!
  }

  #finding(kind: string, print: string, file: string): Finding {
    const exposure = this.#exposures.get(file) ?? exposureOf(this.#session, file, this.#context.index)
    this.#exposures.set(file, exposure)
    const name = cliName(this.#session)
    const [state, firstStep] = {
      tracked: ['git tracks this file', 'Revoke it, and take the session out of git with "git rm -r --cached". '],
      exposed: ['nothing keeps it out of git', `"dsl repair ${name}" withholds it. `],
      ignored: ['it is kept out of git', ''],
    }[exposure]
    return {
      severity: exposure === 'ignored' ? 'warning' : 'error',
      code: 'CREDENTIAL',
      problem: `this holds a credential (${kind}), and ${state}`,
      remedy: `${firstStep}To share the session, run "dsl redact ${name} NEW". If it is a false alarm, run "dsl allow ${name} ${print}".`,
      fingerprint: print,
    }
  }
}

// What a user is told where the withheld part of a session, and the manifest that git gave, do not go together.
import { DslError } from '../model/errors.ts'
import { canRestore } from '../storage/backups.ts'
import { cliName, type SessionDir } from '../storage/layout.ts'
import type { SessionFiles } from '../storage/session-files.ts'

function goOnInFork(session: SessionDir): string {
  return `To go on from what is here, fork it: "dsl fork ${cliName(session)}".`
}

export function absentPart(session: SessionDir, firstSeq: number): DslError {
  const problem = `"${session.id}" is withheld from git from seq ${firstSeq} on, since it may hold a credential, and that part is not here`
  const remedy = canRestore(session)
    ? `This repository has a backup of it, and "dsl repair ${cliName(session)}" brings it back.`
    : `Its author can share all of it with "dsl redact". ${goOnInFork(session)}`
  return new DslError('WITHHELD', problem, { remedy })
}

export function leftOverPart(session: SessionDir): DslError {
  return new DslError('WITHHELD', `"${session.id}" has withheld segments here that belong to another git commit`, {
    remedy: `Check that commit out, or take them in with "dsl repair ${cliName(session)}". ${goOnInFork(session)}`,
  })
}

/** New events would take seqs that the withheld part already has. */
export function refusalToAppend(files: SessionFiles): DslError | undefined {
  if (files.leftOver?.length) return leftOverPart(files)
  return files.manifest.absentFrom === undefined ? undefined : absentPart(files, files.manifest.absentFrom)
}

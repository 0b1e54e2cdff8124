// The files that lie beside a recording's log, and are no part of it.
import { join } from 'node:path'
import { replacingFile } from '../io/durable.ts'
import { type Job, JobQueue, runNow } from '../io/syncs.ts'
import { FIXTURE_FILES, ownerOf, type SessionDir, sessionDir, temporaryPath, WITHHELD_COMMAND } from './layout.ts'
import { lockSession } from './lock.ts'
import { readLogFile } from './session-files.ts'
import { ignoredExtent } from './withholding.ts'

export type FixtureFile = keyof typeof FIXTURE_FILES

/** This stands in `command.json` while the command is withheld, so that `dsl test` still knows the fixture in a clone. */
const NO_COMMAND = '{ "withheld": true }\n'

export function fixturePath({ volume, dir }: SessionDir, file: FixtureFile): string {
  const withheld = join(dir, WITHHELD_COMMAND)
  return file === 'command' && volume.disk.stat(withheld) ? withheld : join(dir, FIXTURE_FILES[file])
}

export function readFixtureFile(session: SessionDir, file: FixtureFile): string | undefined {
  const bytes = readLogFile(session, fixturePath(session, file))
  return bytes && new TextDecoder().decode(bytes)
}

function* writing(session: SessionDir, file: FixtureFile, text: string | Uint8Array): Job {
  const write = (name: string, content: string | Uint8Array): Job =>
    replacingFile(session.volume.disk, join(session.dir, name), content, temporaryPath(session, file))
  // The command has the prompt in it, which may be in the withheld part of the log.
  const isWithheld = file === 'command' && ignoredExtent(session) !== undefined
  if (isWithheld) yield* write(WITHHELD_COMMAND, text)
  yield* write(FIXTURE_FILES[file], isWithheld ? NO_COMMAND : text)
}

export async function writeFixtureFile(
  session: SessionDir,
  file: FixtureFile,
  text: string | Uint8Array,
): Promise<void> {
  const lock = lockSession(session)
  await new JobQueue().inBackground(writing(session, file, text)).finally(() => lock.close())
}

/** One text covers all the sessions in a folder. */
export function removeText(session: SessionDir): void {
  const { volume } = session
  const owner = ownerOf(session)
  volume.disk.remove(fixturePath(owner ? sessionDir(volume, owner) : session, 'text'))
}

/**
 * Call, with the session's lock, when git is to get less or more of a recording than before. The text shows what git
 * gets, so it is outdated, and the command moves to the file that fits.
 */
export function followWithholding(session: SessionDir): void {
  const command = readFixtureFile(session, 'command')
  removeText(session)
  if (command !== undefined) runNow(writing(session, 'command', command))
  if (ignoredExtent(session) === undefined) session.volume.disk.remove(join(session.dir, WITHHELD_COMMAND))
}

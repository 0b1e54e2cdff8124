// Makes the folder that an agent gets in the place of its own, and takes it away again.
import { join } from 'node:path'
import fs from 'fs-extra'
import type { StandInHome } from '../agents/agent.ts'
import { DslError, expected } from '../model/errors.ts'

export async function makeHome(dir: string, { of, links, files }: StandInHome): Promise<void> {
  await fs.ensureDir(dir, 0o700).catch((error: unknown) => {
    throw new DslError(
      'USAGE',
      `the agent needs a folder for this run, and ${dir} cannot be made (${expected(error).code})`,
      {
        remedy: 'Set XDG_STATE_HOME to a directory that you can write to.',
      },
    )
  })
  for (const name of links) await fs.symlink(join(of, name), join(dir, name))
  for (const [name, text] of Object.entries(files)) await fs.writeFile(join(dir, name), text!, { mode: 0o600 })
}

/** A login that the agent has refreshed by replacing its file must not be lost, since the earlier token no longer works. */
export async function removeHome(dir: string, { of, links }: StandInHome): Promise<void> {
  if (!fs.existsSync(dir)) return
  const login = join(dir, 'auth.json')
  if (links.includes('auth.json') && fs.lstatSync(login, { throwIfNoEntry: false })?.isFile())
    await fs.copyFile(login, join(of, 'auth.json'))
  await fs.remove(dir)
}

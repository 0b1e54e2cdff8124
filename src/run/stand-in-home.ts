// Makes the folder that an agent gets in the place of its own, and takes it away again.
import { join } from 'node:path'
import fs from 'fs-extra'
import type { StandInHome } from '../agents/agent.ts'

export async function makeHome(dir: string, { of, links, files }: StandInHome): Promise<void> {
  await fs.ensureDir(dir, 0o700)
  for (const name of links) await fs.symlink(join(of, name), join(dir, name))
  for (const [name, text] of Object.entries(files)) await fs.writeFile(join(dir, name), text!, { mode: 0o600 })
}

/** A login that the agent has refreshed by replacing its file must not be lost, since the earlier token no longer works. */
export async function removeHome(dir: string, { of, links }: StandInHome): Promise<void> {
  const login = join(dir, 'auth.json')
  if (links.includes('auth.json') && fs.lstatSync(login, { throwIfNoEntry: false })?.isFile())
    await fs.copyFile(login, join(of, 'auth.json'))
  await fs.remove(dir)
}

// Makes the worktree of a new try, and takes it away again if nothing came of the try.
import fs from 'fs-extra'
import { DslError, isSystemError } from '../model/errors.ts'
import { sameJson } from '../model/json.ts'
import { Checkout } from '../workspace/checkout.ts'
import { Git } from '../workspace/git.ts'
import { WorkingTree } from '../workspace/working-tree.ts'
import { removeWorktree, type Worktree } from '../workspace/worktrees.ts'
import type { NewCheckoutOptions, WrittenFiles } from './file-types.ts'
import { writtenFiles } from './files.ts'
import type { Command } from './invocation.ts'
import { checkoutOptionsFor, ensureSubdirectory } from './new-checkout.ts'
import type { Workplace } from './workplace.ts'

export interface TryWorktree {
  files: WrittenFiles
  /** Returns false, and removes nothing, if a file has changed or a commit was made there. */
  removeIfUntouched(): Promise<boolean>
}

/** `command` is the agent's, as it would start in the user's checkout. */
export async function makeWorktree(
  worktree: Worktree,
  { present, state, subdirectory }: NonNullable<Workplace['files']>,
  command: Command,
  taken: NewCheckoutOptions,
): Promise<TryWorktree> {
  const { dir, branch } = worktree
  const { history } = state.files
  const options = checkoutOptionsFor(command, { ...taken, present: present.dir, subdirectory })
  // Making the directory claims its name, so the clean-up below never removes another's.
  await fs.mkdir(dir).catch((error: unknown) => {
    if (!isSystemError(error)) throw error
    throw new DslError('USAGE', `the worktree ${dir} cannot be made (${error.code})`, {
      remedy: 'Make the directory above the checkout writable, or pass --here to take only the conversation back.',
    })
  })
  try {
    const checkout = await Checkout.write(history, state.position, dir, {
      ...options,
      purpose: { use: 'continue', branch },
    })
    await ensureSubdirectory(dir, subdirectory)
    const tree = new WorkingTree(new Git(dir, command.env), history.base.id)
    const start = await tree.scan()
    return {
      files: writtenFiles(checkout, state),
      async removeIfUntouched() {
        const end = await tree.scan().catch(() => undefined)
        const isUntouched = end?.changes.length === 0 && sameJson(end.head, start.head)
        if (isUntouched) await removeWorktree(present, worktree)
        return isUntouched
      },
    }
  } catch (error) {
    await removeWorktree(present, worktree)
    throw error
  }
}

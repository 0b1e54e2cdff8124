// Decides whether the files of the checkout in which a command starts can be captured.
import { nodeDisk } from '../io/node-disk.ts'
import { homeOf } from '../io/user-dirs.ts'
import { dataFault } from '../model/errors.ts'
import { repositoryOf } from '../replay/environment.ts'
import type { FileRecording } from '../replay/file-recorder.ts'
import { findBase, operationUnderWay } from '../workspace/base.ts'
import { Capture, type CaptureOptions } from '../workspace/capture.ts'
import { Git } from '../workspace/git.ts'
import { agentArgsOf, type Command } from './invocation.ts'

/** Returns how to capture the files, or the reason why that cannot be done. */
export async function fileRecordingOf(command: Command, options?: CaptureOptions): Promise<FileRecording | string> {
  const { cwd, env, known } = command
  const root = repositoryOf(cwd)
  if (!root) return 'this is no git checkout'
  // A repository of dotfiles would have all of a home directory for its untracked files.
  if (root === nodeDisk.realPath(homeOf(env))) return 'the checkout is the home directory'
  const git = new Git(root, env)
  try {
    const base = await findBase(git)
    if (!base) return 'the checkout has no commit yet'
    const operation = await operationUnderWay(git)
    if (operation)
      command.onNotice?.(
        `The state of the ${operation} that is under way is not recorded, so a replay cannot go on with it.`,
      )
    return {
      capture: new Capture(git, base, options),
      root,
      cwd,
      isInteractive: known?.agent.isInteractive(agentArgsOf(command)) ?? true,
    }
  } catch (error) {
    return dataFault(error).problem
  }
}

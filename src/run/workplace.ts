// Decides where a continued agent works: in the user's checkout, or in a git worktree with the files of the position.
import { basename, dirname, join } from 'node:path'
import fs from 'fs-extra'
import { DslError } from '../model/errors.ts'
import { repositoryOf } from '../replay/environment.ts'
import type { Store } from '../store/store.ts'
import { differingIn } from '../workspace/compare-states.ts'
import type { Git } from '../workspace/git.ts'
import { checkFetched } from '../workspace/repository.ts'
import { type FileState, SessionFiles } from '../workspace/session-files.ts'
import { freeWorktree, type Worktree, worktreesOf } from '../workspace/worktrees.ts'
import { isConfiguration, isInstructions, namesOf, pathIn } from './new-checkout.ts'

export interface Workplace {
  /** Where the agent starts, and the top of that checkout. */
  cwd: string
  repository?: string
  /** Set if that is a worktree which dsl makes now, or has made for an earlier try. */
  worktree?: Worktree
  /** The user's checkout, and the files of the position. Absent if only the conversation goes back. */
  files?: { present: Git; state: FileState; subdirectory: string }
  isNew: boolean
  /** The other checkouts that the history names. Their paths are translated, so that the model does not edit those. */
  logged: string[]
  /** What the user is told of the files. */
  notice: string
}

interface Wish {
  seq: number
  child: string
  cwd: string
  env: NodeJS.ProcessEnv
  here?: boolean
}

/** Whether no model has answered after this seq, in the session that holds its run. */
function isAtEnd(session: SessionFiles, seq: number): boolean {
  const { run, through } = session.runAt(seq)!
  const last = run.log.marks.findLast(({ kind }) => kind === 'answer')
  return last !== undefined && last.seq <= through && session.log.activePath(seq).has(last.seq)
}

/** The agent's set-up does not count, since a new worktree would get it from this checkout too. */
async function hasFilesOf(present: Git, state: FileState): Promise<boolean> {
  const { history } = state.files
  const { head, commits } = history.stateAt(state.position)
  await checkFetched(present, history.base, commits).catch(({ code, problem, remedy }: DslError) => {
    throw new DslError(code, problem, { remedy: `${remedy} To take only the conversation back, pass --here.` })
  })
  // With the same files, a commit that the run went on to make would still be there.
  const hasCommitted = head.id !== history.stateAt(history.snapshots.length - 1).head.id
  if (hasCommitted && (await present.text(['rev-parse', 'HEAD'])) !== head.id) return false
  const isSetUp = (path: string): boolean =>
    isConfiguration(path) || (isInstructions(path) && history.writtenByRun(path).length === 0)
  return (await differingIn(present, state)).every(isSetUp)
}

function conversationOnly(session: SessionFiles, { seq, cwd, here }: Wish, state?: FileState): Workplace {
  const repository = repositoryOf(cwd)
  const { run } = session.runAt(seq) ?? {}
  const { rebuilt, present, history } = state?.files ?? {}
  const isHeadKnown = !rebuilt || (present && !rebuilt.isBaseGuessed)
  const head = isHeadKnown && history?.stateAt(state!.position).head
  const ranIn = run?.repository ?? run?.cwd
  const reason = ranIn ? `this is no git checkout of the project that it ran in, ${ranIn}` : 'the log names no project'
  const notice = here
    ? 'Only the conversation goes back, and not the files in this directory.'
    : `Only the conversation goes back, and not the files, since ${reason}.`
  // The worktree of an earlier try is dsl's own, so the model is never sent there by accident.
  const logged = repository ? session.runs.flatMap((one) => (one.run.branch && one.run.repository) || []) : []
  return {
    cwd,
    repository,
    isNew: false,
    logged,
    notice: head ? `${notice} Git was at ${head.id.slice(0, 7)} then.` : notice,
  }
}

export async function workplaceFor(store: Store, id: string, wish: Wish): Promise<Workplace> {
  const { seq, child, cwd, env, here } = wish
  const session = new SessionFiles(store, id, { cwd, env, startsAgent: true })
  const state = await session.at(seq)
  if (here || !state?.files.present) return conversationOnly(session, wish, state)
  const { run, present, root = present.dir } = state.files
  const subdirectory = pathIn(root, run.cwd ?? root) ?? ''
  const files = { present, state, subdirectory }
  const logged = [root, present.dir, ...session.runs.flatMap((one) => namesOf(one.run))]
  const all = await worktreesOf(present)
  const ranIn = all.find(({ dir }) => dir === root)
  const isTry = ({ dir, branch }: Worktree): boolean =>
    session.runs.some((one) => one.run.repository === dir && one.run.branch === branch)
  const inCheckout = (top: string, notice: string): Workplace => {
    const start = top === repositoryOf(cwd) ? cwd : join(top, subdirectory)
    const worktree = all.find((one) => one.dir === top && isTry(one))
    return { cwd: fs.existsSync(start) ? start : top, repository: top, worktree, files, isNew: false, logged, notice }
  }
  if (isAtEnd(session, seq)) {
    if (ranIn && isTry(ranIn)) return inCheckout(root, `The agent works in the worktree of that try, ${root}.`)
    // The files of a run in another worktree never were in this one.
    if (root === present.dir || !(ranIn ?? run.branch))
      return inCheckout(present.dir, 'The agent works in place, since it goes on from the end of the run.')
  }
  if (await hasFilesOf(present, state))
    return inCheckout(present.dir, 'The agent works in place, since the files here are those of that position.')
  const name = basename(all.some((one) => one.dir === present.dir && isTry(one)) ? all[0]!.dir : present.dir)
  const worktree = await freeWorktree(present, join(dirname(present.dir), name), child)
  const notice = `The agent works in a new worktree with the files of that position: ${worktree.dir}, on the branch ${worktree.branch}.`
  return {
    cwd: join(worktree.dir, subdirectory),
    repository: worktree.dir,
    worktree,
    files,
    isNew: true,
    logged,
    notice,
  }
}

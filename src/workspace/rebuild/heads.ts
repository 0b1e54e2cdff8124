// Finds the commit that a run without snapshots started from, and where `HEAD` moved during the run.
import { mayMoveHead } from '../../actions/writes.ts'
import type { Git } from '../git.ts'
import type { LoggedGit } from './logged-git.ts'
import { type Deed, type Moment, positionAt } from './moments.ts'

export interface HeadMove {
  position: number
  id: string
  /** A commit holds the files that were there, a checkout or a merge writes them, and a plain reset leaves them. */
  files: 'held' | 'written' | 'left'
}

export interface Heads {
  start: string
  /** Neither the log nor the reflog names the start. */
  isGuessed: boolean
  moves: HeadMove[]
}

interface ReflogEntry {
  id: string
  time: number
  message: string
}

/** git notes whole seconds. */
const SECOND = 1000

/** `name` comes from a log, so it must not be taken for an option. */
export function commitNamed(git: Git, name: string): Promise<string | undefined> {
  return git.lookUp(['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`])
}

/** The oldest entry first. */
async function reflogOf(git: Git): Promise<ReflogEntry[]> {
  const listed = await git.lookUp([
    'log',
    '-g',
    '--no-show-signature',
    '--date=unix',
    '--format=%H %gd %gs',
    'HEAD',
    '--',
  ])
  const entries = [...(listed ?? '').matchAll(/^(\w+) \S*@\{(\d+)\} ?(.*)$/gm)]
  return entries
    .map(([, id, seconds, message]) => ({ id: id!, time: Number(seconds) * SECOND, message: message! }))
    .toReversed()
}

/** The call that made a reflog entry: the one that printed its id, or else one that ran such a command in that second. */
function makerOf({ id, time, message }: ReflogEntry, deeds: readonly Deed[]): Deed | undefined {
  const running = deeds.filter(({ startedAt, endedAt }) => startedAt < time + SECOND && endedAt >= time)
  const printing = running.filter(({ commits }) => commits.some((short) => id.startsWith(short)))
  const verb = /^[\w-]*/.exec(message)![0].replace('checkout', 'checkout|switch').replace('reset', 'reset|stash')
  const naming = running.filter(({ action }) => new RegExp(`\\b(?:${verb})\\b`).test(action.subject))
  return verb === 'commit' ? (printing[0] ?? naming.find(({ commits }) => commits.length === 0)) : naming[0]
}

function fromReflog(reflog: readonly ReflogEntry[], moments: readonly Moment[]): HeadMove[] {
  const positions = new Map(
    moments.flatMap(({ deeds }, at) =>
      deeds.filter(({ action }) => mayMoveHead(action)).map((deed) => [deed, at] as const),
    ),
  )
  const deeds = [...positions.keys()]
  let latest = 0
  return reflog.flatMap((entry): HeadMove | [] => {
    const maker = makerOf(entry, deeds)
    // An entry may lie anywhere in its second. It is taken to be before the run, or else as late as it can be.
    const isEarlier = latest === 0 && entry.time <= moments[0]!.time
    const position = maker ? positions.get(maker)! : isEarlier ? 0 : positionAt(moments, entry.time + SECOND)
    if (position < 0) return []
    const isLeft = entry.message.startsWith('reset') && !maker?.action.subject.includes('--hard')
    const files = entry.message.startsWith('commit') ? 'held' : isLeft ? 'left' : 'written'
    return { position: (latest = Math.max(latest, position)), id: entry.id, files }
  })
}

async function printedCommits(git: Git, moments: readonly Moment[]): Promise<HeadMove[]> {
  const moves: HeadMove[] = []
  for (const [position, { deeds }] of moments.entries()) {
    for (const short of deeds.flatMap(({ commits }) => commits)) {
      const id = await commitNamed(git, short)
      if (id) moves.push({ position, id, files: 'held' })
    }
  }
  return moves
}

/** The parent of the run's first commit, or else the last commit before the run on the branch that the log names. */
async function guessStart(
  git: Git,
  { branch }: LoggedGit,
  time: number,
  first?: HeadMove,
): Promise<string | undefined> {
  const parent = first && (await commitNamed(git, `${first.id}^`))
  const names = branch ? [`refs/heads/${branch}`, `refs/remotes/origin/${branch}`] : []
  const tips = await Promise.all(names.map((name) => commitNamed(git, name)))
  const before = `--before=@${Math.floor(time / SECOND)} +0000`
  return (
    parent ||
    (await git.lookUp(['rev-list', '-1', '--first-parent', before, tips.find(Boolean) ?? 'HEAD', '--'])) ||
    undefined
  )
}

/** Only the checkout in which the run was made has a reflog of it. Undefined if the repository has no commit that old. */
export async function findHeads(
  git: Git,
  isOwn: boolean,
  logged: LoggedGit,
  moments: readonly Moment[],
): Promise<Heads | undefined> {
  const all = isOwn ? fromReflog(await reflogOf(git), moments) : []
  const inReflog = all.findLast(({ position }) => position === 0)?.id
  const moves = inReflog ? all.filter(({ position }) => position > 0) : await printedCommits(git, moments)
  // Claude Code looks at git once, when it starts, so the reflog may know a later commit.
  const known = inReflog ?? (logged.commit && (await commitNamed(git, logged.commit)))
  const start = known || (await guessStart(git, logged, moments[0]!.time, moves[0]))
  return start ? { start, isGuessed: !known, moves } : undefined
}

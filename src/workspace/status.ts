// Asks git how a checkout differs from its `HEAD`, and what its refs are.
import { defined } from '../model/json.ts'
import type { Head, RefEntry } from '../model/workspace.ts'
import { fieldsOf, type Git } from './git.ts'
import type { TreeEntry } from './objects.ts'

export interface StagedEntry extends TreeEntry {
  stage?: number
  intent?: true
}

export interface Status {
  /** Undefined before the branch's first commit. */
  head?: Head
  /** The tracked paths that differ from `HEAD`, in the index or on disk, each with its entry in `HEAD`. */
  tracked: TreeEntry[]
  staged: StagedEntry[]
  untracked: string[]
  /** A directory that is ignored whole is one entry. */
  ignored: string[]
}

const withoutSlash = (path: string): string => path.replace(/\/$/, '')

/** The fields of a line of `--porcelain=v2`, and the path after them, which may hold spaces. */
function split(line: string, count: number): [fields: string[], path: string] {
  const fields = line.split(' ', count)
  return [fields, line.slice(fields.join(' ').length + 1)]
}

function addChanged(status: Status, line: string): void {
  const [[, states, , headMode, indexMode, , headId, indexId], path] = split(line, 8)
  status.tracked.push({ path, mode: headMode!, id: headId! })
  const entry = { path, mode: indexMode!, id: indexId! }
  if (states === '.A') status.staged.push({ ...entry, intent: true })
  else if (states![0] !== '.') status.staged.push(entry)
}

function addConflicted(status: Status, line: string): void {
  const [fields, path] = split(line, 10)
  const sides = [1, 2, 3].map((stage) => ({ path, mode: fields[2 + stage]!, id: fields[6 + stage]!, stage }))
  // The second stage is the side of `HEAD`.
  status.tracked.push(sides[1]!)
  status.staged.push(...sides.filter(({ mode }) => Number(mode) !== 0))
}

export async function readStatus(git: Git): Promise<Status> {
  const options = '--porcelain=v2 -z --branch --no-ahead-behind --no-renames --ignore-submodules=dirty'.split(' ')
  const lines = fieldsOf(await git.run(['status', ...options, '--untracked-files=all', '--ignored=matching']))
  const status: Status = { tracked: [], staged: [], untracked: [], ignored: [] }
  for (const line of lines) {
    if (line[0] === '1') addChanged(status, line)
    else if (line[0] === 'u') addConflicted(status, line)
    else if (line[0] === '?') status.untracked.push(withoutSlash(line.slice(2)))
    else if (line[0] === '!') status.ignored.push(withoutSlash(line.slice(2)))
  }
  // git puts `(initial)` and `(detached)` where there is no commit or no branch.
  const header = (name: string): string | undefined =>
    lines.find((line) => line.startsWith(`# branch.${name} `))?.match(/ (?!\((?:initial|detached)\))(\S+)$/)?.[1]
  const id = header('oid')
  const parents = (await git.stateFile('MERGE_HEAD'))?.match(/\w+/g)
  const merge = parents ? { parents, text: (await git.stateFile('MERGE_MSG')) ?? '' } : undefined
  return id ? { ...status, head: defined({ id, branch: header('head'), merge }) } : status
}

/** Each branch, remote-tracking branch and tag, by its full name. Symbolic refs are left out. */
export async function readRefs(git: Git): Promise<Map<string, RefEntry>> {
  const format = '--format=%(refname) %(objectname) %(upstream) %(symref)'
  const lines = await git.run(['for-each-ref', format, 'refs/heads', 'refs/remotes', 'refs/tags'])
  const refs = lines.toString().matchAll(/^(\S+) (\w+) (refs\/(?:heads|remotes)\/\S+)?\S* $/gm)
  return new Map([...refs].map(([, name, id, upstream]) => [name!, defined({ name: name!, id, upstream })]))
}

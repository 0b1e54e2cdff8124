// Reads files and commits from git's objects.
import { randomHex } from '../io/hash.ts'
import type { FileEntry } from '../model/workspace.ts'
import { fieldsOf, type Git } from './git.ts'
import type { Budget } from './limits.ts'
import { storeTest } from './stores.ts'
import type { Version } from './versions.ts'

/** A path in a tree or in the index, as git lists it. The mode of an absent path is zero. */
export interface TreeEntry {
  path: string
  mode: string
  id: string
}

export const MODES = { file: '100644', executable: '100755', link: '120000', repository: '160000', absent: '000000' }

function kindOf(mode: string): FileEntry['kind'] {
  return (Object.keys(MODES) as FileEntry['kind'][]).find((kind) => MODES[kind] === mode) ?? 'file'
}

/** The files of a commit. */
export async function treeOf(git: Git, commit: string): Promise<TreeEntry[]> {
  return fieldsOf(await git.run(['ls-tree', '-r', '-z', commit]))
    .map((line) => /^(\d+) \w+ (\w+)\t(.*)$/s.exec(line)!)
    .map(([, mode, id, path]) => ({ path: path!, mode: mode!, id: id! }))
}

/** The size of each of these objects that the repository has. */
export async function sizesOf(git: Git, ids: readonly string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map()
  const lines = await git.text(['cat-file', '--batch-check=%(objectname) %(objectsize)'], `${ids.join('\n')}\n`)
  return new Map([...lines.matchAll(/^(\w+) (\d+)$/gm)].map(([, id, size]) => [id!, Number(size)]))
}

/** With `--filters`, git prints the size from before the conversion. So a random line separates the objects instead. */
async function contentsOf(git: Git, requests: readonly string[], ...options: string[]): Promise<Buffer[]> {
  if (requests.length === 0) return []
  const separator = randomHex(16)
  const output = await git.run(['cat-file', `--batch=${separator}`, '--buffer', ...options], `${requests.join('\n')}\n`)
  let end = 0
  return requests.map(() => {
    const start = end + separator.length + 1
    const next = output.indexOf(separator, start)
    end = next < 0 ? output.length : next
    return output.subarray(start, end - 1)
  })
}

/** `form` says whether the content is wanted as git stores it, or as a checkout has it after git's conversions. */
export async function readVersions(
  git: Git,
  entries: readonly TreeEntry[],
  form: 'stored' | 'checked-out',
  budget?: Budget,
): Promise<Version[]> {
  const isStore = storeTest(
    git.dir,
    entries.map(({ path }) => path),
  )
  const hasContent = ({ mode }: TreeEntry): boolean => mode !== MODES.absent && mode !== MODES.repository
  const sizes = await sizesOf(
    git,
    entries.filter(hasContent).map(({ id }) => id),
  )
  const versions = entries.map(({ path, mode, id }): Version => {
    const kind = kindOf(mode)
    if (kind === 'absent') return { path, kind }
    if (kind === 'repository') return { path, kind, omitted: 'repository', id }
    if (!sizes.has(id)) return { path, kind, omitted: 'unreadable', id }
    const omitted = budget && (isStore(path) ? 'store' : budget.spend(sizes.get(id)!))
    return omitted ? { path, kind, omitted, id } : { path, kind }
  })
  const wanted = [...entries.keys()].filter((at) => hasContent(entries[at]!) && !versions[at]!.omitted)
  // The path only selects the conversions, so one that would break the line can be spelt otherwise.
  const requestOf = ({ id, path }: TreeEntry): string => (form === 'stored' ? id : `${id} ${path.replace(/\s/g, '_')}`)
  const requests = wanted.map((at) => requestOf(entries[at]!))
  const contents = await contentsOf(git, requests, ...(form === 'stored' ? [] : ['--filters']))
  for (const [index, at] of wanted.entries()) versions[at]!.bytes = contents[index]
  return versions
}

export interface TreeChange {
  before: TreeEntry
  after: TreeEntry
}

/** Reads `--raw -z` output. A field that is no change names the commit whose changes follow. */
function parseChanges(output: Buffer): TreeChange[][] {
  const groups: TreeChange[][] = [[]]
  const fields = fieldsOf(output).values()
  for (const field of fields) {
    if (!field.startsWith(':')) {
      groups.push([])
      continue
    }
    const [oldMode, newMode, oldId, newId] = field.slice(1).split(' ') as [string, string, string, string]
    const path = fields.next().value!
    groups.at(-1)!.push({ before: { path, mode: oldMode, id: oldId }, after: { path, mode: newMode, id: newId } })
  }
  return groups
}

const DIFF_TREE = ['diff-tree', '-r', '-z', '--raw', '--no-renames', '--ignore-submodules=none']

export async function changesBetween(git: Git, from: string, to: string): Promise<TreeChange[]> {
  return from === to ? [] : parseChanges(await git.run([...DIFF_TREE, from, to]))[0]!
}

/** The commits that `tips` have and `known` do not, parents first. */
export async function commitsBeyond(git: Git, tips: readonly string[], known: readonly string[]): Promise<string[]> {
  const input = [...tips, ...known.map((id) => `^${id}`)].join('\n')
  const ids = await git.text(['rev-list', '--reverse', '--topo-order', '--ignore-missing', '--stdin'], `${input}\n`)
  return ids === '' ? [] : ids.split('\n')
}

/** The commits without their files. */
async function readCommitObjects(git: Git, ids: readonly string[]): Promise<Omit<Commit, 'files'>[]> {
  return (await contentsOf(git, ids)).map((bytes, at) => {
    const [, links = '', text = ''] = /^tree \w+\n((?:parent \w+\n)*)([^]*)$/.exec(bytes.toString()) ?? []
    return { id: ids[at]!, parents: [...(links.match(/\w{40,}/g) ?? [])], text }
  })
}

export interface Commit {
  id: string
  parents: string[]
  text: string
  files: Version[]
}

export async function readCommits(git: Git, ids: readonly string[], budget: Budget): Promise<Commit[]> {
  if (ids.length === 0) return []
  const commits = await readCommitObjects(git, ids)
  const pairs = commits.map(({ id, parents }) => `${[id, ...parents.slice(0, 1)].join(' ')}\n`).join('')
  const [, ...changes] = parseChanges(await git.run([...DIFF_TREE, '--stdin', '--always', '--root'], pairs))
  const files = await readVersions(
    git,
    changes.flat().map(({ after }) => after),
    'stored',
    budget,
  )
  return commits.map((commit, at) => ({ ...commit, files: files.splice(0, changes[at]!.length) }))
}

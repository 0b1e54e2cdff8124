// Has git count the changed lines of files, find renames and write patches. It works in a temporary repository, so the
// user's is neither needed nor touched.
import { isUtf8 } from 'node:buffer'
import { join } from 'node:path'
import { parsePatch } from 'diff'
import fs from 'fs-extra'
import { tmpOf } from '../io/user-dirs.ts'
import { defined } from '../model/json.ts'
import type { DiffHunk } from '../model/line-diff.ts'
import type { FileChange } from '../model/workspace.ts'
import type { FilePair } from './compare-states.ts'
import { fieldsOf, Git } from './git.ts'
import { MODES } from './objects.ts'
import { attributesPattern, quoted } from './repository.ts'
import type { Version } from './versions.ts'

const OPTIONS = ['attributesFile=/dev/null', 'quotePath=false', 'ignoreCase=false'].flatMap((one) => [
  '-c',
  `core.${one}`,
])
const DIFF = ['diff-tree', '-r', '--find-renames', '--no-ext-diff', '--no-textconv']

export const hasContent = ({ before, after }: FilePair): boolean => !before.omitted && !after.omitted

export function statusOf({ before, after }: FilePair): FileChange['status'] {
  return before.kind === 'absent' ? 'added' : after.kind === 'absent' ? 'deleted' : 'modified'
}

function commitOf(versions: readonly Version[]): (string | Buffer)[] {
  const files = versions.flatMap(({ path, kind, bytes }) =>
    bytes ? [`M ${MODES[kind]} inline ${quoted(path)}\ndata ${bytes.length}\n`, bytes, '\n'] : [],
  )
  return ['commit refs/heads/diff\nmark :1\ncommitter dsl <> 0 +0000\ndata 0\ndeleteall\n', ...files, '\n']
}

/** Runs an action on a repository that has a commit for each list of pairs, whose parent has the files before. */
async function withCommits<T>(
  lists: readonly (readonly FilePair[])[],
  env: NodeJS.ProcessEnv,
  action: (git: Git, ids: string[]) => Promise<T>,
  objectFormat = 'sha1',
): Promise<T> {
  const dir = await fs.mkdtemp(join(tmpOf(env), 'dsl-diff-'))
  try {
    const git = new Git(dir, env, ['--git-dir=.', ...OPTIONS])
    await git.run(['init', '-q', '--bare', '--template=', `--object-format=${objectFormat}`])
    const stream = lists.flatMap((pairs) => [
      ...commitOf(pairs.map(({ before }) => before)),
      ...commitOf(pairs.map(({ after }) => after)),
      'get-mark :1\n',
    ])
    const input = Buffer.concat(stream.map((part) => Buffer.from(part)))
    const ids = await git.text(['-c', 'pack.compression=0', 'fast-import', '--quiet'], input)
    return await action(git, ids.split('\n'))
  } finally {
    await fs.remove(dir)
  }
}

/** Reads `--numstat -z`. A field without a tab names the commit whose files follow. */
function parseCounts(output: Buffer): Omit<FileChange, 'status'>[][] {
  const lists: Omit<FileChange, 'status'>[][] = []
  const fields = fieldsOf(output).values()
  for (const field of fields) {
    const [, added, removed, path] = /^(\d+|-)\t(\d+|-)\t(.*)$/s.exec(field) ?? []
    const counts = added === '-' ? { binary: true as const } : { added: Number(added), removed: Number(removed) }
    if (path === undefined) lists.push([])
    else if (path) lists.at(-1)!.push({ path, ...counts })
    else lists.at(-1)!.push({ from: fields.next().value!, path: fields.next().value!, ...counts })
  }
  return lists
}

/** Describes each list of pairs as `git diff --stat` would. */
export async function countChanges(lists: readonly FilePair[][], env: NodeJS.ProcessEnv): Promise<FileChange[][]> {
  const readable = lists.map((pairs) => pairs.filter(hasContent))
  const counted = readable.some((pairs) => pairs.length > 0)
    ? await withCommits(readable, env, async (git, ids) =>
        parseCounts(await git.run([...DIFF, '--stdin', '--always', '--numstat', '-z'], `${ids.join('\n')}\n`)),
      )
    : []
  return lists.map((pairs, index) => {
    const statuses = new Map(pairs.map((pair) => [pair.after.path, statusOf(pair)]))
    const known = (counted[index] ?? []).map(({ path, ...rest }): FileChange => ({
      path,
      status: rest.from ? 'renamed' : statuses.get(path)!,
      ...rest,
    }))
    const unknown = pairs
      .filter((pair) => !hasContent(pair))
      .map((pair) =>
        defined({ path: pair.after.path, status: statusOf(pair), omitted: pair.after.omitted ?? pair.before.omitted }),
      )
    return [...known, ...unknown].toSorted((a, b) => (a.path < b.path ? -1 : 1))
  })
}

/**
 * A patch that `git apply` takes, without the files whose content is omitted. A file that is not UTF-8 goes in as binary,
 * so that the patch is text. git checks a binary file's id, so `base` shows which kind of id the repository has.
 */
export async function patchOf(pairs: readonly FilePair[], env: NodeJS.ProcessEnv, base: string): Promise<string> {
  const readable = pairs.filter(hasContent)
  if (readable.length === 0) return ''
  const binary = readable.filter(({ before, after }) => [before, after].some(({ bytes }) => bytes && !isUtf8(bytes)))
  const write = async (git: Git, [id]: string[]): Promise<string> => {
    const attributes = binary.map(({ after }) => `${attributesPattern(after.path)} -diff\n`)
    await fs.outputFile(join(git.dir, 'info/attributes'), attributes.join(''))
    return String(await git.run([...DIFF, '--no-commit-id', '--patch', '--binary', id!]))
  }
  return withCommits([readable], env, write, base.length === 64 ? 'sha256' : 'sha1')
}

/** The lines of a change that `countChanges` has found among these pairs. None unless both versions are UTF-8 text. */
export async function hunksIn(
  pairs: readonly FilePair[],
  { path, from = path }: FileChange,
  env: NodeJS.ProcessEnv,
): Promise<DiffHunk[]> {
  const pairAt = (wanted: string): FilePair => pairs.find(({ after }) => after.path === wanted)!
  // Under one plain name, the two versions of a renamed file are compared like any others.
  const pair = { before: { ...pairAt(from).before, path: 'file' }, after: { ...pairAt(path).after, path: 'file' } }
  const hunks = parsePatch(await patchOf([pair], env, '')).flatMap((file) => file.hunks)
  return hunks.map(({ oldStart, newStart, lines }) => ({ starts: [oldStart, newStart], lines }))
}

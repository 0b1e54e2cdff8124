// The part of a fixture's text that names its working files, so that a review sees whose content the log holds.
import { stepName } from '../fold/turns.ts'
import { counted } from '../model/words.ts'
import type { FileEntry, WorkspaceSnapshot } from '../model/workspace.ts'
import { OMISSIONS } from '../workspace/limits.ts'
import type { Entry } from './conversation-text.ts'
import { textLines } from './text-lines.ts'

function headingOf({ base, step, byUser }: WorkspaceSnapshot): string {
  if (base) return 'at the start'
  const when = step ? `before step ${stepName(step)}${step.tie ? ' of a subagent' : ''}` : 'at the end'
  return byUser ? `${when}, by the person` : when
}

/** `loggedLater` has the files whose content a snapshot has added, since the run came to change or name them. */
function noteOn({ path, kind, omitted }: FileEntry, loggedLater: Set<string>): string {
  if (omitted === 'private' && loggedLater.has(path))
    return ' (untracked, and in the log since the run changes or names it)'
  return kind === 'absent' ? ' (removed)' : omitted ? ` (by name only: ${OMISSIONS[omitted]})` : ''
}

/** Ids are left out, and so are other fixtures, so that the text stays the same when the run is recorded again. */
function linesOf(
  { files = [], before, commits = [], index = [] }: WorkspaceSnapshot,
  loggedLater: Set<string>,
): string[] {
  const own = (entries: FileEntry[]): FileEntry[] => entries.filter(({ omitted }) => omitted !== 'store')
  const changed = new Set(files.map(({ path }) => path))
  const besides = (entries: FileEntry[], note: string): string[] =>
    entries.filter(({ path, blob }) => blob && !changed.has(path)).map(({ path }) => `${path} (${note})`)
  const ownCommits = commits.filter((commit) => commit.files.length === 0 || own(commit.files).length > 0)
  const paths = [
    ...own(files).map((file) => file.path + noteOn(file, loggedLater)),
    ...besides(before?.files ?? [], 'unchanged, and named by the run'),
    ...besides(index, 'staged'),
    ...besides(
      commits.flatMap((commit) => commit.files),
      'in a commit',
    ),
  ]
  return [
    ...[...new Set(paths)].toSorted(),
    ...ownCommits.map(
      ({ text, files: all }) => `a commit of ${counted(own(all).length, 'file')}: ${/\n\n(.*)/.exec(text)?.[1] ?? ''}`,
    ),
  ]
}

/** `clean` masks a line, and takes out of it what another run would have otherwise. */
export function fileEntries(snapshots: readonly WorkspaceSnapshot[], clean: (text: string) => string): Entry[] {
  const earlierVersions = snapshots.flatMap(({ before }) => before?.files ?? [])
  const loggedLater = new Set(earlierVersions.filter(({ blob }) => blob).map(({ path }) => path))
  return snapshots
    .map((snapshot) => ({
      heading: headingOf(snapshot),
      lines: linesOf(snapshot, loggedLater).flatMap((line) => textLines(clean(line))),
    }))
    .filter(({ lines }, at) => at === 0 || lines.length > 0)
}

// What a log says of the git checkout in which its run started.
import type { StoredSnapshot } from '../../log/stored-snapshot.ts'
import { isMessageEvent, messageOf } from '../../model/events.ts'
import { asObject, asText, defined, valueAt } from '../../model/json.ts'
import { textOf } from '../../model/messages.ts'
import { notStream } from '../../model/stream.ts'

export interface LoggedGit {
  /** It may be a short id. */
  commit?: string
  branch?: string
  remote?: string
  /** The files that `git status` listed, from the agent's directory. */
  dirty: string[]
}

/** Codex notes the commit in its header. Claude Code has the branch on each line, and tells the model of `git status`. */
export function loggedGit(log: StoredSnapshot, from: number): LoggedGit {
  const header = asObject(valueAt(log.metas(from).find((meta) => meta.import)?.import, ['header', 'git']))
  const firstAnswer = log.marks.find(({ seq, kind }) => seq >= from && kind === 'answer')?.seq
  let [git, branch, report] = [header, '', '']
  for (const event of log.read(from, firstAnswer, notStream)) {
    const text =
      event.type === 'request/header'
        ? asText(event.data.header.system)
        : isMessageEvent(event) && event.type !== 'assistant/message' && textOf(messageOf(event).content)
    if (text && /^Recent commits:$/m.test(text)) report = text
    git = asObject(valueAt(event.data, ['line', 'payload', 'git']) ?? git)
    branch ||= asText(valueAt(event.data, ['lines', 0, 1, 'gitBranch']))
  }
  const commit = asText(git.commit_hash) || (/^Recent commits:\n(\w+) /m.exec(report)?.[1] ?? '')
  const status = /^Status:\n([^]*?)\n\nRecent commits:/m.exec(report)?.[1] ?? ''
  return defined({
    commit: /^[0-9a-f]{7,64}$/.exec(commit)?.[0],
    branch: asText(git.branch) || /Current branch: (\S+)/.exec(report)?.[1] || branch || undefined,
    remote: asText(git.repository_url) || undefined,
    dirty: [...status.matchAll(/^[ MTADRC]{1,2} (?:.* -> )?([^"].*)$/gm)].map(([, path]) => path!),
  })
}

// Keeps a replay out of Claude Code's history, and gives a scratch checkout what the user gave the original.
import { basename, join, resolve } from 'node:path'
import * as v from 'valibot'
import { hasOption, type Host, type Machine, parsed, type Plan, type Replay } from '../agent.ts'
import { mainCheckoutOf } from '../original.ts'

const names = v.optional(v.array(v.string()), [])

/** A project's entry in `~/.claude.json`. */
const Project = v.object({
  hasTrustDialogAccepted: v.optional(v.boolean(), false),
  mcpServers: v.optional(v.record(v.string(), v.unknown()), {}),
  disabledMcpServers: names,
  enabledMcpjsonServers: names,
  disabledMcpjsonServers: names,
})

export const configDirOf = ({ env, home, cwd }: Machine): string =>
  resolve(cwd, env.CLAUDE_CONFIG_DIR || join(home, '.claude'))

export const stateFileOf = ({ env, home }: Machine): string => join(env.CLAUDE_CONFIG_DIR || home, '.claude.json')

/** What `~/.claude.json` holds for the user's own checkout. */
export function originalProject(host: Machine, repository: string): v.InferOutput<typeof Project> {
  const file = stateFileOf(host)
  const key = mainCheckoutOf(host, repository).replaceAll('\\', '/')
  return parsed(Project, file, () => JSON.parse(host.read(file)?.trim() || '{}').projects?.[key] ?? {})
}

const folderNameOf = (dir: string): string => dir.replace(/[^a-z\d]/gi, '-')

/** Where the transcripts of a working directory are, and the auto memory of a checkout. */
export const historyOf = (host: Machine, dir: string): string => join(configDirOf(host), 'projects', folderNameOf(dir))

/**
 * The transcript is written as usual and removed afterwards. `--no-session-persistence` would take it from the hooks that
 * read it, and would still leave the files of subagents and of long output.
 */
export function withoutHistory(
  host: Host,
  { original }: Replay,
): { args: string[]; env: Record<string, string>; leftovers: string[] } {
  const { args, cwd, repository = cwd, env, home } = host
  const logs = [env.XDG_CACHE_HOME || join(home, '.cache'), join(home, 'Library/Caches')].map((cache) =>
    join(cache, 'claude-cli-nodejs', folderNameOf(cwd)),
  )
  const ofScratch = original ? [historyOf(host, cwd), historyOf(host, repository), ...logs] : []
  // A session that the user names may exist already, so it is neither written to nor removed.
  if (hasOption(args, '--session-id', '--resume', '-r', '--continue', '-c', '-cp', '-pc', '--from-pr'))
    return { args: [], env: { CLAUDE_CODE_SKIP_PROMPT_HISTORY: '1' }, leftovers: ofScratch }
  const id = crypto.randomUUID()
  const ofSession = [
    ...[id, `${id}.jsonl`].map((name) => join(historyOf(host, cwd), name)),
    ...['session-env', 'file-history', 'tasks'].map((folder) => join(configDirOf(host), folder, id)),
  ]
  return { args: ['--session-id', id], env: {}, leftovers: [...ofScratch, ...ofSession] }
}

/**
 * Copies the auto memory to where Claude Code looks for the scratch checkout's. Long output is saved beside that folder, and
 * requests name both, so one translation covers them only if the memory stays there. `chosen` is `autoMemoryDirectory`.
 */
export function memoryCopy(
  host: Host,
  { original, dir }: Required<Pick<Replay, 'original' | 'dir'>>,
  chosen: string | undefined,
): NonNullable<Plan['copies']>[number] {
  if (chosen) {
    const from = resolve(
      original.cwd,
      chosen.replace(/^~(?=[\\/])/, () => host.home),
    )
    return { from, to: join(dir, 'claude', basename(from)) }
  }
  return {
    from: join(historyOf(host, mainCheckoutOf(host, original.repository)), 'memory'),
    to: join(historyOf(host, host.repository ?? host.cwd), 'memory'),
  }
}

// Keeps a replay out of Codex's history, and gives a new checkout the trust that the user gave the original.
import { rethrowIfBug } from '../../model/errors.ts'
import { hasOption, type Host, type Machine, type Original, type Plan } from '../agent.ts'
import { mainCheckoutOf, movedEntries } from '../original.ts'
import { isInteractive, subcommandIn } from './project.ts'

type Table = Record<string, Record<string, string | boolean | undefined>>

/** The part of one layer of config that is keyed by a project's paths. */
interface Trust {
  projects: Table
  hooks?: { state?: Table }
}

/** A thread that is resumed is the user's own, so the replay must not add to it. */
export function withoutHistory({ args: given, replay }: Host): readonly string[] {
  // `--trust` would save an entry for the scratch checkout, so `trustOptions` stands in for it.
  const args = replay?.original ? given.filter((arg) => arg !== '--trust') : given
  const subcommand = subcommandIn(args)
  if (!replay || !subcommand || isInteractive(args) || hasOption(args, '--ephemeral')) return args
  const after = subcommand.index + 1
  const resumes = ['resume', 'fork'].includes(subcommandIn(args.slice(after))?.value ?? '')
  return resumes ? args.toSpliced(after, 0, '--ephemeral') : args
}

/**
 * Has Codex delete the threads that a replay made, which its requests name. Codex must write them first: with `--ephemeral`
 * a subagent cannot start from its parent's history, and with its in-memory store a subagent's report often comes a step late.
 */
export function deletingThreads({ ask, cwd }: Host): Plan['afterReplay'] {
  const startedAt = Date.now()
  // A thread's id starts with the time of its creation, so an older thread that was resumed is never taken for a new one.
  const isNew = (id: string): boolean =>
    /^\w{8}-\w{4}-7[\w-]{21}$/.test(id) && Number.parseInt(id.replace('-', '').slice(0, 12), 16) >= startedAt
  return async (requests) => {
    const ids = new Set(requests.map((headers) => headers.get('thread-id') ?? '').filter(isNew))
    // The deletion fails for a thread that was never written, or that went with its parent.
    for (const id of ids) await ask(['delete', '--force', id], cwd).catch(rethrowIfBug)
  }
}

/** A dotted key of `-c` cannot hold a path, so the whole table is given. */
function inlineToml(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value)
  const fields = Object.entries(value).map(([key, field]) => `${JSON.stringify(key)}=${inlineToml(field)}`)
  return `{${fields.join()}}`
}

/**
 * A hook's trust is a hash of its definition, so a hook that changed since the user approved it stays untrusted. `movedHome`
 * is given if Codex finds the user's own hooks in another folder.
 */
export function trustOptions(
  host: Machine,
  original: Original | undefined,
  layers: readonly Trust[],
  movedHome?: [from: string, to: string],
): string[] {
  const scratch = host.repository ?? host.cwd
  // A linked worktree's own entries win over those of its main checkout.
  const checkouts = original ? [mainCheckoutOf(host, original.repository), original.repository] : []
  const moves = [...checkouts.map((checkout) => [checkout, scratch] as const), ...(movedHome ? [movedHome] : [])]
  const moved = (tables: Table[]): Table => {
    const merged: Table = {}
    for (const [from, to] of moves)
      for (const table of tables)
        for (const [key, entry] of Object.entries(movedEntries(table, from, to)))
          merged[key] = { ...merged[key], ...entry }
    return merged
  }
  const projects = moved(layers.map((layer) => layer.projects))
  if (original && hasOption(host.args, '--trust')) projects[scratch] = { trust_level: 'trusted', ...projects[scratch] }
  const tables = { projects, 'hooks.state': moved(layers.map(({ hooks }) => hooks?.state ?? {})) }
  return Object.entries(tables).flatMap(([key, table]) =>
    Object.keys(table).length > 0 ? ['-c', `${key}=${inlineToml(table)}`] : [],
  )
}

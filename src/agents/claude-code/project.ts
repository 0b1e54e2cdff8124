// What Claude Code loads from a project, and what its arguments say of a run.
import { type Agent, beforeDashes, hasOption, optionsIn, valuesOf } from '../agent.ts'

export const projectFiles: Agent['projectFiles'] = {
  // All of `.claude` counts but for what Claude Code writes there, since its releases keep adding kinds of configuration.
  configuration:
    /^(?!(?:.*\/)?\.claude\/worktrees(?:\/|$))(?:.*\/)?(?:\.mcp\.json$|\.claude(?:$|\/(?!(?:agent-memory(?:-local)?|plans)(?:\/|$)|scheduled_tasks\.lock$)))/is,
  // In `.claude/agents`, a file called CLAUDE.md would define a subagent, which can have hooks.
  instructions:
    /^(?!(?:.*\/)?\.claude\/(?!rules\/|(?:CLAUDE|AGENTS)\.md$))(?:(?:.*\/)?(?:CLAUDE|CLAUDE\.local|AGENTS)\.md$|(?=.*\.md$)(?:.*\/)?\.claude\/rules\/)/is,
}

/** `--mcp-config` takes every argument up to the next option. */
export function mcpConfigsIn(args: readonly string[]): string[] {
  return optionsIn(args, 'mcp-config').flatMap(({ value, start, end }) => {
    const following = end - start === 1 ? [] : beforeDashes(args).slice(end)
    const next = following.findIndex((arg) => arg.startsWith('-'))
    return [value, ...(next < 0 ? following : following.slice(0, next))]
  })
}

export function configurationIn(args: readonly string[]): string[] {
  const pathsOrJson = [...valuesOf(args, 'settings', 'agents'), ...mcpConfigsIn(args)]
  return [
    ...pathsOrJson.filter((value) => !value.trimStart().startsWith('{')),
    ...valuesOf(args, 'plugin-dir', 'system-prompt-file', 'append-system-prompt-file'),
  ]
}

export function isInteractive(args: readonly string[]): boolean {
  // Short options can be joined, as in `-cp`.
  return !hasOption(args, '--print', '-p', '-cp', '-pc')
}

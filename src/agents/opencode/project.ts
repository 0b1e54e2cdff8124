// What opencode loads from a project, and what its arguments say of a run.
import { type Agent, beforeDashes, hasOption } from '../agent.ts'

export const projectFiles: Agent['projectFiles'] = {
  // opencode installs its plugin library in `.opencode`, and writes a lock file and a .gitignore for it.
  configuration:
    /(?:^|\/)(?:(?:opencode|tui)\.jsonc?$|\.opencode(?:$|\/(?!(?:node_modules|plans)(?:\/|$)|(?:\.gitignore|package-lock\.json|bun\.lock)$))|\.(?:claude|agents)(?:$|\/skills(?:\/|$)))/i,
  // In `.opencode/agents`, a file called AGENTS.md would define a subagent with permissions of its own.
  instructions: /^(?!(?:.*\/)?\.opencode\/(?:agent|command|mode)s?\/)(?:.*\/)?(?:AGENTS|CLAUDE|CONTEXT)\.md$/is,
}

/** opencode has no such option. It takes another config from its environment. */
export function configurationIn(): string[] {
  return []
}

export function isInteractive(args: readonly string[]): boolean {
  return !beforeDashes(args).includes('run') || hasOption(args, '--interactive', '-i')
}

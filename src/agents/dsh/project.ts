// What DeepSeek Harness loads from a project, and what its arguments say of a run.
import { type Agent, valuesOf } from '../agent.ts'

export const projectFiles: Agent['projectFiles'] = {
  configuration: /(?:^|\/)(?:\.dsh(?:\/|$)|\.agents(?:$|\/skills(?:\/|$)))/i,
  instructions: /(?:^|\/)(?:AGENTS|CLAUDE)(?:\.local)?\.md$/i,
}

export function configurationIn(args: readonly string[]): string[] {
  return valuesOf(args, 'patch')
}

/** A profile of the user's own may be either, and is taken to run by itself. */
export function isInteractive(args: readonly string[]): boolean {
  return ['web', 'tui'].includes(valuesOf(args, 'profile').at(-1) ?? args[0] ?? '')
}

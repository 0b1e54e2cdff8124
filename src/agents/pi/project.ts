// What pi loads from a project, and what its arguments say of a run.
import { type Agent, hasOption, optionsIn, valuesOf } from '../agent.ts'

export const projectFiles: Agent['projectFiles'] = {
  // pi installs a project's packages in `.pi/npm` and `.pi/git`.
  configuration: /(?:^|\/)(?:\.pi(?:$|\/(?!(?:npm|git|sessions)(?:\/|$)))|\.agents(?:$|\/skills(?:\/|$)))/i,
  instructions: /(?:^|\/)(?:AGENTS|AGENTS\.override|CLAUDE|\.pi\/(?:APPEND_)?SYSTEM)\.md$/i,
}

/** The two prompt options take a file or the text itself, and pi tells which by whether the file exists. */
export function configurationIn(args: readonly string[]): string[] {
  const extensions = optionsIn(args, 'extension', 'e').map(({ value }) => value)
  const prompts = valuesOf(args, 'system-prompt', 'append-system-prompt')
  return [
    ...extensions.filter((source) => !/^(?:builtin|npm|git|https?|ssh):/.test(source)),
    ...valuesOf(args, 'skill', 'prompt-template', 'theme', 'agent-dir'),
    ...prompts.filter((value) => value.length < 256 && !value.includes('\n')),
  ]
}

export function isInteractive(args: readonly string[]): boolean {
  const mode = valuesOf(args, 'mode').at(-1)
  return !hasOption(args, '--print', '-p') && mode !== 'json' && mode !== 'rpc'
}

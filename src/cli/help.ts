// The first page of help: the commands, by the job that they do.
import { type Command, commandNamed } from './command.ts'

const JOBS = {
  'Get sessions': ['import', 'record', 'append'],
  'Find one': ['ls', 'grep', 'stats'],
  'Read it': ['show', 'view', 'changes', 'checkout', 'messages', 'request', 'log'],
  'Try again, and test': ['bisect', 'continue', 'fork', 'rewind', 'checkpoint', 'diff', 'replay', 'test'],
  'Share it': ['export', 'copy', 'redact', 'allow'],
  'Keep the store sound': ['verify', 'repair', 'seal', 'rm'],
  'Set up': ['completion'],
}

export function overview(commands: Command[]): string {
  const line = (name: string): string => `  ${name.padEnd(12)}${commandNamed(commands, name)!.summary}`
  return [
    'dsl <command>',
    "Keeps an agent's run as plain files. Whatever the model saw can be rebuilt from them.",
    ...Object.entries(JOBS).map(([job, names]) => [`${job}:`, ...names.map(line)].join('\n')),
    'Example:\n  dsl import && dsl ls && dsl view last',
    'Every command takes --store DIR or --personal, and --json.\n"dsl <command> --help" has its options and examples.\n',
  ].join('\n\n')
}

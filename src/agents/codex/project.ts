// What Codex loads from a project, and what its arguments say of a run.
import { parseArgs } from 'node:util'
import { type Agent, beforeDashes, optionsIn, valuesOf } from '../agent.ts'

export const projectFiles: Agent['projectFiles'] = {
  configuration: /(?:^|\/)(?:\.codex(?:\/|$)|\.agents(?:$|\/(?:skills|plugins)(?:\/|$)))/i,
  instructions: /(?:^|\/)AGENTS(?:\.override)?\.md$/i,
}

const FILE_SETTING =
  /^\s*(?:model_instructions_file|experimental_compact_prompt_file|model_catalog_json|agents\.[\w-]+\.config_file)\s*=/

export function configurationIn(args: readonly string[]): string[] {
  const settings = optionsIn(args, 'config', 'c').filter(({ value }) => FILE_SETTING.test(value))
  const files = settings.map(({ value }) =>
    value
      .replace(FILE_SETTING, '')
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2'),
  )
  return [...files, ...valuesOf(args, 'output-schema')]
}

/** The options that take a value and may stand before a subcommand. */
const OPTIONS = {
  config: { type: 'string', short: 'c' },
  model: { type: 'string', short: 'm' },
  profile: { type: 'string', short: 'p' },
  sandbox: { type: 'string', short: 's' },
  image: { type: 'string', short: 'i' },
  cd: { type: 'string', short: 'C' },
  'ask-for-approval': { type: 'string', short: 'a' },
  'add-dir': { type: 'string' },
  'output-last-message': { type: 'string', short: 'o' },
  'output-schema': { type: 'string' },
  color: { type: 'string' },
  enable: { type: 'string' },
  disable: { type: 'string' },
} as const

/** The first argument that is no option. It is a subcommand, or else the prompt of an interactive session. */
export function subcommandIn(args: readonly string[]): { value: string; index: number } | undefined {
  const { tokens } = parseArgs({ args: [...beforeDashes(args)], options: OPTIONS, strict: false, tokens: true })
  return tokens.find((token) => token.kind === 'positional')
}

export function isInteractive(args: readonly string[]): boolean {
  return !['exec', 'e', 'review'].includes(subcommandIn(args)?.value ?? '')
}

// Codex's system prompt, as it was sent. A rollout holds it as it was before Codex fitted it to its settings.
import type { RolloutMeta } from './schemas.ts'

/** From this minor version on, the plan tool is off unless the user turns it on. */
const PLANLESS_FROM = 152

/** From this one on, the prompt is a developer message, and not `instructions`. */
const MESSAGE_FROM = 162

const isPlanSection = (section: string): boolean =>
  /^## (`update_plan`|Plan tool|Plan Mode vs update_plan tool)\s*$/.test(section.split('\n', 1)[0]!) ||
  (section.startsWith('## Planning\n') && section.includes('`update_plan`'))

function withoutPlanTool(text: string): string {
  return text
    .split(/^(?=##? )/m)
    .filter((section) => !isPlanSection(section))
    .join('')
    .replace(/^- (Use the plan tool |If you create a checklist ).*\n?([ \t].*\n?)*/gm, '')
    .replace(/^Progress visibility:\nIf update_plan .*\n{0,2}/gm, '')
}

export interface BasePrompt {
  text?: string
  isMessage: boolean
  /** The parts on the plan tool were taken out, as the default settings have it. */
  isCut: boolean
}

export function basePrompt({ base_instructions: base, cli_version: version }: RolloutMeta): BasePrompt {
  const [major = 0, minor = 0] = (version ?? '').split('.').map(Number)
  const isFrom = (first: number): boolean => major > 0 || minor >= first
  const stored = base?.text ?? ''
  // A prompt of the user's own is sent as it is.
  const isModels = base?.provenance?.type === 'model'
  const text = isModels && isFrom(PLANLESS_FROM) ? withoutPlanTool(stored) : stored
  return { text: text || undefined, isMessage: isFrom(MESSAGE_FROM), isCut: text !== stored }
}

// Whether a tool call may change working files in ways that its arguments do not spell out.
import type { Action } from './action.ts'

export function mayWriteUnseen({ kind }: Action): boolean {
  return kind === 'command' || kind === 'process' || kind === 'mcp' || kind === 'unknown'
}

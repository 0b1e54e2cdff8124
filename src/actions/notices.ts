// The wording that each agent puts around a tool's output.
import { type Call, type Input, toolKindOf } from './tools.ts'

/**
 * The pattern's named groups say what a notice holds: `code` is an exit code, `id` and `path` are handles, and each
 * `count` is a number that changes from run to run. A pattern is anchored where the agent puts the notice, so that
 * it does not match the same words within a command's output.
 */
export interface Notice {
  pattern: RegExp
  /** Framing is dropped. A note moves to the notes, and a cut stays in the output. Both lose the text of their groups. */
  role: 'framing' | 'note' | 'cut'
  means?: 'failed' | 'running'
}

function notice(role: Notice['role'], source: string, means?: Notice['means']): Notice {
  return { pattern: new RegExp(source, role === 'cut' ? 'dg' : 'd'), role, means }
}

const { raw } = String
const CODE = raw`(?<code>-?\d{1,10})`
const PATH = raw`(?<path>[^\n]{1,1000}?)`
const ID = raw`(?<id>[\w-]{1,80})`
const REST = raw`[^\n]{0,1000}`
const SIZE = raw`[\d.]{1,20} ?[KMG]?B`

const CLAUDE_FAILURE = notice('framing', raw`^(?:Error: )?Exit code ${CODE}(?:\n|$)`)

const CLAUDE_SAVED_OUTPUT = notice(
  'cut',
  raw`^<persisted-output>\nOutput too large \((?<count>${SIZE})\)\. Full output saved to: ${PATH}\n`,
)

const CLAUDE_COMMAND = [
  notice('note', raw`(?:^|\n)\[This command modified \d{1,10} files? you've previously read: (?<files>${REST})\]$`),
  notice('note', raw`(?:^|\n)Session cwd remains ${REST}$`),
  notice('note', raw`(?:^|\n)Shell cwd was reset to ${REST}$`),
  notice(
    'note',
    raw`(?:^|\n)Command (?:running in background with ID: |was manually backgrounded by user with ID: |did not complete within its \w{1,20} timeout and was moved to the background \(ID: )${ID}\)?(?:\. Output is being written to: ${PATH}(?<=\.output)${REST})?$`,
    'running',
  ),
  notice('note', raw`^Monitor started \(task ${ID}${REST}$`, 'running'),
  notice('framing', raw`^\((?:Bash|PowerShell) completed with no output\)$`),
]

const CLAUDE_CUT = notice('cut', raw`\n\n\.\.\. \[(?<count>\d{1,20}) (?:characters|lines) truncated\] \.\.\.`)

const CLAUDE_POLL = [
  notice('framing', raw`\n\n<timestamp>[\dTZ:.-]{1,40}</timestamp>$`),
  notice('framing', raw`^<retrieval_status>\w{1,20}</retrieval_status>\n\n<task_id>${ID}</task_id>\n\n`),
  notice('framing', raw`(?<=^(?:<task_type>\w{1,20}</task_type>\n\n)?)<status>running</status>(?:\n\n|$)`, 'running'),
  notice(
    'framing',
    raw`<exit_code>(?<=^(?:<task_type>\w{1,20}</task_type>\n\n)?<status>\w{1,20}</status>\n\n<exit_code>)${CODE}</exit_code>(?:\n\n|$)`,
  ),
]

const PI_FAILURES = [
  notice('framing', raw`(?:^|\n\n)Command exited with code ${CODE}$`),
  notice('note', raw`(?:^|\n\n)Command (?:aborted|timed out after [\d.]{1,20} seconds)$`, 'failed'),
]

const PI_CUT = notice('cut', raw`\n\[Showing (?<count>(?:lines|last) [^\n]{1,80}?)\. Full output: ${PATH}\]$`)

/** opencode does not tell the model a command's exit code, and does not set the error flag for it. */
const OPENCODE_COMMAND = [
  notice('note', raw`\n\n<(?:shell|bash)_metadata>\n[^<]{0,1000}</(?:shell|bash)_metadata>$`, 'failed'),
  notice('cut', raw`^\.\.\.output truncated\.\.\.\n\nFull output saved to: ${PATH}\n`),
]

const DSH_SAVED_OUTPUT = notice(
  'note',
  raw`\n\n\(Omitted (?<count>\d{1,20}) bytes\. Full formatted result stored at: ${PATH}\. Use read ${REST}\)$`,
)

const DSH_COMMAND = [
  notice('note', raw`\nThe persistent \w{1,20} shell was reset; ${REST}$`),
  notice('note', raw`^Your command timed out after \d{1,20} seconds or experienced an OOM error\.${REST}`, 'failed'),
  notice('framing', raw`(?:^|\n)\[(?:exit code:|shell exited: code) ${CODE}\]$`),
  notice('note', raw`(?:^|\n)\[(?:shell )?killed by signal: \w{1,20}\]$`, 'failed'),
  notice('note', raw`\n\[timed out after \d{1,20}ms\]$`, 'failed'),
  notice('cut', raw`\n\[output truncated; full output: ${PATH}\](?=$|\n\[stderr\]\n)`),
  notice('note', raw`^started background job ${ID}$`, 'running'),
  notice('note', raw`^Error: tool call aborted$`, 'failed'),
]

const DSH_POLL = [
  notice('framing', raw`\n\[status: running\]$`, 'running'),
  notice('framing', raw`\n\[status: completed, exit code: ${CODE}\]$`),
  notice('framing', raw`^\(no new output\)$`),
]

const NO_OUTPUT = notice('framing', raw`^\(no output\)$`)

/** The notices that a call's result may have, from the outermost in. Codex's framing is in `codex-result.ts`. */
export function noticesFor(call: Call, input: Input, isError: boolean | undefined): Notice[] {
  const kind = toolKindOf(call, input)
  if (kind === 'process') return /^[A-Z]/.test(call.name) ? [CLAUDE_SAVED_OUTPUT, ...CLAUDE_POLL] : DSH_POLL
  if (kind !== 'command') return [CLAUDE_SAVED_OUTPUT, DSH_SAVED_OUTPUT]
  // Only Claude Code's names have capitals, and it always sets the error flag with an exit code.
  if (/^[A-Z]/.test(call.name))
    return [...(isError ? [CLAUDE_FAILURE, CLAUDE_CUT] : [CLAUDE_SAVED_OUTPUT]), ...CLAUDE_COMMAND, ...OPENCODE_COMMAND]
  return [
    // pi sets the flag too, but some providers' formats have no place for it.
    ...(isError === false ? [] : PI_FAILURES),
    DSH_SAVED_OUTPUT,
    ...DSH_COMMAND,
    PI_CUT,
    ...OPENCODE_COMMAND,
    NO_OUTPUT,
  ]
}

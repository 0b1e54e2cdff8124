// The framing of Codex's results: a header of several lines, the JSON of older versions, and the JSON that a script prints.
import { asObject, type Fields, tryParseJson } from '../model/json.ts'

export interface CodexResult {
  output: string
  exitCodes: number[]
  /** The ids of the commands and scripts that are still running. */
  running: string[]
  failed: boolean
  isCut: boolean
}

/** Some versions begin with the command, which may have many lines. */
const COMMAND_ECHO = /^Command: [^]*?\n(?=Chunk ID: \w+\nWall time)/

const HEADER_LINE =
  /(?:Chunk ID: \w+|Wall time:? [\d.]+ seconds|(?:Original token count|Total output lines): \d+|(?:Process exited with code|Exit code:) (?<code>-?\d+)|(?:Process running with session|Script running with cell) ID (?<id>[\w-]+)|Script (?:completed|terminated|(?<failed>failed)))\n/y

const CUT_HEADER = /^(?:Warning: truncated output \(original token count: \d+\)\n)?Total output lines: \d+\n\n/
/** A script may print several outputs, each with such a header. */
const CUT_HEADERS = /^Warning: truncated output \(original token count: \d+\)\nTotal output lines: \d+\n\n/gm
const CUT = /…\d{1,20} (?:tokens|chars) truncated…|\[\.\.\. omitted \d{1,20} of \d{1,20} lines \.\.\.\]/g

/** Codex has no error flag. In place of a tool's result it sends one of these messages. */
const FAILURES = [
  String.raw`(?:Wall time: [\d.]{1,20} seconds\n)?aborted(?:$| by user)`,
  String.raw`(?:collab \w{1,40}|apply_patch(?: verification)?|exec_command|write_stdin|unified exec) failed(?::| for )`,
  'failed (?:to parse function arguments|in sandbox)',
  'unsupported (?:custom tool )?call: ',
  'unable to locate image',
  '(?:execution|tool call) error: ',
  '(?:exec command|patch) rejected|rejected by user|`[^]{1,20000}?` rejected: ',
  String.raw`approval policy is \w{1,40}; reject command`,
  String.raw`command timed out after \d`,
  'MCP tool call (?:cancelled|failed|requires approval)|user (?:cancelled|rejected) MCP tool call',
  '(?:Command|Tool call) blocked by ',
]

/** The result of an MCP tool is its list of blocks as JSON. */
const FAILURE = new RegExp(String.raw`^(?:\[\{"type":"text","text":")?(?:${FAILURES.join('|')})`)

export function isCodexFailure(text: string): boolean {
  return FAILURE.test(text)
}

function emptyResult(output: string): CodexResult {
  return { output, exitCodes: [], running: [], failed: false, isCut: false }
}

function withoutCounts(output: string, result: CodexResult): string {
  if (!CUT_HEADER.test(output)) return output
  result.isCut = true
  return output.replace(CUT_HEADER, '').replace(CUT, '…truncated…')
}

function readHeader(text: string): CodexResult | undefined {
  const result = emptyResult('')
  const start = COMMAND_ECHO.exec(text)?.[0].length ?? 0
  let end = start
  HEADER_LINE.lastIndex = start
  for (let match = HEADER_LINE.exec(text); match; match = HEADER_LINE.exec(text)) {
    const { code, id, failed } = match.groups!
    if (code) result.exitCodes.push(Number(code))
    if (id) result.running.push(id)
    if (failed) result.failed = true
    end = HEADER_LINE.lastIndex
  }
  // A script's header is a text block of its own, so a second newline comes from joining the blocks.
  const label = (text.startsWith('Script ') ? /^Output:\n{0,2}/ : /^Output:\n?/).exec(text.slice(end))
  if (!label || !text.slice(start, end).includes('Wall time')) return undefined
  result.output = withoutCounts(text.slice(end + label[0].length), result)
  return result
}

function readOldJson(text: string): CodexResult | undefined {
  if (!text.startsWith('{"output":')) return undefined
  const { output, metadata } = asObject(tryParseJson(text))
  const code = asObject(metadata).exit_code
  if (typeof output !== 'string' || typeof code !== 'number') return undefined
  const result = { ...emptyResult(''), exitCodes: [code] }
  result.output = withoutCounts(output, result)
  return result
}

/** Returns nothing if the text is not framed as Codex frames a result. */
export function readCodexResult(text: string): CodexResult | undefined {
  const result = readHeader(text) ?? readOldJson(text)
  // A patch that was sent as a command has the patch tool's header inside a shortened one.
  return result && text.startsWith('Wall time') ? (readHeader(result.output) ?? result) : result
}

const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`
const FIELD = String.raw`\s{0,80}"\w{1,40}": ?(?:${STRING}|[\w.+-]{1,40})`
const FLAT_OBJECT = new RegExp(String.raw`\{${FIELD}(?:,${FIELD}){0,15}\s{0,80}\}`, 'g')

const NOISE_FIELDS = new Set(['chunk_id', 'wall_time_seconds', 'original_token_count'])

/** A cut may fall within an escape, and leave half of it on either side. */
function parseCut(json: string): Fields {
  const repaired = json.replace(/\\(u[\da-f]{4}|["\\/bfnrt])?/gi, (escape, rest) => (rest ? escape : '\\\\'))
  return asObject(tryParseJson(json) ?? tryParseJson(repaired))
}

/**
 * Decodes the results of commands that a script printed as JSON, wherever they stand in its output. Fields that the
 * script added, such as a label, stay as JSON on a line before the command's output.
 * `source` is the script. An object without Codex's own counts is a result only if the script could have built it.
 */
export function decodeScriptOutput(result: CodexResult, source: string): void {
  const uncounted = result.output.replace(CUT_HEADERS, '')
  const hasCuts = uncounted !== result.output
  const text = hasCuts ? uncounted.replace(CUT, '…truncated…') : uncounted
  result.isCut ||= hasCuts
  result.output = text.replace(FLAT_OBJECT, (json, offset: number) => {
    const { output, exit_code: code, session_id: id, ...others } = parseCut(json)
    const isRebuilt = typeof code === 'number' && source.includes('exit_code')
    if (typeof output !== 'string' || !('wall_time_seconds' in others || isRebuilt)) return json
    const kept = Object.entries(others).filter(([name]) => !NOISE_FIELDS.has(name))
    if (typeof code === 'number') result.exitCodes.push(code)
    if (typeof id === 'number') result.running.push(String(id))
    const lineBreak = offset > 0 && text[offset - 1] !== '\n' ? '\n' : ''
    const label = kept.length > 0 ? `${JSON.stringify(Object.fromEntries(kept))}\n` : ''
    return lineBreak + label + withoutCounts(output, result)
  })
  // A script may also print a running command's id in words of its own.
  if (!source.includes('.session_id')) return
  for (const [, id] of result.output.matchAll(/\bsession(?:[_ ]?id)?["']?[ :=]{1,3}(\d{1,10})\b/gi))
    result.running.push(id!)
}

/** The whole result of an older version or of an MCP tool. */
const JSON_LINE = /^(?:\{"output":".*"exit_code":|\[\{"type":"text","text":").*/gm

/** Rewrites each piece of JSON in which Codex frames a tool's output. Unlike an outcome, this needs no call and drops nothing. */
export function replaceJsonFrames(text: string, rewrite: (json: string) => string): string {
  const rewriteIfResult = (json: string): string => {
    const fields = parseCut(json)
    const isResult = typeof fields.output === 'string' && ('wall_time_seconds' in fields || 'exit_code' in fields)
    return isResult ? rewrite(JSON.stringify(fields)) : json
  }
  try {
    return (text.includes('"output":') ? text.replace(FLAT_OBJECT, rewriteIfResult) : text).replace(JSON_LINE, rewrite)
  } catch {
    // The text is too large for a regular expression.
    return text
  }
}

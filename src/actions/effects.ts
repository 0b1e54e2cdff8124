// What a tool call and its result show of files, and what the call did to them.
import { asList, asObject, asText, type Fields, isObject } from '../model/json.ts'
import { actionOf, type Call } from './action.ts'
import type { FileEffect } from './file-effect.ts'
import { type Outcome, outcomeOf, type Result } from './outcome.ts'
import { readEffects } from './read-results.ts'
import { readScript } from './script.ts'
import { UNKNOWN } from './script-values.ts'
import { commandEffects, doubted, patchEffects, printEffects } from './shell-effects.ts'
import type { Replacement } from './text-edits.ts'
import { argumentOf, inputOf, toolKindOf } from './tools.ts'

export interface LoggedResult extends Result {
  /** What the agent's own log has beside the result. */
  meta?: unknown
}

/** How Claude Code, Codex and pi word a call that the person or a rule did not let run. */
const REFUSED =
  /^(?:The user doesn't want to |Permission (?:to use|for this)|Claude requested permissions|<tool_use_error>|exec command rejected|(?:Command|Tool call) blocked by )|requires approval/

const PATCH_FAILED =
  /apply_patch (?:verification )?failed|^(?:Failed to (?:find|read)|Invalid (?:patch|hunk)|patch rejected)/m

/** A script that prints a command's output as it is. */
const PRINTS_OUTPUT = /^(?:const \w+ = await tools\.[^]*\n)?\s*text\((?:await tools\.[^]*\)|\w+(?:\.output)?)\);?\s*$/

const firstText = (fields: Fields, ...names: string[]): string | undefined =>
  names.map((name) => fields[name]).find((value) => typeof value === 'string')

function replacementOf(fields: Fields): Replacement | undefined {
  const before = firstText(fields, 'oldString', 'old_string', 'oldText', 'old_str')
  const after = firstText(fields, 'newString', 'new_string', 'newText', 'new_str')
  const isEverywhere = (fields.replaceAll ?? fields.replace_all) === true
  return before === undefined || after === undefined ? undefined : { before, after, isEverywhere }
}

function changeOf(call: Call, path: string, input: Fields, meta: Fields, output: string): FileEffect {
  // Claude Code notes what it really wrote, which differs if it matched other quotes or the person changed the edit.
  const fields = { ...input, ...meta }
  const text = firstText(fields, 'updated_file', 'content', 'file_text')
  const isNew = /^File created successfully|^Created file$/m.test(output)
  if (text !== undefined) return { kind: 'write', path, text, isNew }
  const edits = asList(fields.edits).map(asObject)
  const replacements = (edits.length > 0 ? edits : [fields]).map(replacementOf)
  if (!replacements.every((one) => one !== undefined)) return { kind: 'unexplained', path }
  const [first] = replacements
  if (replacements.length === 1 && first!.before === '') return { kind: 'write', path, text: first!.after, isNew: true }
  const style = { areAtOnce: 'oldText' in asObject(edits[0]), takesNewline: /^[A-Z]/.test(call.name) }
  return { kind: 'edit', path, edit: { kind: 'replace', replacements, ...style } }
}

function editEffects(call: Call, path: string, input: Fields, meta: Fields, output: string): FileEffect[] {
  // Claude Code has an empty text where the file is new, and in some versions also where it is large.
  const text = firstText(meta, 'originalFile', 'originalFileContents', 'original_file')
  return [...(text ? [{ kind: 'copy' as const, path, text }] : []), changeOf(call, path, input, meta, output)]
}

function shellEffects(call: Call, outcome: Outcome, showsOutput: boolean): FileEffect[] {
  const { commands } = actionOf(call)
  const { failed, isRunning, isTruncated, output } = outcome
  const effects = commands.flatMap((command) => {
    const own = commandEffects(command)
    if (!/^apply_?patch$/.test(command.words[0]!)) return failed || isRunning ? own.flatMap(doubted) : own
    if (output.includes('Success. Updated the following files')) return own
    return PATCH_FAILED.test(output) ? [] : failed ? own.flatMap(doubted) : own
  })
  // Of the agents' shells only Claude Code's, which has a capital, trims what a command prints.
  const isWhole = showsOutput && !failed && !isRunning && !isTruncated
  return [...effects, ...(isWhole ? printEffects(commands, output, /^[A-Z]/.test(call.name)) : [])]
}

/** A script has one result for all its calls. So where it failed, or a patch in it did, none of them is certain. */
function scriptEffects(source: string, { text }: Result, outcome: Outcome): FileEffect[] {
  const calls = (readScript(source)?.calls ?? []).flatMap(({ name = '', inputs }) =>
    inputs.map((input) => ({ name, arguments: isObject(input) ? JSON.stringify(input) : asText(input) })),
  )
  const hasThrown = text.startsWith('Script failed') || PATCH_FAILED.test(outcome.output)
  if (calls.length === 1 && PATCH_FAILED.test(outcome.output)) return []
  return calls.flatMap((call) => {
    const input = inputOf(call)
    const kind = toolKindOf(call, input)
    const showsOutput = calls.length === 1 && PRINTS_OUTPUT.test(source)
    const effects =
      kind === 'patch'
        ? patchEffects(asText(argumentOf(input, 'patch')))
        : kind === 'command'
          ? shellEffects(call, outcome, showsOutput)
          : actionOf(call).edits.map((path): FileEffect => ({ kind: 'unexplained', path }))
    return hasThrown || call.arguments.includes(UNKNOWN) ? effects.flatMap(doubted) : effects
  })
}

/** Whether the person or a rule kept the call from running. */
export function wasRefused(call: Call, result: Result): boolean {
  return REFUSED.test(result.text.slice(0, 500)) && outcomeOf(call, result).failed
}

/** The effects in their order. Paths are as in `Action`, so they may be relative to the agent's directory. */
export function effectsOf(call: Call, result: LoggedResult): FileEffect[] {
  const input = inputOf(call)
  const kind = toolKindOf(call, input)
  if (!/^(?:command|script|patch|read|edit)$/.test(kind) || wasRefused(call, result)) return []
  const outcome = outcomeOf(call, result)
  if (kind === 'command') return shellEffects(call, outcome, true)
  if (kind === 'script') return scriptEffects(asText(argumentOf(input, 'script')), result, outcome)
  if (outcome.failed) return []
  if (kind === 'patch') return patchEffects(asText(argumentOf(input, 'patch')))
  const { reads, edits } = actionOf(call)
  const read = (path: string): FileEffect[] =>
    outcome.isTruncated ? [] : readEffects(path, input, outcome.output, result.meta)
  return [
    ...reads.flatMap(read),
    ...edits.flatMap((path) => editEffects(call, path, asObject(input), asObject(result.meta), outcome.output)),
  ]
}

/** Claude Code's shell stays in the directory that a command has changed to. Returns that, if the call has changed it. */
export function directoryAfter(call: Call, result: Result): { dir?: string } | undefined {
  if (call.name !== 'Bash' || result.isError) return undefined
  if (/(?:^|\n)(?:Shell cwd was reset to|Session cwd remains) /.test(result.text)) return {}
  const { dir } = actionOf(call)
  return dir === undefined ? undefined : { dir }
}

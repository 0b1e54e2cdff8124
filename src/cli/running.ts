// What the commands that run an agent share: this process's directory, variables, terminal and signals.
import type { Rule } from '../index.ts'
import type { CommandOptions, RunOptions } from '../run/index.ts'
import { tell } from './output.ts'
import { exitCodeFor, STOP_SIGNALS } from './signals.ts'
import { patternOf } from './values.ts'

export interface CommandArgs extends Pick<CommandOptions, 'agent' | 'baseUrlEnv' | 'upstream'> {
  '--'?: string[]
}

export interface RuleArgs {
  ignore?: string[]
  ignoreText?: string[]
  ignoreOutput?: string[]
  ignoreFile?: string[]
  run?: string[]
  skip?: string[]
}

export function rulesOf({
  ignore = [],
  ignoreText = [],
  ignoreOutput = [],
  ignoreFile = [],
  run = [],
  skip = [],
}: RuleArgs): Rule[] {
  return [
    ...ignore,
    ...ignoreText.map((source) => patternOf(source)),
    ...ignoreOutput.map((output) => ({ output })),
    ...ignoreFile.map((file) => ({ file })),
    ...run.map((pattern) => ({ run: pattern })),
    ...skip.map((pattern) => ({ skip: pattern })),
  ]
}

export function commandOf({
  '--': command = [],
  agent,
  baseUrlEnv,
  upstream,
}: CommandArgs): Omit<CommandOptions, keyof RunOptions> {
  return { command, agent, baseUrlEnv, upstream }
}

/**
 * Runs an action on this terminal. dsl outlives a signal, to close the log and remove what it made. With
 * `leavesInterrupt`, Ctrl-C is the agent's to act on: the terminal has sent it there too, and it may mean less than "exit".
 * The action then only learns of it, by `interrupt`. An action that a signal stopped before its agent had started gives
 * that signal's exit code.
 */
export async function onThisTerminal(
  action: (options: Required<RunOptions>, interrupt: AbortSignal) => Promise<number>,
  { leavesInterrupt = true } = {},
): Promise<number> {
  const stopping = new AbortController()
  const interrupting = new AbortController()
  const stop = (signal: NodeJS.Signals): void => {
    if (signal === 'SIGINT' && leavesInterrupt && process.stdin.isTTY) interrupting.abort()
    else stopping.abort(signal)
  }
  for (const signal of STOP_SIGNALS) process.on(signal, stop)
  const { stdin, stdout, stderr, env } = process
  try {
    return await action(
      { cwd: process.cwd(), env, signal: stopping.signal, onNotice: tell, stdin, stdout, stderr },
      interrupting.signal,
    )
  } catch (error) {
    if (!stopping.signal.aborted) throw error
    return exitCodeFor(stopping.signal.reason)
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, stop)
  }
}

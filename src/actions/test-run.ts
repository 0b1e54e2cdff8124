// Reads how a call that ran a project's tests has ended.
import { actionOf } from './action.ts'
import { wasRefused } from './effects.ts'
import { outcomeOf, type Result } from './outcome.ts'
import { isTestCommand } from './test-commands.ts'
import { type Call, inputOf, toolKindOf } from './tools.ts'

/** A call that ran tests, and how that ended. */
export interface TestRun {
  /** The whole command line. */
  command: string
  /** `unknown` if the result does not show the exit code of the tests, as after `| tail`. */
  outcome: 'passed' | 'failed' | 'unknown'
  /** The last lines of its output that count tests. */
  counts: string[]
}

const COLOUR_CODE = /\x1b\[[\d;]*m/g
const COUNT_LINE =
  /^.{0,160}(?:\b\d+ (?:tests? )?(?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?)\b|\b(?:pass(?:ed)?|fail(?:ed|ures)?):? +\d+).{0,160}$/gim

/** Undefined if the call ran no tests. `flagsFailure` says that the agent's result shows when a command has failed. */
export function testRunOf(call: Call, result: Result, flagsFailure: boolean): TestRun | undefined {
  const { commands, subject } = actionOf(call)
  const tests = commands.filter(({ words }) => isTestCommand(words))
  if (tests.length === 0 || wasRefused(call, result)) return undefined
  const { failed, exitCodes, isRunning, output } = outcomeOf(call, result)
  // A script shows what it prints, which need not be an exit code.
  const isStated = failed || exitCodes.length > 0 || (flagsFailure && toolKindOf(call, inputOf(call)) !== 'script')
  const isKnown = isStated && !isRunning && !tests.some((one) => one.hidesFailure || one.mayBeSkipped)
  const counts = (output.slice(-4000).replace(COLOUR_CODE, '').match(COUNT_LINE) ?? []).slice(-2)
  return {
    command: subject,
    outcome: isKnown ? (failed ? 'failed' : 'passed') : 'unknown',
    counts: counts.map((line) => line.trim()),
  }
}

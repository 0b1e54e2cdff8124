// `dsl test`
import { inert } from '../../model/inert.ts'
import { counted, roughDuration } from '../../model/words.ts'
import { describeReplay, type FixtureResult, testFixtures } from '../../run/index.ts'
import { note, noteWarning, wrapped } from '../notes.ts'
import { colour, printJsonLines, write } from '../output.ts'
import { onThisTerminal } from '../running.ts'
import { exitCodeFor } from '../signals.ts'
import type { Common } from '../stores.ts'

interface Args extends Common {
  paths?: string[]
  jobs: string
  with?: string[]
  link?: string[]
  keep?: boolean
}

/** Enough of what an agent printed to show why it ended early. */
const TAIL_LINES = 10

/** All but the verdict stands this far in. */
const indent = 'FAIL '.length

function verdictLines({ path, status, replay, ms }: FixtureResult): string[] {
  const served = replay?.report.served?.length
  const facts = [
    replay && counted(replay.calls, 'call'),
    served && `${counted(served, 'step')} served from the log`,
    replay?.differences.length && counted(replay.differences.length, 'difference'),
    roughDuration(ms),
  ]
  const verdict = status === 'passed' ? colour.green('ok  ') : colour.red('FAIL')
  const [first, ...rest] = wrapped(`${inert(path)} (${facts.filter(Boolean).join(', ')})`, { indent })
  return [`${verdict} ${first!.slice(indent)}`, ...rest]
}

function explain({ status, error, replay }: FixtureResult): string[] {
  if (!replay) return [error!]
  const kept = replay.dir ? [`The scratch checkout is kept in ${replay.dir}`] : []
  if (status === 'passed') return kept
  const { errors, details } = describeReplay(replay)
  const printed = (replay.stderr.trim() || replay.stdout.trim()).split('\n').slice(-TAIL_LINES).join('\n')
  const ending =
    status === 'incomplete' && printed ? [`The agent exited with ${replay.exitCode}, and printed:\n${printed}`] : []
  return [...errors, ...ending, ...details, ...kept]
}

function print(result: FixtureResult): void {
  const details = explain(result).flatMap((text) => wrapped(inert(text), { indent }))
  void write(`${[...verdictLines(result), ...details].join('\n')}\n`)
}

export function run({ paths = [], jobs, json, link, keep, ...args }: Args): Promise<number> {
  return onThisTerminal(
    async ({ cwd, env, signal }) => {
      const onResult = json ? (result: FixtureResult): void => void printJsonLines([result]) : print
      const options = {
        cwd,
        env,
        signal,
        jobs: Number(jobs),
        with: args.with,
        link,
        keep,
        onNotice: noteWarning,
        onResult,
      }
      const results = await testFixtures(paths, options)
      const failed = results.filter(({ status }) => status !== 'passed').length
      note(`${counted(results.length - failed, 'fixture')} passed${failed > 0 ? `, and ${failed} failed` : ''}.`)
      return signal.aborted ? exitCodeFor(signal.reason) : Number(failed > 0)
    },
    { leavesInterrupt: false },
  )
}

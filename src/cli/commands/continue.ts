// `dsl continue`
import { fstatSync } from 'node:fs'
import { inert, shellWord } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import { type ContinueOptions, type ContinueResult, continueSession } from '../../run/index.ts'
import { locate, type OneSession } from '../locate.ts'
import { printJsonLines, printLines, tell, warn } from '../output.ts'
import { onThisTerminal } from '../running.ts'

interface Args
  extends
    OneSession,
    Pick<ContinueOptions, 'child' | 'at' | 'prompt' | 'dryRun' | 'redact' | 'here' | 'with' | 'link'> {
  '--'?: string[]
  in?: ContinueOptions['agent']
}

function printPlan(
  { id, parent, boundary, agent, file, lines, cwd, worktree, command, env }: ContinueResult,
  json?: boolean,
): Promise<void> {
  if (json) return printJsonLines([{ id, parent, boundary, agent, file, lines, cwd, worktree, command, env }])
  const variables = Object.entries(env ?? {}).map((pair) => pair.join('='))
  return printLines([
    `Would fork ${parent} at seq ${boundary}, as ${id}`,
    `Would write ${counted(lines, 'line')} to ${inert(file)}`,
    `Would run ${inert([...variables, ...command].map(shellWord).join(' '))}`,
  ])
}

function keepOrDrop({ dir, branch }: NonNullable<ContinueResult['worktree']>): string {
  const [path, name] = [shellWord(dir), shellWord(branch)]
  return `Its files are in ${dir}, on the branch ${branch}. The session stays whatever you do with them.
To keep this try, commit there, and then push or merge the branch: git -C ${path} status
To drop it: git worktree remove --force ${path} && git branch -D ${name}`
}

export async function run(args: Args): Promise<number> {
  const { child, at, prompt, dryRun, redact, here, link, json } = args
  const { store, id: parent } = await locate(args, args.session)
  // A dry run is often piped, and tells what would happen in a terminal.
  const interactive = prompt === undefined && Boolean(dryRun || (process.stdin.isTTY && process.stdout.isTTY))
  // An agent that runs once waits for the end of its input, so it gets only what a shell has piped in for a prompt.
  const hasInput = interactive || (prompt !== undefined && (fstatSync(0).isFIFO() || fstatSync(0).isFile()))
  return onThisTerminal(async (terminal) => {
    const result = await continueSession(store, parent, {
      ...terminal,
      child,
      at,
      prompt,
      dryRun,
      redact,
      here,
      link,
      with: args.with,
      interactive,
      agent: args.in,
      args: args['--'],
      stdin: hasInput ? terminal.stdin : undefined,
      // With `--json`, stdout is kept for dsl's own line.
      stdout: json ? terminal.stderr : terminal.stdout,
    })
    const { status, id, boundary, agent, file, messages, cwd, worktree } = result
    for (const warning of result.warnings) warn(warning)
    if (status === 'planned') await printPlan(result, json)
    if (status !== 'continued') return result.exitCode
    if (json) await printJsonLines([{ id, parent, boundary, agent, file, messages, cwd, worktree }])
    tell(
      `${id} has ${counted(messages, 'new message')}. Compare the tries: dsl diff ${store.pathOf(parent)} ${store.pathOf(id)}`,
    )
    if (worktree) tell(keepOrDrop(worktree))
    return result.exitCode
  })
}

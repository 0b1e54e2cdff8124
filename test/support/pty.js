// Runs the CLI in a pseudo-terminal, with colours, as a user has it.
import { stripVTControlCharacters } from 'node:util'
import stringWidth from 'string-width'
import { shellWord } from '../../src/model/inert.ts'
import { BIN, start } from './index.js'

const RUN = `process.exit(child_process.spawnSync('script', ['-qec', process.argv[1], '/dev/null'], { stdio: 'inherit' }).status)`

/** A progress bar is drawn between saving the cursor and restoring it, and is then erased. */
const PROGRESS_BAR = /\x1b7[^]*?\x1b8/g

/** Returns the lines that stdout and stderr leave on the screen, and those of them that are too wide for it. */
export async function onTerminal(columns, args, { cwd, env } = {}) {
  const command = `stty cols ${columns} rows 50; ${[process.execPath, BIN, ...args].map(shellWord).join(' ')}`
  const { child, done } = start(['-e', RUN, command], {
    cwd,
    env: { ...env, TERM: 'xterm-256color', PAGER: 'cat', DSL_PAGER: undefined, NO_COLOR: undefined },
  })
  // A character may lie across two chunks.
  child.stdout.setEncoding('utf8')
  const { status, stdout } = await done
  const lines = stripVTControlCharacters(stdout.replace(PROGRESS_BAR, '')).trimEnd().split('\r\n')
  const hadBar = stdout.search(PROGRESS_BAR) >= 0
  return { status, lines, hadBar, text: lines.join('\n'), tooWide: lines.filter((line) => stringWidth(line) > columns) }
}

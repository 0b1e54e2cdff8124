// The commands for working files on a project that has packages and deep directories, and whose scripted agent adds,
// removes and commits files. Then again with ten times the files and ten times the steps.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { commitProject, cwd, optionsFor, record } from './files.js'
import { DSL, elapsed, remove, WORK } from './measure.js'
import { digits, row, table, time } from './report.js'

const sourceOf = (at) => `packages/p${Math.floor(at / 250)}/src/m${Math.floor(at / 12)}/part-${at}.ts`

function makeProject(scale) {
  const write = (path, text) => {
    fs.mkdirSync(dirname(join(cwd, path)), { recursive: true })
    fs.writeFileSync(join(cwd, path), text)
  }
  for (let at = 0; at < 1000 * scale; at++) {
    write(sourceOf(at), `export const value${at} = ${at}\n`.repeat(10 + (at % 300)))
    write(`node_modules/lib${Math.floor(at / 20)}/part-${at}.js`, `exports.value = ${at}\n`.repeat(10 + (at % 200)))
  }
  write('.gitignore', 'node_modules/\n')
  commitProject()
}

function commandAt(step) {
  const edits = [0, 1, 2].map((nth) => `echo '// step ${step}' >> ${sourceOf(step * 37 + nth * 5)}`)
  const commit = 'git add packages notes && git -c user.name=bench -c user.email=bench@example.com commit -qm Work'
  const note = `mkdir -p notes && echo 'Step ${step}' > notes/${step}.md`
  return [...edits, note, `rm ${sourceOf(step * 37 + 20)}`, ...(step % 4 === 3 ? [commit] : [])].join(' && ')
}

async function timesAt(scale) {
  remove(WORK)
  makeProject(scale)
  const steps = 15 * scale
  const commands = Array.from({ length: steps }, (_, step) => commandAt(step))
  const { store, stepMs } = await record(commands, true, 0)
  const { env } = optionsFor('http://127.0.0.1:1')
  const dsl = (...args) =>
    elapsed(() => {
      const command = [DSL, '--store', store.dir, ...args]
      const { status, stderr } = spawnSync(process.execPath, command, { cwd, env, maxBuffer: Infinity })
      if (status !== 0) throw new Error(`${args.join(' ')}: ${stderr}`)
    })
  const times = {
    'Recording, with a snapshot at each step': stepMs.reduce((sum, ms) => sum + ms),
    '`changes`': dsl('changes', 'run'),
    '`changes --patch`': dsl('changes', 'run', '--patch'),
    '`checkout`': dsl('checkout', 'run', join(WORK, 'out')),
    '`bisect`': dsl('bisect', 'run', '--', 'test', '!', '-f', `notes/${Math.floor(steps * 0.6)}.md`),
    '`replay`, in a scratch checkout': dsl('replay', 'run', '--', 'claude', '-p', 'Work.'),
    '`verify`': dsl('verify', 'run'),
    '`copy`': dsl('copy', 'run', 'copy'),
  }
  const segments = join(store.dir, 'copy/segments')
  const first = join(segments, fs.readdirSync(segments)[0])
  fs.writeFileSync(first, fs.readFileSync(first, 'utf8').replace('step 1', 'step X'))
  return { ...times, '`repair` of a changed line': dsl('repair', 'copy'), '`rm`': dsl('rm', 'copy', '--force') }
}

export async function busyProject() {
  const [few, many] = [await timesAt(1), await timesAt(10)]
  table('As a command', '2,000 files, 15 steps', '20,000 files, 150 steps', 'Ratio')
  for (const name in many) row(name, time(few[name]), time(many[name]), digits(many[name] / few[name]))
}

import fs from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildSync } from 'esbuild'
import { expect, test } from 'vitest'
import { commitAll, git, ROOT, run, tempDir } from './support/index.js'

const PROGRAM = `
import { deriveMessages, openStore, registerEventType, verify } from 'durable-session-log'

declare module 'durable-session-log' {
  interface SessionEventMap {
    'eval/score': { score: number }
  }
}
registerEventType('eval/score', { ignorable: true })

const store = await openStore()
const session = await store.create('run')
session.startTurn('hello')
session.startStep()
await session.request('openai')
session.reply('hi')
session.endTurn()
const score: number = session.append('eval/score', { score: 1 }).data.score
// @ts-expect-error: the payload is typed
const wrong = () => session.append('eval/score', { score: 'high' })
await (await store.fork(session, undefined, 'again')).close()
await session.close()
console.log(score, deriveMessages(session.events()).length, (await verify(store)).map((report) => report.ok).join())
`

function succeed(cwd, command, ...args) {
  const { status, stdout, stderr } = run(command, args, { cwd })
  expect(status, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0)
  return stdout
}

/** The work tree as a repository of its own, so that building it leaves the dist/ that other tests use alone. */
function sourceCopy() {
  const repo = tempDir()
  for (const file of git(ROOT, 'ls-files', '-co', '--exclude-standard').stdout.trim().split('\n')) {
    if (fs.existsSync(join(ROOT, file))) fs.cpSync(join(ROOT, file), join(repo, file))
  }
  git(repo, 'init')
  commitAll(repo)
  return repo
}

function packed() {
  const repo = sourceCopy()
  fs.symlinkSync(join(ROOT, 'node_modules'), join(repo, 'node_modules'))
  return join(repo, succeed(repo, 'npm', 'pack', '--silent').trim().split('\n').at(-1))
}

test.each([
  ['npm pack', packed],
  ['a git URL', () => `git+${pathToFileURL(sourceCopy())}`],
])('installed in an empty folder from %s, the CLI and the typed library do the main job', (_name, spec) => {
  const dir = tempDir()
  fs.writeFileSync(join(dir, 'package.json'), '{"type":"module"}')
  succeed(dir, 'npm', 'install', '--prefer-offline', spec())
  fs.writeFileSync(join(dir, 'main.ts'), PROGRAM)
  succeed(dir, join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2022', 'main.ts')
  expect(succeed(dir, process.execPath, 'main.js')).toBe('1 2 true,true\n')
  const dsl = (...args) => succeed(dir, join(dir, 'node_modules/.bin/dsl'), ...args)
  dsl('import', join(ROOT, 'fixtures/dsh/session.jsonl'))
  expect(dsl('fork', 'fix-login', '--at', '1.2')).toBe('fix-login-fork-1\n')
  expect(dsl('messages', 'again')).toContain('hello')
  expect(dsl('verify').match(/^ok/gm)).toHaveLength(4)
})

test('the pure entry point bundles for a browser', () => {
  const { outputFiles } = buildSync({
    entryPoints: [join(ROOT, 'dist/pure.js')],
    bundle: true,
    platform: 'browser',
    format: 'iife',
    globalName: 'pure',
    write: false,
  })
  const events = [
    {
      seq: 0,
      time: 0,
      type: 'user/message',
      surfaceOp: 'append',
      data: { id: 'a', role: 'user', content: [], source: { kind: 'user' } },
    },
  ]
  expect(new Function(`${outputFiles[0].text}; return pure`)().deriveMessages(events)).toEqual([events[0].data])
})

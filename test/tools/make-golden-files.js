// Wrote fixtures/golden-files, which never changes: node test/tools/make-golden-files.js DIR
// The agent is the tests' stand-in, and the model is scripted. It works in /tmp/project, which must not exist.
import { execSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { createServer } from 'node:http'
import { dirname, join } from 'node:path'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { openStore, recordCommand } from '../../dist/index.js'

/** This makes the same commit on every machine, so a test can make the base that the fixture needs. */
const BASE = `git init -q -b main
printf 'one\\n' > a.txt
printf 'out/\\n' > .gitignore
git add -A
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.invalid GIT_AUTHOR_DATE=2026-01-01T00:00:00Z
export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.invalid GIT_COMMITTER_DATE=2026-01-01T00:00:00Z
git commit -qm Start
`

const WORK = `git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu origin main
git config user.name Test && git config user.email test@example.invalid
git switch -qc feature && ln -s a.txt link && git add -A && git commit -qm Link
echo staged > b.txt && git add b.txt && echo private > notes.txt && mkdir out empty && touch out/built`

const STEPS = [
  'git status --short && git log --format=%s',
  'echo two > a.txt && git commit -am Two',
  'echo three > c.txt && git add c.txt && git commit -qm Three && git push -qu origin feature',
  'git status -sb && cat link c.txt',
]

const server = createServer(async (request, response) => {
  const at = (await json(request)).messages.length >> 1
  const call = { type: 'tool_use', id: `toolu_${at}`, name: 'Bash', input: { command: STEPS[at] } }
  response.end(
    JSON.stringify({
      type: 'message',
      role: 'assistant',
      content: [STEPS[at] ? call : { type: 'text', text: 'Done.' }],
    }),
  )
})
await once(server.listen(0, '127.0.0.1'), 'listening')

const root = '/tmp/project'
const [cwd, home] = ['shop', 'home'].map((name) => join(root, name))
for (const dir of [root, cwd, home]) fs.mkdirSync(dir)
fs.symlinkSync(fileURLToPath(new URL('../support/stand-in-agent.mjs', import.meta.url)), join(home, 'claude'))
const PATH = [home, dirname(process.execPath), '/usr/bin', '/bin'].join(':')
const env = {
  PATH,
  HOME: home,
  ANTHROPIC_API_KEY: 'dummy',
  ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
}
for (const script of [BASE, WORK]) execSync(script, { cwd, env })

const store = await openStore(process.argv[2], { cache: false })
await recordCommand(store, 'work', { command: ['claude', '-p', 'Do the work.'], cwd, env })
fs.writeFileSync(join(store.dir, 'base.sh'), BASE)
for (const dir of [root, join(store.dir, '.cache')]) fs.rmSync(dir, { recursive: true })
server.close()

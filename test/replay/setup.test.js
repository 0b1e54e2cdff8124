// What dsl gives a coding agent on an odd machine, or for an odd log. A script stands in for the agent, and prints what it got.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openStore, recordCommand, replayCommand } from '../../src/index.ts'
import { ROOT, tempDir, tempStore } from '../support/index.js'
import { writeFiles } from '../support/work.js'

function machine(agent, script, files, more) {
  const cwd = tempDir()
  writeFiles(cwd, files)
  fs.writeFileSync(join(cwd, agent), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  const env = { HOME: cwd, PATH: process.env.PATH, ...more }
  const notices = []
  const options = (args) => ({ command: [join(cwd, agent), ...args], cwd, env, onNotice: (text) => notices.push(text) })
  const golden = () => openStore(join(ROOT, 'fixtures/golden-logins'), { cache: false })
  return {
    cwd,
    notices,
    record: async (given, ...args) => recordCommand(await tempStore(), 'run', { ...options(args), ...given }),
    replay: async (...args) => replayCommand(await golden(), agent, options(args)),
  }
}

test.each([
  ['codex', 'CODEX_HOME', 'own'],
  ['pi', 'PI_CODING_AGENT_DIR', '~/own'],
])(
  '--project-only keeps the login of %s where %s is %s, also one that the agent refreshes',
  async (agent, name, value) => {
    const script = `cd $${name}; cat auth.json; rm auth.json; echo '{"new":{}}' > auth.json`
    const { cwd, record } = machine(agent, script, { 'own/auth.json': '{"old":{}}' }, { [name]: value })
    expect((await record({ projectOnly: true })).stdout).toBe('{"old":{}}')
    expect(fs.readFileSync(join(cwd, 'own/auth.json'), 'utf8')).toBe('{"new":{}}\n')
  },
)

test('--project-only is refused where it would do nothing, or would lose the login', async () => {
  await expect(machine('other', '', {}).record({ projectOnly: true })).rejects.toThrow('Claude Code, Codex or pi')
  const { record } = machine('codex', '', { '.codex/config.toml': 'cli_auth_credentials_store = "keyring"' })
  await expect(record({ projectOnly: true })).rejects.toThrow('keychain')
})

test('a config that the agent will not read stops nothing', async () => {
  const codex = machine('codex', 'echo ran', { '.codex/config.toml': 'not TOML' })
  expect((await codex.record({}, 'exec', '--ignore-user-config')).stdout).toBe('ran\n')
  const program = machine('other', 'echo ran', { '.claude': 'a file' })
  expect((await program.record()).stdout).toBe('ran\n')
})

test('a log turns on nothing that the user or their organisation has turned off', async () => {
  const files = {
    '.claude/settings.json': JSON.stringify({ sandbox: { enabled: true }, hooks: { Stop: [] } }),
    '.claude/policy-limits.json': JSON.stringify({ restrictions: { own: { allowed: false } } }),
  }
  const script =
    'cat $CLAUDE_CONFIG_DIR/policy-limits.json; while [ $1 != --settings ]; do shift; done; cat $2; echo "[$4]"'
  const { replay, notices } = machine('claude', script, files)
  const { stdout } = await replay('--setting-sources', 'user')
  expect(stdout).toMatch(/"own":\{"allowed":false\}.*"sandbox":\{"enabled":true\}.*\[\]\n$/)
  expect(notices).toEqual([expect.stringMatching(/--project-only.*hooks in ~\/\.claude\/settings\.json/)])
})

test('a home that cannot be written to is named, with what to do', async () => {
  await expect(machine('pi', '', { '.local': 'a file' }).replay()).rejects.toThrow('XDG_STATE_HOME')
})

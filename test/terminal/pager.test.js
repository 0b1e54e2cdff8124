// The pager, in a real pseudo-terminal with the real less.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { BIN, dsl, hasProgram, run, tempStore } from '../support/index.js'

const numbered = (count) => Array.from({ length: count }, (_, at) => `line ${at + 1}`).join('\n')

/** A shell in a terminal of 80 by 24, and a store with the sessions `short`, `long` and `gap`. */
async function terminal() {
  const store = await tempStore()
  // The long one is more than a pipe holds, so dsl is still writing when the pager shows its first page.
  for (const [id, lines] of Object.entries({ short: 3, long: 150_000, gap: 100 })) {
    const session = await store.create(id)
    session.startTurn(numbered(lines))
    if (id === 'gap') session.append('session/gap', { reason: 'a part was lost' })
    await session.close()
  }
  const dir = dirname(store.dir)
  const unset = { PAGER: undefined, DSL_PAGER: undefined, LESS: undefined, NO_COLOR: undefined, CI: undefined }
  const env = { ...unset, HOME: dir, DSL_STORE: store.dir, HISTFILE: '' }
  const tmux = (...words) => run('tmux', ['-S', join(dir, 'tmux'), ...words], { cwd: dir, env }).stdout
  fs.writeFileSync(join(dir, 'dsl'), `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"\n`, { mode: 0o755 })
  tmux('new-session', '-d', '-x', '80', '-y', '24', 'exec bash --norc')
  onTestFinished(() => void tmux('kill-server'))
  return {
    store,
    dir,
    type: (line) => tmux('send-keys', `${line}; echo status $?`, 'Enter'),
    press: (...keys) => tmux('send-keys', ...keys),
    screen: (...flags) => expect.poll(() => tmux('capture-pane', '-p', ...flags).trimEnd(), { timeout: 20_000 }),
  }
}

describe.skipIf(!hasProgram('tmux') || !hasProgram('less'))('on a terminal', () => {
  test('long output waits in less with its colours, outlasts Ctrl-C, and ends quietly at q', async () => {
    const { type, press, screen } = await terminal()
    type('./dsl show long')
    await screen().toMatch(/^ {2}line 1\n[^]*\n:$/m)
    await screen('-e').toMatch(/\x1b\[36muser/)
    press('C-c')
    press('Space')
    await screen().toMatch(/^ {2}line 40\n[^]*\n:$/m)
    press('q')
    await screen().toMatch(/ {2}line \d\d\nstatus 0\n.*$/)
  })

  test('short output needs no key, and neither does any with --no-pager, an empty DSL_PAGER or a pipe', async () => {
    const { type, screen } = await terminal()
    type('./dsl show short')
    await screen().toMatch(/line 3\n+status 0/)
    type('./dsl show gap --no-pager && DSL_PAGER= ./dsl show gap && ./dsl show gap | tail -9; echo $((6*7))')
    await screen().toMatch(/line 100\n[^]*\n42\nstatus 0/)
  })

  test('a warning is shown after the pager, and a command keeps its exit code', async () => {
    const { type, press, screen } = await terminal()
    type('./dsl request gap')
    await screen().toMatch(/\n:$/)
    await screen().not.toContain('warning')
    press('q')
    await screen().toMatch(/\nwarning: this request is incomplete: a part was lost\.\n[^]*status 0/)
    type('./dsl diff short gap')
    await screen().toContain('status 1')
  })

  test('DSL_PAGER goes before PAGER, is a shell command, and gets all of the output', async () => {
    const { store, dir, type, screen } = await terminal()
    type(`NO_COLOR=1 PAGER=false DSL_PAGER='cat > "paged $LESS"' ./dsl show long`)
    await screen().toContain('status 0')
    expect(fs.readFileSync(join(dir, 'paged FRX'), 'utf8')).toBe(dsl(store, ['show', 'long']).stdout)
  })

  test.each([
    ['less', 'PATH=/nowhere ./dsl show gap', /status \$\?\n.*turn 1[^]*line 1\n[^]*line 100\n[^]*status 0/],
    [
      'pager of the user',
      `PAGER='no-such-pager -R' ./dsl show gap`,
      /not found\n[^]*line 1\n[^]*line 100\n[^]*status 0/,
    ],
  ])('a missing %s gives plain output', async (_name, line, expected) => {
    const { type, screen } = await terminal()
    type(line)
    await screen('-S', '-200').toMatch(expected)
  })

  test('log --follow is not paged', async () => {
    const { dir, type, press, screen } = await terminal()
    type(`DSL_PAGER='touch paged' ./dsl log gap --follow`)
    await screen().toContain('a part was lost')
    press('C-c')
    expect(fs.existsSync(join(dir, 'paged'))).toBe(false)
  })
})

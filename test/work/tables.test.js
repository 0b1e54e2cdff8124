// The tables of the commands that need a git checkout, in a terminal. The agent and the model are scripted.
import { expect, test } from 'vitest'
import { onTerminal } from '../support/pty.js'
import { project } from '../support/work.js'

const LONG = 'packages/storefront/src/components/checkout/payment-methods/saved-cards/expiry-date-field.js'

test('changes, bisect, diff and test fit 80 and 100 columns, with their notes', async () => {
  const host = await project({ [LONG]: 'right\n', 'test.sh': 'echo passed\n' })
  const id = 'a-fixture-whose-name-tells-all-that-it-does-and-then-some'
  await host.record(['sh test.sh', `echo wrong > ${LONG} && echo 'and a long command that goes on'`], { id })
  host.sh('git checkout -q .')
  await host.record(['sh test.sh'], { id: 'other' })
  host.write({ 'test.sh': 'echo failed\n' })
  const tables = [
    [['changes', `fixtures/${id}`], /^1\.2 +M packages.*….*field\.js +\+1 -1 +Bash: echo/m],
    [['bisect', `fixtures/${id}`, '--', 'grep', '-q', 'right', LONG], /^1\.2 +M packages.*….*field\.js +\+1 -1/m],
    [['diff', `fixtures/${id}`, 'fixtures/other'], /^ {2}M packages.*field\.js +\+1 -1$/m],
    [['test', `fixtures/${id}`, '--with', 'test.sh'], new RegExp(`^FAIL fixtures/${id} \\(3`, 'm')],
  ]
  for (const columns of [80, 100]) {
    for (const [args, kept] of tables) {
      const { text } = await onTerminal(columns, args, host)
      expect(text, args[0]).toMatch(kept)
      // A patch is no table, and a command to paste must stay on one line.
      const lines = text.split('\n').filter((line) => !/^(diff --git|--- |\+\+\+ | +dsl )/.test(line))
      expect(
        lines.filter(({ length }) => length > columns),
        args[0],
      ).toEqual([])
    }
  }
})

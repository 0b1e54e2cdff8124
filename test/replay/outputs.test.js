// Long output that an agent has cut, and output that it has joined from two streams.
import { expect, test } from 'vitest'
import { actionOf } from '../../src/actions/action.ts'
import { withoutMovedCuts } from '../../src/matching/cut-output.ts'
import { areInterleavings } from '../../src/matching/streams.ts'

const CUT = '…truncated…'
const lines = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => `case ${first + at}`).join('\n')
const areSame = (...outputs) => withoutMovedCuts(outputs).some(([a, b]) => a === b)

test.each([
  ['its start is kept', `${lines(1, 20)}\nca`, `${lines(1, 22)}\ncase`],
  ['its end is kept', `\nse 9\n${lines(10, 30)}`, `\n7\n${lines(8, 30)}`],
  [
    'its middle is cut out',
    `${lines(1, 9)}\nc${CUT}e 79\n${lines(80, 99)}`,
    `${lines(1, 11)}\nca${CUT}\n${lines(78, 99)}`,
  ],
  [
    'its end is cut off too',
    `${lines(1, 9)}${CUT}${lines(50, 70)}\nca${CUT}`,
    `${lines(1, 10)}${CUT}${lines(53, 74)}${CUT}`,
  ],
])('a cut may move where %s, and no kept line may change', (_how, recorded, sent) => {
  expect(areSame(recorded, sent)).toBe(true)
  for (const number of [5, 15, 60, 99].filter(
    (one) => recorded.includes(`case ${one}\n`) || recorded.endsWith(`case ${one}`),
  ))
    expect(areSame(recorded, sent.replace(new RegExp(`^case ${number}$`, 'm'), 'failed')), `case ${number}`).toBe(false)
})

test('an output of one long line is not compared by nothing', () => {
  expect(areSame(`{"a":1${CUT}}`, `{"a":2${CUT}}`)).toBe(false)
})

test.each([
  ['git checkout main', 'Switched\nUp to date', 'Up to date\nSwitched', true],
  ['time make', 'a\nb\n\nreal\nuser', '\nreal\na\nuser\nb', true],
  ['npm test', 'a\nb\nc', 'c\nb\na', false],
  ['npm test', 'a\n0 failed', '2 failed\na', false],
  ['npm test', 'a\nb', 'b\na\nb', false],
  ['node sort.js', 'a\nb', 'b\na', false],
  ['cat list.txt', 'a\nb', 'b\na', false],
])('for `%s`, %j and %j are the same two streams: %s', (command, recorded, sent, expected) => {
  const action = actionOf({ name: 'bash', arguments: JSON.stringify({ command }) })
  expect(areInterleavings(action, recorded, sent)).toBe(expected)
})

// What a tool call and its result say of files. The calls and results are scripted, in the agents' shapes.
import { describe, expect, test } from 'vitest'
import { actionOf } from '../src/actions/action.ts'
import { effectsOf } from '../src/actions/effects.ts'
import { applyEdit, undoEdit } from '../src/actions/text-edits.ts'
import { mayWriteUnseen } from '../src/actions/writes.ts'

const call = (name, input) => ({ name, arguments: typeof input === 'string' ? input : JSON.stringify(input) })
const effects = (name, input, text = '', more) => effectsOf(call(name, input), { text, isError: false, ...more })
const framed = (output, code = 0) => `Wall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${output}`
const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch`
const update = (body) => ['apply_patch', patch(`*** Update File: a\n${body}`)]

describe('an edit', () => {
  const edit = (old, now, more) => ['Edit', { file_path: 'a', old_string: old, new_string: now, ...more }]
  const pi = (...pairs) => ['edit', { path: 'a', edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) }]
  test.for([
    ['keeps CRLF and a byte order mark', edit('a\nb', 'c\nd'), '\uFEFFa\r\nb\r\n', '\uFEFFc\r\nd\r\n'],
    ['takes a dollar sign as it is', edit('a', '$&', { replace_all: true }), 'a a', '$& $&'],
    ['does not fit a text that has its old text twice', edit('a', 'b'), 'a a', undefined],
    ['of Claude Code takes the line break with a deleted line', edit('b', ''), 'a\nb\nc\n', 'a\nc\n'],
    ['of pi finds all its texts in the original', pi(['a', 'b'], ['b', 'c']), 'a b', 'b c'],
    ['as a patch starts at its anchor', update('@@ two\n-x\n+y'), 'one\nx\ntwo\nx\n', 'one\nx\ntwo\ny\n'],
    ['as a patch may be tied to the end', update('@@\n-x\n+y\n*** End of File'), 'x\nx', 'x\ny\n'],
    ['as a patch without context appends', update('@@\n+z\n@@\n-x\n+y'), 'x\nw\n', 'y\nw\nz\n'],
    ['as a patch does not fit other lines', update('@@\n-x\n+y'), 'w\n', undefined],
  ])('%s', ([, made, before, after]) => {
    expect(applyEdit(before, effects(...made)[0].edit)).toBe(after)
  })

  test('is taken back only if it shows where it was made', () => {
    expect(undoEdit('x b\n', effects(...edit('a', 'b'))[0].edit)).toBe('x a\n')
    expect(undoEdit('b b\n', effects(...edit('a', 'b'))[0].edit)).toBeUndefined()
    expect(undoEdit('x\n', effects(...edit('a', ''))[0].edit)).toBeUndefined()
  })

  test('that failed or was refused has no effect', () => {
    expect(effects(...edit('a', 'b'), 'No match.', { isError: true })).toEqual([])
    expect(effects('Bash', { command: 'rm a' }, "The user doesn't want to proceed.", { isError: true })).toEqual([])
    const script = `await tools.apply_patch(${JSON.stringify(update('@@\n-x\n+y')[1])})`
    const failure = 'Script failed\nWall time 0.1 seconds\nOutput:\napply_patch verification failed: no such lines'
    expect(effects('exec', script, failure)).toEqual([])
  })
})

test.for([
  ['pi', ['read', { path: 'a' }, 'x\n'], { kind: 'copy', text: 'x\n' }],
  ['pi, cut', ['read', { path: 'a' }, 'x\n\n[9 more lines in file. Use offset=2 to continue]'], { kind: 'lines' }],
  ['Claude Code', ['Read', { file_path: 'a' }, '     1→x\n     2→ y'], { kind: 'copy', text: 'x\n y' }],
  ['Claude Code, to its limit', ['Read', { file_path: 'a', limit: 1 }, '1\tx'], { kind: 'lines', lines: ['x'] }],
  [
    'dsh',
    ['read', { file_path: 'a' }, '<content>\n1: x\n\n(End of file - total 1 lines)'],
    { kind: 'copy', text: 'x' },
  ],
  ['sed, past the end', ['exec_command', { cmd: "sed -n '1,9p' a" }, framed('x\n')], { kind: 'copy', text: 'x\n' }],
  ['sed, in a file', ['exec_command', { cmd: "sed -n '1,1p' a" }, framed('x\n')], { kind: 'lines', first: 1 }],
  ['cat, after a cd', ['bash', { command: 'cd src && cat a' }, 'x\n'], { kind: 'copy', path: 'src/a' }],
  ['cat, in a pipe', ['bash', { command: 'cat a | sort' }, 'x\n'], undefined],
  ['cat, failed', ['exec_command', { cmd: 'cat a' }, framed('No such file\n', 1)], undefined],
])('a read: %s', ([, read, effect]) => {
  expect(effects(...read)).toMatchObject(effect ? [effect] : [])
})

test.for([
  ['rm -f a b', ['delete a', 'delete b']],
  ['test -e a || rm a', ['unexplained a']],
  ['rm *.txt $file', []],
  ['git rm --cached a', []],
  ["sed -i '' -e s/a/b/ a", ['unexplained a']],
  ['cat > a <<END\n$HOME\nEND', ['unexplained a']],
  ["cat >> a <<'END'\nx\nEND", ['edit a']],
  ['make 2> a', []],
])('the effects of %s', ([command, expected]) => {
  expect(effects('bash', { command }).map(({ kind, path }) => `${kind} ${path}`)).toEqual(expected)
})

test('a command may write unseen, unless it only reads or spells its changes out', () => {
  const mayWrite = (command) => mayWriteUnseen(actionOf(call('bash', { command })))
  const reading = [
    'git log | head',
    'npm test 2>&1 | tail',
    'rm a && git commit -am x',
    'ls > /tmp/list',
    'sed -n 1p a',
  ]
  const writing = [
    'npm run format',
    'sed -i s/a/b/ a',
    'git stash',
    'rm *.js',
    'ls > list',
    'jest -u',
    'find . -delete',
  ]
  expect(reading.filter(mayWrite)).toEqual([])
  expect(writing.filter(mayWrite)).toEqual(writing)
})

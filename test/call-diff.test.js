// The diffs that the agents' calls state. The calls are scripted, in each agent's own form.
import { expect, test } from 'vitest'
import { diffsOf } from '../src/actions/call-diff.ts'
import { hunksOf } from '../src/model/line-diff.ts'

const call = (name, input) => ({ name, arguments: typeof input === 'string' ? input : JSON.stringify(input) })

const described = (diffs) =>
  diffs.map(({ status, from, path, added, removed, texts }) => [
    `${status} ${from ? `${from} -> ` : ''}${path} +${added} -${removed}`,
    ...texts.flatMap(hunksOf).map(({ lines }) => lines.join('|')),
  ])

const PATCH = `*** Begin Patch
*** Update File: src/a.js
*** Move to: src/b.js
@@ function total() {
 let sum = 0
-return sum
+return round(sum)
*** Add File: new.txt
+one
+two
*** Delete File: old.txt
*** End Patch`

const PATCHED = [
  ['renamed src/a.js -> src/b.js +1 -1', ' let sum = 0|-return sum|+return round(sum)'],
  ['added new.txt +2 -0', '+one|+two'],
  ['deleted old.txt +0 -undefined'],
]

test.each([
  [
    "Claude Code's MultiEdit",
    call('MultiEdit', {
      file_path: '/p/a.js',
      edits: [
        { old_string: 'keep\none', new_string: 'keep\n1' },
        { old_string: 'two\n', new_string: '' },
      ],
    }),
    [['modified /p/a.js +1 -2', ' keep|-one|+1', '-two']],
  ],
  [
    "pi's edit",
    call('edit', { path: 'a.js', edits: [{ oldText: 'a\r\nb', newText: 'a\r\nc' }] }),
    [['modified a.js +1 -1', ' a|-b|+c']],
  ],
  ["Codex's patch", call('apply_patch', PATCH), PATCHED],
  ['a patch in a script', call('exec', `text(await tools.apply_patch(${JSON.stringify(PATCH)}))`), PATCHED],
  ['a patch as a command', call('shell', { command: ['apply_patch', PATCH] }), PATCHED],
  [
    'a here-document',
    call('Bash', { command: "cat >> notes.md <<'EOF'\nmore\nEOF" }),
    [['modified notes.md +1 -0', '+more']],
  ],
  ['a read', call('Bash', { command: 'cat a.js' }), []],
  ['a command whose changes the log does not show', call('Bash', { command: 'sed -i s/a/b/ a.js' }), []],
])('%s', (_, made, expected) => expect(described(diffsOf(made))).toEqual(expected))

test('a file that is written whole is compared with its earlier text, where the result has that', () => {
  const write = call('Write', { file_path: 'a.txt', content: 'one\n2\n' })
  expect(described(diffsOf(write))).toEqual([['modified a.txt +2 -undefined', '+one|+2']])
  expect(described(diffsOf(write, { text: 'Done', meta: { originalFile: 'one\ntwo\n' } }))).toEqual([
    ['modified a.txt +1 -1', ' one|-two|+2'],
  ])
  expect(described(diffsOf(write, { text: 'File created successfully at: a.txt' }))[0][0]).toBe('added a.txt +2 -0')
})

test('an edit that failed still has the diff that it asked for', () => {
  const edit = call('Edit', { file_path: 'a.txt', old_string: 'a', new_string: 'b' })
  expect(described(diffsOf(edit, { text: 'No match', isError: true }))).toEqual([['modified a.txt +1 -1', '-a|+b']])
})

test('the hunks of a whole file have line numbers, and three lines around each change', () => {
  const lines = Array.from({ length: 20 }, (_, index) => `${index + 1}\n`)
  const pair = { before: lines.join(''), after: lines.with(9, 'ten\n').join(''), isWholeFile: true }
  expect(hunksOf(pair)).toEqual([{ starts: [7, 7], lines: [' 7', ' 8', ' 9', '-10', '+ten', ' 11', ' 12', ' 13'] }])
})

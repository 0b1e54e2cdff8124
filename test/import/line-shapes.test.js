import * as v from 'valibot'
import { expect, test } from 'vitest'
import { byKind, count, isShapeWarning, LineShapes } from '../../src/agents/line-shapes.ts'

const Block = byKind('type', { text: v.object({ text: v.string() }) }, v.object({ type: v.string() }))
const Line = v.object({
  content: v.array(Block),
  usage: v.object({ input: count, cached: v.optional(count) }),
  labels: v.optional(v.record(v.string(), v.string())),
})

function parser() {
  const notes = new Set()
  const shapes = new LineShapes(notes, 'Agent')
  return { notes, parse: (value, line = 1, version = '1.2.3') => shapes.parse(Line, value, line, version) }
}

test('new fields and new kinds are no surprise', () => {
  const { notes, parse } = parser()
  const line = parse({ content: [{ type: 'video' }], usage: { input: 1, audio: 2 }, more: true })
  expect(line).toEqual({ content: [{ type: 'video' }], usage: { input: 1 } })
  expect([...notes]).toEqual([])
})

test('only the parts that do not fit are left out, and the line itself is not changed', () => {
  const { parse } = parser()
  const given = {
    content: [7, { type: 'text', text: 'a' }, { type: 'text', text: 1 }],
    usage: { input: '1', cached: 2 },
  }
  const copy = structuredClone(given)
  expect(parse(given)).toEqual({ content: [{ text: 'a' }, {}], usage: { cached: 2 } })
  expect(given).toEqual(copy)
  expect(parse('no object')).toEqual({})
})

test('a file gets one warning, with its first such line, the version that wrote that line, and each field once', () => {
  const { notes, parse } = parser()
  for (let pass = 0; pass < 2; pass++) {
    parse({ content: [], usage: { in: 1 } }, 4, '2.0.1')
    parse({ content: [{ type: 'text' }, { type: 'text' }], usage: { in: 1 } }, 9, '2.0.2')
  }
  expect([...notes]).toEqual([
    expect.stringMatching(/^line 4 \(Agent 2\.0\.1\) .*: usage\.input, content\[\]\.text\. /),
  ])
  expect([...notes].every(isShapeWarning)).toBe(true)
})

test('the warning quotes no text of the log, and stays short', () => {
  const { notes, parse } = parser()
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`key${index}`, 0]))
  parse(
    { content: 'hunter2', usage: { input: 1 }, labels: { '\u001b[2J hunter2': 0, ...many } },
    1,
    '1.0\u001b hunter2',
  )
  const [warning] = notes
  expect(warning).toContain('content, labels.*, labels.key0')
  expect(warning).not.toMatch(/hunter2|\p{Cc}/u)
  expect(warning.length).toBeLessThan(400)
})

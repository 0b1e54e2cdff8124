import fc from 'fast-check'
import { expect, test } from 'vitest'
import { verify } from '../../src/index.ts'
import { allow } from '../../src/integrity/allow.ts'
import { nodeDisk } from '../../src/io/node-disk.ts'
import { TextSet } from '../../src/secrets/text-set.ts'
import { WordFilter } from '../../src/secrets/word-filter.ts'
import { tempStore } from '../support/index.js'

const password = (index) => `Zq8vK${(index * 7919 + 1e9).toString(36)}xT4w`
const login = (index) => `postgres://app:${password(index)}@db.internal/shop`

function say(session, content) {
  session.startTurn(content)
  session.endTurn()
}

test('a set of texts finds what a search for each would', () => {
  const text = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b', 'š'), minLength, maxLength })
  fc.assert(
    fc.property(fc.uniqueArray(text(1, 6)), text(0, 30), text(0, 4), (members, haystack, start) => {
      const set = new TextSet(members)
      const byLength = members.toSorted((a, b) => a.length - b.length)
      const at = (index) => byLength.filter((one) => haystack.startsWith(one, index)).map((one) => [one, index])
      expect(set.findIn(haystack)).toEqual([...haystack].flatMap((_, index) => at(index)))
      const longest = byLength.findLast((one) => one.startsWith(start))?.length ?? 0
      expect(set.longestStartingWith(`b${start}a`, 1, start.length + 1)).toBe(longest)
    }),
    { numRuns: 1000 },
  )
})

test('a filter of words passes any part of a word that it has, and few others', () => {
  const words = Array.from({ length: 2000 }, (_, index) => password(index))
  const filter = new WordFilter([Buffer.from(words.slice(0, 1000).join(' and then '))])
  const passed = (some) => some.filter((word) => filter.mayHave(word)).length
  expect(passed(words.slice(0, 1000).map((word, index) => word.slice(index % 12)))).toBe(1000)
  expect(passed(words.slice(1000))).toBeLessThan(50)
})

test.each(['a message', 'a blob'])(
  'a new password in each message does not have the log read again, and one that %s had bare is still found',
  async (holder) => {
    let reads = 0
    const read = (path, ...rest) => ((reads += Number(path.includes('segments'))), nodeDisk.read(path, ...rest))
    const store = await tempStore({ disk: { ...nodeDisk, read }, onWarning() {} })
    const first = await store.create('s')
    say(first, 'Hello.')
    await first.close()
    const session = await store.open('s')
    const bare = `Type ${password(99)} there.`
    const image = () => [{ type: 'image', data: session.putBlob(Buffer.from(bare), 'image/png') }]
    say(session, holder === 'a blob' ? image() : bare)
    for (let index = 0; index < 20; index++) say(session, login(index))
    const before = reads
    for (let index = 20; index < 60; index++) say(session, login(index))
    expect(before).toBeGreaterThan(0)
    expect(reads - before).toBeLessThan(10)
    say(session, login(99))
    await session.close()
    expect(store.snapshot('s').history.files.manifest.withheld.firstSeq).toBe(3)
  },
)

test('verify lists ten credentials and counts the rest, and allow takes them all', async () => {
  const store = await tempStore({ onWarning() {} })
  const session = await store.create('s')
  say(session, Array.from({ length: 200 }, (_, index) => login(index)).join('\n'))
  await session.close()
  const [{ findings }] = await verify(store)
  expect(findings.filter(({ fingerprint }) => fingerprint)).toHaveLength(10)
  expect(findings.slice(10)).toMatchObject([{ code: 'CREDENTIAL', problem: expect.stringContaining('190 more') }])
  expect((await allow(store, 's')).allowed).toHaveLength(200)
  expect((await verify(store))[0].findings).toEqual([])
})

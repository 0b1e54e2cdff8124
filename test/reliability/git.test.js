import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { repair } from '../../src/index.ts'
import { commitAll, errorsOf, findingsOf, git, messagesOf, scriptedTurn, tempStore, texts } from '../support/index.js'

const prompts = async (store, id) => texts((await messagesOf(store, id)).filter(({ role }) => role === 'user'))

/** Runs turns, and leaves the segment open unless told to seal it. */
async function extend(store, words, seal, id = 's') {
  const session = await store.open(id)
  for (const word of words) await scriptedTurn(session, word)
  await session.flush()
  if (!seal) session.writer.seal = () => {}
  await session.close()
}

async function repository(sealBase) {
  const store = await tempStore({ segmentBytes: 12_000 })
  const repo = dirname(store.dir)
  git(repo, 'init')
  await (await store.create('s')).close()
  await extend(store, ['a', 'b', 'c'], sealBase)
  commitAll(repo)
  return { store, repo }
}

const cases = [true, false].flatMap((base) =>
  [true, false].flatMap((ours) => [true, false].map((theirs) => ({ base, ours, theirs }))),
)
const variants = [
  { attributes: true, long: false },
  { attributes: true, long: true },
  { attributes: false, long: false },
]

test.each(cases.flatMap((sealed) => variants.map((variant) => ({ ...sealed, ...variant }))))(
  'two branches extended one session, and repair keeps both (sealed: base $base, ours $ours, theirs $theirs; attributes $attributes; long $long)',
  async ({ base, ours, theirs, attributes, long }) => {
    const { store, repo } = await repository(base)
    if (!attributes) fs.rmSync(join(store.dir, 's/.gitattributes'))
    commitAll(repo)
    const words = (side) => Array.from({ length: long ? 8 : 1 }, (_, n) => `${side}${n}`)
    git(repo, 'checkout', '-b', 'other')
    await extend(store, words('t'), theirs)
    await (await store.fork('s', undefined, 'their-fork')).close()
    commitAll(repo)
    git(repo, 'checkout', 'main')
    await extend(store, words('o'), ours)
    commitAll(repo)
    git(repo, 'merge', 'other')
    expect(await errorsOf(store, { sessions: ['s'] })).not.toEqual([])
    const [report] = await repair(store, 's')
    expect(report).toMatchObject({ outcome: 'restored', lost: [], forks: [{ id: 's-branch-1', boundary: 48 }] })
    commitAll(repo)
    expect(await findingsOf(store)).toEqual([])
    expect(await prompts(store, 's')).toEqual(['a', 'b', 'c', ...words('o')])
    for (const id of ['s-branch-1', 'their-fork'])
      expect(await prompts(store, id)).toEqual(['a', 'b', 'c', ...words('t')])
  },
)

test.each([[['ours']], [[]]])(
  'git follows the rename of a seal and merges silently; repair keeps both (ours went on: %j)',
  async (more) => {
    const { store, repo } = await repository(false)
    git(repo, 'checkout', '-b', 'other')
    await extend(store, ['theirs'], false)
    commitAll(repo)
    git(repo, 'checkout', 'main')
    await extend(store, [], true)
    await extend(store, more, true)
    commitAll(repo)
    expect(git(repo, 'merge', 'other', '-m', 'Merge').status).toBe(0)
    await expect(messagesOf(store, 's')).rejects.toMatchObject({ code: 'DAMAGED' })
    await repair(store, 's')
    const histories = await Promise.all((await store.list()).map(({ id }) => prompts(store, id)))
    expect(histories.map((history) => history.at(-1))).toEqual([...more, 'theirs'])
    expect(await findingsOf(store)).toEqual([])
  },
)

test('two branches made different forks under one name, and repair keeps both', async () => {
  const { store, repo } = await repository(true)
  for (const [branch, boundary] of [
    ['other', 16],
    ['main', 32],
  ]) {
    git(repo, 'checkout', '-B', branch, 'main')
    await (await store.fork('s', boundary)).close()
    await extend(store, [branch], true, 's-fork-1')
    commitAll(repo)
  }
  git(repo, 'merge', 'other')
  await repair(store, 's-fork-1')
  expect([await prompts(store, 's-fork-1'), await prompts(store, 's-fork-1-branch-1')]).toEqual([
    ['a', 'b', 'main'],
    ['a', 'other'],
  ])
})

test.each([
  ['checkout', ['checkout', '--', '.']],
  ['stash', ['stash', '-u']],
  ['clean', ['clean', '-fdx']],
])('git %s under a live writer ends in an error, never in an acknowledgement', async (_name, command) => {
  const { store, repo } = await repository(false)
  const session = await store.open('s')
  session.inject('flushed', 'user')
  await session.flush()
  git(repo, ...command)
  session.inject('after', 'user')
  await expect(session.flush()).rejects.toMatchObject({ code: 'FILES_CHANGED' })
  expect(() => session.inject('more', 'user')).toThrow(/under the writer/)
  await expect(session.close()).rejects.toMatchObject({ code: 'FILES_CHANGED' })
  await extend(store, ['again'], true)
  expect([await findingsOf(store), await prompts(store, 's')]).toEqual([[], expect.not.arrayContaining(['after'])])
})

// The user's place stays: selection, folds, scroll position, and the end of a live log.
import { expect, onTestFinished } from 'vitest'
import { openStore } from '../../src/index.ts'
import { messagesOf, tempStore, texts } from '../support/index.js'
import { addTurns, demo, eventually, storeWith, test, view } from './page.js'

const long = () => storeWith((session) => addTurns(session, 1, 200))
const topOf = async (locator) => Math.round((await locator.boundingBox({ timeout: 500 })).y)
const scrollTo = (locator, top) => locator.evaluate((list, to) => (list.scrollTop = to), top)
const gapToEnd = (locator) => locator.evaluate((list) => list.scrollHeight - list.clientHeight - list.scrollTop)

test('a filter leaves the selection alone, and Fork acts on it', async () => {
  const store = await demo()
  const { page, row, press, status, dialog } = await view(store)
  await row('Does signup').click()
  await press('Errors')
  await eventually(status).toBe('1 found')
  expect(await page.getByRole('treeitem', { selected: true }).count()).toBe(0)
  for (const name of ['Fork from here', 'Fork']) await press(name)
  await eventually(dialog).toContain('Forked as')
  expect(texts(await messagesOf(store, 'fix-login-fork-1')).at(-1)).toBe('Does signup have the same bug?')
})

test('a cleared filter, Fold all, Back and a reload each return to the same pixel', async () => {
  const { page, row, press, search, status, selected, open } = await view(await long(), 'session=s')
  await eventually(status).toBe('800 rows')
  await scrollTo(page.getByRole('tree'), 10_007)
  await row('answer 100.').waitFor()
  const top = await topOf(row('answer 100.'))
  const expectPlace = () => eventually(() => topOf(row('answer 100.'))).toBe(top)
  await search('prompt 7')
  await eventually(status).toMatch(/found/)
  await search('')
  await expectPlace()
  await row('answer 100.').click()
  await eventually(selected).toContain('answer 100.')
  const expectSelected = () =>
    eventually(async () => [await topOf(row('answer 100.')), await selected()]).toEqual([
      top,
      expect.stringContaining('answer 100.'),
    ])
  await press('Fold all')
  await eventually(() => topOf(row('Turn 100 '))).toBe(top)
  await press('Unfold all')
  await expectSelected()
  await page.getByRole('link', { name: 'prompt 1.' }).click()
  await open('session=s&view=conversation')
  await page.goBack()
  await page.goBack()
  await expectSelected()
  await page.reload()
  await expectSelected()
})

test('Back returns to the same place in the conversation', async () => {
  const { page, status } = await view(await long(), 'session=s&view=conversation')
  await page.getByText('answer 1.').waitFor()
  await scrollTo(page.getByRole('region', { name: 'Conversation' }), 9000)
  await eventually(() => page.getByText('answer 1.').count()).toBe(0)
  await eventually(() => page.locator('.slot p:not(.markdown *)').count()).toBe(0)
  const name = await page.locator('.markdown').nth(7).innerText()
  const card = page.getByRole('article').filter({ hasText: name })
  const top = await topOf(card)
  await card.getByRole('button', { name: 'Trajectory' }).click()
  await eventually(status).toMatch(/found/)
  await page.goBack()
  await eventually(() => topOf(card)).toBe(top)
})

test('a link leads into a folded turn, and into a subagent of a subagent', async () => {
  const store = await storeWith(async (session) => {
    addTurns(session, 1, 100)
    const child = await session.spawnSubagent('child')
    const grandchild = await child.spawnSubagent('grandchild')
    addTurns(grandchild, 901, 902)
    await child.joinSubagent(grandchild)
    await session.joinSubagent(child)
  })
  const { page, row, press, open, selected } = await view(store, 'session=s')
  await press('Fold all')
  await open('session=s&node=297')
  await eventually(selected).toContain('answer 50.')
  await open('session=s&node=grandchild:9')
  await eventually(selected).toContain('answer 902.')
  await page.keyboard.press('Escape')
  await eventually(() => page.getByRole('complementary').count()).toBe(0)
  expect(await row('answer 902.').count()).toBe(1)
})

async function live(hash, name) {
  const store = await tempStore()
  const session = await store.create('s')
  onTestFinished(() => session.close())
  addTurns(session, 1, 60)
  session.startTurn('live')
  await session.flush()
  const ui = await view(await openStore(store.dir), `session=s&${hash}`, { hasTouch: true })
  const isFollowing = () => ui.page.getByRole('button', { name: 'Follow' }).getAttribute('aria-pressed')
  const list = ui.page.getByLabel(name, { exact: true })
  await eventually(isFollowing).toBe('true')
  await list.getByText('live', { exact: true }).waitFor()
  return { ...ui, session, list, isFollowing }
}

async function swipeDown(page) {
  const input = await page.context().newCDPSession(page)
  const touch = (type, y) => input.send('Input.dispatchTouchEvent', { type, touchPoints: y ? [{ x: 800, y }] : [] })
  await touch('touchStart', 400)
  for (const y of [450, 600]) await touch('touchMove', y)
  // A finger that is lifted in motion would fling the list on.
  await page.waitForTimeout(300)
  await touch('touchEnd')
}

const VIEWS = [
  ['', 'Trajectory'],
  ['view=conversation', 'Conversation'],
]

test.each(VIEWS)('Follow goes on between turns, clear of the streaming text %s', async (hash, name) => {
  const { page, session, list, isFollowing } = await live(hash, name)
  session.endTurn()
  await page.getByRole('link', { name: /completed/ }).waitFor()
  addTurns(session, 61, 80)
  session.startTurn('newest')
  session.startStep()
  await list.getByText('newest').waitFor()
  session.chunk({ type: 'text-delta', index: 0, text: 'half' })
  await page.getByRole('log').waitFor()
  await eventually(async () => [await isFollowing(), await gapToEnd(list)]).toEqual(['true', 0])
  expect(await topOf(list.getByText('newest'))).toBeLessThan((await topOf(page.locator('.streaming'))) - 20)
})

test.each(VIEWS)('Follow stops for the wheel, keys, touch and the scrollbar %s', async (hash, name) => {
  const { page, session, list, isFollowing, press } = await live(hash, name)
  const moves = [
    () => list.hover().then(() => page.mouse.wheel(0, -300)),
    () => list.press('PageUp'),
    // Headless Chromium draws no scrollbar. Dragging one does just this.
    () => list.evaluate((element) => (element.scrollTop -= 500)),
    () => swipeDown(page),
  ]
  for (const [index, move] of moves.entries()) {
    await move()
    await eventually(isFollowing).toBe('false')
    const height = await list.evaluate((element) => element.scrollHeight)
    for (let n = 0; n < 20; n++) session.inject(`more ${index} ${n}`, 'user')
    await eventually(() => list.evaluate((element) => element.scrollHeight)).toBeGreaterThan(height + 400)
    expect(await gapToEnd(list)).toBeGreaterThan(400)
    await press('Follow')
    await list.getByText(`more ${index} 19`).waitFor()
  }
})

test("a seek keeps the text that had streamed, and the player keeps to the run's clock", async () => {
  let clock = 1e12
  const store = await storeWith(
    (session) => {
      session.startTurn('count')
      session.startStep()
      for (let n = 0; n < 1000; n++) {
        clock += 10
        session.chunk({ type: 'text-delta', index: 0, text: `${n} ` })
      }
      session.reply('done')
    },
    { now: () => clock },
  )
  const { page, row, press } = await view(store, 'session=s')
  const streamed = async () => (await page.getByRole('log').innerText()).trim().split(' ').map(Number)
  const upTo = (last) => Array.from({ length: last + 1 }, (_, n) => n)
  await row('count').waitFor()
  await page.clock.install()
  await page.keyboard.press('r')
  await press('Pause')
  await page.getByRole('slider', { name: 'Position' }).fill('103')
  await eventually(streamed).toEqual(upTo(100))
  await page.clock.pauseAt(Date.now() + 60_000)
  await page.keyboard.press('Tab')
  await press('Play')
  await page.clock.runFor(200)
  await eventually(async () => (await streamed()).length).toBeGreaterThan(101)
  const before = (await streamed()).length
  // As if the page had been busy for that long: its timers fire once, and late.
  await page.clock.fastForward(5000)
  await page.clock.runFor(50)
  await eventually(async () => (await streamed()).length - before).toBeGreaterThanOrEqual(500)
  expect((await streamed()).length - before).toBeLessThan(520)
  expect(await page.getByRole('region', { name: 'Replay' }).innerText()).toContain('Pauses are cut to 1.5 s')
})

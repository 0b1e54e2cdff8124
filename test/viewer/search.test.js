// Finding a row, and finding a session.
import { expect } from 'vitest'
import { addTurns, demo, eventually, real, realTest, storeWith, test, view } from './page.js'

test('a hit is highlighted in its row and in the inspector, however deep it lies', async () => {
  const { page, row, search, accessible } = await view(await demo())
  await search('NEEDLE')
  await eventually(() => row('src/login.js').locator('mark').allInnerTexts()).toEqual(['needle'])
  await row('src/login.js').click()
  const mark = page.getByRole('tabpanel').locator('mark')
  await eventually(async () => (await mark.boundingBox()).y).toBeLessThan(1000)
  await accessible()
})

test('next and previous go round the hits, which are counted in folded turns and in subagents', async () => {
  const { page, press, search, status, selected } = await view(await demo())
  await press('Fold all')
  await search('already lowercases')
  await eventually(status).toBe('3 found')
  for (const [act, place, row] of [
    [() => page.keyboard.press('Enter'), '1 of 3', 'delegate'],
    [() => press('Next match'), '2 of 3', 'ASSISTANT script-1 Signup already'],
    [() => page.keyboard.press(']'), '3 of 3', 'No. Signup'],
    [() => page.keyboard.press(']'), '1 of 3', 'delegate'],
    [() => press('Previous match'), '3 of 3', 'No. Signup'],
  ]) {
    await act()
    await eventually(async () => [await status(), await selected()]).toEqual([place, expect.stringContaining(row)])
  }
  await search('')
  await page.getByLabel('Type').selectOption('subagent')
  await eventually(status).toBe('1 found')
})

realTest('hits in the bookkeeping are counted apart', async () => {
  const [store, id] = await real('019d7d08')
  const { status, press } = await view(store, `session=${id}&q=overview`)
  await eventually(status).toMatch(/and \d+ lines? of bookkeeping/)
  const [shown, hidden] = (await status()).match(/\d+/g).map(Number)
  await press('Bookkeeping')
  await eventually(status).toBe(`${shown + hidden} found`)
})

test('sessions are found by several words and by date', async () => {
  const { page } = await view(await demo(), 'session=try-index&view=compare', { timezoneId: 'UTC' })
  const nav = page.locator('.sessions')
  for (const [words, count] of [
    ['signup CHECK', 1],
    ['2026-01-05', 3],
    ['2026-01 signup', 1],
    ['2026-02', 0],
  ]) {
    await page.getByLabel('Find a session').fill(words)
    await eventually(() => nav.getByRole('link').count()).toBe(count)
  }
  expect(await nav.innerText()).toContain('No session has all of these words')
})

test('Enter waits for the hits of what has just been typed', async () => {
  const { page, search, status, selected } = await view(await demo(), 'session=fix-login&q=needle')
  await eventually(status).toBe('1 found')
  await search('same bug')
  await page.keyboard.press('Enter')
  await eventually(selected).toContain('the same bug?')
})

test('hits are not counted while rows are still to come', async () => {
  const store = await storeWith((session) => addTurns(session, 1, 200))
  const { page, status } = await view(store, 'session=s&q=prompt')
  let release
  const released = new Promise((resolve) => (release = resolve))
  await page.route(/api\/nodes/, async (route) => {
    if (route.request().postDataJSON()[1] > 0) await released
    await route.continue()
  })
  await page.reload()
  await page.getByRole('tree').locator('mark').first().waitFor()
  expect(await status()).toBe('Searching…')
  release()
  await eventually(status).toBe('200 found')
})

// The keys, and the user's place as they search and move between views. The sessions are scripted.
import { expect } from 'vitest'
import { addTurns, demo, eventually, storeWith, test, view } from './page.js'

const long = () => storeWith((session) => addTurns(session, 1, 300))

/** The text of the first or last item that shows in a list. */
const inView = (list, selector, at) =>
  list.evaluate(
    (element, [items, index]) => {
      const { top, bottom } = element.getBoundingClientRect()
      const shows = (box) => box.bottom > top + 13 && box.top < bottom - 13
      const shown = [...element.querySelectorAll(items)].filter((item) => shows(item.getBoundingClientRect()))
      return shown.at(index)?.innerText.replace(/\s+/g, ' ')
    },
    [selector, at],
  )

/** Replies of many heights, so that the list cannot know where its end is. */
const uneven = () =>
  storeWith((session) => {
    for (let turn = 1; turn <= 80; turn++) {
      session.startTurn(`prompt ${turn}.`)
      session.startStep()
      session.reply(`answer ${turn}.${'\n\nMore.'.repeat(turn)}\n\nThe end of reply ${turn}.`)
      session.endTurn()
    }
  })

test('Esc clears a search together with its filter', async () => {
  const { page, search, status } = await view(await long(), 'session=s')
  await search('prompt 300.')
  await eventually(status).toBe('1 found')
  await page.keyboard.press('Escape')
  await eventually(status).toBe('1,200 rows')
  expect(await page.getByLabel('Search', { exact: true }).inputValue()).toBe('')
  expect(page.url()).not.toContain('q=')
})

test('a search in quotes finds the phrase, also across a line break', async () => {
  const store = await storeWith((session) => {
    for (const prompt of ['the tax is wrong', 'wrong is the tax', 'The Tax\nis fine', 'set "tax":1']) {
      session.startTurn(prompt)
      session.endTurn()
    }
  })
  const { page, search, status } = await view(store, 'session=s')
  await search('tax is')
  await eventually(status).toBe('3 found')
  await search('"tax is"')
  await eventually(status).toBe('2 found')
  expect(await page.locator('mark').allInnerTexts()).toEqual(['tax is', 'Tax is'])
  await search('"tax is" wrong')
  await eventually(status).toBe('1 found')
  await search('"tax":1')
  await eventually(() => page.locator('mark').allInnerTexts()).toEqual(['"tax":1'])
})

test('j goes on from the last row after Esc, and from what is in view after a scroll', async () => {
  const { page, row, selected, status } = await view(await long(), 'session=s&node=900')
  const tree = page.getByRole('tree')
  await eventually(status).toBe('1,200 rows')
  await row('prompt 151.').click()
  await page.keyboard.press('Escape')
  await page.getByRole('complementary').waitFor({ state: 'detached' })
  await page.keyboard.press('j')
  await eventually(selected).toContain('Step 151.1')

  await tree.hover()
  await page.mouse.wheel(0, 52)
  await page.waitForFunction(
    () => history.state.trajectory.anchor.key !== new URLSearchParams(location.hash).get('node'),
  )
  await page.keyboard.press('j')
  await eventually(selected).toContain('answer 151.')

  await tree.evaluate((element) => (element.scrollTop = 26 * (4 * 249 + 1)))
  await eventually(() => inView(tree, '.row', 0)).toContain('prompt 250.')
  await page.keyboard.press('j')
  await eventually(selected).toContain('prompt 250.')
})

test('with nothing selected, j starts at the first row in view', async () => {
  const { page, selected, status } = await view(await long(), 'session=s')
  const tree = page.getByRole('tree')
  await eventually(status).toBe('1,200 rows')
  await tree.evaluate((element) => (element.scrollTop = 26 * (4 * 99 + 1)))
  await eventually(() => inView(tree, '.row', 0)).toContain('prompt 100.')
  await page.keyboard.press('j')
  await eventually(selected).toContain('prompt 100.')
})

test('Space pauses the player after a click on any button, and does not start it again', async () => {
  const { page, row, press } = await view(await demo())
  const button = (name) => page.getByRole('button', { name, exact: true })
  const position = async () => Number(await page.getByLabel('Position').inputValue())
  await row('Step 1.1').click()
  await press('Replay from here')
  const start = await position()
  await eventually(position).toBeGreaterThan(start + 3)
  await page.keyboard.press('Space')
  await button('Play').waitFor()
  expect(await position()).toBeGreaterThan(start + 3)
  await press('0.5×')
  await page.keyboard.press('Space')
  await button('Pause').waitFor()
  await page.keyboard.press('Tab')
  await page.keyboard.press('Space')
  expect(await button('1×').getAttribute('aria-pressed')).toBe('true')
  expect(await button('Pause').count()).toBe(1)
})

test('Back returns to the compaction after a jump from what left', async () => {
  const { page, row, press, selected } = await view(await demo())
  await row('Login was fixed by').click()
  await page.getByText('What left').click()
  await press(/12 passed/)
  await eventually(selected).toContain('npm test')
  await page.goBack()
  await eventually(selected).toContain('Login was fixed by')
})

test('the conversation has a search, which shows a hit deep in a long reply and counts those elsewhere', async () => {
  const { page, search, status } = await view(await uneven(), 'session=s&view=conversation')
  const list = page.getByRole('region', { name: 'Conversation' })
  await search('"end of reply 7"')
  await eventually(status).toMatch(/^11 found/)
  await page.keyboard.press('Shift+Enter')
  await eventually(status).toMatch(/^11 of 11/)
  await eventually(() => inView(list, '[aria-current] p:has(mark)', 0)).toBe('The end of reply 79.')
  await page.keyboard.press('Enter')
  await eventually(() => inView(list, '[aria-current] p:has(mark)', 0)).toBe('The end of reply 7.')

  const other = await view(await demo(), 'session=fix-login&view=conversation&q=needle')
  await other.press('1 more in the trajectory')
  await other.row('needle').waitFor()
})

test('End reaches the end of the conversation, and Home its start', async () => {
  const { page } = await view(await uneven(), 'session=s&view=conversation')
  const list = page.getByRole('region', { name: 'Conversation' })
  await list.getByText('prompt 1.').click()
  await page.keyboard.press('End')
  await eventually(() => inView(list, '.markdown p', -1)).toBe('The end of reply 80.')
  await page.keyboard.press('Home')
  await eventually(() => inView(list, 'article', 0)).toContain('prompt 1.')
})

test('another view opens at the same place in the run, and a look at it loses nothing', async () => {
  const { page, press, status } = await view(await long(), 'session=s')
  const [tree, list] = [page.getByRole('tree'), page.getByRole('region', { name: 'Conversation' })]
  await eventually(status).toBe('1,200 rows')
  const top = 26 * (4 * 99 + 2) + 7
  await tree.evaluate((element, to) => (element.scrollTop = to), top)
  await eventually(() => inView(tree, '.row', 0)).toContain('Step 100.1')
  await press('Conversation')
  await eventually(() => inView(list, 'article', 0)).toContain('prompt 100.')
  await page.keyboard.press('t')
  await eventually(() => tree.evaluate((element) => element.scrollTop)).toBe(top)

  await page.keyboard.press('c')
  await list.hover()
  await page.mouse.wheel(0, 6000)
  await eventually(() => inView(list, 'article', 0)).toMatch(/ 1[2-9]\d\./)
  const [said] = /(prompt|answer) \d+\./.exec(await inView(list, 'article', 0))
  await page.keyboard.press('t')
  await eventually(async () => (await tree.innerText()).includes(said)).toBe(true)
})

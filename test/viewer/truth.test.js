// What the page says of a run is so.
import fs from 'node:fs'
import { expect } from 'vitest'
import { openStore } from '../../src/index.ts'
import { dsl, eventsOf, segmentFiles, text, toolCall } from '../support/index.js'
import { addTurns, demo, eventually, exportedPage, real, realTest, storeWith, test, view, visit } from './page.js'

realTest.each([
  ['session-8406afbf', 'API route not found'],
  ['019e44d4', 'WebSocket error'],
  ['ffae836b', '`tool_use` ids were found without'],
])('the failure in %s has its message in both views, the search, show and grep', async (start, message) => {
  const [store, id] = await real(start)
  const { page, row, press, search, pane, cards } = await view(store, `session=${id}&errors=1&kind=error`)
  await search(message)
  await page.locator('.is-error mark').first().waitFor()
  await row('ERROR').first().click()
  await eventually(pane).toContain(message)
  await search('')
  expect(await row('ERROR').last().innerText()).toContain(message)
  await press('Conversation')
  await eventually(async () => (await cards()).filter((card) => card.startsWith('ERROR'))).toEqual([
    expect.stringContaining(message),
  ])
  expect(dsl(store, ['show', id], { maxBuffer: Infinity }).stdout).toMatch(new RegExp(`^· .*${message}`, 'm'))
  expect(dsl(store, ['grep', message]).stdout).toContain(message)
})

realTest('a failure that only a kept line reports is an error row, also one that a retry got past', async () => {
  const [store, retry, codex] = await real('fixture-retry', '019fc8be')
  const { rows, open } = await view(store, `session=${retry}&errors=1`)
  await eventually(rows).toContainEqual(expect.stringMatching(/ERROR llm\/retry Fixture failure/))
  await open(`session=${codex}&errors=1`)
  await eventually(rows).toContainEqual(expect.stringMatching(/ERROR codex\/error/))
})

realTest('a compaction shows its summary, what left, and the size before and after', async () => {
  const [store, id] = await real('839b35f7')
  const log = await store.get(id)
  const [{ seq }] = (await log.trajectory()).compactions
  const before = (await log.messages({ at: seq - 1 })).length
  const { page, selected, pane, press, cards, accessible } = await view(store, `session=${id}&node=${seq}`)
  await eventually(selected).toMatch(/COMPACTION.*This session is being continued/)
  await eventually(pane).toMatch(
    new RegExp(
      `Before\\s+${before} messages.*154,764 tokens\\s+After\\s+1 message .*33,441 tokens[^]*This session is being continued`,
    ),
  )
  expect(await pane()).not.toMatch(/^(Tokens|Duration|Model)$/m)
  await page.keyboard.press('2')
  await eventually(pane).toMatch(/prefix broke at messages\[0\][^]*Messages \(1\)/)
  await accessible()
  await press('Conversation')
  await eventually(cards).toContainEqual(expect.stringContaining(`What left: ${before} messages`))
  await page.getByText('What left').click()
  await page.locator('.brief').first().click()
  await eventually(selected).toMatch(/USER let's go back.*shadowed/)
})

realTest("an agent's bookkeeping is folded away, until it is asked for or linked to", async () => {
  const [store, id] = await real('cb947e5b')
  const { rows, press, open, selected, status } = await view(store, `session=${id}`, {
    viewport: { width: 1500, height: 3000 },
  })
  const lines = async () => (await rows()).filter((row) => /claude-code\/|import\/lines/.test(row))
  await eventually(status).toMatch(/\d rows/)
  expect(await lines()).toEqual([])
  await press('Bookkeeping')
  await eventually(async () => (await lines()).length).toBeGreaterThan(10)
  const { seq } = (await eventsOf(store, id)).find(({ type }) => type === 'import/lines')
  await open(`session=${id}&node=${seq}`)
  await eventually(selected).toContain('import/lines')
})

test('a request says what it is made of, and its largest items are a click away', async () => {
  const store = await demo()
  const { page, row, press, selected } = await view(store)
  await row('Step 1.5').click()
  const made = page.getByRole('region', { name: 'What it is made of' })
  const { messages } = await (await store.get('fix-login')).request({ at: '1.5' })
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content[0].text)
  await eventually(() => made.getByRole('row').first().innerText()).toMatch(
    new RegExp(`Tool results 5\\s+${results.join('').length}\\s+\\d+%`),
  )
  expect(await made.innerText()).toMatch(/provider counted [\d,]+ tokens[^]*Tools 5[^]*System prompt 1\s+31/)
  await made.locator('summary').first().click()
  await eventually(() => made.innerText()).toContain('// needle')
  await press('Go to its row')
  await eventually(selected).toContain('read src/login.js')
})

test("a row has its own time and tokens or none, and never its step's", async () => {
  let clock = 1e12
  const store = await storeWith(
    async (session) => {
      session.configure({ config: { model: 'script-1', temperature: 0.2 } })
      session.startTurn('first')
      session.startStep()
      session.inject('a prompt in the step', 'user')
      await session.request()
      clock += 700
      const usage = { inputTokens: 1234, outputTokens: 56 }
      const [ran] = session.reply([...text('On it.'), toolCall('a', 'ran'), toolCall('b', 'never')], { usage })
      await session.runTool(ran, async () => {
        await session.joinSubagent(await session.spawnSubagent('helper', ran))
        return String((clock += 300))
      })
      clock += 5000
      session.endTurn('aborted')
    },
    { now: () => clock },
  )
  const { page, row, selected } = await view(store, 'session=s')
  const facts = async () => (await page.locator('.facts').innerText()).replace(/\s+/g, ' ')
  for (const [name, expected] of [
    ['Step 1.1', /Duration 1.0 s Model script-1 Settings temperature 0.2 Tokens 1,234 in, 56 out$/],
    ['On it.', /Duration 700 ms Model script-1 .*Tokens 1,234 in, 56 out$/],
    [/TOOL ran/i, /Duration 300 ms$/],
    [/TOOL never/i, /^Event assistant\/message, seq \d+$/],
    ['a prompt in', /Time [^a-z]+$/],
    ['helper', /Time [^a-z]+$/],
  ]) {
    await row(name).click()
    await eventually(selected).toMatch(name)
    await eventually(facts).toMatch(expected)
  }
})

test('after a resume inside a step, the abandoned result is struck out and the new one has its name', async () => {
  const store = await demo()
  const session = await store.open('fix-login')
  const call = (await eventsOf(store, 'fix-login')).find(({ data }) => data.name === 'bash')
  await session.rewind(call.seq - 1, { midTurn: 'close' })
  await session.close()
  const { row, pane } = await view(store)
  expect(
    await row('12 passed')
      .getByText('12 passed')
      .evaluate((result) => getComputedStyle(result).textDecorationLine),
  ).toBe('line-through')
  expect(await row('The session branched').innerText()).toMatch(/TOOL\s+bash\s+npm test\s+→/)
  await row('12 passed').click()
  await eventually(pane).toContain('Result, deprecated')
})

test('content reads as it was written', async () => {
  const prompt = '2*3*4 in __init__.py\n    return *args'
  const store = await storeWith(async (session) => {
    session.startTurn([...text(prompt), { type: 'image', name: 'shot.png' }])
    session.startStep()
    const cited = [
      ...text('I'),
      { type: 'reasoning', text: 'late' },
      ...text('t is '),
      { type: 'text', text: 'blue', citations: [{}] },
    ]
    const args = '{"id":12345678901234567890,"more":{"ids":[98765432109876543210,"1.0"]}}'
    const [call] = session.reply([...text('first block'), ...text('second block'), toolCall('c', 'get', args)])
    await session.runTool(call, () => '')
    session.endStep()
    session.startStep()
    session.reply(cited)
  })
  const { page, row, pane, cards, press } = await view(store, 'session=s')
  await row('12345678901234567890').click()
  await eventually(pane).toMatch(/\n12345678901234567890\n[^]*98765432109876543210,\s+"1.0"[^]*Result\s+Empty\.$/)
  expect(dsl(store, ['grep', '98765432109876543210']).status).toBe(0)
  await press('Conversation')
  await eventually(() => page.locator('.markdown p').allInnerTexts()).toEqual([
    'first block',
    'second block',
    'It is blue',
  ])
  expect((await cards())[0]).toContain(`${prompt}\n\nAn image, shot.png. Its bytes are not in the log.`)
})

realTest('a subagent that no call is known for stands apart', async () => {
  const [store, parent, child] = await real('019d7d08', '019d7e3d')
  const { row, rows } = await view(store, `session=${parent}&kind=subagent`)
  expect([await row(child).getAttribute('aria-level'), await row(child).innerText()]).toEqual([
    '1',
    expect.stringContaining('after the last event'),
  ])
  expect((await rows()).filter((one) => one.includes('missing'))).toHaveLength(4)
})

realTest('a fork keeps the subagent that it inherits, also in exports, with its tokens counted once', async () => {
  const [store, parent, child] = await real('96cf59c9', 'ada8966c')
  await (await store.fork(parent, undefined, 'late')).close()
  await (await store.fork(parent, 41, 'early')).close()
  const exported = (id) => JSON.parse(dsl(store, ['export', id]).stdout).sessions.map((session) => session.id)
  expect([exported('late'), exported('early')]).toEqual([['late', child], ['early']])
  const headings = []
  for (const { page, row, rows } of [await view(store, 'session=late'), await visit(exportedPage(store, 'late'))]) {
    await row(child).click()
    const all = await rows()
    expect(all[all.findIndex((one) => one.includes(child)) - 1]).toContain('subagent_fork')
    await page.getByRole('link', { name: 'Open subagent' }).click()
    await page.getByText('Subagent of').waitFor()
    headings.push(/\S+ tokens/.exec(await page.locator('.heading').innerText())[0])
  }
  expect(headings).toEqual(['3K tokens', '3K tokens'])
})

test.each(['a', 'b'])('Compare keeps up while side %s grows', async (side) => {
  const store = await storeWith((session) => addTurns(session, 1, 1))
  const forks = { a: await store.fork('s', undefined, 'a'), b: await store.fork('s', undefined, 'b') }
  const { status } = await view(await openStore(store.dir), 'session=a&view=compare&with=b')
  await eventually(status).toBe('No differences.')
  addTurns(forks[side], 2, 2)
  await Promise.all([forks.a.close(), forks.b.close()])
  await eventually(status).toMatch(/First divergence: .*step 2.1/)
})

async function expectRowsUpTo(store, id, seq) {
  const [file] = segmentFiles(store, id)
  const lines = fs.readFileSync(file, 'utf8').split('\n')
  const at = lines.findIndex((line) => line.startsWith(`{"seq":${seq},`))
  fs.writeFileSync(file, lines.with(at, lines[at].replace('"time"', '"tame"')).join('\n'))
  const { page, row, rows, press, pane, cards, alert } = await view(store, `session=${id}&bookkeeping=1`)
  await eventually(alert).toMatch(new RegExp(`seq ${seq}\\).*dsl repair`))
  const last = parseInt((await rows()).at(-1))
  expect([last < seq, last > seq - 5]).toEqual([true, true])
  await row(/^\d+ user /i)
    .first()
    .click()
  await eventually(pane).toContain('user/message')
  await press('Conversation')
  await eventually(cards).toContainEqual(expect.stringMatching(/^USER/))
  const downloads = []
  page.on('download', (download) => downloads.push(download))
  await press('Export')
  await press('JSON')
  await page.getByText(/The export failed.*does not match/).waitFor()
  expect(downloads).toEqual([])
}

realTest('a damaged segment shows the events up to the damage, and its export says why it fails', async () => {
  await expectRowsUpTo(...(await real('614b8d50')), 31)
})

test('so does a damaged open segment', async () => {
  const store = await storeWith(() => {})
  const session = await store.open('s')
  addTurns(session, 1, 4)
  await session.flush()
  expect(segmentFiles(store, 's')).toEqual([expect.stringContaining('open')])
  await expectRowsUpTo(await openStore(store.dir), 's', 13)
})

test('a search or a replay that fails says so', async () => {
  const { page, row, search, alert } = await view(await demo())
  await page.route(/api\/(search|beats)/, (route) => route.abort())
  await search('login')
  await eventually(alert).toMatch(/The search failed.*not answering/)
  await search('')
  await row('Turn 1').click()
  await page.keyboard.press('r')
  await eventually(alert).toMatch(/The replay has stopped.*not answering/)
})

realTest(
  "a provider's own tool is no speech, a note of the import is no failure, and a failed tool is marked",
  async () => {
    const [store, codex, claude, failing] = await real('019fc8be', '839b35f7', '614b8d50')
    const { page, rows, cards, open, status } = await view(store, `session=${codex}&view=conversation`, {
      viewport: { width: 1500, height: 6000 },
    })
    await eventually(cards).toContainEqual(expect.stringContaining('An image'))
    expect((await cards()).join()).not.toContain('"type"')
    await open(`session=${codex}&kind=tool`)
    await eventually(rows).toContainEqual(expect.stringContaining('TOOL web_search_call'))
    await open(`session=${claude}&kind=error`)
    await eventually(status).toBe('0 found')
    await open(`session=${failing}`)
    await eventually(() => page.locator('.marker.failures').count()).toBe(2)
  },
)

realTest('the heading and Compare have the cost that stats and diff give, also in an export', async () => {
  const [store, id, other] = await real('614b8d50', 'cb947e5b')
  const [cost] = dsl(store, ['stats', id]).stdout.match(/~\$\S+/)
  for (const { page } of [await view(store, `session=${id}`), await visit(exportedPage(store, id))])
    await page.locator('.heading').getByText(`${cost} (estimate)`).waitFor()
  const { page } = await view(store, `session=${id}&view=compare&with=${other}`)
  await eventually(async () => (await page.locator('.sides').innerText()).match(/~\$\S+/g)).toEqual(
    dsl(store, ['diff', id, other]).stdout.match(/~\$\S+/g),
  )
})

test('a command that exited with an error has failed, and a model with no price is named', async () => {
  const store = await storeWith(async (session) => {
    session.configure({ config: { model: 'house-1' } })
    session.startTurn('Build it')
    session.startStep()
    const calls = ['make', 'true'].map((cmd) => toolCall(cmd, 'exec_command', JSON.stringify({ cmd })))
    for (const call of session.reply(calls, { usage: { inputTokens: 9, outputTokens: 1 } })) {
      const code = call.id === 'make' ? 2 : 0
      await session.runTool(call, () => `Wall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n`)
    }
    session.endTurn()
  })
  for (const { page, row, pane } of [
    await view(store, 'session=s'),
    await visit(`${exportedPage(store, 's')}#session=s`),
  ]) {
    await eventually(() => page.locator('.heading').innerText()).toContain('No price is known for house-1')
    await eventually(() => page.locator('.result.failed').allInnerTexts()).toEqual(['✕ exit 2'])
    await row('exit 2').click()
    await eventually(pane).toContain('Error')
  }
})

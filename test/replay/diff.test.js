import { join } from 'node:path'
import { expect, test } from 'vitest'
import { diff, importFiles } from '../../src/index.ts'
import { pauseMs } from '../../src/model/stream.ts'
import { dsl, ROOT, scriptedSession, tempStore, toolCall } from '../support/index.js'

async function run(
  store,
  id,
  {
    system = 'Be brief.',
    path = 'a.js',
    output = 'the old text',
    tools = [{ name: 'read' }],
    config = { model: 'm' },
  } = {},
) {
  const session = await store.create(id)
  session.configure({ config, system, tools })
  session.startTurn('go')
  session.startStep()
  const [call] = session.reply([toolCall(`call-${id}`, 'read', JSON.stringify({ path }))], {
    usage: { inputTokens: output.length, outputTokens: 1 },
  })
  await session.runTool(call, () => output)
  session.endStep()
  session.startStep()
  session.reply('done')
  session.endTurn()
  await session.close()
  return store.get(id)
}

test('ids and times are no differences; each other kind is named, with the first divergence', async () => {
  const store = await tempStore()
  const base = await run(store, 'base')
  expect(await diff(base, await run(store, 'same'))).toMatchObject({ same: true, changes: [] })
  expect(await diff(base, await run(store, 'result', { output: 'the newer text' }))).toMatchObject({
    divergesIn: 'request',
    a: { divergence: { step: '1.2' }, usage: { inputTokens: 12 } },
    b: { usage: { inputTokens: 14 } },
    changes: [{ part: 'messages', path: '[2].content[0].text', a: 'the old text', b: 'the newer text' }],
  })
  expect(await diff(base, await run(store, 'call', { path: 'b.js' }))).toMatchObject({
    divergesIn: 'answer',
    changes: [{ part: 'messages' }, { part: 'tool-calls' }],
  })
  const header = await diff(
    base,
    await run(store, 'header', {
      system: 'Be long.',
      tools: [{ name: 'read' }, { name: 'write' }],
      config: { model: 'm', temperature: 0 },
    }),
  )
  expect(header.changes.map(({ part, path }) => `${part} ${path}`)).toEqual([
    'system ',
    'tools write',
    'settings temperature',
  ])
  await (await store.fork('base', '1.2', 'short', { midTurn: 'close' })).close()
  expect(await diff(base, await store.get('short'))).toMatchObject({
    divergesIn: 'end',
    a: { divergence: { step: '1.2' } },
  })
  expect(dsl(store, ['diff', 'base', 'same'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('No differences'),
  })
  expect(dsl(store, ['diff', 'base', 'result'])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/input tokens +12 +14 +2[^]*step 1.2[^]*- "the \[\[old\]\] text"/),
  })
})

test('between two steps it names where the cacheable prefix broke', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's')
  const session = await store.open('s')
  session.compact('summary', { keep: 1 })
  session.checkpoint('compacted')
  session.configure({ ...session.requestHeader, system: 'Be bold.' })
  await session.close()
  const log = await store.get('s')
  const broke = async (atA, atB) => (await diff(log, log, { atA, atB })).cacheBreak
  expect([await broke('1.1', '2.2'), await broke('2.2', 'compacted')]).toEqual([
    null,
    { part: 'messages', path: '[0].content[0].text', offset: 0 },
  ])
  expect(dsl(store, ['diff', 's@compacted', 's']).stdout).toContain('broke at system, after 4 characters')
})

test('replay plays a run in the terminal, from any position, with idle gaps shortened', async () => {
  const store = await tempStore()
  await importFiles(store, [join(ROOT, 'fixtures/dsh')])
  const { stdout } = dsl(store, ['replay', 'fix-login', '--speed', 'max', '--from', '2.1'])
  expect(stdout).toMatch(
    /^user #\d+\n {2}改好了.*\n\nassistant step 2.1\n {2}Running the tests.\n {2}→ bash \{"command":"npm test"\}\n\ntool [^]*All 12 tests pass.\n\n$/,
  )
  expect([pauseMs(0, 100, 0.5), pauseMs(0, 100, 5), pauseMs(0, 60_000, 1), pauseMs(9, 0, 1)]).toEqual([
    200, 20, 1500, 0,
  ])
})

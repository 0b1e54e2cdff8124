import fs from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { expect } from 'vitest'
import { importFiles, replay, stats } from '../../src/index.ts'
import { isShapeWarning } from '../../src/agents/line-shapes.ts'
import { modelCalls } from '../../src/trajectory/model-calls.ts'
import { renderRequest } from '../../src/providers/render.ts'
import { duckdbUsage } from '../support/duckdb.js'
import {
  eventsOf,
  filesUnder,
  findingsOf,
  messagesOf,
  parseLines,
  REAL_LOGS,
  run,
  tempDir,
  tempStore,
  testWithRealLogs,
  texts,
} from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { post } from '../support/provider.js'
import { FAULTS_OF } from '../support/provider-rules.js'

const logs = (...dirs) => dirs.flatMap((dir) => filesUnder(join(REAL_LOGS, dir)))

const sorted = (line) =>
  JSON.stringify(line, (_key, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  )

/** Each gives [all input, output] from the source file itself. */
const JQ = {
  'claude-code': `map(select(.type == "assistant" and .message.usage)) | group_by(.message.id // .uuid) | map(map(.message.usage) | max_by(.output_tokens))
    | map([.input_tokens + .cache_read_input_tokens + .cache_creation_input_tokens, .output_tokens])`,
  codex: `map(.payload | select(.type == "token_count").info // empty) | . as $all
    | [range(length) | select(. == 0 or $all[.].total_token_usage != $all[. - 1].total_token_usage) | $all[.].last_token_usage | [.input_tokens, .output_tokens]]`,
  pi: 'map(.message.usage // .usage // empty | [.input + .cacheRead + .cacheWrite, .output])',
  dsh: 'map(.data.usage // ([.data.stream[]?.chunk.usage // empty] | last) // empty | [.inputTokens + .cacheReadTokens + .cacheWriteTokens, .outputTokens])',
}

testWithRealLogs(
  'every real log imports, verifies, is not held back, and at every step renders requests that each provider accepts',
  async () => {
    const store = await tempStore()
    const results = await importFiles(store, [REAL_LOGS])
    expect([...new Set(results.map(({ file, status }) => `${file} ${status}`))].toSorted()).toEqual(
      logs('claude-code', 'codex', 'dsh', 'pi').map((file) => `${file} imported`),
    )
    expect([
      (await findingsOf(store)).filter(({ code }) => code !== 'TURN_RULE' && code !== 'SUBAGENT_MISSING'),
      filesUnder(store.dir).filter((file) => /\/[^./][^/]*\/\.gitignore$/.test(file)),
    ]).toEqual([[], []])
    let rendered = 0
    const faults = new Set()
    for (const { id } of results) {
      const log = await store.get(id)
      const snapshot = log.snapshot()
      const folds = new Map(
        [...modelCalls(snapshot.trajectory().attempts, snapshot.path())].map(({ attempt, fold }) => [
          attempt.requestSeq,
          fold,
        ]),
      )
      for (const { requestSeq: seq } of await log.steps()) {
        const fold = folds.get(seq) ?? (await snapshot.request(seq)).fold
        for (const [format, faultsOf] of Object.entries(FAULTS_OF)) {
          const body = renderRequest(fold, format, (ref) => snapshot.blob(ref))
          for (const fault of faultsOf(body)) faults.add(`${id} as ${format}: ${fault}`)
        }
        rendered++
      }
    }
    expect([...faults]).toEqual([])
    expect(rendered).toBeGreaterThan(1000)
    expect((await stats(store)).total.usage).toMatchObject(await duckdbUsage(store))
  },
)

testWithRealLogs('no real log has a line of an unknown shape', async () => {
  const results = await importFiles(await tempStore(), [REAL_LOGS])
  expect(new Set(results.map(({ format }) => format))).toEqual(new Set(Object.keys(JQ)))
  expect(results.flatMap(({ file, notes }) => notes.filter(isShapeWarning).map((note) => [file, note]))).toEqual([])
})

testWithRealLogs('token totals equal an independent count with jq', async () => {
  for (const file of logs(...Object.keys(JQ))) {
    const store = await tempStore()
    await importFiles(store, [file])
    const { usage, inheritedUsage } = (await stats(store)).total
    const sum = (count) => count(usage) + count(inheritedUsage)
    const program = `[inputs | fromjson?] | ${JQ[file.slice(REAL_LOGS.length + 1).split('/')[0]]} | [(map(.[0]) | add // 0), (map(.[1]) | add // 0)]`
    const theirs = JSON.parse(run('sh', ['-c', 'zstd -dcf "$0" | jq -nRc "$1"', file, program]).stdout)
    expect(
      [sum((one) => one.inputTokens + one.cacheReadTokens + one.cacheWriteTokens), sum((one) => one.outputTokens)],
      file,
    ).toEqual(theirs)
  }
})

testWithRealLogs('every line of a real log can be written back', async () => {
  for (const file of logs('claude-code', 'codex', 'pi')) {
    const store = await tempStore()
    const sessions = await importFiles(store, [file])
    const kept = new Set()
    for (const { id } of sessions) {
      const log = await store.get(id)
      const rewinds = (await eventsOf(store, id)).filter(({ type }) => type === 'session/rewind')
      for (const at of [...rewinds.map(({ seq }) => seq - 1), undefined])
        for (const line of linesOf(log, at)) kept.add(sorted(line))
    }
    // pi's header is in the session's meta.
    const lines = parseLines(run('jq', ['-c', 'select(.type != "session")', file]).stdout)
    expect(
      lines.map(sorted).filter((line) => !kept.has(line)),
      file,
    ).toEqual([])
  }
})

testWithRealLogs('real logs that are imported as they grow end the same, and replay', async () => {
  for (const file of logs('claude-code', 'codex', 'pi').filter((path) => /v2.1.77|v0.130|gitclaw/.test(path))) {
    const [whole, store, copy] = [await tempStore(), await tempStore(), join(tempDir(), basename(file))]
    const [{ id }] = await importFiles(whole, [file])
    const lines = fs.readFileSync(file, 'utf8').split(/(?<=\n)/)
    for (let count = 4; count < lines.length + 7; count += 7) {
      fs.writeFileSync(copy, lines.slice(0, count).join(''))
      await importFiles(store, [dirname(copy)])
    }
    expect([(await store.list()).length, texts(await messagesOf(store, id))], file).toEqual([
      1,
      texts(await messagesOf(whole, id)),
    ])
    const [log, replayer] = [await whole.get(id), await replay(whole, id)]
    for (const { requestSeq: at } of await log.steps())
      await post(replayer.fetch, '/messages', await log.request({ at, format: 'anthropic' }))
    await replayer.close()
  }
})

// Hides each full copy of a file in other people's logs in turn, and rebuilds it from the rest of its log.
import { expect } from 'vitest'
import { importFiles } from '../../src/index.ts'
import { withLf } from '../../src/model/line-diff.ts'
import { gatherEvidence } from '../../src/workspace/rebuild/evidence.ts'
import { momentsOf } from '../../src/workspace/rebuild/moments.ts'
import { textOfVersion, timelineOf } from '../../src/workspace/rebuild/timeline.ts'
import { runsOf } from '../../src/workspace/runs.ts'
import { filesUnder, REAL_LOGS, tempStore, testWithRealLogs } from '../support/index.js'

/** Each fact gets a position of its own, so that the hidden copy's place can be looked up. */
function rebuiltWithout(file, hidden) {
  const facts = file.facts.flatMap((fact, position) => (position === hidden ? [] : { ...fact, position: position + 1 }))
  const { label, version } = timelineOf({ ...file, facts }, []).findLast(({ position }) => position <= hidden)
  return { label, text: textOfVersion(version) }
}

testWithRealLogs('under 1% of the confirmed files are wrong', async () => {
  const store = await tempStore({ onWarning: () => {} })
  await importFiles(
    store,
    filesUnder(REAL_LOGS).filter((file) => /\.jsonl(\.zstd)?$/.test(file)),
  )
  const counts = { confirmed: [0, 0], unconfirmed: [0, 0], unknown: [0, 0], 'no content': [0, 0] }
  const runs = store.ids().flatMap((id) => runsOf(store.snapshot(id), (one) => store.snapshot(one)).slice(-1))
  for (const { run } of runs) {
    const { files } = await gatherEvidence(momentsOf({ ...run, subagents: [] }), [], undefined, [])
    for (const file of files) {
      for (const [index, copy] of file.facts.entries()) {
        if (copy.kind !== 'copy') continue
        const { label, text } = rebuiltWithout(file, index)
        const fit = (one) => (copy.isTrimmed ? withLf(one).trim() : withLf(one))
        const row = counts[text === undefined ? 'no content' : label]
        row[0]++
        row[1] += Number(text !== undefined && fit(text) !== fit(copy.text))
      }
    }
  }
  console.table(Object.entries(counts).map(([label, [copies, wrong]]) => ({ label, copies, wrong })))
  const [confirmed, wrong] = counts.confirmed
  expect(confirmed).toBeGreaterThan(20)
  expect(wrong / confirmed).toBeLessThan(0.01)
})

// The thread that checks a share of a store.
import { parentPort, workerData } from 'node:worker_threads'
import { loadXxhash } from '../io/hash.ts'
import { nodeDisk } from '../io/node-disk.ts'
import { memoryCache } from '../storage/cache.ts'
import { sessionDir } from '../storage/layout.ts'
import { headOf } from '../storage/manifest.ts'
import { type CheckContext, checkOnce } from './check-session.ts'
import { GitIndex } from './git.ts'
import type { Share, Word } from './helper.ts'

const { root, segmentBytes, allowTypes, counts } = workerData as Share
const volume = { disk: nodeDisk, root, segmentBytes }
const context: CheckContext = {
  volume,
  allowTypes,
  cache: memoryCache(),
  warn: () => {},
  now: Date.now,
  priceFiles: [],
  live: new Map(),
  index: new GitIndex(nodeDisk, root),
  // A false alarm is a finding here, since the check of the later rows would not know of it.
  falseAlarms: { has: () => false },
}

await loadXxhash()
for (const [id, to] of counts) {
  const { findings, endsInStream, lineage, blobs, spawns } = await checkOnce(
    context,
    sessionDir(volume, id),
    () => {},
    {},
    { to },
  )
  // A secret may lie across the cut.
  const word: Word =
    findings.length > 0 || endsInStream ? { id } : { id, clean: { head: headOf(lineage[0]!.manifest), blobs, spawns } }
  parentPort!.postMessage(word)
}

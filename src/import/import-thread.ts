// A thread that imports one share of the files. The thread that started it holds the import lock.
import { parentPort, workerData } from 'node:worker_threads'
import { loadZstd } from '../io/zstd.ts'
import { openStore } from '../store/store.ts'
import { importShare, type Share, type Word } from './threads.ts'

const say = (word: Word): void => parentPort!.postMessage(word)

const { root, options, job, queue } = workerData as Share
const store = await openStore(root, { ...options, onWarning: (warning) => say({ warning }) })
await loadZstd()
say({ results: await importShare(store, job, queue, (bytes) => say({ bytes })) })

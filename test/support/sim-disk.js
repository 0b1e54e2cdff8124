import { basename, dirname } from 'node:path'
import { setImmediate } from 'node:timers/promises'

const failure = (code) => Object.assign(new Error(`simulated ${code}`), { code, syscall: 'simulated' })
let nextId = 0
const newDir = () => ({ id: nextId++, entries: new Map(), durable: new Map() })
const newFile = () => ({ id: nextId++, data: Buffer.alloc(0), durable: Buffer.alloc(0), unsynced: [], failures: 0 })

const put = (entries, name, node) => (node ? entries.set(name, node) : entries.delete(name))

function changed(data, { position, bytes, size }) {
  const result = Buffer.alloc(size ?? Math.max(data.length, position + bytes.length))
  data.copy(result)
  bytes?.copy(result, position)
  return result
}

/**
 * A disk in memory that keeps only what POSIX promises. File data lasts once its file is synced, and a name once its
 * directory is. At a power cut each unsynced change lands, vanishes, tears, or lands as zeros, as the seed decides.
 */
export class SimMachine {
  root = newDir()
  /** Unsynced changes to directories. The parts of one entry (a rename has two) land together or not at all. */
  renames = []
  locks = new Map()

  /** `ignoreSync` stands for a sync that was deleted from the code. */
  constructor(random, ignoreSync = () => false) {
    this.random = random
    this.ignoreSync = ignoreSync
  }

  find(path) {
    return path
      .split('/')
      .filter((name) => name && name !== '.')
      .reduce((node, name) => node?.entries?.get(name), this.root)
  }

  link(...changes) {
    const parts = changes.map(([path, node]) => ({ dir: this.find(dirname(path)), name: basename(path), node }))
    if (parts.some(({ dir }) => !dir)) throw failure('ENOENT')
    for (const { dir, name, node } of parts) put(dir.entries, name, node)
    this.renames.push(parts)
  }

  land(parts) {
    for (const { dir, name, node } of parts) put(dir.durable, name, node)
  }

  /** The changes that a sync is sure to cover, if it starts now. */
  unsyncedOf(node) {
    return new Set(node.unsynced ?? this.renames)
  }

  sync(node, path, covered) {
    if (this.ignoreSync(path)) return
    if (!node.entries) {
      node.durable = node.unsynced.filter((change) => covered.has(change)).reduce(changed, node.durable)
      node.unsynced = node.unsynced.filter((change) => !covered.has(change))
      return
    }
    // An earlier change to a name cannot land after a later one, so it lands now.
    const due = new Set(this.renames.filter((parts) => covered.has(parts) && parts.some(({ dir }) => dir === node)))
    for (const parts of this.renames.toReversed()) {
      const later = [...due].filter((other) => this.renames.indexOf(other) > this.renames.indexOf(parts)).flat()
      if (parts.some((part) => later.some(({ dir, name }) => dir === part.dir && name === part.name))) due.add(parts)
    }
    for (const parts of this.renames) if (due.has(parts)) this.land(parts)
    this.renames = this.renames.filter((parts) => !due.has(parts))
  }

  powerCut() {
    for (const parts of this.renames.splice(0)) if (this.random(2)) this.land(parts)
    const reset = (node) => {
      if (node.entries) return (node.entries = new Map(node.durable)).forEach(reset)
      for (const change of node.unsynced.splice(0)) node.durable = this.landBadly(node.durable, change)
      node.data = node.durable
    }
    reset(this.root)
    this.locks.clear()
  }

  landBadly(data, change) {
    const fate = ['lost', 'whole', 'torn', 'zeroed', 'holed'][this.random(5)]
    if (fate === 'lost') return data
    if (fate === 'whole' || !change.bytes) return changed(data, change)
    const { position, bytes } = change
    const cut = this.random(bytes.length + 1)
    const torn = changed(data, { position, bytes: bytes.subarray(0, cut) })
    if (fate === 'torn') return torn
    const resumes = fate === 'zeroed' ? bytes.length : cut + this.random(bytes.length - cut + 1)
    return changed(torn, { position: position + resumes, bytes: bytes.subarray(resumes) })
  }

  /** One process's view. `fault` is `{ step, kind }`: what happens at that call. After `crash` or `exit()`, every call fails. */
  boot(fault) {
    const process = { steps: 0, dead: false }
    const held = []
    const due = () => {
      if (process.dead) throw failure('EDEAD')
      return process.steps++ === fault?.step ? fault.kind : undefined
    }
    const strike = (kind) => {
      if (kind === 'crash') process.dead = true
      if (kind && kind !== 'short') throw failure(kind === 'crash' ? 'EDEAD' : kind)
    }
    const step =
      (action) =>
      (...args) => (strike(due()), action(...args))
    const stat = (node) =>
      node && {
        id: String(node.id),
        size: node.data?.length ?? 0,
        isDirectory: Boolean(node.entries),
        modifiedAt: Date.now(),
        accessedAt: Date.now(),
      }
    /** Starts a sync, and returns what ends it. `handle.failures` is how many failures that handle has reported. */
    const startSync = (node, path, handle) => {
      const kind = due()
      const covered = this.unsyncedOf(node)
      // Linux marks the pages clean after a failed sync: they still read back, and never reach the disk.
      if (kind === 'EIO' && node.unsynced) Object.assign(node, { unsynced: [], failures: node.failures + 1 })
      // It reports that once to each handle that was open.
      const hasFailed = handle && handle.failures < node.failures
      if (handle) handle.failures = node.failures
      if (kind === 'crash') strike(kind)
      return () => {
        strike(process.dead ? 'crash' : hasFailed ? 'EIO' : kind)
        this.sync(node, path, covered)
      }
    }
    /** The program goes on for a few turns of the event loop before such a sync ends. */
    const inBackground = async (start) => {
      const end = start()
      for (let turns = this.random(3); turns > 0; turns--) await setImmediate()
      end()
    }
    const startPathSync = (path) => (this.find(path) ? startSync(this.find(path), path) : strike('ENOENT'))
    const change = (node, what) => {
      node.data = changed(node.data, what)
      node.unsynced.push(what)
    }
    const open = (path, close = () => {}) => {
      if (!this.find(path)) this.link([path, newFile()])
      const node = this.find(path)
      const handle = { failures: node.failures }
      const write = (bytes, position) => {
        const kind = due()
        const count = kind ? this.random(bytes.length) : bytes.length
        change(node, { position, bytes: Buffer.from(bytes.subarray(0, count)) })
        strike(kind)
        return count
      }
      return {
        write,
        truncate: step((size) => change(node, { size })),
        sync: () => startSync(node, path, handle)(),
        syncInBackground: () => inBackground(() => startSync(node, path, handle)),
        stat: () => stat(node),
        close,
      }
    }
    const makeDir = (path) => {
      if (this.find(path)) return
      makeDir(dirname(path))
      this.link([path, newDir()])
    }
    const lock = (path, mode) => {
      const holders = this.locks.get(path) ?? this.locks.set(path, new Set()).get(path)
      if ([...holders].some((other) => mode === 'exclusive' || other.mode === 'exclusive')) return undefined
      const holder = { mode }
      const file = open(path, () => holders.delete(holder))
      holders.add(holder)
      held.push(file)
      return file
    }
    const rename = (from, to) => {
      if (!this.find(from)) throw failure('ENOENT')
      if (this.find(to)?.entries?.size) throw failure('ENOTEMPTY')
      this.link([from, undefined], [to, this.find(from)])
    }
    process.exit = () => {
      process.dead = true
      for (const file of held) file.close()
    }
    process.disk = {
      read: step((path) => this.find(path)?.data),
      stream: step((path, from) => [this.find(path).data.subarray(from)]),
      list: step((path) => [...(this.find(path)?.entries?.keys() ?? [])]),
      stat: step((path) => stat(this.find(path))),
      realPath: (path) => this.find(path) && path,
      sync: (path) => startPathSync(path)(),
      syncInBackground: (path) => inBackground(() => startPathSync(path)),
      remove: step((path) => this.find(path) && this.link([path, undefined])),
      open: step(open),
      lock: step(lock),
      makeDir: step(makeDir),
      rename: step(rename),
    }
    return process
  }

  /** Puts a file on the disk for good, as a test's own act. */
  plant(path, bytes) {
    const { disk } = this.boot()
    disk.makeDir(dirname(path))
    disk.open(path)
    Object.assign(this.find(path), { data: bytes, durable: bytes, unsynced: [] })
    for (const parts of this.renames.splice(0)) this.land(parts)
  }
}

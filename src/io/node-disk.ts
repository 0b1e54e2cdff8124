// `Disk` on the real file system.
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { promisify } from 'node:util'
import { isSystemError } from '../model/errors.ts'
import type { Disk, DiskFile, FileStat } from './disk.ts'
import { tryLockFile } from './native-lock.ts'

const load = createRequire(import.meta.url)

/** Loaded on first use, since a command that removes nothing would wait for it in vain. */
const fsExtra = (): typeof import('fs-extra') => load('fs-extra')

const { O_RDWR, O_CREAT, O_NOFOLLOW } = fs.constants

function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action()
  } catch (error) {
    if (isSystemError(error) && (error.code === 'ENOENT' || error.code === 'ENOTDIR')) return undefined
    throw error
  }
}

function toStat(stats: fs.BigIntStats): FileStat {
  return {
    id: `${stats.dev}:${stats.ino}`,
    size: Number(stats.size),
    isDirectory: stats.isDirectory(),
    modifiedAt: Number(stats.mtimeMs),
    changedAt: Number(stats.ctimeMs),
    accessedAt: Number(stats.atimeMs),
  }
}

/** A cloned store may hold a link to any file, so a writer never follows one. */
function openForWriting(path: string): number {
  return fs.openSync(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0o600)
}

/** Undefined if the file does not fit. */
function readInto(path: string, into: Buffer): Buffer | undefined {
  const fd = fs.openSync(path, 'r')
  try {
    let size = 0
    for (let count: number; (count = fs.readSync(fd, into, size, into.length - size, size)) > 0;) size += count
    return size < into.length ? into.subarray(0, size) : undefined
  } finally {
    fs.closeSync(fd)
  }
}

/** Windows cannot sync a directory, and syncs a file only through a handle that may write. */
function openForSync(path: string): number | undefined {
  if (process.platform !== 'win32') return fs.openSync(path, 'r')
  return fs.statSync(path).isDirectory() ? undefined : fs.openSync(path, 'r+')
}

function fileOf(fd: number): DiskFile {
  let isSyncing = false
  let isClosed = false
  return {
    write: (bytes, position) => fs.writeSync(fd, bytes, 0, bytes.length, position),
    truncate: (size) => fs.ftruncateSync(fd, size),
    sync: () => fs.fdatasyncSync(fd),
    syncInBackground: () =>
      new Promise((resolve, reject) => {
        isSyncing = true
        fs.fdatasync(fd, (error) => {
          isSyncing = false
          if (isClosed) fs.closeSync(fd)
          if (error) reject(error)
          else resolve()
        })
      }),
    stat: () => toStat(fs.fstatSync(fd, { bigint: true })),
    close() {
      // The next file to be opened gets the same number, and a sync that has not started yet would go to that.
      if (!isSyncing) fs.closeSync(fd)
      isClosed = true
    },
  }
}

export const nodeDisk: Disk = {
  read: (path, into) => unlessMissing(() => (into && readInto(path, into)) ?? fs.readFileSync(path)),
  list: (dir) => unlessMissing(() => fs.readdirSync(dir)) ?? [],
  stat(path) {
    const stats = unlessMissing(() => fs.statSync(path, { bigint: true, throwIfNoEntry: false }))
    return stats && toStat(stats)
  },
  realPath: (path) => (fs.existsSync(path) ? fs.realpathSync(path) : undefined),
  open: (path) => fileOf(openForWriting(path)),
  makeDir: (path) => void fs.mkdirSync(path, { recursive: true, mode: 0o700 }),
  rename: (from, to) => fs.renameSync(from, to),
  linkOrCopy(from, to) {
    fs.rmSync(to, { force: true })
    try {
      fs.linkSync(from, to)
    } catch {
      fs.copyFileSync(from, to)
    }
  },
  remove(path) {
    if (unlessMissing(() => fs.lstatSync(path))) fsExtra().removeSync(path)
  },

  *stream(path, from, into) {
    const fd = fs.openSync(path, 'r')
    try {
      // A pipe has no positions.
      for (let at = from ?? null; ;) {
        const piece = into ?? Buffer.allocUnsafe(256 * 1024)
        const size = fs.readSync(fd, piece, 0, piece.length, at)
        if (size === 0) return
        if (at !== null) at += size
        yield piece.subarray(0, size)
      }
    } finally {
      fs.closeSync(fd)
    }
  },

  lock(path, mode) {
    const fd = openForWriting(path)
    let locked = false
    try {
      locked = tryLockFile(fd, mode)
      return locked ? fileOf(fd) : undefined
    } finally {
      if (!locked) fs.closeSync(fd)
    }
  },

  sync(path) {
    const fd = openForSync(path)
    if (fd === undefined) return
    try {
      fs.fsyncSync(fd)
    } finally {
      fs.closeSync(fd)
    }
  },

  async syncInBackground(path) {
    const fd = openForSync(path)
    if (fd !== undefined) await promisify(fs.fsync)(fd).finally(() => fs.closeSync(fd))
  },

  async watch(paths, onChange) {
    const { watch } = await import('chokidar')
    const watcher = watch(paths, { ignoreInitial: true }).on('all', onChange).on('error', onChange)
    await new Promise<void>((ready) => watcher.once('ready', ready))
    return () => watcher.close()
  },
}

// The seam between dsl and the file system.
export interface FileStat {
  /** Tells one file from another that has taken its path. Compared while a handle is open, and never stored. */
  id: string
  size: number
  isDirectory: boolean
  modifiedAt: number
  /** Unlike `modifiedAt`, no program can set this back. */
  changedAt: number
  /** When it was last read, as near as the file system keeps that. Most note it at least once a day. */
  accessedAt: number
}

export interface DiskFile {
  /** May write fewer bytes than it was given. Returns how many. */
  write(bytes: Uint8Array, position: number): number
  truncate(size: number): void
  sync(): void
  syncInBackground(): Promise<void>
  stat(): FileStat
  /** A sync that is under way still ends. */
  close(): void
}

/**
 * The one seam that all file access crosses, so that tests can run the real code on a disk that fails.
 * It is synchronous because `append` is. Only a sync takes long, and it can also run off the event loop.
 */
export interface Disk {
  /** Undefined if there is no such file. With `into`, the bytes may lie in that. */
  read(path: string, into?: Buffer): Buffer | undefined
  /** A file of any size, piece by piece, from a byte on. With `into`, a piece may be good only until the next. */
  stream(path: string, from?: number, into?: Buffer): Iterable<Buffer>
  /** Empty if there is no such directory. */
  list(dir: string): string[]
  stat(path: string): FileStat | undefined
  /** Where a path leads, through any links. Undefined if that is nowhere within reach. */
  realPath(path: string): string | undefined
  /** Opens for writing without truncating, and creates the file if need be. */
  open(path: string): DiskFile
  /** Undefined if someone else holds the lock. Closing the file, or dying, frees it. */
  lock(path: string, mode: 'shared' | 'exclusive'): DiskFile | undefined
  /** Makes a file's bytes, or a directory's entries, durable. */
  sync(path: string): void
  syncInBackground(path: string): Promise<void>
  makeDir(path: string): void
  rename(from: string, to: string): void
  /** Gives a file a second name, in the place of any file there. Where the disk cannot, it makes a copy. */
  linkOrCopy(from: string, to: string): void
  /** Removes a file or a tree, if it is there. */
  remove(path: string): void
  /** Calls back after changes at or under these paths. Returns a function that stops it. */
  watch(paths: string[], onChange: () => void): Promise<() => Promise<void>>
}

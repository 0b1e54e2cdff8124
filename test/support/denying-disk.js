// The tests may run as root, whom no file's mode keeps out.
import { nodeDisk } from '../../src/io/node-disk.ts'

/** The real disk, on which a file of this name may not be read. */
export function denying(name) {
  const stream = (path, ...more) => {
    if (!path.endsWith(name)) return nodeDisk.stream(path, ...more)
    throw Object.assign(new Error(`EACCES: permission denied, open '${path}'`), { code: 'EACCES', syscall: 'open' })
  }
  return { ...nodeDisk, stream }
}

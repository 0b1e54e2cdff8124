// Something in a scratch checkout that may differ from the recording, before it has been translated.
import { isUtf8 } from 'node:buffer'
import { digestOf, type Version } from '../workspace/versions.ts'

/** `a` is the recorded side. */
export interface Mismatch {
  /** The file that it is about, if it is about one. */
  path?: string
  /** Where in git it lies, in words. Absent for a file on disk. */
  inGit?: string
  a: string
  b: string
}

/** Two versions as they are compared and shown, unless they are equal. What is not two texts is described in words. */
export function sidesOf(recorded: Version, present: Version): Pick<Mismatch, 'a' | 'b'> | undefined {
  if (digestOf(recorded) === digestOf(present)) return undefined
  const hasText = ({ bytes }: Version): boolean => bytes !== undefined && isUtf8(bytes)
  if (recorded.kind === present.kind && hasText(recorded) && hasText(present))
    return { a: String(recorded.bytes), b: String(present.bytes) }
  const described = (version: Version): string => {
    if (version.kind === 'absent') return '(no such file)'
    const content = version.bytes ? `${version.bytes.length} bytes, ${digestOf(version).slice(-12)}` : 'not in the log'
    return `(${version.kind}, ${content})`
  }
  return { a: described(recorded), b: described(present) }
}

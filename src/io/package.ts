// Where this package's own files are, from the source, the library and the CLI's bundle alike.
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

export function packagePath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('durable-session-log/package.json')), ...parts)
}

// The directory that a session ran in. Agents on Windows spell one directory in several ways.

const isWindowsPath = (path: string): boolean => /^(?:[a-z]:(?:[\\/]|$)|\\\\)/i.test(path)

/** The usual spelling: with no separator at the end, and on Windows with backslashes and a capital drive letter. */
export function projectName(dir: string): string {
  const path = dir.replace(/^\\\\\?\\(UNC\\)?/i, (_prefix, share) => (share ? '\\\\' : ''))
  if (!isWindowsPath(path)) return path.replace(/(?<=[^/])\/+$/, '')
  return path
    .replaceAll('/', '\\')
    .replace(/(?<=[^:\\])\\+$/, '')
    .replace(/^[a-z]:/, (drive) => drive.toUpperCase())
}

/** Equal for the spellings of one directory, and the start of the key of any directory below it. Windows ignores case. */
export function projectKey(dir: string): string {
  const name = projectName(dir)
  const path = (isWindowsPath(name) ? name.toLowerCase() : name).replaceAll('\\', '/')
  return path.endsWith('/') ? path : `${path}/`
}

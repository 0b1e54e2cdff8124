// Which paths and links may be written into a checkout. A log is untrusted, so none may lead out of it or into `.git`.
import fs from 'node:fs'
import { join, posix } from 'node:path'
import { orElse } from '../model/errors.ts'

/** macOS ignores these characters in a name. Windows ignores case, a stream's name and final dots, and has short names. */
function isGitDir(name: string): boolean {
  return /^(\.git|git~\d+)[. ]*(:.*)?$/i.test(name.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, ''))
}

/** Whether a path names something inside a checkout and outside its `.git`, on any system. */
export function isInside(path: string): boolean {
  const names = path.split(/[/\\]/)
  return (
    !/^[/\\]|^[A-Za-z]:[/\\]|\0|\/\/|\/$|^$/.test(path) && !names.some((name) => /^\.\.?$/.test(name) || isGitDir(name))
  )
}

/**
 * Whether a link at this path stays inside the checkout. Its target may go up only at its start: after a name that is
 * itself a link, `..` leads elsewhere than it seems to.
 */
export function linkStaysInside(path: string, target: string): boolean {
  const rest = target.replace(/^(\.\.?(\/+|$))+/, '')
  if (/^[/\\]|^[A-Za-z]:|\0|^$/.test(target) || rest.split(/[/\\]/).includes('..')) return false
  const resolved = posix.join(posix.dirname(path), target).replace(/\/$/, '')
  return resolved === '.' || isInside(resolved)
}

/** The directories on the way to a path, the outermost first. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))
}

/** Whether a path is this one or lies below it. The empty path is the top of the checkout. */
export function isWithin(path: string, dir: string): boolean {
  return dir === '' || path === dir || path.startsWith(`${dir}/`)
}

/** False if the way to a path leads through a link or a file. Directories that do not exist yet are no obstacle. */
export function isReachable(root: string, path: string): boolean {
  const isOpen = (dir: string): boolean =>
    fs.lstatSync(join(root, dir), { throwIfNoEntry: false })?.isDirectory() ?? true
  return orElse(() => parentsOf(path).every(isOpen), false)
}

// Copies what git does not have, such as `node_modules`, from the user's checkout into a new one.
import { isUtf8 } from 'node:buffer'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import fs from 'fs-extra'
import pLimit from 'p-limit'
import { literal } from '../model/inert.ts'
import { isReachable } from './paths.ts'
import type { Reuse } from './reusable-files.ts'
import { isStoreDir } from './stores.ts'
import { statIn } from './versions.ts'

const CREDENTIAL_FILE =
  /^(\.env(rc|\..*)?|.*\.env|\.dev\.vars|\.(npmrc|pypirc|netrc|pgpass|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx|jks|keystore|tfvars|tfstate)|\.?(secrets?|credentials)(\.(json|ya?ml|toml|ini|txt))?|service[-_]?account.*\.json|kubeconfig|database\.yml|local_settings\.py|local\.settings\.json)$/i

/** Installed packages have files with such names, as `cacert.pem`, and those hold no credential of the user's. */
const IN_PACKAGE = /(^|\/)(node_modules|site-packages|vendor)\//

export function isCredentialFile(path: string): boolean {
  return (
    CREDENTIAL_FILE.test(basename(path)) && !IN_PACKAGE.test(path) && !/\.(example|sample|template|dist)$/i.test(path)
  )
}

/** Within packages, installers write the checkout's path only into these: a script's first line, and an editable install. */
const NAMES_CHECKOUT = /\/(\.?bin|Scripts)\/[^/]+$|\.(pth|egg-link)$|\/(__editable__[^/]*|direct_url\.json)$/
const MAX_TEXT_BYTES = 1024 * 1024

/** Replaces any of a checkout's paths with another's in a text, but not where it is part of a longer path. */
export function relocated(text: string, from: readonly string[], to: string): string {
  const paths = from.toSorted((a, b) => b.length - a.length).map(literal)
  return text.replace(
    new RegExp(String.raw`(?=[/\\[~$]|\w:)(?<!/[\w.@+-]{1,255})(?:${paths.join('|')})(?![\w-]|\.\w)`, 'g'),
    () => to,
  )
}

/** Copies a file. A script or a build's own file that names the checkout `from` would write there, so it gets to name `to`. */
export async function copyRelocated(source: string, target: string, from: string, to: string): Promise<void> {
  const { size, mode } = await fs.stat(source)
  const bytes = size <= MAX_TEXT_BYTES ? await fs.readFile(source) : undefined
  if (bytes?.includes(from) && isUtf8(bytes) && !bytes.includes(0))
    await fs.writeFile(target, relocated(bytes.toString(), [from], to), { mode })
  else await fs.copyFile(source, target, fs.constants.COPYFILE_FICLONE)
}

export class TreeCopier {
  /** The credential files that were not copied. */
  readonly withheld: string[] = []
  readonly #from: string
  readonly #to: string
  readonly #signal: AbortSignal | undefined
  readonly #reuse: Reuse | undefined
  readonly #limit = pLimit(8)

  constructor(from: string, to: string, { signal, reuse }: { signal?: AbortSignal; reuse?: Reuse } = {}) {
    this.#from = from
    this.#to = to
    this.#signal = signal
    this.#reuse = reuse
  }

  /**
   * Copies a file or a directory without dsl's stores, nested worktrees and, unless they are asked for, credential files.
   * What the new checkout has already stays. Returns false if the user's checkout has nothing there.
   */
  async copy(path: string, { withCredentials = false, isSubmodule = false } = {}): Promise<boolean> {
    if (!statIn(this.#from, path) || !isReachable(this.#to, path)) return false
    await fs.ensureDir(dirname(join(this.#to, path)))
    await this.#copyEntry(path, withCredentials, isSubmodule)
    return true
  }

  async #copyEntry(path: string, withCredentials: boolean, isSubmodule: boolean): Promise<void> {
    this.#signal?.throwIfAborted()
    const [source, target] = [join(this.#from, path), join(this.#to, path)]
    const stats = fs.lstatSync(source)
    const existing = fs.lstatSync(target, { throwIfNoEntry: false })
    if (existing && !(existing.isDirectory() && stats.isDirectory())) return
    if (!withCredentials && isCredentialFile(path)) return void this.withheld.push(path)
    if (stats.isSymbolicLink()) return fs.symlink(this.#linkTarget(source), target)
    if (stats.isFile()) return this.#limit(() => this.#copyFile(path, stats))
    // The new checkout may itself lie in an ignored directory.
    if (!stats.isDirectory() || isStoreDir(source) || source === this.#to) return
    const names = fs.readdirSync(source)
    // In a worktree, `.git` is a file that leads back to the user's repository. A submodule's does so too, and is left out.
    const hasGitFile = names.includes('.git') && !fs.lstatSync(join(source, '.git')).isDirectory()
    if (hasGitFile && !isSubmodule) return
    fs.ensureDirSync(target)
    const copies = names
      .filter((name) => name !== '.git' || !isSubmodule)
      .map((name) => this.#copyEntry(`${path}/${name}`, withCredentials, isSubmodule))
    // After a failure the new checkout is removed, so no copy may still be writing by then.
    for (const result of await Promise.allSettled(copies)) if (result.status === 'rejected') throw result.reason
  }

  /** A link into the user's checkout leads into the new one. A link that leaves the checkout leads where it did. */
  #linkTarget(link: string): string {
    const target = fs.readlinkSync(link)
    const resolved = resolve(dirname(link), target)
    const isInCheckout = (path: string): boolean => path === this.#from || path.startsWith(this.#from + sep)
    // A target that seems to lie outside may still be in the checkout, by way of another link.
    const real = isInCheckout(resolved) || !fs.existsSync(resolved) ? resolved : fs.realpathSync(resolved)
    if (!isInCheckout(real)) return resolved
    return isAbsolute(target) ? join(this.#to, relative(this.#from, real)) : relative(dirname(link), real) || '.'
  }

  /** The times are kept, so that a build tool takes the new checkout's sources for newer than what it built. */
  async #copyFile(path: string, { atime, mtime }: fs.Stats): Promise<void> {
    this.#signal?.throwIfAborted()
    const [source, target] = [join(this.#from, path), join(this.#to, path)]
    const isPlainCopy = IN_PACKAGE.test(path) && !NAMES_CHECKOUT.test(path)
    if (!this.#reuse?.previous?.moveCopy(path, this.#to)) {
      if (isPlainCopy) await fs.copyFile(source, target, fs.constants.COPYFILE_FICLONE)
      else await copyRelocated(source, target, this.#from, this.#to)
      // What the user builds during a series of checkouts must not look newer than the sources that are reused.
      const since = this.#reuse?.since
      await fs.utimes(target, atime, since && since < mtime ? since : mtime)
    }
    if (isPlainCopy) this.#reuse?.own.noteCopy(path)
  }
}

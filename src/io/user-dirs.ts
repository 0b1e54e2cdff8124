// A user's directories, as a process with some environment variables has them.
import { homedir, tmpdir } from 'node:os'
import { isAbsolute, join } from 'node:path'

export function homeOf(env: NodeJS.ProcessEnv): string {
  return (process.platform === 'win32' ? env.USERPROFILE : env.HOME) || homedir()
}

export function tmpOf(env: NodeJS.ProcessEnv): string {
  return (env.TMPDIR || env.TMP || env.TEMP || tmpdir()).replace(/(?<=.)[/\\]$/, '')
}

export function configDirOf(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CONFIG_HOME || join(homeOf(env), '.config'), 'dsl')
}

export function stateDirOf(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_STATE_HOME || join(homeOf(env), '.local/state'), 'dsl')
}

/** The store for the user's own conversations. A relative `XDG_DATA_HOME` is ignored, or each directory would have one. */
export function personalStoreOf(env: NodeJS.ProcessEnv): string {
  const { XDG_DATA_HOME: dataHome = '' } = env
  return join(isAbsolute(dataHome) ? dataHome : join(homeOf(env), '.local/share'), 'dsl/store')
}

/** Where recordings are written while their agents run. Unlike the temporary directory, it outlasts a restart. */
export function pendingDirOf(env: NodeJS.ProcessEnv): string {
  return join(stateDirOf(env), 'recordings')
}

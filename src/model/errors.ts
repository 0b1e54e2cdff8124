// dsl's errors, and telling them from bugs.
export type ErrorCode =
  | 'USAGE'
  | 'INVALID_ID'
  | 'INVALID_JSON'
  | 'INVALID_EVENT'
  | 'INVALID_SURFACE'
  | 'INVALID_POSITION'
  | 'TURN_RULE'
  | 'MID_TURN'
  | 'UNKNOWN_EVENT_TYPE'
  | 'LIMIT_EXCEEDED'
  | 'UNSUPPORTED_FORMAT'
  | 'UNSUPPORTED_PLATFORM'
  | 'SESSION_NOT_FOUND'
  | 'SESSION_EXISTS'
  | 'SESSION_LOCKED'
  | 'SESSION_CLOSED'
  | 'SESSION_NEEDED'
  | 'WITHHELD'
  | 'FILES_CHANGED'
  | 'WRITE_FAILED'
  | 'DAMAGED'
  | 'PARENT_MISSING'
  | 'BLOB_MISSING'
  | 'BAD_SOURCE'
  | 'NOT_RECORDED'
  | 'REPLAY_MISS'
  | 'GIT_FAILED'
  | 'BASE_MISSING'

export interface Place {
  file?: string
  line?: number
  seq?: number
}

export interface ErrorDetails extends Place {
  remedy?: string
  cause?: unknown
}

export function describePlace({ file, line, seq }: Place): string {
  const where = file !== undefined && line !== undefined ? `${file}:${line}` : (file ?? '')
  if (seq === undefined) return where
  return where ? `${where} (seq ${seq})` : `seq ${seq}`
}

/** Every error that dsl raises on purpose. Match on `code`; `message` joins the place, the problem and the remedy. */
export class DslError extends Error {
  override readonly name = 'DslError'
  readonly code: ErrorCode
  readonly problem: string
  readonly file?: string
  readonly line?: number
  readonly seq?: number
  readonly remedy?: string

  constructor(code: ErrorCode, problem: string, details: ErrorDetails = {}) {
    const place = describePlace(details)
    const sentence = problem.includes('\n') ? problem : `${problem}.`
    const message = [place && `${place}:`, sentence, details.remedy].filter(Boolean).join(' ')
    super(message, details.cause === undefined ? undefined : { cause: details.cause })
    this.code = code
    this.problem = problem
    this.file = details.file
    this.line = details.line
    this.seq = details.seq
    this.remedy = details.remedy
  }
}

/** Pure code does not know which file it is working on. The caller that does fills in what the error lacks. */
export function located(error: unknown, details: ErrorDetails): unknown {
  if (!(error instanceof DslError) || error.file !== undefined) return error
  return new DslError(error.code, error.problem, {
    ...details,
    seq: error.seq ?? details.seq,
    remedy: error.remedy ?? details.remedy,
  })
}

/** jest and vitest's `vmThreads` run a test in a realm of its own, where Node's errors are no instances of `Error`. */
export function isError(value: unknown): value is Error {
  return value instanceof Error || Object.prototype.toString.call(value) === '[object Error]'
}

export function isSystemError(error: unknown): error is Error & { code: string } {
  return isError(error) && 'syscall' in error
}

/** Bad data and a failing disk are expected and get reported. Anything else is a bug, and is thrown on. */
export function expected(error: unknown): Error & { code: string } {
  if (error instanceof DslError || isSystemError(error)) return error
  throw error
}

/** For a failure that costs nothing but what was being tried. */
export function rethrowIfBug(error: unknown): void {
  expected(error)
}

/** The same, for an action whose result can be done without. */
export function orElse<T>(action: () => T, otherwise: T): T {
  try {
    return action()
  } catch (error) {
    rethrowIfBug(error)
    return otherwise
  }
}

/** For code that concludes something from a fault in the data. A disk that fails to answer proves nothing, and is thrown on. */
export function dataFault(error: unknown): DslError {
  if (error instanceof DslError) return error
  throw error
}

export function isDenied(error: unknown): boolean {
  return isSystemError(error) && (error.code === 'EACCES' || error.code === 'EPERM')
}

/** For a pass over all sessions. One that is damaged, or is another user's, must not end it. Any other error does. */
export function sessionFault(error: unknown): Error & { code: string } {
  return isDenied(error) ? expected(error) : dataFault(error)
}

/** For a pass that leaves out a session which it cannot read. */
export function rethrowUnlessSessionFault(error: unknown): void {
  sessionFault(error)
}

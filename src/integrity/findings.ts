import type { DslError, Place } from '../model/errors.ts'
import { defined } from '../model/json.ts'

/** Something that `verify` found. Only an `error` makes it fail. */
export interface Finding extends Place {
  severity: 'error' | 'warning' | 'note'
  code: string
  problem: string
  remedy: string
  /** Of a credential: its name for `dsl allow`. */
  fingerprint?: string
}

export function errorFinding(error: Error & { code: string }, fallback: Place & { remedy: string }): Finding {
  const { problem = error.message, file, line, seq, remedy = fallback.remedy } = error as Partial<DslError>
  return defined({ severity: 'error', code: error.code, problem, ...fallback, ...defined({ file, line, seq }), remedy })
}

import { writtenBack } from '../../src/agents/write-back.ts'

/** The lines that an import gives back. */
export function linesOf(log, at) {
  const snapshot = log.snapshot()
  return writtenBack(snapshot.path(at), (ref) => snapshot.blob(ref)).map(({ line }) => line)
}

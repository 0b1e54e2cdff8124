// Lists, by step, the changes that a session's own snapshots hold. Unlike `changes.ts` it asks neither git nor a
// checkout, so it gives the same on every machine. It finds no renames.
import { isUtf8 } from 'node:buffer'
import { stepName } from '../fold/turns.ts'
import { defined } from '../model/json.ts'
import { countLines } from '../model/line-diff.ts'
import type { FileChange, StepChanges } from '../model/workspace.ts'
import { callsChanging } from './causes.ts'
import { type FilePair, isStoreFile, withinRun } from './compare-states.ts'
import { hasContent, statusOf } from './git-diff.ts'
import { FileHistory } from './history.ts'
import { effectiveSeqs } from './runs.ts'
import { type FileState, type SessionFiles, statesOn } from './session-files.ts'
import { FileSteps } from './steps.ts'

function changeOf(pair: FilePair): FileChange {
  const change = { path: pair.after.path, status: statusOf(pair) }
  if (!hasContent(pair)) return change
  const sides = [pair.before.bytes, pair.after.bytes].map((bytes) => bytes ?? Buffer.alloc(0))
  if (sides.some((bytes) => bytes.includes(0) || !isUtf8(bytes))) return { ...change, binary: true }
  const [before, after] = sides.map(String)
  return defined({ ...change, ...countLines([{ before, after }]) })
}

function changesAcross(states: readonly FileState[]): FileChange[] {
  return withinRun(states[0]!, states.at(-1)!)
    .filter((pair) => !isStoreFile(pair))
    .map(changeOf)
    .toSorted((a, b) => (a.path < b.path ? -1 : 1))
}

/** Only the changes that steps made are listed, and not the person's own. */
export function loggedChanges(session: SessionFiles): StepChanges[] {
  const steps = new FileSteps(session)
  const path = session.log.activePath()
  return session.runs
    .filter(({ run }) => run.snapshots.length > 0)
    .flatMap(({ run, through }) => {
      const history = new FileHistory(run.snapshots, (ref) => run.log.blob(ref))
      return steps.group(statesOn(path, { run, history, seqs: effectiveSeqs(run) }, through))
    })
    .flatMap(({ answer, states }) => {
      if (!answer) return []
      const calls = states.slice(1).flatMap((state) => steps.callsAt(state, answer))
      const files = changesAcross(states).map((file) => ({ ...file, calls: callsChanging([file.path], calls) }))
      return { step: stepName(answer), files }
    })
}

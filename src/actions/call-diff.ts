// The changes that a tool call makes to files, as its arguments and its result state them.
import { countLines, type LineCounts, type TextPair, withLf } from '../model/line-diff.ts'
import type { FileChange } from '../model/workspace.ts'
import { effectsOf, type LoggedResult } from './effects.ts'
import type { FileEffect } from './file-effect.ts'
import type { TextEdit } from './text-edits.ts'
import type { Call } from './tools.ts'

export interface CallDiff extends LineCounts, Pick<FileChange, 'status' | 'from'> {
  /** As the call names it, so it may be relative to the agent's directory. */
  path: string
  /** None for a file that is only renamed, or that is deleted. */
  texts: TextPair[]
}

/** The result of a call that has done all that it was asked to. */
const SUCCESS: LoggedResult = { text: '', isError: false }

const asLines = (text: string): string => withLf(text).replace(/[^\n]$/, '$&\n')
const joinLines = (lines: string[]): string => lines.map((line) => `${line}\n`).join('')

/** What an edit shows by itself, without the rest of its file. */
export function textsOfEdit(edit: TextEdit): TextPair[] {
  if (edit.kind === 'append') return [{ before: '', after: asLines(edit.text) }]
  if (edit.kind === 'replace')
    return edit.replacements.map(({ before, after }) => ({ before: asLines(before), after: asLines(after) }))
  return edit.hunks.map(({ before, after, anchors }) => ({
    before: joinLines(before),
    after: joinLines(after),
    heading: anchors.at(-1),
  }))
}

/** `previous` is the effect before it, which may be a copy of the file or its move to this path. */
function diffOf(effect: FileEffect, previous: FileEffect | undefined): Omit<CallDiff, keyof LineCounts> | undefined {
  const { path } = effect
  switch (effect.kind) {
    case 'edit': {
      const from = previous?.kind === 'move' && previous.to === path ? previous.path : undefined
      return { path, from, status: from ? 'renamed' : 'modified', texts: textsOfEdit(effect.edit) }
    }
    case 'write': {
      const copy = previous?.kind === 'copy' && previous.path === path ? withLf(previous.text) : undefined
      const texts = [{ before: effect.isNew ? '' : copy, after: withLf(effect.text), isWholeFile: true }]
      return { path, status: effect.isNew ? 'added' : 'modified', texts }
    }
    case 'delete':
      return { path, status: 'deleted', texts: [] }
    case 'move':
      return { path: effect.to, from: path, status: 'renamed', texts: [] }
    default:
      return undefined
  }
}

function diffsIn(effects: FileEffect[]): CallDiff[] {
  return effects.flatMap((effect, index) => {
    const next = effects[index + 1]
    // A patch that moves a file and edits it makes one change.
    if (effect.kind === 'move' && next?.kind === 'edit' && next.path === effect.to) return []
    const diff = diffOf(effect, effects[index - 1])
    return diff ? { ...diff, ...(diff.status === 'deleted' ? { added: 0 } : countLines(diff.texts)) } : []
  })
}

/**
 * One diff for each file that an edit tool, a patch or a plain shell command such as `rm` names. With the result, a
 * file that is written whole is compared with its earlier text, if the agent has logged that. A call that failed has
 * the diffs that it asked for, so the caller must look at its outcome to know whether they came about.
 */
export function diffsOf(call: Call, result?: LoggedResult): CallDiff[] {
  const made = result ? diffsIn(effectsOf(call, result)) : []
  return made.length > 0 ? made : diffsIn(effectsOf(call, SUCCESS))
}

// The long outputs of tools, which Claude Code saves in a session's `tool-results/`. The model gets only a preview.
import { basename, dirname, join } from 'node:path'
import type { SourceFile } from '../../io/records.ts'
import { isObject } from '../../model/json.ts'
import { type Message, textIn, textOf } from '../../model/messages.ts'
import type { Damage } from '../damage.ts'
import { type SavedOutputs, savedOutputsIn } from '../saved-outputs.ts'
import { sessionFolder } from './folders.ts'

/** The notice of a saved output opens or ends a result, and lies within this many characters of that end. */
const NOTICE_CHARS = 600
const SAYING = /saved to.*/

/** A name has no separator and does not start with a dot, so it cannot lead out of the folder. */
const FILE_IN_FOLDER = /[\\/]tool-results[\\/](\w[\w.-]{0,199}\.\w{1,10})(?![\w\\/])/

/** The name of the file that a result says its whole output is in. `display` is its line's `toolUseResult`. */
export function savedOutputName({ content }: Message, display: unknown): string | undefined {
  const path = isObject(display) ? display.persistedOutputPath : undefined
  if (typeof path === 'string') return FILE_IN_FOLDER.exec(path)?.[1]
  const text = content.length === 1 ? (textIn(content[0]!) ?? '') : textOf(content)
  const saying = (SAYING.exec(text.slice(0, NOTICE_CHARS)) ?? SAYING.exec(text.slice(-NOTICE_CHARS)))?.[0]
  return saying && FILE_IN_FOLDER.exec(saying)?.[1]
}

/** Only the session's own folder is read, whatever path its log names. */
export function savedOutputsOf({ disk, path }: SourceFile, damage: Damage): SavedOutputs {
  const folder = sessionFolder(path)
  return savedOutputsIn(disk, dirname(folder), join(basename(folder), 'tool-results'), damage)
}

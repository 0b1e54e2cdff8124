// The importer of an agent that writes each session as a JSONL file.
import type { SourceDamage, SourceFile, SourceRecord } from '../io/records.ts'
import { isDatabase } from '../io/sqlite.ts'
import type { Chapters } from './chapters.ts'
import type { Importer, Kinship, SourceSession } from './source.ts'

/** An importer that is given the first records of a file, which say whose it is. */
export interface LineImporter extends Omit<Importer, 'mayBeLog' | 'recognises' | 'logsIn' | 'read'> {
  recognises(first: SourceRecord[]): boolean
  kinship(first: SourceRecord[], path: string): Kinship
  read(file: SourceFile, first: SourceRecord[], chapters?: Chapters): SourceSession[]
}

export const FIRST_RECORDS = 20

interface Opening {
  first: SourceRecord[]
  damage?: SourceDamage
}

/** Each importer asks for a file's first records, which are read once. */
const openings = new WeakMap<SourceFile, Opening>()

export function openingOf(file: SourceFile): Opening {
  const known = openings.get(file)
  if (known) return known
  const opening: Opening = { first: [] }
  for (const record of file.records((damage) => (opening.damage ??= damage)))
    if (opening.first.push(record) >= FIRST_RECORDS) break
  openings.set(file, opening)
  return opening
}

export function fromLines(importer: LineImporter): Importer {
  const firstOf = (file: SourceFile): SourceRecord[] => openingOf(file).first
  return {
    ...importer,
    mayBeLog: ({ path }) => /\.jsonl(\.zstd?)?$/.test(path),
    recognises: (file) => !isDatabase(file) && firstOf(file).length > 0 && importer.recognises(firstOf(file)),
    logsIn(file) {
      const { id, parent, start, createdAt, startedAt } = importer.kinship(firstOf(file), file.path)
      return [{ id, parent, start, createdAt, startedAt }]
    },
    read: (file, _log, chapters) => importer.read(file, firstOf(file), chapters),
  }
}

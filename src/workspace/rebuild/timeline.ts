// Works out one file's content at each moment of a run, and how far that can be trusted. It is confirmed only where the
// logged edits lead exactly from one full copy to the next, and every partial view between the two agrees.
import { isUtf8 } from 'node:buffer'
import { applyEdit, inStyleOf, type TextEdit, undoEdit } from '../../actions/text-edits.ts'
import { withLf } from '../../model/line-diff.ts'
import type { FileLabel } from '../../model/workspace.ts'
import { digestOf, type Version } from '../versions.ts'

/** What is known of a file at one position. */
export type Fact = { position: number } & (
  | { kind: 'copy'; text: string; isTrimmed?: boolean }
  /** A commit or the present checkout has this version. With `isLasting`, the file has not changed since. */
  | { kind: 'version'; version: Version; isLasting?: boolean }
  | { kind: 'lines'; first: number; lines: string[] }
  | { kind: 'edit'; edit: TextEdit }
  | { kind: 'write'; version: Version }
  | { kind: 'unexplained' }
)

type Witness = Fact & { kind: 'copy' | 'version' }

/** A position at which a file may have changed unseen: a command ran, or the person had the floor. */
export interface Suspect {
  position: number
  /** The text of the commands. */
  text: string
}

export interface FileEvidence {
  path: string
  /** As the commit at the start has it. */
  committed?: Version
  /** There is a sign that the file was not as committed. */
  isDirty?: boolean
  facts: readonly Fact[]
}

/** The file from a position on. Of several entries at one position, the last counts. */
export interface Entry {
  position: number
  /** Undefined if nothing shows the content. */
  version?: Version
  label: FileLabel
  /** The fact that led to it. */
  fact?: Fact
}

export function textOfVersion(version: Version | undefined): string | undefined {
  return version?.bytes && version.kind !== 'link' && isUtf8(version.bytes) ? version.bytes.toString() : undefined
}

/** A file keeps its mode when a tool writes it. */
export function withText(path: string, earlier: Version | undefined, text: string): Version {
  return { path, kind: earlier?.kind === 'executable' ? 'executable' : 'file', bytes: Buffer.from(text) }
}

const plain = (text: string): string => withLf(text).replace(/^\uFEFF/, '')

function showsLines(version: Version | undefined, { first, lines }: Fact & { kind: 'lines' }): boolean {
  const all = plain(textOfVersion(version) ?? '').split('\n')
  return lines.every((line, at) => plain(`${line}\n`) === `${all[first - 1 + at]}\n`)
}

function agrees(version: Version, witness: Witness): boolean {
  if (witness.kind === 'version') {
    const [ours, theirs] = [textOfVersion(version), textOfVersion(witness.version)]
    if (ours === undefined || theirs === undefined) return digestOf(version) === digestOf(witness.version)
    return plain(ours) === plain(theirs)
  }
  const text = textOfVersion(version)
  const fit = (one: string): string => (witness.isTrimmed ? plain(one).trim() : plain(one))
  return text !== undefined && fit(text) === fit(witness.text)
}

function edited(version: Version | undefined, edit: TextEdit, apply: typeof applyEdit): Version | undefined {
  const text = version?.kind === 'absent' && edit.kind === 'append' ? '' : textOfVersion(version)
  const result = text === undefined ? undefined : apply(text, edit)
  return result === undefined ? undefined : withText(version!.path, version, result)
}

class Timeline {
  readonly entries: Entry[]
  readonly #evidence: FileEvidence
  readonly #suspects: readonly Suspect[]
  /** The entry of the last full copy, from which the open stretch runs. */
  #anchor = 0
  /** The first entry of the stretch that does not follow from the one before it. */
  #broken: number | undefined

  constructor(evidence: FileEvidence, suspects: readonly Suspect[]) {
    this.#evidence = evidence
    this.#suspects = suspects
    this.entries = [{ position: 0, version: evidence.committed, label: evidence.isDirty ? 'unknown' : 'unconfirmed' }]
  }

  add(fact: Fact): void {
    const { position } = fact
    const { version, label } = this.entries.at(-1)!
    if (fact.kind === 'copy' || fact.kind === 'version') return this.#close(fact)
    if (fact.kind === 'write') return this.#open({ position, version: fact.version, label: 'unconfirmed', fact })
    const next = fact.kind === 'edit' ? edited(version, fact.edit, applyEdit) : version
    const fits = fact.kind === 'lines' ? showsLines(version, fact) : fact.kind === 'edit' && next !== undefined
    const breaks = fact.kind === 'unexplained' || (version !== undefined && !fits)
    if (breaks) this.#broken ??= this.entries.length
    this.entries.push({ position, version: next ?? version, label: breaks ? 'unknown' : label, fact })
  }

  #open(entry: Entry): void {
    this.#anchor = this.entries.push(entry) - 1
    this.#broken = undefined
  }

  #close(witness: Witness): void {
    const { version } = this.entries.at(-1)!
    const isReached = version !== undefined && agrees(version, witness)
    const shown = witness.kind === 'version' ? witness.version : isReached ? version : this.#versionIn(witness, version)
    if (!isReached) this.#fillBackwards(witness, shown)
    // A command that rewrote the file may have been taken back by another, so matching ends then prove less.
    else this.#relabel(this.#anchor, this.#broken === undefined ? 'confirmed' : 'unconfirmed')
    const label = witness.kind === 'version' && witness.isLasting ? 'confirmed' : 'unconfirmed'
    this.#open({ position: witness.position, version: shown, label, fact: witness })
  }

  #versionIn({ text, isTrimmed }: Fact & { kind: 'copy' }, earlier: Version | undefined): Version {
    const whole = isTrimmed && /[^\n]$/.test(text) ? `${text}\n` : text
    return withText(this.#evidence.path, earlier, inStyleOf(textOfVersion(earlier) ?? '', whole))
  }

  #relabel(from: number, label: FileLabel): void {
    for (const entry of this.entries.slice(from)) entry.label = label
  }

  /** Takes the logged edits back from a copy, as far as that goes. The list ends with the version of the last entry. */
  #undone(last: Version): Version[] {
    const versions = [last]
    for (const { fact } of this.entries.slice(this.#anchor + 1).toReversed()) {
      const later = versions.at(-1)!
      const isSame = fact!.kind === 'lines' && showsLines(later, fact as Fact & { kind: 'lines' })
      const earlier = fact!.kind === 'edit' ? edited(later, fact!.edit, undoEdit) : isSame ? later : undefined
      if (!earlier) break
      versions.push(earlier)
    }
    return versions.toReversed()
  }

  /**
   * The edits do not lead to a copy, so something else changed the file too. Before that change the file follows from the
   * earlier copy, and after it from this one.
   */
  #fillBackwards(witness: Witness, shown: Version): void {
    const { entries } = this
    const undone = this.#undone(shown)
    const first = entries.length - undone.length
    const last = Math.max(first, (this.#broken ?? entries.length) - 1)
    const [from, to] = [entries[first]!.position, entries[last + 1]?.position ?? witness.position]
    const suspects = this.#suspects.filter(({ position }) => position >= from && position <= to)
    const cause = this.#causeOf(witness, first, suspects)
    const isExplained = entries[first]!.version === undefined || (first === 0 && suspects.length === 0)
    const holder = cause === undefined ? first : entries.findLastIndex((one, at) => at <= last && one.position <= cause)
    // A change that came after an entry's own fact gets an entry of its own.
    const start = cause === undefined || entries[holder]!.fact?.kind === 'unexplained' ? holder : holder + 1
    if (start > holder) entries.splice(start, 0, { position: cause!, label: 'unknown' })
    for (const [at, entry] of entries.slice(start).entries()) entry.version = undone[holder - first + at]
    if (isExplained)
      return this.#relabel(start, entries[first]!.fact?.kind === 'unexplained' ? 'unknown' : 'unconfirmed')
    const doubt = Math.min(suspects[0]?.position ?? from, entries[start]!.position)
    const before = entries.findLastIndex((one, at) => at >= this.#anchor && one.position < doubt)
    if (before >= 0)
      entries.splice(before + 1, 0, { position: doubt, version: entries[before]!.version, label: 'unknown' })
    this.#relabel(Math.max(before + 1, this.#anchor), 'unknown')
  }

  /** The likeliest position of a change that the log does not explain. Undefined if the file differed from the start. */
  #causeOf(witness: Witness, first: number, suspects: readonly Suspect[]): number | undefined {
    const { position, version, fact } = this.entries[first]!
    if (version === undefined) return undefined
    if (fact?.kind === 'unexplained') return position
    const isDated = witness.kind === 'version' && witness.isLasting && this.entries.at(-1)!.position < witness.position
    if (isDated && this.#broken === undefined) return witness.position
    const name = this.#evidence.path.split('/').at(-1)!
    const naming = suspects.findLast(({ text }) => text.includes(name))
    // What an agent finds when it first looks at a file is more often the person's uncommitted work than a command's.
    const isPersons = first === 0 && (this.#evidence.isDirty || witness.kind === 'copy' || suspects.length === 0)
    return naming?.position ?? (isPersons ? undefined : (suspects.at(-1)?.position ?? position))
  }
}

/** `facts` and `suspects` are in the order of their positions. */
export function timelineOf(evidence: FileEvidence, suspects: readonly Suspect[]): Entry[] {
  const timeline = new Timeline(evidence, suspects)
  for (const fact of evidence.facts) timeline.add(fact)
  return timeline.entries
}

// Codex's patch format, which opencode also takes. A hunk has no line numbers, and is found by its lines.

export interface Hunk {
  /** The text after each `@@`: a line somewhere above the change. */
  anchors: string[]
  before: string[]
  after: string[]
  isAtEnd: boolean
}

export interface PatchedFile {
  operation: 'Add' | 'Update' | 'Delete'
  path: string
  movedTo?: string
  hunks: Hunk[]
}

const isEmpty = ({ before, after }: Hunk): boolean => before.length + after.length === 0

function addLine(hunks: Hunk[], line: string): void {
  const last = hunks.at(-1)
  if (!last || (line.startsWith('@@') && !isEmpty(last)))
    hunks.push({ anchors: [], before: [], after: [], isAtEnd: false })
  const hunk = hunks.at(-1)!
  if (line.startsWith('@@')) hunk.anchors.push(...(line.slice(3) ? [line.slice(3)] : []))
  else if (line.trim() === '*** End of File') hunk.isAtEnd = true
  else {
    if (line[0] !== '+') hunk.before.push(line.slice(1))
    if (line[0] !== '-') hunk.after.push(line.slice(1))
  }
}

export function readPatch(patch: string): PatchedFile[] {
  const files: PatchedFile[] = []
  let file: PatchedFile | undefined
  for (const line of patch.split(/\r?\n/)) {
    const [, operation, path = ''] = /^\*\*\* (?:(Add|Update|Delete) File|Move to): (.+)/.exec(line) ?? []
    if (operation) files.push((file = { operation: operation as 'Add', path: path.trim(), hunks: [] }))
    else if (line.trim() === '*** End Patch') file = undefined
    else if (file && path) file.movedTo = path.trim()
    else if (file && (line !== '' || file.operation === 'Update')) addLine(file.hunks, line)
  }
  return files
}

/** The files that a patch adds, changes, deletes or moves something to. */
export function filesOfPatch(patch: string): string[] {
  return readPatch(patch).flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path]))
}

/** Codex looks for the exact lines first, and then lets the white space at their ends differ. */
const LOOSENINGS = [(line: string) => line, (line: string) => line.trimEnd(), (line: string) => line.trim()]

function indexOfLines(lines: readonly string[], wanted: readonly string[], from: number): number {
  for (const loosen of LOOSENINGS) {
    for (let at = Math.max(from, 0); at + wanted.length <= lines.length; at++)
      if (wanted.every((line, offset) => loosen(line) === loosen(lines[at + offset]!))) return at
  }
  return -1
}

const withoutLastBlank = (lines: string[]): string[] => (lines.at(-1) === '' ? lines.slice(0, -1) : lines)

/** Undefined if a hunk's lines are not in the text. As in Codex, the result always ends with a newline. */
export function applyHunks(text: string, hunks: readonly Hunk[]): string | undefined {
  const lines = withoutLastBlank(text.split('\n'))
  const [parts, appended]: [string[][], string[][]] = [[], []]
  let [copied, from] = [0, 0]
  for (const hunk of hunks) {
    for (const anchor of hunk.anchors) {
      from = indexOfLines(lines, [anchor], from) + 1
      if (from === 0) return undefined
    }
    if (hunk.before.length === 0) {
      appended.push(hunk.after)
      continue
    }
    const find = (wanted: string[]): number =>
      indexOfLines(lines, wanted, hunk.isAtEnd ? Math.max(lines.length - wanted.length, from) : from)
    // A blank line at a hunk's end may only separate it from the next.
    const { before, after } =
      find(hunk.before) >= 0 ? hunk : { before: withoutLastBlank(hunk.before), after: withoutLastBlank(hunk.after) }
    const at = find(before)
    if (at < 0) return undefined
    parts.push(lines.slice(copied, at), after)
    copied = from = at + before.length
  }
  const result = [...parts, lines.slice(copied), ...appended].flat()
  return result.map((line) => `${line}\n`).join('')
}

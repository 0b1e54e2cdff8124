// Sorts the files in a search or a listing, whose order comes from threads, the file system or the locale.
// The hits within one file keep their order, and so does every line that names no file.
import type { Call } from './call.ts'
import type { Findings } from './findings.ts'
import { DU_START, ROW_START } from './listings.ts'

/** The lines about one file, and the separators that follow them. */
interface Block {
  path: string
  lines: string[]
  separators: string[]
}

const MAX_PATH = 1024

/** A hit that stands under its file's name, as ripgrep prints it to a terminal and opencode to the model. */
const HIT_UNDER_HEADING = /^(?: {2}Line )?\d+[:-]/

function looksLikePath(text: string, call: Call): boolean {
  if (text === '' || /^\d+$/.test(text)) return false
  return !/\s/.test(text) || (call.onlyFinds && /^\S/.test(text) && /\/|\.\w{1,9}$/.test(text))
}

function pathOf(line: string, call: Call): string | undefined {
  const start = ROW_START.exec(line) ?? (call.has('du') ? DU_START.exec(line) : null)
  if (start) return line.slice(start[0].length)
  const colon = line.indexOf(':')
  if (colon >= 0 && !call.searches) return undefined
  const path = colon < 0 ? line : line.slice(0, colon)
  return looksLikePath(path, call) ? path : undefined
}

/** A line of context starts with `PATH-`, and a path may hold a hyphen too. The hits tell which paths there are. */
function pathOfContext(line: string, paths: ReadonlySet<string | undefined>): string | undefined {
  return [...line.slice(0, MAX_PATH).matchAll(/-/g)]
    .map(({ index }) => line.slice(0, index))
    .find((path) => paths.has(path))
}

function sortedRun(blocks: Block[], kind: string, findings: Findings): string[] {
  for (const { path } of blocks) findings.addPosition(kind, path)
  const sorted = blocks.toSorted((a, b) => Number(a.path > b.path) - Number(a.path < b.path))
  return sorted.flatMap(({ lines }, index) => [...lines, ...blocks[index]!.separators])
}

/** `ls -R` prints a paragraph for each directory, in the order of the locale. */
function withSortedDirectories(lines: string[], kind: string, findings: Findings): string[] {
  const paragraphs = lines.join('\n').split('\n\n')
  const blocks = paragraphs.map((paragraph) => paragraph.split('\n'))
  if (!blocks.every(([heading]) => heading!.endsWith(':'))) return lines
  const directories = blocks.map((block) => ({ path: block[0]!.slice(0, -1), lines: block, separators: [''] }))
  return sortedRun(directories, kind, findings).slice(0, -1)
}

export function inOrder(lines: string[], call: Call, findings: Findings): string[] {
  if (!call.searches && !call.lists) return lines
  const kind =
    call.searches || call.has('find', 'fd', 'fdfind') ? "the order of a search's lines" : 'the order of a listing'
  const hasContext = call.searches && lines.includes('--')
  const hitPaths = new Set(
    hasContext ? lines.filter((line) => line.includes(':')).map((line) => pathOf(line, call)) : [],
  )
  const parts: string[][] = []
  let run: Block[] = []
  const endRun = (): void => {
    parts.push(sortedRun(run, kind, findings))
    run = []
  }
  for (const [index, line] of lines.entries()) {
    // Rows and bare names come from two commands.
    if (ROW_START.test(line) !== ROW_START.test(lines[index - 1] ?? '')) endRun()
    const last = run.at(-1)
    if (last && call.searches && (line === '' || line === '--')) {
      last.separators.push(line)
      continue
    }
    const path = (hasContext ? pathOfContext(line, hitPaths) : undefined) ?? pathOf(line, call)
    const isUnderHeading = call.searches && path === undefined && HIT_UNDER_HEADING.test(line)
    if (last && (path === last.path || isUnderHeading)) {
      for (const separator of last.separators.splice(0)) last.lines.push(separator)
      last.lines.push(line)
    } else if (path === undefined) {
      endRun()
      parts.push([line])
    } else run.push({ path, lines: [line], separators: [] })
  }
  endRun()
  const sorted = parts.flat()
  return call.has('ls') && call.onlyFinds ? withSortedDirectories(sorted, kind, findings) : sorted
}

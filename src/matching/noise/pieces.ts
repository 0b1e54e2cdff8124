// Applies the patterns of noise to an output, line by line.
import type { Call } from './call.ts'
import type { Findings } from './findings.ts'
import { PATTERNS } from './patterns.ts'
import type { Pattern } from './patterns.ts'

const COLOURS = /\u001b\[[\d;]{0,20}m/g

/** The values in a failed assertion, and in a search's hit, are what the step is about. */
const ASSERTION_OR_HIT = /^\s*[-+E>] |^[^\s:]+[./][a-z]+:\d+:|\b(?:expected|actual|received|got|want)\b|assert|[!=]=/i

/** Returns the line without its noise, or undefined if it was nothing else. */
function withoutPiecesInLine(line: string, patterns: Pattern[], findings: Findings): string | undefined {
  const ending = line.endsWith('\r') ? '\r' : ''
  const plain = line.slice(0, line.length - ending.length).replace(COLOURS, '')
  let text = plain
  for (const { kind, line: context, piece, label = '', isLoose } of patterns) {
    if (context && !context.test(text)) continue
    if (isLoose && ASSERTION_OR_HIT.test(text)) continue
    if (!piece) {
      findings.addPiece(kind, text)
      return undefined
    }
    text = text.replace(piece, (found) => {
      findings.addPiece(kind, found)
      return label
    })
  }
  if (text === '' && plain !== '') return undefined
  // A program may colour a duration by its size, so a line with noise loses its colours.
  return text === plain ? line : text + ending
}

export function withoutPieces(lines: string[], call: Call, findings: Findings): string[] {
  const patterns = PATTERNS.filter(({ appliesTo }) => appliesTo(call))
  let isInHunk = false
  return lines.flatMap((line) => {
    isInHunk = line.startsWith('@@ ') || (isInHunk && /^[-+ \\]/.test(line))
    if (isInHunk) return line
    // A package manager sets off with empty lines the parts that it prints only at times.
    if (call.installs && !call.showsFiles && line === '') return []
    return withoutPiecesInLine(line, patterns, findings) ?? []
  })
}

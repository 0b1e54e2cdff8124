// Takes out curl's progress meter. curl writes it to stderr a character at a time, and most agents read stdout and
// stderr from two pipes, so the response may land anywhere in it. That is why this does not work line by line.
import type { Findings } from './findings.ts'

const raw = String.raw

const HEADER = raw` {2}% Total {4}% Received % Xferd [A-Za-z ]{1,60}\r?\n {1,40}Dload [A-Za-z ]{1,60}\r?\n`
const ROW = raw` {0,2}\d{1,3}(?: {1,7}[\d.]{1,6}[kMGT]?){7}(?: {1,2}[-\d]{1,2}:[-\d]{2}:[-\d]{2}){3} [ \d.kMGT]{5}`

const WHOLE_PARTS = new RegExp(raw`${HEADER}|\r${ROW}(?:\r?\n)?`, 'g')
const ONE_PART = new RegExp(raw`^(?:${HEADER}|\r${ROW})$`)
const PART_LENGTHS = [158, 79]
/** Claude Code takes out the carriage return that starts each row. */
const BARE_ROWS = new RegExp(raw`${ROW}\n?`, 'g')

/** The two halves of a part of the meter that stand around the response, if there is such a part. */
function halvesAround(text: string): [string, string] | undefined {
  const halves = PART_LENGTHS.filter((length) => length < text.length).flatMap((length) =>
    Array.from({ length: length - 1 }, (_, count): [string, string] => [
      text.slice(0, count + 1),
      text.slice(count + 1 - length),
    ]),
  )
  return halves.find((pair) => ONE_PART.test(pair.join('')))
}

export function withoutCurlMeter(output: string, findings: Findings): string {
  const drop = (piece: string): string => {
    findings.addPiece('transfer meters', piece)
    return ''
  }
  const text = output.replace(WHOLE_PARTS, drop)
  // The line break that ends the meter may come after the response, whether or not a part was split.
  const [rest = text] = [text, text.replace(/\n$/, '')].flatMap((candidate) => {
    const halves = halvesAround(candidate)
    if (!halves) return []
    drop(halves.join(''))
    return candidate.slice(halves[0].length, -halves[1].length)
  })
  const response = rest.replace(BARE_ROWS, drop)
  return response === output ? output : response.trimEnd()
}

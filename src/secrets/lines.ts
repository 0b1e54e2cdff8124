// The lines around a place in a text. Each look goes a fixed way at most, so a long line costs no more than short ones.

const REACH = 300

/** What a tool puts before a line of a file: its number, its path as grep gives it, or a diff's mark. */
export const MARGIN = String.raw`(?:\ufeff| {0,8}\d{1,7}(?:[\t→]|[:|] ?|-(?=\D))|[\w./@~-]{1,200}[:-]\d{1,7}[:-]|[\w~-]{0,60}[./][\w./-]{1,200}:(?! \S|\d)|[+-](?!-\w))`
const LEADING_MARGIN = new RegExp(`^${MARGIN}`)

/** In a call's arguments or an `echo`, a file's first line starts after a quote. */
const STRING_START = /^.*(?:"(?!password|name|key)\w+": ?"|\b(?:echo|printf) (?:-\w+ )?["'])/

function withoutMargin(line: string): string {
  return line.replace(LEADING_MARGIN, '')
}

/** The line's own text up to `at`. */
export function lineBefore(text: string, at: number): string {
  const near = text.slice(Math.max(at - REACH, 0), at)
  return withoutMargin(near.slice(near.lastIndexOf('\n') + 1).replace(STRING_START, ''))
}

/** The rest of the line. In a call's arguments, a file's last line ends with the string that holds it. */
export function lineAfter(text: string, at: number, reach = REACH): string {
  const near = text.slice(at, at + reach)
  const end = near.search(/[\r\n]|"(?:,"\w+":|\}$)/)
  return end < 0 ? near : near.slice(0, end)
}

/** What follows the last space or line break. */
export function lastWord(text: string): string {
  let start = text.length
  while (start > 0 && text.charCodeAt(start - 1) > 0x20) start--
  return text.slice(start)
}

export interface Line {
  text: string
  start: number
}

/** The lines after the one that holds `at`, without their margins. A line of more than `reach` characters is the last. */
export function* linesAfter(text: string, at: number, reach = 4096): Generator<Line> {
  for (let start = at; ;) {
    const lineBreak = text.slice(start, start + reach).indexOf('\n')
    if (lineBreak < 0) return
    start += lineBreak + 1
    const whole = lineAfter(text, start, reach)
    const own = withoutMargin(whole)
    yield { text: own, start: start + whole.length - own.length }
  }
}

/** The line that holds `at`, and up to three on each side. */
export function linesAround(text: string, at: number): string[] {
  const above = text
    .slice(Math.max(at - REACH, 0), at)
    .split('\n')
    .slice(-4, -1)
  const below = text
    .slice(at, at + REACH)
    .split('\n')
    .slice(1, 4)
  return [
    ...above.map((line) => withoutMargin(line.replace(STRING_START, ''))),
    lineBefore(text, at) + lineAfter(text, at),
    ...below.map((line) => withoutMargin(lineAfter(line, 0))),
  ].map((line) => line.trim())
}

const CODE =
  /^(?:const|let|var|def|class|function|func|fn|return|import|from|if|elif|for|while|interface|type|public|private|await|async|raise|throw) [^=:]|^(?:self|this)\.|^(?:try|else):$|^[)}\]]|[{(;]$|\w\(.*\)[,:]?$|\) ?(?:=>|\{)|^\w+\??: [\w.]+,$/

/** In code, a word without quotes is a variable or a type. In a file of settings it is data. */
export function standsInCode(text: string, at: number): boolean {
  return linesAround(text, at).some((line) => CODE.test(line))
}

/** A documentation comment shows how to call the code, with values that are made up. */
export function standsInDocComment(text: string, at: number): boolean {
  const starred = linesAround(text, at).filter((line) => /^\*(?: |\/|$)|^\/\*\*/.test(line))
  if (starred.length < 3) return false
  const near = text.slice(Math.max(at - 10 * REACH, 0), at)
  return near.lastIndexOf('/**') > near.lastIndexOf('*/')
}

// Tells from the bytes of a segment or a row that a pattern cannot match their text, so that they need not be parsed.

/** JSON has these as they are, at any depth. No text that a search puts together has a word of its own. */
const WORD = /\w+/g

/** A model may spell any of them as an escape in its arguments. */
const ESCAPED_WORD = /\\u00[3-7]/

/** Takes out all of a pattern that need not match as it stands: escapes, classes, groups, and what may be left out. */
function plainParts(source: string): string {
  let rest = source.replace(/\\(?:[ux][\da-fA-F]+|c.|k<\w*>|\d+|[^])|\[(?:\\[^]|[^\]\\])*\]/g, ' ')
  for (let before = ''; before !== rest;) [before, rest] = [rest, rest.replace(/\([^()]*\)/g, ' ')]
  return rest.replace(/[^|]?(?:[?*]|\{[\d,]*\})/g, ' ')
}

/** False only if no text in these bytes can match. */
export function sieveFor({ source, ignoreCase }: RegExp): (bytes: Buffer) => boolean {
  const longestIn = (branch: string): string | undefined =>
    branch.match(WORD)?.toSorted((a, b) => b.length - a.length)[0]
  const words = plainParts(source).split('|').map(longestIn)
  if (words.includes(undefined)) return () => true
  const anyCase = new RegExp(words.join('|'), 'i')
  // A search of bytes is twice as quick as making a text of them.
  return (bytes) =>
    (ignoreCase ? anyCase.test(bytes.toString('latin1')) : words.some((word) => bytes.includes(word!))) ||
    (bytes.includes('u00') && ESCAPED_WORD.test(bytes.toString('latin1')))
}

// What a value looks like: random, or something that people write in place of a secret.

/** The words of a name in any case style, in lower case. */
export function wordsOf(name: string): string[] {
  return (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g) ?? []).map((word) => word.toLowerCase())
}

/** For each letter from a to z, the letters that often follow it in English. Two in five of all pairs are here. */
const FOLLOWERS =
  `bcdfgiklmnprstuvwxy aeijlorsuy acehiklortuy adegiloprsuy abcdfgilmnpqrstvwxy aefilortu aeghilnorsu aeimortu
  abcdefglmnoprstvxz aeosu aeis adefilostuy abeimopsu acdefgiklnopstuvy abcdfgiklmnoprstuvwx aehiloprstu u
  acdegikmnoprstuvy acehiklopstuwy acehiloprstuy abceilmnprst aeio aehinor acept elmnops aeio`.split(/\s+/)

const SHORT_WORD = /^(?:a[nst]|b[ey]|do|i[dfnst]|no|o[fknr]|to|up)$/

/** A long word may be two, and have a rare pair where they meet. */
function isWord(word: string): boolean {
  if (SHORT_WORD.test(word)) return true
  const rare = word
    .slice(1)
    .split('')
    .filter((letter, at) => !FOLLOWERS[word.charCodeAt(at) - 97]?.includes(letter))
  return word.length >= 3 && /[aeiouy]/.test(word) && rare.length <= (word.length - 1) / 6
}

/** `SecretBytes`, `tls-cert-2024-01`, `Ctrl+Shift+F5`: parts that are each a word or a number, whatever their letters. */
const NAME_OF_PARTS = /^[a-z]*(?:[A-Z][a-z]{3,})+$|^[A-Za-z][a-z]+(?:[-_./+](?:[A-Za-z][a-z]*\d{0,2}|\d+)){2,}$/

/** The opposite of an identifier, a path or a phrase, which are mostly words. */
export function looksRandom(value: string): boolean {
  const words = wordsOf(value)
  const numbers = words.filter((word) => /\d/.test(word))
  if (/\s/.test(value) || numbers.length === words.length) return false
  if (NAME_OF_PARTS.test(value)) return false
  const length = (list: string[]): number => list.join('').length
  return numbers.length >= 4 || length(words.filter(isWord)) < 0.6 * length(words)
}

/** A password generator also makes values that start like a variable or a call. */
export function looksGenerated(value: string): boolean {
  return value.length >= 12 && /[a-z]/.test(value) && /[A-Z]/.test(value) && looksRandom(value)
}

/** A variable, or a blank to fill in. */
const BLANK =
  /^\$(?:[A-Za-z_][\w.:]*|\d)$|^\$\(|[$#%]\{|\{\{|^\{[\w.]*\}$|^<.*>$|^\[|^%\w+%?$|^%\(\w+\)s$|^@[\w.]+@$|^__\w+__$/

const TELLTALE =
  /\$\{[A-Za-z_]{2}|\.\.\.|…|\*\*\*|xxxx|^abcdef[a-z]*$|•|example|placeholder|change.?(?:me|this|it)|replace|redacted|dummy|(?:^|[^a-z])(?:your|fake|mock(?!ing)|sample|(?:generate|insert|paste|put|fill|set)[ _-][a-z]{2})/i

/** A value that is made of these alone is nobody's secret. */
const FILLERS = new Set(
  `a abc access admin an anthropic api app asdf auth bar client db default demo dev empty fail failed failure false foo goes guest here invalid is key
  local minio my mysql needed new nil no none not null old ollama openai optional pass passwd password postgres pw pwd qwer qwerty
  real redis replay required root secret secure sk some str string strong success super test testing the todo token true undefined unset
  unused user username valid value wrong 1 2 12 123 1234 12345 123456 12345678`.split(/\s+/),
)
const ONLY_FILLERS = new RegExp(`^(?:${[...FILLERS].filter((word) => word.length > 1).join('|')}){1,5}$`)

export function isStandIn(value: string): boolean {
  const plain = /^[\w .:/-]*$/.test(value)
  const isFiller = (word: string): boolean => FILLERS.has(word) || ONLY_FILLERS.test(word)
  return (
    (BLANK.test(value) && !looksGenerated(value)) ||
    TELLTALE.test(value) ||
    new Set(value).size < 3 ||
    (plain && wordsOf(value).every(isFiller))
  )
}

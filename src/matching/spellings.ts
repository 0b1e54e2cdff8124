// Lists the ways in which agents write their directories and the date, and finds those spellings in text.
import { literal, escaped } from '../model/inert.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import { PLACEHOLDER } from '../secrets/secret.ts'

/** The kinds of value that are translated. If one value belongs to two kinds, the earlier kind wins. */
export const KINDS = {
  cwd: 'the working directory',
  repository: 'the repository',
  agentDir: "the agent's own directory",
  configDir: "the agent's folder",
  home: 'the home directory',
  tmp: 'the temporary directory',
  agentTmp: "the agent's temporary directory",
  date: 'the date',
}

export type Kind = keyof typeof KINDS

export type EnvironmentValues = Pick<RecordedEnvironment, Kind>

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1)

/** The ways to escape a value. A tool's arguments are JSON text, and some models escape more than they must. */
export const ESCAPES = {
  none: (text: string) => text,
  json: inJson,
  ascii: (text: string) => inJson(text).replace(/[^\0-~]/g, escaped),
  slashes: (text: string) => inJson(text).replaceAll('/', '\\/'),
}

export interface Spelling {
  kind: Kind
  /** The notation of the value. A recorded value is translated to the current value in the same notation. */
  form: string
  /** How the notation is escaped. */
  escape: keyof typeof ESCAPES
  text: string
  /** The label that replaces the text in a comparison and in a fixture's text. */
  label: string
  pattern: string
}

/**
 * A word may start after these sequences although they end in a letter or a digit: a JSON escape, a URL escape and a
 * colour code.
 */
const SEPARATORS = String.raw`\\[nrt]|%[0-9A-F]{2}|\[[\d;]*m`

/**
 * Builds a pattern for `text` between boundaries. The literal precedes the lookbehind, so that the search can skip
 * ahead to the literal.
 */
function bounded(text: string, before: string, after: string): string {
  return `${literal(text)}(?<=(?:^|${SEPARATORS}|${before})${literal(text)})(?!${after})`
}

export function wordPattern(word: string): string {
  return bounded(word, '[^A-Za-z0-9]', '[A-Za-z0-9]')
}

/**
 * Builds a pattern for a path that is neither the end of a longer path nor the start of a longer name. `-I/a/b`,
 * `@/a/b` and `file:///a/b` match, and the tag `</root>` does not.
 */
function pathPattern(path: string): string {
  const mayBeTag = path.lastIndexOf('/') === 0
  return bounded(path, String.raw`[^\w.~/})*@${mayBeTag ? '<' : ''}]|://|\s-[A-Za-z]|\s@`, String.raw`[\w-]|\.\w`)
}

/**
 * Converts a path as Claude Code does to name a project's folders. A placeholder is kept, since a redacted log has it
 * in both spellings.
 */
function slug(path: string): string {
  return path.replace(new RegExp(`${PLACEHOLDER.source}|[^A-Za-z0-9]`, 'g'), (found) =>
    found.length > 1 ? found : '-',
  )
}

/** Returns the notations of a path. A path outside the home directory is written in full in every notation. */
function pathForms(path: string, home: string): Record<string, string> {
  const from = (name: string): string => (path.startsWith(`${home}/`) ? name + path.slice(home.length) : path)
  const shell = path.replace(/[ '"()&;$]/g, '\\$&')
  return {
    plain: path,
    url: encodeURI(path.toWellFormed()),
    shell,
    tilde: from('~'),
    variable: from('$HOME'),
    braces: from('${HOME}'),
  }
}

function pathSpellings(kind: Kind, path: string, home: string): Spelling[] {
  const escapes = Object.keys(ESCAPES) as Spelling['escape'][]
  const whole = Object.entries(pathForms(path, home)).flatMap(([form, bare]) =>
    escapes.map((escape) => ({
      kind,
      form,
      escape,
      text: ESCAPES[escape](bare),
      label: kind,
      pattern: pathPattern(ESCAPES[escape](bare)),
    })),
  )
  if (kind !== 'cwd' && kind !== 'repository') return whole
  const text = slug(path)
  const pattern = bounded(text, String.raw`[/\\]`, String.raw`[\w-]`)
  return [...whole, { kind, form: 'slug', escape: 'none', text, label: `${kind} as a name`, pattern }]
}

const MONTHS = 'January February March April May June July August September October November December'.split(' ')
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ')

function dateSpellings(date: string): Spelling[] {
  // The date may be invalid, because a user's pattern may have redacted it.
  if (!/^\d{4}-\d\d-\d\d$/.test(date) || Number.isNaN(Date.parse(date))) return []
  const [year, mm, dd] = date.split('-')
  const day = Number(dd)
  const month = MONTHS[Number(mm) - 1]!
  const weekday = WEEKDAYS[new Date(date).getUTCDay()]!
  const forms = {
    date,
    'Y/M/D': `${year}/${mm}/${dd}`,
    'M/D/Y': `${Number(mm)}/${day}/${year}`,
    'Day Mon D Y': `${weekday.slice(0, 3)} ${month.slice(0, 3)} ${dd} ${year}`,
    'Weekday, Month D, Y': `${weekday}, ${month} ${day}, ${year}`,
    'Month D, Y': `${month} ${day}, ${year}`,
    'D Month Y': `${day} ${month} ${year}`,
  }
  return Object.entries(forms).map(([form, text]) => ({
    kind: 'date',
    escape: 'none',
    form,
    text,
    label: form === 'date' ? form : `date as ${form}`,
    // The boundaries differ, because a model's name may end in a date and a time may follow a date.
    pattern: bounded(text, String.raw`[^\w-]`, String.raw`\d`),
  }))
}

export function spellingsOf(environment: EnvironmentValues): Spelling[] {
  return (Object.keys(KINDS) as Kind[]).flatMap((kind) => {
    const value = environment[kind]?.replace(/[/\\]+$/, '')
    if (!value) return []
    return kind === 'date' ? dateSpellings(value) : pathSpellings(kind, value, environment.home)
  })
}

/** Builds a pattern that finds any of the spellings. If one spelling starts with another, the longer spelling wins. */
export function anyOf(spellings: readonly Spelling[], others: string[] = []): RegExp {
  const patterns = spellings.toSorted((a, b) => b.text.length - a.text.length).map(({ pattern }) => pattern)
  return new RegExp([...new Set(patterns), ...others].join('|') || '(?!)', 'g')
}

/**
 * Maps each spelling's text to its label. Two values that are spelt alike in any of the environments cannot be told
 * apart, so they share a label.
 */
export function labelsOf(spellings: readonly Spelling[]): Map<string, string> {
  const order = Object.keys(KINDS)
  const labels = new Map<string, string>()
  const merged = new Map<string, string>()
  const final = (label: string): string => (merged.has(label) ? final(merged.get(label)!) : label)
  for (const { text, label } of spellings.toSorted((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind))) {
    const first = labels.get(text) ?? label
    labels.set(text, first)
    if (final(first) !== final(label)) merged.set(final(label), final(first))
  }
  return new Map([...labels].map(([text, label]) => [text, `⟨${final(label)}⟩`]))
}

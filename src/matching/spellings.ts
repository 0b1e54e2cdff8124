// The ways in which agents write their surroundings, and finding those in a text.
import { literal, escaped } from '../model/inert.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import { PLACEHOLDER } from '../secrets/secret.ts'

/** Where one value is two of these, the first counts. */
export const KINDS = {
  cwd: 'the working directory',
  repository: 'the repository',
  agentDir: "the agent's own directory",
  home: 'the home directory',
  tmp: 'the temporary directory',
  date: 'the date',
}

export type Kind = keyof typeof KINDS

export type Setting = Pick<RecordedEnvironment, Kind>

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1)

/** A tool's arguments are JSON text, and some models escape more than they must. */
export const ESCAPES = {
  none: (text: string) => text,
  json: inJson,
  ascii: (text: string) => inJson(text).replace(/[^\0-~]/g, escaped),
  slashes: (text: string) => inJson(text).replaceAll('/', '\\/'),
}

export interface Spelling {
  kind: Kind
  /** How it is written. A recorded value becomes the present one of the same form. */
  form: string
  /** How that is escaped. */
  escape: keyof typeof ESCAPES
  text: string
  /** What it stands for in a comparison, and in a fixture's text. */
  label: string
  pattern: string
}

/** These end in a letter or a digit, and yet a word may start after them: an escape in JSON or a URL, and a colour code. */
const SEPARATORS = String.raw`\\[nrt]|%[0-9A-F]{2}|\[[\d;]*m`

/** The text comes first, so that the search can skip ahead to it. */
function bounded(text: string, before: string, after: string): string {
  return `${literal(text)}(?<=(?:^|${SEPARATORS}|${before})${literal(text)})(?!${after})`
}

export function wordPattern(word: string): string {
  return bounded(word, '[^A-Za-z0-9]', '[A-Za-z0-9]')
}

/** Not the end of a longer path, nor the start of a longer name. `-I/a/b`, `@/a/b` and `file:///a/b` do name it, and `</root>` does not. */
function pathPattern(path: string): string {
  const mayBeTag = path.lastIndexOf('/') === 0
  return bounded(path, String.raw`[^\w.~/})*@${mayBeTag ? '<' : ''}]|://|\s-[A-Za-z]|\s@`, String.raw`[\w-]|\.\w`)
}

/** As Claude Code names a project's folders. A placeholder stays, since a redacted log has it in both spellings. */
function slug(path: string): string {
  return path.replace(new RegExp(`${PLACEHOLDER.source}|[^A-Za-z0-9]`, 'g'), (found) =>
    found.length > 1 ? found : '-',
  )
}

/** A path that is not under the home directory has only its whole form. */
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
  // A user's pattern may have redacted it.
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
    // A model's name may end in a date, and a time may follow one.
    pattern: bounded(text, String.raw`[^\w-]`, String.raw`\d`),
  }))
}

export function spellingsOf(setting: Setting): Spelling[] {
  return (Object.keys(KINDS) as Kind[]).flatMap((kind) => {
    const value = setting[kind]?.replace(/[/\\]+$/, '')
    if (!value) return []
    return kind === 'date' ? dateSpellings(value) : pathSpellings(kind, value, setting.home)
  })
}

/** Finds any of these texts. Where one starts with another, the longer counts. */
export function anyOf(spellings: readonly Spelling[], others: string[] = []): RegExp {
  const patterns = spellings.toSorted((a, b) => b.text.length - a.text.length).map(({ pattern }) => pattern)
  return new RegExp([...new Set(patterns), ...others].join('|') || '(?!)', 'g')
}

/** The label for each text. Two things that are spelt alike in any of these settings cannot be told apart, and share one. */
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

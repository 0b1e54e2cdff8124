// The noise that stands within a line, or is a whole line, as the common programs print it.
//
// A line may be megabytes long. So a pattern is anchored at the line's start or has only bounded repetitions.
import type { Call } from './call.ts'

export interface Pattern {
  /** The name of the kind of noise, for the report. */
  kind: string
  /** Whether the call can print this noise at all. */
  appliesTo: (call: Call) => boolean
  /** What a line must match, to be searched for the noise. */
  line?: RegExp
  /** The noise. Without this, the whole line is noise and is left out. */
  piece?: RegExp
  /** What stands in the place of the piece. It is empty for noise that a program prints only at times. */
  label?: string
  /** The pattern has no context of its own, so it might match a value that a test expected or received. */
  isLoose?: boolean
}

type Shape = Omit<Pattern, 'kind' | 'appliesTo'> & Partial<Pick<Pattern, 'appliesTo'>>

const raw = String.raw
const each = (source: string): RegExp => new RegExp(source, 'g')

const runsProgram = (call: Call): boolean => call.runsProgram
const onlyRunsPrograms = (call: Call): boolean => call.runsProgram && !call.showsFiles
const usesShell = (call: Call): boolean => call.commands.length > 0
const uses =
  (...names: string[]) =>
  (call: Call): boolean =>
    call.has(...names)

function patternsOf(kind: string, label: string, appliesTo: Pattern['appliesTo'], shapes: Shape[]): Pattern[] {
  return shapes.map((shape) => ({ kind, label, appliesTo, ...shape }))
}

const NUMBER = raw`\d{1,12}(?:\.\d{1,12})?`
const SPAN = raw`(?<![\w.])(?:\d{1,4}h ?)?(?:\d{1,4}m ?)?${NUMBER} ?(?:[nµum]?s|m|secs?|seconds?)\b`
const AFTER_IN = each(raw`(?<=\bin )${SPAN}(?: \(\d{1,3}:\d\d:\d\d\))?`)
const REST = /(?<=^ {0,9}[A-Za-z]{1,9}:?)[ \t].*/g

const DURATIONS = patternsOf('durations', '⟨duration⟩', runsProgram, [
  // node --test
  { line: /^\s*(?:[#ℹ] )?duration_ms:? /, piece: each(NUMBER) },
  { line: /^\s*[✔✖▶﹣⚠] /, piece: each(raw`(?<= \()\d{1,12}\.\d{1,12}ms(?=\)(?:$| # ))`) },
  // vitest lists a passing test under its file only if it was slow. jest and mocha time only the slow ones.
  { line: /^ {3,}✓ (?=.*\S {2}\d{3,9}ms$)/ },
  { line: /^\s*(?:[✔✖▶✓✕√×]|PASS|FAIL) /, piece: each(raw` \(${SPAN}\)$`), label: '' },
  { line: /^\s*[✓×❯↓] /, piece: /(?<! in) \d{1,9}ms$/g, label: '' },
  { line: /^ *(?:Duration {2}|Time: {2,})\d/, piece: REST, label: ' ⟨duration⟩' },
  { line: /^\s*\d+ passing \(/, piece: each(SPAN) },
  // pytest and unittest. pytest centres its last line, so the padding follows the duration's length.
  { line: /^=+ \d+ [a-z].* in \d/, piece: /^=+(?= )|(?<= )={1,500}$/g, label: '=' },
  {
    line: /^(?:=+ )?(?:\d+ (?:passed|failed|skipped|errors?|deselected|xfailed|warnings?)|no tests ran)\b/,
    piece: AFTER_IN,
  },
  { line: /^\d+\.\d\ds (?:call|setup|teardown) /, piece: each(`^${SPAN}`) },
  { line: /^Ran \d+ tests? in /, piece: AFTER_IN },
  // go test
  { line: /^(?:ok|FAIL) *\t/, piece: each(raw`(?<=\t)(?:${SPAN}|\(cached\))`) },
  { line: /^\s*--- (?:PASS|FAIL|SKIP): /, piece: each(raw`(?<=\()${SPAN}(?=\)$)`) },
  // cargo, package managers, bundlers and linters
  { line: /^(?:test result: |(?:added|removed|changed|audited) \d+ packages?\b|up to date\b)/, piece: AFTER_IN },
  {
    line: /^\W{0,9}(?:done|built|finished|compiled|completed|ready|checked|resolved|installed)\b/i,
    piece: AFTER_IN,
    isLoose: true,
  },
  // prettier --write
  { line: /^[\w./-]+ \d+ms(?: \(unchanged\))?$/, piece: /(?<= )\d{1,9}ms/g, appliesTo: onlyRunsPrograms },
  // `time` is a wrapper, so the call's commands do not show it. These are bash's, POSIX's, GNU's, BSD's and zsh's.
  {
    line: /^(?:real|user|sys)(?:\t\d+m\d+[.,]\d+s| \d+\.\d\d)$/,
    piece: REST,
    label: ' ⟨duration⟩',
    appliesTo: usesShell,
  },
  { piece: /^[\d.]+user [\d.]+system [\d:.]+elapsed .*|^\d+inputs\+\d+outputs .*/g, appliesTo: usesShell },
  { piece: /^ *[\d.]+ real +[\d.]+ user +[\d.]+ sys$/g, appliesTo: usesShell },
  { piece: each(raw`${NUMBER}s user ${NUMBER}s system \d{1,5}% cpu [\d:.]{1,12} total$`), appliesTo: usesShell },
])

const WEEKDAY = '(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)'
const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)'
/** Today's date may already stand as a label. */
export const DATE = raw`(?:⟨date[^⟩]{0,30}⟩|\d{4}[-/]\d\d[-/]\d\d)`
const CLOCK = raw`\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:\s[AP]M)?`
const OFFSET = raw`[+-]\d\d(?::?\d\d)?`
const ZONE = raw`(?:Z| ?${OFFSET}| (?:GMT|UTC)(?:${OFFSET})?(?: \([\w ]{1,50}\))?)`
const TIMESTAMP = [
  // ISO 8601, HTTP, JavaScript and web servers' logs
  raw`(?:${WEEKDAY},? )?(?:${DATE}|\d\d?[ /]${MONTH}[ /]\d{4}|${MONTH} \d\d \d{4})(?:T|:|,? )${CLOCK}${ZONE}?`,
  // git and `date`
  raw`${WEEKDAY} (?:${MONTH} {1,2}\d\d?| ?\d\d? ${MONTH}) ${CLOCK}(?: [A-Z]{2,5}| ${OFFSET})? \d{4}(?: ${OFFSET})?`,
].join('|')
const UNIT = '(?:second|minute|hour|day|week|month|year)s?'
const RELATIVE = raw`\b\d{1,4} ${UNIT}(?:, \d\d? ${UNIT})? ago\b`

const TIMES = patternsOf('clock times', '⟨time⟩', runsProgram, [
  {
    line: /^[*|\\/ ]*(?:Author|Commit)?Date: {1,7}\S/,
    piece: each(raw`(?<=Date: {1,7})(?:${TIMESTAMP}|${RELATIVE}|${DATE})$`),
    appliesTo: uses('git log', 'git show', 'git commit'),
  },
  { line: /^\S/, piece: each(`${TIMESTAMP}|${RELATIVE}|${DATE}`), appliesTo: (call) => call.formatsDates },
  {
    piece: each(raw`(?<=^[\^0-9a-f]{7,64} [^)]{1,300} )(?:${TIMESTAMP})(?= {1,9}\d{1,9}\))`),
    line: /^\^?[0-9a-f]{7,64} /,
    appliesTo: uses('git blame'),
  },
  { line: /^(?:---|\+\+\+) /, piece: each(raw`(?<=\t)(?:${TIMESTAMP})$`), appliesTo: uses('diff') },
  {
    line: /^(?:< | {2})?(?:date|last-modified|expires): /i,
    piece: each(TIMESTAMP),
    appliesTo: uses('curl', 'wget', 'http'),
  },
  { line: /^ *Start at {2}/, piece: each(CLOCK) },
  // npm names the log of a failed command after the time.
  { line: /^npm (?:error|ERR!) /, piece: each(raw`${DATE}T\d\d_\d\d_\d\d_\d{3}Z`) },
  { piece: each(raw`^(?:${TIMESTAMP}|${CLOCK}|\d{10}(?:\d{3}|\d{9})?)$`), appliesTo: uses('date') },
  { piece: each(raw`${TIMESTAMP}|(?<=^\[?)${CLOCK}`), appliesTo: onlyRunsPrograms, isLoose: true },
  {
    piece: each(TIMESTAMP),
    appliesTo: (call) => call.has('stat', 'find') && !call.showsFiles && !call.runsProgram,
    line: /^(?![-dl][-r][-w]|Access: |Modify: |Change: | Birth: )/,
  },
])

const PROCESS_IDS = patternsOf('process ids', '⟨pid⟩', runsProgram, [
  // An agent's own tool may be reading the output of a background command.
  {
    piece: /(?<=[([]pid[:=]? ?)\d{1,7}(?=[)\]])/gi,
    appliesTo: (call) => call.runsProgram || (!usesShell(call) && !call.isSearch),
  },
  { piece: /(?<=\b(?:p?pid|process id)"?(?: |[:=] ?))\d{1,7}\b/gi, appliesTo: onlyRunsPrograms, isLoose: true },
  // Node's warnings, a shell's jobs, Rust's panics, and uvicorn
  { piece: /(?<=^\(node:|^\[\d\d?\] )\d{1,7}(?=\)|$)/g },
  {
    line: /^\S+: line \d+: /,
    piece: /(?<=\d:) {1,7}\d{1,7}(?= (?:Terminated|Killed|Aborted|Segmentation))/g,
    label: ' ⟨pid⟩',
  },
  { line: /^thread '/, piece: /(?<=' \()\d{1,9}(?=\) panicked)/g },
  { piece: /(?<= process \[)\d{1,7}(?=\]$)/g },
  { piece: /^\d{1,7}(?: \d{1,7})*$/g, appliesTo: (call) => call.printsPids },
  { piece: /^\d{1,7}(?= \S)/g, appliesTo: uses('pgrep') },
  { piece: /^ *\d{1,7}(?= +(?:\?|pts\/|tty))/g, appliesTo: uses('ps') },
])

const METERS = patternsOf('transfer meters', '', runsProgram, [
  { line: /^ *\d+K [. ]{50}/, appliesTo: uses('wget') },
  { piece: /(?<=\()[\d.,]{1,9} [KMG]?B\/s(?=\))/g, label: '⟨speed⟩', appliesTo: uses('wget') },
  {
    line: /^(?:remote: )?(?:(?:Enumerating|Counting|Compressing|Receiving|Writing|Unpacking) objects|Resolving deltas|Updating files): +\d/,
  },
  { line: /^ *[━╸╺]+ +[\d.]+\/[\d.]+ [kMG]?B/ },
])

/** A package manager's errors and its other warnings match none of these. */
const INSTALLS = patternsOf('what was already installed', '⟨installed⟩', (call) => call.installs, [
  // npm
  {
    piece:
      /^(?:up to date|(?:added|removed|changed) \d+ packages?(?:,? (?:and )?(?:removed|changed) \d+ packages?){0,2})(?:, and(?= audited)|,(?= audited))?/g,
  },
  { line: /^npm (?:warn deprecated|WARN deprecated|notice)\b/ },
  // pnpm, yarn and bun
  {
    line: /^(?:Already up[ -]to[ -]date|Lockfile is up to date|Progress: resolved \d|Packages: [+-]\d|\++$|(?:dev)?[dD]ependencies:$)/,
  },
  { line: /^(?:\[\d\/\d\] (?:Resolving|Fetching|Linking|Building) |success (?:Already up-to-date|Saved lockfile))/ },
  { line: /^ ?\+ [@\w./-]+(?: |@|==)\d+\.\d\S*(?: \(.*\))?$/ },
  // pip, uv, poetry and bundler
  {
    line: /^ *(?:Requirement already satisfied:|Collecting|Using cached|Downloading|Processing|Installing collected packages:|Successfully (?:installed|built|uninstalled)|Attempting uninstall:|Found existing installation:|Uninstalling|Created wheel for|Stored in directory:|Building wheels? for(?!.*error)) /,
  },
  { line: /^(?:Prepared|Installed|Audited|Checked) \d+ packages? in / },
  {
    line: /^(?: +[-•] Installing \S+ \(\S+\)$|Package operations: \d|No dependencies to install or update|(?:Using|Fetching|Installing) [\w-]+ \d\S*$)/,
  },
  // cargo and go. The hash in a test program's name depends on the compiler's version.
  { line: /^ +Running /, piece: /(?<=-)[0-9a-f]{16}(?=\)$)/g, label: '⟨hash⟩' },
  { line: /^(?: +(?:Compiling|Checking|Fresh|Downloaded|Updating|Locking|Blocking) |go: downloading )/ },
])

/** A stash is a commit that no ref keeps, so nothing else pairs its id. */
const STASHES = patternsOf("a dropped stash's id", '⟨stash⟩', uses('git stash'), [
  { line: /^Dropped (?:refs\/)?stash@\{\d+\} /, piece: /(?<=\()[0-9a-f]{40,64}(?=\)$)/g },
])

export const PATTERNS: readonly Pattern[] = [...METERS, ...INSTALLS, ...DURATIONS, ...TIMES, ...PROCESS_IDS, ...STASHES]

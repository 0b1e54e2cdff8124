// The readable text of a fixture. It is derived from the log, and is what a review of the fixture reads.
import { environmentIn } from '../agents/recorded.ts'
import { fingerprint, learnSecrets } from '../log/credentials.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { tryParseJson } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import { KnownSecrets } from '../secrets/known.ts'
import { Masker } from '../secrets/masker.ts'
import { isSpawnOf } from '../store/kinship.ts'
import type { Store } from '../store/store.ts'
import { Outliner, withChanges } from '../trajectory/outline.ts'
import { snapshotsOf } from '../workspace/history.ts'
import { loggedChanges } from '../workspace/logged-changes.ts'
import { SessionFiles } from '../workspace/session-files.ts'
import { accountAddresses } from './account.ts'
import { ConversationText, type Entry, type PackedEntry } from './conversation-text.ts'
import { fileEntries } from './files-text.ts'
import { overviewEntries } from './overview-text.ts'
import { consistsOf, type Passage, passageOf } from './passages.ts'
import { shortName, textLines, valueLines } from './text-lines.ts'
import { Timeless } from './timeless.ts'

/** The package's version. Another release may word the same log differently, so a text names its own. */
export const RELEASE = '0.2.0'

/** Raise this whenever the text of a log changes between two releases. A text that names none has layout 1. */
const LAYOUT = 2

const FIRST_LINE = /^Written by dsl (?<release>\d+\.\d+\.\d+\S*) from the log beside it\.(?: Layout (?<layout>\d+)\.)?/

/** The release that a text names, and whether that would write today's text. Undefined if it names none. */
export function writerOf(text: string): { release: string; isCurrent: boolean } | undefined {
  const { release, layout } = FIRST_LINE.exec(text)?.groups ?? {}
  return release === undefined ? undefined : { release, isCurrent: release === RELEASE && Number(layout) === LAYOUT }
}

const WITHHELD: Entry = { heading: 'the rest is withheld from git, since it may hold a credential', lines: [] }

/** A shorter entry is quicker to read again than to look up. */
const LEAST_REPEAT_CHARS = 120

/**
 * Unlike an export's, it goes by these logs alone: not by false alarms, nor by what is withheld on this machine.
 * So every clone derives the same text.
 */
function maskerOf(family: StoredSnapshot[]): Masker {
  const known = new KnownSecrets()
  for (const snapshot of family) learnSecrets(snapshot, known)
  return new Masker({ known, fingerprint })
}

interface Section {
  title: string
  entries: PackedEntry[]
}

/** What a subagent shares with its parent stands once, so that a change in it shows once. */
function* sectionParts(sections: Section[]): Generator<string | Passage> {
  /** Where each long entry first stood, by the hash of its body. */
  const shown = new Map<string, string>()
  for (const { title, entries } of sections) {
    yield `\n# ${title}\n`
    for (const { heading, body } of entries) {
      const first = shown.get(body.hash)
      if (!first && body.chars > LEAST_REPEAT_CHARS) shown.set(body.hash, `"${heading}" in ${title}`)
      yield `\n## ${heading}\n`
      yield first ? `as ${first}\n` : body
    }
  }
}

class FixtureText {
  readonly #masker: Masker
  readonly #timeless: Timeless
  /** The conversations that are still to be shown. */
  readonly #waiting: Set<StoredSnapshot>
  readonly #conversations: Section[] = []
  readonly #setUps: Section[] = []
  readonly #otherCalls: Entry[] = []
  readonly #counts = { Subagent: 0, 'Side call': 0 }
  readonly #keepsBytes: boolean

  constructor(family: StoredSnapshot[], keepsBytes: boolean) {
    this.#keepsBytes = keepsBytes
    this.#masker = maskerOf(family)
    this.#waiting = new Set(family)
    const events = family.flatMap((snapshot) => [
      ...snapshot.path(undefined, ({ type }) => type === 'recording/surroundings'),
    ])
    this.#timeless = new Timeless(
      events.flatMap((event) =>
        event.type === 'recording/surroundings' ? this.#masker.value(environmentIn(event)) : [],
      ),
    )
  }

  /** What a review needs most comes first, and what is long and seldom changes comes last. */
  render(files: SessionFiles): Passage[] {
    const family = [...this.#waiting]
    const main = family[0]!
    const outliner = new Outliner(main.failedResults())
    this.#conversation(main, 'Conversation', outliner)
    // The event that starts a linked session may be withheld, and an import may have none.
    for (const child of this.#waiting) this.#linked(child, child.header.meta.subagentOf?.side)
    const clean = (text: string, by?: 'agent' | 'model'): string => this.#timeless.text(this.#masker.text(text), by)
    const overview = overviewEntries(
      withChanges(outliner.rows, loggedChanges(files)),
      clean,
      files.runs.at(-1)?.run.cwd,
    )
    // Parallel calls end in any order.
    const key = ({ heading, lines }: Entry): string => [heading, ...lines].join('\n')
    const calls = this.#otherCalls.toSorted((a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b)))
    // The report that holds the address is left out of the text, since it differs from run to run.
    const addresses = accountAddresses(family).flatMap((address) => textLines(address))
    const address = { heading: `the account's e-mail address, which "dsl redact" takes out`, lines: addresses }
    const sections = [
      { title: 'Overview', entries: [...overview, ...(main.isWhole ? [] : [WITHHELD])].map(this.#pack) },
      { title: 'Files', entries: fileEntries(snapshotsOf(main), clean).map(this.#pack) },
      { title: 'Also in the log', entries: addresses.length > 0 ? [this.#pack(address)] : [] },
      ...this.#conversations,
      { title: 'Other calls', entries: calls.map(this.#pack) },
      ...this.#setUps,
    ]
    const parts = [
      `Written by dsl ${RELEASE} from the log beside it. Layout ${LAYOUT}. "dsl verify" checks that it is that log's text.\n`,
      ...sectionParts(sections.filter(({ entries }) => entries.length > 0)),
    ]
    return parts.map((part) => (typeof part === 'string' ? passageOf(part, this.#keepsBytes) : part))
  }

  readonly #pack = ({ heading, lines }: Entry): PackedEntry => {
    const body = lines.join('\n')
    return { heading, body: passageOf(body && `${body}\n`, this.#keepsBytes) }
  }

  #conversation(snapshot: StoredSnapshot, title: string, outliner?: Outliner): void {
    this.#waiting.delete(snapshot)
    const text = new ConversationText(this.#timeless, snapshot.failedResults(), this.#pack)
    for (const event of snapshot.path()) {
      if (event.type === 'http/exchange') this.#otherCall(event, snapshot)
      else if (event.type !== 'request/sent' && !event.ignorable) {
        const masked = { ...event, data: this.#masker.value(event.data) } as SessionEvent
        text.take(masked)
        outliner?.take(masked)
      }
    }
    const { entries, setUp } = text.finish()
    this.#conversations.push({ title, entries: [...entries, ...(snapshot.isWhole ? [] : [this.#pack(WITHHELD)])] })
    this.#setUps.push({ title: outliner ? 'Set-up' : `Set-up of ${title}`, entries: setUp })
    // Which of two subagents starts first is chance, and which of their calls the model made first is not.
    const { subagents, sideCalls } = snapshot.trajectory()
    const spawns = [...subagents.toSorted((a, b) => text.placeOf(a.callId) - text.placeOf(b.callId)), ...sideCalls]
    for (const spawn of spawns) {
      const child = [...this.#waiting].find((one) => isSpawnOf(spawn, one))
      if (child) this.#linked(child, spawn.side)
    }
  }

  #linked(child: StoredSnapshot, isSideCall: boolean | undefined): void {
    const kind = isSideCall ? 'Side call' : 'Subagent'
    this.#conversation(child, `${kind} ${++this.#counts[kind]}`)
  }

  #otherCall(
    { data: { method, host = '', path, status, request } }: SessionEvent<'http/exchange'>,
    snapshot: StoredSnapshot,
  ): void {
    const body = !isBlobRef(request)
      ? undefined
      : this.#masker.value(tryParseJson(snapshot.blob(request).toString()), { freeForm: true })
    const heading = `${shortName(method)} ${shortName(this.#masker.text(host + path))}, answered with ${shortName(status)}`
    this.#otherCalls.push({ heading, lines: body === undefined ? [] : valueLines(this.#timeless.value(body)) })
  }
}

/**
 * Renders the part of a fixture that git gets. git may track the text from an earlier recording, whatever is ignored,
 * so nothing of a withheld part may stand in it.
 */
function passagesOf(store: Store, id: string, keepsBytes: boolean): Passage[] {
  const cloned = store.asCloned()
  // Only the log is read here, so the place to look for a checkout does not matter.
  const files = new SessionFiles(cloned, id, { env: {}, cwd: cloned.dir, startsAgent: false })
  return new FixtureText([...cloned.family(id).values()], keepsBytes).render(files)
}

export function fixtureText(store: Store, id: string): Buffer {
  return Buffer.concat(passagesOf(store, id, true).map(({ bytes }) => bytes!))
}

/** Whether a file has exactly the bytes of the fixture's text. Neither of the two is ever in memory as a whole. */
export function isFixtureText(store: Store, id: string, path: string): boolean {
  return consistsOf(store.context.volume.disk.stream(path), passagesOf(store, id, false))
}

export async function writeText(store: Store, id: string): Promise<void> {
  await store.fixtureFile(id, 'text').write(fixtureText(store, id))
}

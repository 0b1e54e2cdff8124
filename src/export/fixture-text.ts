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
import { snapshotsOf } from '../workspace/history.ts'
import { accountAddresses } from './account.ts'
import { ConversationText, type Entry } from './conversation-text.ts'
import { fileEntries } from './files-text.ts'
import { shortName, textLines, valueLines } from './text-lines.ts'
import { Timeless } from './timeless.ts'

/** The package's version. Another release may word the same log differently, so a text names its own. */
export const RELEASE = '0.2.0'

const FIRST_LINE = /^Written by dsl (\d+\.\d+\.\d+\S*) from the log beside it\./

export function releaseOf(text: string): string | undefined {
  return FIRST_LINE.exec(text)?.[1]
}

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

class FixtureText {
  readonly #lines = [
    `Written by dsl ${RELEASE} from the log beside it. "dsl verify" checks that it is that log's text.`,
  ]
  readonly #masker: Masker
  readonly #timeless: Timeless
  /** The conversations that are still to be shown. */
  readonly #waiting: Set<StoredSnapshot>
  /** Where each long entry first stood. */
  readonly #shown = new Map<string, string>()
  readonly #otherCalls: Entry[] = []
  readonly #counts = { Subagent: 0, 'Side call': 0 }

  constructor(family: StoredSnapshot[]) {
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

  render(): string {
    const family = [...this.#waiting]
    const [main] = family
    const isWhole = family.every((snapshot) => snapshot.isWhole)
    this.#conversation(main!, 'Conversation')
    // git gets a linked session even if the event that starts it is withheld.
    for (const child of isWhole ? [] : this.#waiting) this.#linked(child, child.header.meta.subagentOf?.side)
    const files = fileEntries(snapshotsOf(main!), (line) => this.#timeless.text(this.#masker.text(line)))
    if (files.length > 0) this.#section('Files', files)
    // Parallel calls end in any order.
    const key = ({ heading, lines }: Entry): string => [heading, ...lines].join('\n')
    const calls = this.#otherCalls.toSorted((a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b)))
    if (calls.length > 0) this.#section('Other calls', calls)
    // The report that holds the address is left out above, since it differs from run to run.
    const lines = accountAddresses(family).flatMap((address) => textLines(address))
    const heading = `the account's e-mail address, which "dsl redact" takes out`
    if (lines.length > 0) this.#section('Also in the log', [{ heading, lines }])
    // A file cannot hold half a surrogate pair.
    return `${this.#lines.join('\n')}\n`.toWellFormed()
  }

  #conversation(snapshot: StoredSnapshot, title: string): void {
    this.#waiting.delete(snapshot)
    const text = new ConversationText(this.#timeless, snapshot.failedResults())
    for (const event of snapshot.path()) {
      if (event.type === 'http/exchange') this.#otherCall(event, snapshot)
      else if (event.type !== 'request/sent' && event.type !== 'workspace/snapshot')
        text.take({ ...event, data: this.#masker.value(event.data) } as SessionEvent)
    }
    const withheld = { heading: 'the rest is withheld from git, since it may hold a credential', lines: [] }
    this.#section(title, [...text.finish(), ...(snapshot.isWhole ? [] : [withheld])])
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

  /** What a subagent shares with its parent stands once, so that a change in it shows once. */
  #section(title: string, entries: Entry[]): void {
    this.#lines.push('', `# ${title}`)
    for (const { heading, lines } of entries) {
      const body = lines.join('\n')
      const first = this.#shown.get(body)
      if (!first && body.length >= LEAST_REPEAT_CHARS) this.#shown.set(body, `"${heading}" in ${title}`)
      this.#lines.push('', `## ${heading}`, ...(first ? [`as ${first}`] : body ? [body] : []))
    }
  }
}

/**
 * Renders the part of a fixture that git gets. git may track the text from an earlier recording, whatever is ignored,
 * so nothing of a withheld part may stand in it.
 */
export function fixtureText(store: Store, id: string): string {
  return new FixtureText([...store.asCloned().family(id).values()]).render()
}

export async function writeText(store: Store, id: string): Promise<void> {
  await store.fixtureFile(id, 'text').write(fixtureText(store, id))
}

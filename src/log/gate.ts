// The one gate, which keeps a writer's credentials out of git.
import { sha256 } from '../io/hash.ts'
import type { SessionEvent, TextPart } from '../model/events.ts'
import { findBlobRefs } from '../model/messages.ts'
import { mayHoldSecret, secretsIn } from '../secrets/find.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import { placesOf } from '../secrets/places.ts'
import { Scanner } from '../secrets/scanner.ts'
import type { Secret } from '../secrets/secret.ts'
import type { Appender } from '../storage/appender.ts'
import { cliName, type SessionDir, sessionDir } from '../storage/layout.ts'
import { isPrivate } from '../storage/withholding.ts'
import type { StoreContext } from './context.ts'
import { blobTexts, learnPlace, placeReader, secretsInBytes } from './credentials.ts'
import { FalseAlarms } from './false-alarms.ts'
import { ownPieces } from './history.ts'
import { LookBack } from './look-back.ts'
import type { StoredSnapshot } from './stored-snapshot.ts'
import { withholdForks } from './withhold-forks.ts'

export function credentialNotice({ volume, id }: SessionDir, finding: string): string {
  const name = cliName(sessionDir(volume, id))
  return (
    `"${id}" ${finding}, so from there on it is kept out of "git add". ` +
    `"dsl redact ${name} NEW" writes a copy that can be committed. If it is a false alarm, run "dsl allow ${name}".`
  )
}

/** What a gate needs of the writer that it stands in. */
interface Gated {
  context: StoreContext
  session: SessionDir
  /** The log with all that has passed the gate. */
  snapshot(): StoredSnapshot
}

/** The events of the log's last step, from the newest back. A writer may store a result whose call another one stored. */
function* lastStep(snapshot: StoredSnapshot): Generator<SessionEvent> {
  for (let seq = snapshot.lastSeq; seq >= 0; seq--) {
    const event = snapshot.event(seq)
    if (event.type === 'step/start') return
    yield event
  }
}

/** Everything that a writer stores passes here first. From the first credential on, the session is withheld from git. */
export class Gate {
  readonly #writer: Gated
  readonly #appender: Appender
  readonly #scanner: Scanner
  readonly #falseAlarms: FalseAlarms
  /** The known secrets that a reader of this session can find again. */
  readonly #placed = new Set<string>()
  /** Those that it cannot, until an event says where they stand. */
  readonly #unplaced = new Set<string>()
  /** Where the present stream starts, or else the next event. */
  #streamStart: number
  readonly #lookBack = new LookBack()
  #earlier: StoredSnapshot | undefined
  /** By the hash of a blob: those in it, which have no place until an event names the blob. */
  readonly #inBlobs = new Map<string, string[]>()
  /** The session is withheld only until its stream shows whether it holds a secret. */
  #inDoubt = false

  constructor(writer: Gated, appender: Appender, known?: KnownSecrets) {
    this.#writer = writer
    this.#appender = appender
    this.#streamStart = appender.nextSeq
    this.#scanner = new Scanner(known, () => lastStep(writer.snapshot()))
    this.#falseAlarms = new FalseAlarms(writer.context)
  }

  get known(): KnownSecrets {
    return this.#scanner.known
  }

  get isInDoubt(): boolean {
    return this.#inDoubt
  }

  /** A run of deltas, before it is queued. */
  deltas(block: number, text: string): void {
    this.#awaitPlaces(this.#admit(this.#scanner.deltas(block, text)))
  }

  /** Any other event, before it is queued. Returns the places that its row must give. */
  event(event: SessionEvent, json: string): TextPart[][] {
    if (event.secrets) this.#learnPlaces(event, event.secrets)
    this.#awaitPlaces(this.#admit(this.#scanner.event(event, mayHoldSecret(json))))
    for (const ref of this.#inBlobs.size > 0 ? findBlobRefs(event.data) : [])
      this.#awaitPlaces(this.#inBlobs.get(ref.$blob) ?? [])
    const places = this.#unplaced.size > 0 ? this.#places(event) : []
    if (!this.#scanner.isInStream) this.#streamStart = event.seq + 1
    return places
  }

  blob(bytes: Uint8Array): void {
    const secrets = secretsInBytes(bytes, this.#scanner)
    const recognised = this.#admit(secrets, 'in a blob')
    if (recognised.length > 0) this.#inBlobs.set(sha256(bytes), recognised)
  }

  setAside(bytes: Uint8Array): void {
    this.#admit(secretsInBytes(bytes, this.#scanner), 'in a damaged line')
  }

  /** For known values that the log may hold already, where nothing showed them for what they are. */
  lookBack(values: string[]): void {
    const search = (some: string[], until = Infinity): void => {
      if (some.length === 0) return
      const snapshot = this.#snapshotBefore(until)
      for (const [value, place] of this.#lookBack.placesOf(some, snapshot, ownPieces(snapshot.history.files), until))
        if (this.#keepEarlier(value, place)) this.#unplaced.add(value)
    }
    const [placed, unplaced] = [true, false].map((isPlaced) =>
      values.filter((value) => this.#placed.has(value) === isPlaced),
    )
    search(unplaced!)
    // Once a reader can find a value, only the part that git gets needs a look.
    search(placed!, this.#appender.withheldFrom)
  }

  /** Withholds the session from a seq that it has already, with the forks that inherit that. */
  withholdFrom(seq: number, kind: string): void {
    const before = this.#appender.withheldFrom
    this.#keep(seq, kind)
    if (this.#appender.withheldFrom !== before) withholdForks(this.#writer.context, this.#writer.session)
  }

  /** Withholds all that comes from now on, with no warning: another session has had that, and this one may quote it. */
  withholdRest(): void {
    this.#inDoubt = false
    this.#appender.withhold(this.#appender.nextSeq)
  }

  /** Call when the writer is done. */
  close(): void {
    if (this.#inDoubt) this.#warn('ends in a stream that stopped in what may be a credential')
  }

  /** The log up to a seq never changes, so an earlier snapshot serves if it reaches that far. */
  #snapshotBefore(seq: number): StoredSnapshot {
    if (seq === Infinity) return this.#writer.snapshot()
    if (!this.#earlier || this.#earlier.lastSeq < seq - 1) this.#earlier = this.#writer.snapshot()
    return this.#earlier
  }

  /** For an event that comes with places, as one from a copy does. */
  #learnPlaces(event: SessionEvent, places: NonNullable<SessionEvent['secrets']>): void {
    const read = placeReader(this.#writer.snapshot(), event)
    for (const place of places) {
      const values = learnPlace(read, place, this.known)
      for (const value of values) this.#placed.add(value)
      this.#keepEarlier(values.at(-1)!, place)
    }
  }

  #awaitPlaces(values: string[]): void {
    for (const value of values) this.#unplaced.add(value)
  }

  /** Returns the values that a reader of this session would not know for secrets. */
  #admit(found: Secret[], place?: string): string[] {
    const secrets = found.filter((secret) => !this.#falseAlarms.has(secret))
    if (secrets[0]) this.#keep(this.#appender.nextSeq, secrets[0].kind, place)
    else this.#followStream()
    for (const { value, recognised } of secrets) if (!recognised) this.#placed.add(value)
    const values = new Set(secrets.map(({ value }) => value))
    const learned = this.#scanner.learned.splice(0).filter((value) => values.has(value))
    if (learned.length > 0) this.lookBack(learned)
    return [...values].filter((value) => !this.#placed.has(value))
  }

  #followStream(): void {
    const appender = this.#appender
    const { unfinished } = this.#scanner
    if (unfinished && appender.withheldFrom === undefined) {
      appender.withhold(appender.nextSeq)
      this.#inDoubt = true
    } else if (!unfinished && this.#inDoubt) {
      appender.letIntoGit()
      this.#inDoubt = false
    }
  }

  /** For a known value that the log holds already. False if it is a false alarm. */
  #keepEarlier(value: string, [first]: readonly TextPart[]): boolean {
    const secret = secretsIn(value, this.known).find((found) => !this.#falseAlarms.has(found))
    if (secret) this.withholdFrom(first![0], secret.kind)
    return secret !== undefined
  }

  #keep(seq: number, kind: string, place = `at seq ${seq}`): void {
    const isNews = this.#inDoubt || this.#appender.withheldFrom === undefined
    this.#inDoubt = false
    this.#appender.withhold(seq)
    if (isNews) this.#warn(`holds a credential (${kind}, ${place})`)
  }

  #warn(finding: string): void {
    const { context, session } = this.#writer
    // Git gets nothing of a private session anyway, and a year's import would warn by the hundred.
    if (!isPrivate(session)) context.warn(credentialNotice(session, finding))
  }

  /** The first place of each value that lacks one. */
  #places(event: SessionEvent): TextPart[][] {
    const values = [...this.#unplaced].filter((value) => !this.#placed.has(value))
    this.#unplaced.clear()
    if (values.length === 0) return []
    const snapshot = this.#writer.snapshot()
    const earlier = this.#lookBack.placesOf(values, snapshot, snapshot.history.pieces, this.#streamStart)
    const rest = values.filter((value) => !earlier.has(value))
    const recent = placesOf(rest, [...snapshot.read(this.#streamStart), event], blobTexts(snapshot))
    return [...earlier, ...recent].map(([value, place]) => {
      this.#placed.add(value)
      return place
    })
  }
}

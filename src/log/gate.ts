// The one gate, which keeps a writer's credentials out of git.
import { sha256 } from '../io/hash.ts'
import type { SessionEvent, TextPart } from '../model/events.ts'
import { findBlobRefs } from '../model/messages.ts'
import { mayHoldSecret, secretsIn } from '../secrets/find.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import { placeOf } from '../secrets/places.ts'
import { Scanner } from '../secrets/scanner.ts'
import type { Secret } from '../secrets/secret.ts'
import type { Appender } from '../storage/appender.ts'
import { BLOB_MARK } from '../storage/blobs.ts'
import { cliName, type SessionDir, sessionDir } from '../storage/layout.ts'
import { isPrivate } from '../storage/withholding.ts'
import type { StoreContext } from './context.ts'
import { blobTexts, learnPlace, secretsInBytes } from './credentials.ts'
import { FalseAlarms } from './false-alarms.ts'
import { ownPieces } from './history.ts'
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
  /** By the hash of a blob: those in it, which have no place until an event names the blob. */
  readonly #inBlobs = new Map<string, string[]>()
  /** The session is withheld only until its stream shows whether it holds a secret. */
  #inDoubt = false

  constructor(writer: Gated, appender: Appender, known?: KnownSecrets) {
    this.#writer = writer
    this.#appender = appender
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
    for (const value of this.#admit(this.#scanner.deltas(block, text))) this.#unplaced.add(value)
  }

  /** Any other event, before it is queued. Returns the places that its row must give. */
  event(event: SessionEvent, json: string): TextPart[][] {
    for (const place of event.secrets ?? []) {
      const values = learnPlace(this.#writer.snapshot(), place, this.known, event)
      for (const value of values) this.#placed.add(value)
      this.#keepEarlier(values.at(-1)!, place)
    }
    for (const value of this.#admit(this.#scanner.event(event, mayHoldSecret(json)))) this.#unplaced.add(value)
    for (const ref of this.#inBlobs.size > 0 ? findBlobRefs(event.data) : []) {
      for (const value of this.#inBlobs.get(ref.$blob) ?? []) this.#unplaced.add(value)
    }
    return this.#unplaced.size > 0 ? this.#places(event) : []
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
    const snapshot = this.#writer.snapshot()
    const { history } = snapshot
    const own = ownPieces(history.files)
    for (const value of values) {
      // However it is escaped, its letters and digits stand as they are.
      const [letters = ''] = (value.match(/[A-Za-z0-9]+/g) ?? []).toSorted((a, b) => b.length - a.length)
      const marks = [letters, BLOB_MARK]
      // Once a reader can find the value, only the part that git gets needs a look.
      const until = this.#placed.has(value) ? (this.#appender.withheldFrom ?? Infinity) : Infinity
      const piece = own.find((one) => one.firstSeq < until && marks.some((mark) => history.mayHold(one, mark)))
      const place = piece && placeOf(value, history.events(piece.firstSeq, until - 1), blobTexts(snapshot))
      if (place && this.#keepEarlier(value, place)) this.#unplaced.add(value)
    }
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

  /** Returns the values that a reader of this session would not know for secrets. */
  #admit(found: Secret[], place?: string): string[] {
    const secrets = found.filter((secret) => !this.#falseAlarms.has(secret))
    if (secrets[0]) this.#keep(this.#appender.nextSeq, secrets[0].kind, place)
    else this.#followStream()
    for (const { value, recognised } of secrets) if (!recognised) this.#placed.add(value)
    const learned = this.#scanner.learned.splice(0).filter((value) => secrets.some((secret) => secret.value === value))
    if (learned.length > 0) this.lookBack(learned)
    return secrets.map(({ value }) => value).filter((value) => !this.#placed.has(value))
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

  #places(event: SessionEvent): TextPart[][] {
    const snapshot = this.#writer.snapshot()
    function* events(): Generator<SessionEvent> {
      yield* snapshot.read()
      yield event
    }
    return [...this.#unplaced].flatMap((value) => {
      const place = this.#placed.has(value) ? undefined : placeOf(value, events(), blobTexts(snapshot))
      this.#unplaced.delete(value)
      if (place) this.#placed.add(value)
      return place ? [place] : []
    })
  }
}

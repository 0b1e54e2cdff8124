// Where two runs, or two requests, differ.
import type { ModelRequest } from '../fold/request.ts'
import { fingerprint, secretsAround } from '../log/credentials.ts'
import { FalseAlarms } from '../log/false-alarms.ts'
import type { SessionLog } from '../log/log.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { defined, mapStrings } from '../model/json.ts'
import { KnownSecrets } from '../secrets/known.ts'
import { Masker } from '../secrets/masker.ts'
import type { Position } from '../trajectory/position.ts'
import { asRecorded, cacheBreak, type Change, type Compared, headerChanges, messageChanges } from './changes.ts'
import type { Diff, FinalFilesOptions, DiffSide } from './diff-types.ts'
import { sideOf } from './parting.ts'

function requestChanges(a: Compared, b: Compared): Change[] {
  return [...headerChanges(a, b), ...messageChanges(a.messages, b.messages)]
}

async function requestSide(snapshot: Snapshot, at?: Position): Promise<{ side: DiffSide; request: ModelRequest }> {
  const seq = snapshot.resolve(at)
  return { side: sideOf(snapshot, snapshot.trajectory(seq)), request: asRecorded(await snapshot.request(seq)) }
}

export interface DiffOptions extends FinalFilesOptions {
  atA?: Position
  atB?: Position
  /** Default: true, which masks the credentials in the result. The comparison is of the text as it is. */
  redact?: boolean
}

/** A diff, and the sessions of each side that it may quote. */
type Unmasked = [diff: Diff, sessions: StoredSnapshot[][]]

async function runDiff(mainA: StoredSnapshot, mainB: StoredSnapshot, options: DiffOptions): Promise<Unmasked> {
  // These load the agents and git, which a program that never compares runs should not wait for.
  const [{ runParting }, { finalFiles }] = await Promise.all([import('./runs.ts'), import('./final-files.ts')])
  const { compared, linked: partings, sessions, ...parting } = runParting(mainA, mainB)
  const changesOf = (pair?: [Compared, Compared]): Change[] => (pair ? requestChanges(...pair) : [])
  const linked = partings.map(({ compared: pair, ...rest }) => ({ ...rest, changes: changesOf(pair) }))
  const files = await finalFiles([mainA, mainB], options)
  const verdict = parting.same && files?.changes?.length ? ({ same: false, divergesIn: 'files' } as const) : {}
  return [
    defined({ ...parting, ...verdict, files, changes: changesOf(compared), linked: linked[0] && linked }),
    sessions,
  ]
}

async function requestDiff(
  snapshotA: StoredSnapshot,
  snapshotB: StoredSnapshot,
  { atA, atB }: DiffOptions,
): Promise<Unmasked> {
  const a = await requestSide(snapshotA, atA)
  const b = await requestSide(snapshotB, atB)
  const changes = requestChanges(a.request, b.request)
  const same = changes.length === 0
  const divergesIn = same ? undefined : 'request'
  const result: Diff = defined({
    same,
    a: a.side,
    b: b.side,
    divergesIn,
    changes,
    cacheBreak: cacheBreak(a.request, b.request),
  })
  return [result, [[snapshotA], [snapshotB]]]
}

/** One masker serves both sides, so that two credentials get the same placeholder only if they are the same. */
function maskerFor(sides: StoredSnapshot[][]): Masker {
  const known = new KnownSecrets()
  for (const sessions of sides) known.addAll(secretsAround(sessions))
  const falseAlarms = sides.map(([main]) => new FalseAlarms(main!.context))
  return new Masker({ known, fingerprint, isAllowed: (secret) => falseAlarms.some(({ has }) => has(secret)) })
}

function maskedChange(change: Change, masker: Masker): Change {
  // A value may be a credential only by the name that it stands under.
  const [, name = ''] = /([\w-]+)"?\]?$/.exec(change.path) ?? []
  const masked = (value: unknown): unknown => Object.values(masker.value({ [name]: value }, { freeForm: true }))[0]
  return defined({ ...change, path: masker.text(change.path), a: masked(change.a), b: masked(change.b) })
}

function maskedDiff(result: Diff, masker: Masker): Diff {
  const { linked, cacheBreak: broke, files } = result
  const maskedSide = ({ answer, test, ...side }: DiffSide): DiffSide =>
    defined({ ...side, answer: answer && masker.text(answer), test: mapStrings(test, (text) => masker.text(text)) })
  const masked = ({ changes }: Pick<Diff, 'changes'>): Change[] => changes.map((one) => maskedChange(one, masker))
  return defined({
    ...result,
    a: maskedSide(result.a),
    b: maskedSide(result.b),
    files: mapStrings(files, (text) => masker.text(text)),
    changes: masked(result),
    linked: linked?.map((one) => ({ ...one, changes: masked(one) })),
    cacheBreak: broke && { ...broke, path: masker.text(broke.path) },
  })
}

/** Compares two whole runs with their linked sessions or, if a position is given for either, what the model saw at two positions. */
export async function diff(logA: SessionLog, logB: SessionLog, options: DiffOptions = {}): Promise<Diff> {
  const { atA, atB, redact = true } = options
  const [a, b] = [logA.snapshot(), logB.snapshot()]
  const [result, sessions] = await (atA === undefined && atB === undefined ? runDiff : requestDiff)(a, b, options)
  return redact ? maskedDiff(result, maskerFor(sessions)) : result
}

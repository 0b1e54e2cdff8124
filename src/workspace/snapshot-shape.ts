// Checks a `workspace/snapshot` event. Its names go into paths, git's arguments and git's config, and a log is untrusted.
import * as v from 'valibot'
import { DslError } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import { type BlobRef, isBlobRef } from '../model/messages.ts'
import type { Omission, WorkspaceSnapshot } from '../model/workspace.ts'
import { OMISSIONS } from './limits.ts'
import { isInside } from './paths.ts'

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0))
const path = v.pipe(v.string(), v.check(isInside, 'this path leads out of the checkout, or into .git'))
const id = v.pipe(v.string(), v.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'this is no git id'))
/** git refuses more names than this does. These are the ones that could pass for an option or a second line. */
const name = v.pipe(v.string(), v.regex(/^(?!-|.*\.\.)[^\0- \x7f]+$/, 'this is no name of a ref or a remote'))
const list = <Item extends v.GenericSchema>(item: Item) => v.optional(v.array(item))

const fileFields = {
  path,
  kind: v.picklist(['file', 'executable', 'link', 'repository', 'absent']),
  blob: v.optional(v.union([v.custom<BlobRef>(isBlobRef), v.object({ lost: v.string() })])),
  omitted: v.optional(v.picklist(Object.keys(OMISSIONS) as Omission[])),
  id: v.optional(id),
}

/** `repair` marks a blob that it could not bring back, and the log then has only that file's name. */
function withLostBlob<Entry extends { blob?: BlobRef | { lost: string } }>({
  blob,
  ...entry
}: Entry): Omit<Entry, 'blob'> & { blob?: BlobRef } {
  return blob === undefined ? entry : isBlobRef(blob) ? { ...entry, blob } : { ...entry, omitted: 'lost' }
}

const File = v.pipe(v.object(fileFields), v.transform(withLostBlob))
const Staged = v.pipe(
  v.object({ ...fileFields, stage: v.optional(v.picklist([1, 2, 3])), intent: v.optional(v.literal(true)) }),
  v.transform(withLostBlob),
)

const refName = v.pipe(name, v.regex(/^refs\/(heads|remotes|tags)\//))
const Ref = v.object({ name: refName, id: v.optional(id), upstream: v.optional(refName) })

const Stored = v.object({
  take: v.string(),
  base: v.optional(
    v.object({
      id,
      abbrev: v.pipe(count, v.minValue(4), v.maxValue(64)),
      remotes: v.array(v.object({ name, url: v.pipe(v.string(), v.regex(/^[^\0]*$/)), branch: v.optional(name) })),
      directories: v.array(path),
    }),
  ),
  step: v.optional(v.object({ turn: count, step: count, seq: count, tie: v.optional(v.string()) })),
  byUser: v.optional(v.literal(true)),
  files: list(File),
  before: v.optional(v.object({ files: list(File), refs: list(Ref) })),
  commits: list(v.object({ id, parents: v.array(id), text: v.string(), files: v.array(File) })),
  refs: list(Ref),
  head: v.optional(
    v.object({
      id,
      branch: v.optional(name),

      merge: v.optional(v.object({ parents: v.array(id), text: v.string() })),
    }),
  ),
  index: list(Staged),
  ignored: v.optional(v.object({ added: v.array(path), removed: v.array(path) })),
})

export function snapshotIn({ seq, data }: SessionEvent<'workspace/snapshot'>): WorkspaceSnapshot {
  const result = v.safeParse(Stored, data, { abortEarly: true })
  if (result.success && (result.output.head || !result.output.base)) return result.output
  const [issue] = result.issues ?? []
  const field = issue ? `${v.getDotPath(issue) ?? 'data'} is ${issue.received.slice(0, 200)}` : 'head is missing'
  const reason = issue?.message.startsWith('this ') ? `, and ${issue.message}` : ''
  throw new DslError('INVALID_EVENT', `invalid workspace/snapshot: ${field}${reason}`, {
    seq,
    remedy: 'dsl writes no such event. Record the run again.',
  })
}

// Reads dsl's own JSON export as a source.
import { Damage } from '../agents/damage.ts'
import type { Importer, SourceEvent, SourceSession } from '../agents/source.ts'
import { readDocument, startOf } from '../io/document.ts'
import type { SourceFile } from '../io/records.ts'
import { DslError } from '../model/errors.ts'
import type { SessionMeta } from '../model/header.ts'
import { asList, asObject, asText, freezeJson, isObject, omit } from '../model/json.ts'
import { findBlobRefs } from '../model/messages.ts'

/** The levels of the document around each event. */
const WRAPPING_DEPTH = 4

function malformed(problem: string): DslError {
  return new DslError('BAD_SOURCE', problem, { remedy: 'Export the session again.' })
}

function sessionsIn(file: SourceFile): unknown[] {
  const document = readDocument(file, 'Move a session this large with "dsl copy".')
  if (document.dslExport !== 1)
    throw new DslError('UNSUPPORTED_FORMAT', 'the export is from a newer dsl', { remedy: 'Upgrade dsl.' })
  return asList(freezeJson(document, 1 - WRAPPING_DEPTH).sessions)
}

function sourceOf(exported: unknown): SourceSession {
  const { id, createdAt, meta, events, blobs } = asObject(exported)
  if (
    typeof id !== 'string' ||
    !Number.isSafeInteger(createdAt) ||
    !isObject(meta) ||
    !asList(events).every(isObject)
  ) {
    throw malformed('a session in the export is malformed')
  }
  // A session that came from another tool stays that tool's, so that importing its log again still adds to it.
  const origin = asObject(meta.import)
  const withBlobs = (event: unknown): SourceEvent => ({
    ...(event as SourceEvent),
    blobs: findBlobRefs(event).map(({ $blob, mediaType }) => ({
      bytes: Buffer.from(asText(asObject(blobs)[$blob]), 'base64'),
      mediaType,
    })),
  })
  return {
    restored: { format: asText(origin.format) || 'dsl', id, meta: omit(meta, 'copyOf') as SessionMeta },
    id: asText(origin.id) || id,
    createdAt: createdAt as number,
    details: omit(origin, 'format', 'id'),
    damage: new Damage(),
    events: () => asList(events).map(withBlobs),
  }
}

/** A session may get another name here than it had, and its subagents must then know it by that. */
function linked(sessions: SourceSession[]): SourceSession[] {
  return sessions.map((session, index) => {
    const link = session.restored!.meta.subagentOf
    if (index === 0 || !isObject(link)) return session
    // A fork stands for the ancestor that started the subagent.
    const parent = sessions.find(({ restored }) => restored!.id === link.session) ?? sessions[0]!
    return { ...session, subagentOf: { id: parent.id, callId: link.callId, tie: link.tie } }
  })
}

/** What `dsl export --format json` writes. */
export const dslExport: Importer = {
  format: 'dsl',
  homes: () => [],
  mayBeLog: () => false,
  // An export may have been indented since, so it is not read line by line.
  recognises: (file) => /^\s*\{\s*"dslExport"/.test(startOf(file)),
  logsIn: ({ path }) => [{ id: path, start: 'any', createdAt: 0 }],
  read: (file) => linked(sessionsIn(file).map(sourceOf)),
}

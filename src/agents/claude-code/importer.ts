// Recognises a Claude Code transcript, and finds the sessions in it.
import { basename, join } from 'node:path'
import * as v from 'valibot'
import type { SourceFile } from '../../io/records.ts'
import { defined, tryParseJson } from '../../model/json.ts'
import { fitting } from '../../providers/decoding.ts'
import { Damage } from '../damage.ts'
import { timeOf } from '../time.ts'
import type { LineImporter } from '../line-importer.ts'
import { fitted, LineShapes } from '../line-shapes.ts'
import type { SourceSession } from '../source.ts'
import { type Companions, Converter, type Inheritance } from './convert.ts'
import { inheritanceOf } from './forks.ts'
import { conversationsOf, isMessageLine } from './lines.ts'
import { savedOutputsOf } from './saved-outputs.ts'
import { Line, type ParsedLine, parsedLines, type TranscriptLine } from './schemas.ts'
import { oneConversation, opening, showsRequests } from './stretches.ts'

/** Lines that say whose file this is although no message has come yet. */
const BOOKKEEPING: unknown[] = ['summary', 'file-history-snapshot', 'queue-operation', 'permission-mode']

/** The file beside a subagent's transcript. */
const SubagentMeta = v.object({ toolUseId: v.string() })

const parsedOf = ({ parsed }: TranscriptLine): ParsedLine => parsed

function identify(
  lines: ParsedLine[],
  path: string,
): { id: string; parent?: string; start: string; createdAt: number; first: ParsedLine } {
  const first = lines.find(isMessageLine) ?? {}
  const name = basename(path).replace(/\.jsonl.*$/, '')
  const sessionId = first.sessionId ?? lines.find((line) => line.sessionId)?.sessionId
  // A resumed session starts with lines that carry the old id, so the file's name comes first. A subagent's carry its parent's.
  const own = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(name) ? name : sessionId || name
  const id = first.isSidechain && first.agentId ? `agent-${first.agentId}` : own
  const parent = first.isSidechain ? sessionId : first.forkedFrom?.sessionId
  const createdAt =
    lines.map((line) => timeOf(line.timestamp ?? line.snapshot?.timestamp)).find((time) => time !== undefined) ?? 0
  return { id, parent: parent && parent !== id ? parent : undefined, start: first.uuid ?? '', createdAt, first }
}

function companionsFor(file: SourceFile, damage: Damage): Companions {
  // A transcript may be converted several times, and its parent can be long.
  let found: { inheritance: Inheritance | undefined } | undefined
  return {
    inheritance: (reference) => (found ??= { inheritance: inheritanceOf(file, reference) }).inheritance,
    savedOutput: savedOutputsOf(file, damage),
  }
}

function wholeEvents(
  records: TranscriptLine[],
  createdAt: number,
  damage: Damage,
  companions: Companions,
): SourceSession['events'] {
  const hasRequests = records.some(showsRequests)
  return (pauses) => new Converter(createdAt, damage, { hasRequests, companions }).events(records, pauses)
}

/** Claude Code transcripts. */
export const claudeCode: LineImporter = {
  format: 'claude-code',

  homes: ({ env, home }) => [join(env.CLAUDE_CONFIG_DIR || join(home, '.claude'), 'projects')],

  recognises: (first) =>
    first.some(({ fields }) => ('uuid' in fields && 'parentUuid' in fields) || BOOKKEEPING.includes(fields.type)),

  kinship: (first, path) =>
    identify(
      first.map(({ fields }) => fitted(Line, fields)),
      path,
    ),

  read(file, _first, chapters) {
    const damage = new Damage()
    const shapes = new LineShapes(damage.notes, 'Claude Code')
    const lines = (): Iterable<TranscriptLine> => parsedLines(file.records(damage.add), shapes)
    const [own, ...inline] = (
      chapters ? [opening(parsedLines(file.records(), shapes))] : conversationsOf([...lines()])
    ) as [TranscriptLine[], ...TranscriptLine[][]]
    const { id, parent, createdAt, first } = identify(own.map(parsedOf), file.path)
    const link = tryParseJson(String(file.disk.read(file.path.replace(/(\.jsonl.*)?$/, '.meta.json')) ?? ''))
    const companions = companionsFor(file, damage)
    const main: SourceSession = {
      id,
      createdAt,
      // The CLI's forks have no pointer back, but start with the same line.
      details: defined({ start: first.uuid, cwd: first.cwd }),
      inherits: first.isSidechain ? undefined : { id: parent },
      subagentOf:
        first.isSidechain && parent
          ? { id: parent, callId: fitting(SubagentMeta, link)?.toolUseId || undefined }
          : undefined,
      damage,
      isConverted: true,
      events(pauses) {
        if (!chapters) return wholeEvents(own, createdAt, damage, companions)(pauses)
        damage.restart()
        const records = oneConversation(lines(), first.isSidechain === true)
        return new Converter(createdAt, damage, { chapters, companions }).events(records, pauses)
      },
    }
    const subagents = inline.map((records, index): SourceSession => {
      const notes = new Damage()
      const startedAt = identify(records.map(parsedOf), file.path).createdAt
      return {
        id: `${id}-sidechain-${index + 1}`,
        createdAt: startedAt,
        details: {},
        subagentOf: { id },
        damage: notes,
        isConverted: true,
        events: wholeEvents(records, startedAt, notes, companionsFor(file, notes)),
      }
    })
    return [main, ...subagents]
  },
}

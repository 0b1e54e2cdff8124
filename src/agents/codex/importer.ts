// Recognises a Codex rollout, and says whose fork or subagent it is.
import { join } from 'node:path'
import type { SourceRecord } from '../../io/records.ts'
import { omit } from '../../model/json.ts'
import { Damage } from '../damage.ts'
import { LineShapes } from '../line-shapes.ts'
import { timeOf } from '../time.ts'
import type { LineImporter } from '../line-importer.ts'
import type { SourceSession } from '../source.ts'
import { homeOf } from './login.ts'
import { Converter } from './convert.ts'
import { spawnerOf } from './copies.ts'
import { INDEX, indexFor, type Name, nameOf, namesAfter } from './names.ts'
import { enveloped, metaOf, threadLines } from './rollout.ts'
import type { RolloutMeta } from './schemas.ts'
import { withSpeakers } from './speakers.ts'

function identify([first]: SourceRecord[]): {
  id: string
  createdAt: number
  meta: RolloutMeta
  parent?: string
  spawner?: string
  origin?: string
} {
  const meta = metaOf(first!.fields)
  const spawner = spawnerOf(meta)
  const base = meta.forked_from_id ?? meta.history_base?.thread_id
  const origin = base && base !== meta.id ? base : undefined
  return {
    id: meta.id!,
    createdAt: timeOf(meta.timestamp) ?? 0,
    meta,
    parent: origin ?? spawner,
    spawner,
    origin,
  }
}

/** Codex rollouts. One can be gigabytes of repeated history. */
export const codex: LineImporter = {
  format: 'codex',

  homes: (machine) => ['sessions', 'archived_sessions'].map((name) => join(homeOf(machine), name)),

  recognises([first]) {
    const { type, payload } = enveloped(first!.fields)
    return type === 'session_meta' && typeof payload.id === 'string'
  },

  kinship: identify,

  passesOver: () => [INDEX],

  companionsOf: (path) => [indexFor(path) ?? []].flat(),

  fromCompanions: (disk, path, { id }) => nameOf(disk, path, id)?.title,

  read(file, first, chapters) {
    const { id, createdAt, meta, spawner, origin } = identify(first)
    const damage = new Damage()
    const shapes = new LineShapes(damage.notes, 'Codex')
    const name = nameOf(file.disk, file.path, id, damage.notes)
    const named = (names: Name[]): SourceSession => ({
      id,
      createdAt,
      details: { header: omit(enveloped(first[0]!.fields).payload, 'id', 'base_instructions') },
      inherits: origin === undefined ? undefined : { id: origin },
      subagentOf: spawner === undefined ? undefined : { id: spawner },
      damage,
      isConverted: true,
      events(pauses) {
        damage.restart()
        const lines = withSpeakers(threadLines(file, { damage, shapes }))
        return new Converter(meta, createdAt, damage, chapters).events(lines, pauses, names)
      },
      after: (earlier, from) => named(namesAfter(earlier, from, id, name)),
    })
    return [named(name ? [name] : [])]
  },
}

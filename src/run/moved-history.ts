// Translates the paths in a history, for an agent that goes on in another checkout than the one that the history names.
import { relative, sep } from 'node:path'
import type { SessionEvents } from '../log/snapshot.ts'
import type { Fields } from '../model/json.ts'
import { relocated } from '../workspace/copy-tree.ts'
import { isInside } from '../workspace/paths.ts'

/** A model may write a path under the home directory as a shell would. */
function spellingsOf(dir: string, home: string): string[] {
  const inHome = relative(home, dir).replaceAll(sep, '/')
  return [dir, ...(isInside(inHome) ? ['~', '$HOME', '${HOME}'].map((start) => `${start}/${inHome}`) : [])]
}

/** Thinking that is signed stays as it is, since its provider would refuse it otherwise. */
export function movedHistory(session: SessionEvents, from: readonly string[], to: string, home: string): SessionEvents {
  const names = from.flatMap((dir) => spellingsOf(dir, home))
  const inJson = names.map((name) => JSON.stringify(name).slice(1, -1))
  function move(this: Fields, _key: string, value: unknown): unknown {
    return typeof value === 'string' && !(this.signature ?? this.thinkingSignature)
      ? relocated(value, names, to)
      : value
  }
  return {
    ...session,
    *events(first) {
      for (const event of session.events(first)) {
        const json = JSON.stringify(event.data)
        yield inJson.some((name) => json.includes(name)) ? { ...event, data: JSON.parse(json, move) } : event
      }
    },
  }
}

// `dsl grep`
import { ownPieces } from '../../log/history.ts'
import { expected } from '../../model/errors.ts'
import { oneLine } from '../../model/inert.ts'
import { grep, type Hit, unsearchedIn } from '../../query/grep.ts'
import { withLinked } from '../../query/linked.ts'
import { type Common, locateAll } from '../locate.ts'
import { colour, complain, printJsonLines, printLines } from '../output.ts'
import { preview, screenWidth } from '../table.ts'
import { patternOf } from '../values.ts'

const LEAD_CHARS = 30

function hitLine({ session, seq, step, type, deprecated, text, index }: Hit): string {
  const place = [`${session}@${seq}`, step && `step ${step}`, oneLine(type), deprecated && 'deprecated']
    .filter(Boolean)
    .join('  ')
  const near = index > LEAD_CHARS ? `…${text.slice(index - LEAD_CHARS)}` : text
  return `${colour.cyan(place)}  ${preview(near, Math.max(screenWidth() - place.length - 2, 80))}`
}

export async function run(
  args: Common & { pattern: string; sessions: string[]; ignoreCase?: boolean; fixedStrings?: boolean },
): Promise<number> {
  const pattern = patternOf(
    args.fixedStrings ? args.pattern.replace(/\W/g, '\\$&') : args.pattern,
    args.ignoreCase ? 'i' : '',
  )
  const { store, ids: named } = await locateAll(args, args.sessions)
  const isWholeStore = args.sessions.length === 0
  const ids = isWholeStore ? named : withLinked(store.context, named, 'inherited')
  const unsearched = unsearchedIn(ids)
  let found = false
  let failed = false
  async function* hits<T>(format: (hit: Hit) => T): AsyncGenerator<T> {
    for (const id of ids) {
      try {
        const snapshot = store.snapshot(id)
        // Across a whole store every ancestor is searched too, so a fork's lineage need not be read.
        const pieces = isWholeStore ? ownPieces(snapshot.history.files) : unsearched(snapshot)
        for (const hit of grep(snapshot, pattern, pieces)) {
          found = true
          yield format(hit)
        }
      } catch (error) {
        complain(expected(error).message)
        failed = true
      }
    }
  }
  await (args.json ? printJsonLines(hits((hit) => hit)) : printLines(hits(hitLine)))
  return found && !failed ? 0 : 1
}

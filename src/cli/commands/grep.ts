// `dsl grep`
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { ownPieces } from '../../log/history.ts'
import { expected } from '../../model/errors.ts'
import { oneLine } from '../../model/inert.ts'
import { grep, type Hit, unsearchedIn } from '../../query/grep.ts'
import { withLinked } from '../../query/linked.ts'
import { shortIds } from '../../store/short-ids.ts'
import { locateAll } from '../locate.ts'
import { noteError } from '../notes.ts'
import { colour, printJsonLines, printLines, readerGone } from '../output.ts'
import { type Common, mentionPersonalStore } from '../stores.ts'
import { preview, rowFormatter, screenWidth, terminalWidth } from '../table.ts'
import { patternOf } from '../values.ts'

/** Starts a little before the match, so that the match shows however narrow its column is. */
function excerptOf({ text, index, deprecated }: Hit): string {
  const leadChars = Math.floor(screenWidth() / 6)
  return preview((deprecated ? '[deprecated] ' : '') + (index > leadChars ? `…${text.slice(index - leadChars)}` : text))
}

/** On a terminal, the hits of one session are aligned. A fork's may be in its parent, and then bear that id. */
function hitFormatter(id: string, shortId: (id: string) => string): (hit: Hit) => string {
  const padTo = (width: number): number => (terminalWidth() ? width : 0)
  return rowFormatter<Hit>([
    {
      cell: ({ session, seq }) => colour.cyan(`${shortId(session)}@${seq}`),
      pipedCell: ({ session, seq }) => `${session}@${seq}`,
      padTo: padTo(`${shortId(id)}@9999`.length),
    },
    {
      cell: ({ step }) => (step ? `step ${step}` : ''),
      pipedCell: ({ step }) => `step ${step ?? '-'}`,
      padTo: padTo(10),
      priority: 2,
    },
    { cell: ({ type }) => colour.dim(oneLine(type)), padTo: padTo(17), minWidth: 17, priority: 1 },
    { cell: excerptOf, minWidth: Math.floor(screenWidth() * 0.45) },
  ])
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
  async function* hits<T>(formatterFor: (id: string) => (hit: Hit) => T): AsyncGenerator<T> {
    for (const id of ids) {
      // A search without hits writes nothing, and would not notice that the user has quit the pager.
      await yieldToLoop()
      if (readerGone.aborted) return
      const format = formatterFor(id)
      try {
        const snapshot = store.snapshot(id)
        // Across a whole store every ancestor is searched too, so a fork's lineage need not be read.
        const pieces = isWholeStore ? ownPieces(snapshot.history.files) : unsearched(snapshot)
        for (const hit of grep(snapshot, pattern, pieces)) {
          found = true
          yield format(hit)
        }
      } catch (error) {
        noteError(expected(error).message)
        failed = true
      }
    }
  }
  const shortId = shortIds(store.ids())
  await (args.json ? printJsonLines(hits(() => (hit) => hit)) : printLines(hits((id) => hitFormatter(id, shortId))))
  if (isWholeStore) await mentionPersonalStore(args, store)
  return found && !failed ? 0 : 1
}

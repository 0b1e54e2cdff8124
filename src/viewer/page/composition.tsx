// Why the context is so large: what a request is made of, and its largest items.
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import { type Item, itemsOf, sharesOf } from '../../query/composition.ts'
import type { Seen } from '../context.ts'
import { blockPreview } from '../nodes.ts'
import { Folded } from './containers.tsx'
import { Blocks, Text } from './content.tsx'
import { joined, pretty, short, whole } from './format.ts'

const LARGEST = 5

interface Props {
  session: string
  seen: Seen
  onJump(seq: number): void
}

function Largest({ session, seen: { request, seqs }, item, onJump }: Props & { item: Item }): JSX.Element {
  const { kind, name, chars, tool, message = -1, block = -1 } = item
  const content = request.messages[message]?.content[block]
  const summary = (
    <>
      <b>{short(chars)}</b> {joined(kind, content?.type !== 'tool-call' && name)}{' '}
      <span class="quiet">{content && blockPreview(content)}</span>
    </>
  )
  const opened = (): JSX.Element | JSX.Element[] =>
    content ? (
      [
        <button onClick={() => onJump(seqs[message]!)}>Go to its row</button>,
        <Blocks session={session} content={[content]} />,
      ]
    ) : (
      <Text text={tool === undefined ? request.system! : pretty(request.tools[tool])} />
    )
  return <Folded summary={summary}>{opened}</Folded>
}

/** `tokens` is what the provider counted of it. */
export function Composition({ tokens, ...props }: Props & { tokens?: number }): JSX.Element {
  const items = useMemo(() => itemsOf(props.seen.request), [props.seen])
  const shares = sharesOf(items)
  const total = shares.reduce((sum, { chars }) => sum + chars, 0)
  return (
    <section aria-label="What it is made of">
      <h3>
        What it is made of{' '}
        <span class="quiet">
          {joined(counted(total, 'character'), tokens && `the provider counted ${whole(tokens)} tokens`)}
        </span>
      </h3>
      <table class="shares">
        {shares.map(({ kind, items: count, chars }) => (
          <tr>
            <th scope="row">
              {kind} <span class="quiet">{whole(count)}</span>
            </th>
            <td>
              <div class="share" style={{ width: `${(100 * chars) / (total || 1)}%` }} />
            </td>
            <td>{chars > 0 && whole(chars)}</td>
            <td>{chars > 0 && `${Math.round((100 * chars) / total)}%`}</td>
          </tr>
        ))}
      </table>
      <h3>Largest items</h3>
      {items.slice(0, LARGEST).map((item) => (
        <Largest {...props} item={item} />
      ))}
    </section>
  )
}

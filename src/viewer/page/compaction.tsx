// What a compaction did to the context.
import type { JSX } from 'preact'
import type { Message } from '../../model/messages.ts'
import { counted } from '../../model/words.ts'
import { contextTokens } from '../../trajectory/usage.ts'
import type { Size } from '../context.ts'
import type { TreeNode } from '../nodes.ts'
import { api, useQuery } from './api.ts'
import { Facts, Folded } from './containers.tsx'
import { Blocks, Problem } from './content.tsx'
import { joined, short, whole } from './format.ts'
import { isOnPath, type Log } from './logs.ts'

/** What the provider counted of the answers on either side of a seq. */
function tokensAround(log: Log, seq: number): (string | undefined)[] {
  const answers = log.nodes.filter(
    (node) =>
      node.usage &&
      contextTokens(node.usage) > 0 &&
      node.kind === 'step' &&
      isOnPath(log, node.seq) === isOnPath(log, seq),
  )
  const sides = [answers.findLast(({ before }) => before! < seq), answers.find(({ before }) => before! >= seq)]
  return sides.map((step) => step && `${step.source.toLowerCase()} read ${whole(contextTokens(step.usage!))} tokens`)
}

interface Props {
  log: Log
  node: TreeNode
  isOpen?: boolean
  onJump(seq: number): void
}

export function Compaction({ log, node, isOpen, onJump }: Props): JSX.Element {
  const { value, error } = useQuery(() => api.compaction(log.id, node.seq), [log.id, node.seq])
  if (!value) return <Problem error={error} />
  const { before, after, summary, restated, left } = value
  const [tokensBefore, tokensAfter] = tokensAround(log, node.seq)
  const size = ({ messages, chars }: Size, tokens?: string): string =>
    joined(counted(messages, 'message'), counted(chars, 'character'), tokens)
  const blocksOf = (messages: Message[]): JSX.Element[] =>
    messages.map(({ content }) => <Blocks session={log.id} content={content} />)
  return (
    <>
      <Facts facts={{ Before: size(before, tokensBefore), After: size(after, tokensAfter) }} />
      <Folded summary={`What left: ${counted(left.length, 'message')}`}>
        {() =>
          left.map(({ seq, role, text, chars }) => (
            <button class="plain brief" onClick={() => onJump(seq)}>
              <span class={`tag ${role}`}>{role}</span> <span class="text">{text}</span>{' '}
              <span class="ms">{short(chars)}</span>
            </button>
          ))
        }
      </Folded>
      {restated.length > 0 && (
        <Folded summary={`Stated again: ${counted(restated.length, 'message')}`}>{() => blocksOf(restated)}</Folded>
      )}
      {summary.length > 0 && (
        <Folded open={isOpen} summary="The summary">
          {() => blocksOf(summary)}
        </Folded>
      )}
    </>
  )
}

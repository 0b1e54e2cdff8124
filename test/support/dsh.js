import { text } from './index.js'

export const dshHeader = (fields) => ({
  type: 'session',
  version: 0,
  id: 's1',
  createdAt: 1000,
  delegationDepth: 0,
  ...fields,
})

/** A scripted dsh turn in the shapes of format 0, without seqs: a prompt, a call, its result. */
export function dshTurn(turn, prompt, blocks = []) {
  const at = { turn, step: 1 }
  const callId = `c${turn}`
  const source = { kind: 'model', provider: 'p', model: 'm' }
  const result = { type: 'tool-result', toolCallId: callId, content: text(`result ${prompt}`), isError: false }
  return [
    { type: 'turn/start', data: { turn } },
    { type: 'step/start', data: at },
    {
      type: 'user/message',
      data: { id: `u${turn}`, role: 'user', content: [...text(prompt), ...blocks], source: { kind: 'user' } },
      surfaceOp: 'append',
    },
    {
      type: 'request/header',
      data: { header: { config: { provider: 'p', model: 'm' }, system: 'Be brief.' }, reason: 'initial' },
    },
    {
      type: 'assistant/message',
      data: {
        ...at,
        message: {
          id: `a${turn}`,
          role: 'assistant',
          source,
          content: [{ type: 'tool-call', id: callId, name: 'ls', arguments: '{}' }],
        },
      },
      surfaceOp: 'append',
    },
    { type: 'tool/call', data: { ...at, callId, name: 'ls', arguments: '{}' } },
    {
      type: 'tool/result',
      data: { ...at, message: { id: `r${turn}`, role: 'user', source: { kind: 'tool', callId }, content: [result] } },
      surfaceOp: 'append',
    },
    { type: 'step/end', data: at },
    { type: 'turn/end', data: { turn, reason: { kind: 'completed' } } },
  ]
}

export const numbered = (events, first = 0) =>
  events.map((event, index) => ({ ...event, seq: first + index, time: 2000 + first + index }))

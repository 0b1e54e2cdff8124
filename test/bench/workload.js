// A seeded, synthetic coding-agent run, as dsh format 0 events. By count it is about 96% stream chunks.
// A step has reasoning, some text and one to three tool calls with results of 0.2 to 20 KB. The header has 30 KB of tool
// schemas and changes every 25 turns. After 200 messages, all but the last 20 are compacted.
import { Author, Dice } from './author.js'

const CONFIG = { provider: 'scripted', model: 'script-1' }
const text = (words) => ({ type: 'text', text: words })

class Run {
  events = []
  seq = 0
  time = 1_790_000_000_000
  surface = []
  sinceCompaction = 0

  constructor(streamed) {
    this.streamed = streamed
    const dice = (this.dice = new Dice(20_260_101))
    const author = (this.author = new Author(dice))
    const property = () => [
      author.word() + dice.hex(2),
      { type: 'string', description: author.sentence(dice.between(10, 25)) },
    ]
    const tool = (index) => ({
      name: `tool_${index}`,
      description: author.sentence(dice.between(50, 140)),
      parameters: { type: 'object', properties: Object.fromEntries(dice.times(dice.between(2, 5), property)) },
    })
    for (this.tools = []; JSON.stringify(this.tools).length < 29_500;) this.tools.push(tool(this.tools.length))
    this.system = author.sentence(700)
  }

  log(type, data, marks, pauseMs = this.dice.between(0, 3)) {
    this.events.push({ type, seq: this.seq, time: (this.time += pauseMs), data, ...marks })
    if (marks?.surfaceOp === 'append') this.sinceCompaction += Math.sign(this.surface.push(this.events.at(-1)))
    return this.seq++
  }

  message(role, content, source) {
    return { id: [8, 4, 4, 4, 12].map(this.dice.hex).join('-'), role, content, source }
  }

  step(at, wide, callCount) {
    const { dice, author } = this
    const prose = (type, count) => {
      const parts = author.tokens(count, wide)
      return { block: { type, text: parts.join('') }, deltas: parts.map((part) => ({ text: part })) }
    }
    const call = () => {
      const [id, name] = [`call_${dice.hex(27)}`, `tool_${dice.between(0, 5)}`]
      const input = JSON.stringify({ path: author.path(), input: author.sentence(dice.skewed(3, 40)) })
      return {
        block: { type: 'tool-call', id, name, arguments: input },
        deltas: input.match(/\s?\w{1,8}|\W{1,2}/gu).map((argumentsDelta) => ({ id, name, argumentsDelta })),
      }
    }
    const said = [
      ...(dice.chance(0.85) ? [prose('reasoning', dice.skewed(10, 300))] : []),
      ...(callCount === 0
        ? [prose('text', dice.skewed(30, 400))]
        : dice.chance(0.4)
          ? [prose('text', dice.skewed(8, 40))]
          : []),
      ...dice.times(callCount, call),
    ]
    const usage = { inputTokens: dice.between(200, 90_000), outputTokens: dice.between(20, 400) }
    const chunks = said.flatMap(({ block, deltas }, index) => [
      { type: 'block-start', index, blockType: block.type },
      ...deltas.map((delta) => ({ type: `${block.type}-delta`, index, ...delta })),
      { type: 'block-end', index, block },
    ])
    chunks.push({ type: 'usage', usage }, { type: 'finish', reason: { kind: callCount > 0 ? 'tool-calls' : 'stop' } })
    const cited = (this.streamed ? chunks : []).map((chunk) =>
      this.log(
        'assistant/chunk',
        { ...at, chunk },
        undefined,
        dice.chance(0.6) ? dice.between(0, 1) : dice.between(15, 45),
      ),
    )
    const content = said.map(({ block }) => block)
    this.log(
      'assistant/message',
      { ...at, message: this.message('assistant', content, { kind: 'model', ...CONFIG }), usage },
      { surfaceOp: 'append', sourceEventSeqs: cited },
    )
    for (const { id: callId, name, arguments: input } of content.filter((block) => block.type === 'tool-call')) {
      const started = this.log('tool/call', { ...at, callId, name, arguments: input })
      const result = {
        type: 'tool-result',
        toolCallId: callId,
        content: [text(author.listing(dice.skewed(200, 20_000)))],
        isError: dice.chance(0.05),
      }
      this.log(
        'tool/result',
        { ...at, message: this.message('user', [result], { kind: 'tool', callId }) },
        { surfaceOp: 'append', sourceEventSeqs: [started] },
        dice.skewed(5, 3000),
      )
    }
    this.log('step/end', at)
  }

  compact(turn) {
    const kept = this.surface.findLastIndex(
      (event, index) => index <= this.surface.length - 20 && event.type !== 'tool/result',
    )
    const hidden = this.surface.splice(0, kept).map(({ seq }) => seq)
    const summary = [text(this.author.sentence(this.dice.between(300, 700)))]
    const cited = [
      this.log('compaction/start', { turn }),
      this.log('compaction/summary', { summary, rawOutput: summary, shadowedSeqs: hidden }, undefined, 8000),
      ...hidden,
    ]
    this.log('user/message', this.message('user', summary, { kind: 'plugin', plugin: 'compact' }), {
      surfaceOp: { op: 'replace', start: hidden[0], end: hidden.at(-1) },
      sourceEventSeqs: cited,
    })
    this.surface.unshift(this.events.at(-1))
    this.log('compaction/end', { turn })
    this.sinceCompaction = 0
  }

  turn(turn) {
    const { dice } = this
    const [wide, steps] = [dice.chance(0.2), dice.skewed(1, 16)]
    this.log('turn/start', { turn }, undefined, dice.between(2000, 60_000))
    for (let step = 1; step <= steps; step++) {
      this.log('step/start', { turn, step })
      if (step === 1)
        this.log(
          'user/message',
          this.message('user', [text(this.author.sentence(dice.skewed(5, 200), wide))], { kind: 'user' }),
          { surfaceOp: 'append' },
        )
      if (step === 1 && turn % 25 === 1)
        this.log('request/header', {
          header: { config: CONFIG, system: `${this.system} ${turn}`, tools: this.tools },
          reason: turn === 1 ? 'initial' : 'change',
        })
      if (this.sinceCompaction >= 200) this.compact(turn)
      this.step({ turn, step }, wide, step === steps ? 0 : dice.chance(0.75) ? 1 : dice.between(2, 3))
    }
    this.log('turn/end', { turn, reason: { kind: 'completed' } })
    return this.events.splice(0)
  }
}

/** Whole turns, until there are at least `count` events. */
export function* workload(count, { streamed = true } = {}) {
  const run = new Run(streamed)
  for (let turn = 1; run.seq < count; turn++) yield* run.turn(turn)
}

export const WORKLOAD_HEADER = {
  type: 'session',
  version: 0,
  id: 'run',
  createdAt: 1_790_000_000_000,
  delegationDepth: 0,
}

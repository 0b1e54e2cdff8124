import fs from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { deriveMessages, openStore } from '../../src/index.ts'
import { eventsOf, filesUnder, findingsOf, LONG, messagesOf, tempStore, text, toolCall } from '../support/index.js'

/** The naive model: a whole copy of the message list after every event. */
function modelStates(events) {
  const states = []
  for (const { seq, type, data, surfaceOp } of events) {
    let state = (type === 'session/rewind' ? states[data.to] : states[seq - 1]) ?? []
    const node = { seq, message: data.message ?? data }
    const at = (wanted) => state.findIndex((other) => other.seq === wanted)
    if (surfaceOp === 'append') state = [...state, node]
    else if (surfaceOp) state = [...state.slice(0, at(surfaceOp.start)), node, ...state.slice(at(surfaceOp.end) + 1)]
    if (type === 'surface/edit')
      state = state.with(at(data.edits[0].seq), {
        ...state[at(data.edits[0].seq)],
        message: { ...state[at(data.edits[0].seq)].message, content: data.edits[0].content },
      })
    states.push(state)
  }
  return states.map((state) => state.map(({ message }) => message))
}

function modelDeprecated(events) {
  const active = new Set()
  for (
    let seq = events.length - 1;
    seq >= 0;
    seq = events[seq].type === 'session/rewind' ? events[seq].data.to : seq - 1
  )
    active.add(seq)
  return events.map(({ seq }) => (active.has(seq) ? undefined : true))
}

function expectPaired(messages) {
  let awaited = []
  for (const { role, content, toolCallId } of messages) {
    if (role === 'tool') expect(awaited.shift()).toBe(toolCallId)
    else {
      expect(awaited).toEqual([])
      awaited = content.filter(({ type }) => type === 'tool-call').map(({ id }) => id)
    }
  }
  expect(awaited).toEqual([])
}

const ACTIONS = {
  async turn({ session }, n) {
    session.startTurn(`prompt ${session.seq}`)
    session.startStep()
    for (const word of ['a', 'b', 'c']) session.chunk({ type: 'text-delta', index: 0, text: word })
    for (const call of session.reply([
      ...text('abc'),
      ...Array.from({ length: n % 3 }, (_, k) => toolCall(`c${session.seq}-${k}`)),
    ])) {
      await session.runTool(call, () => 'result')
    }
    session.endTurn()
  },
  compact: ({ session }, n) => session.compact(`summary ${session.seq}`, { keep: n % 4 }),
  edit({ session }, n) {
    const nodes = session.surface.filter(({ message }) => message.role !== 'assistant')
    if (nodes.length > 0)
      session.append('surface/edit', {
        edits: [{ seq: nodes[n % nodes.length].seq, content: text(`edit ${session.seq}`) }],
      })
  },
  rewind: ({ session }, n) => session.rewind((n % (session.seq + 1)) - 1, { midTurn: 'close' }),
  async fork(world, n) {
    const parent = world.sessions[n % world.sessions.length]
    world.session = await world.store.fork(parent, (n % (parent.seq + 1)) - 1, undefined, { midTurn: 'close' })
    world.sessions.push(world.session)
  },
  async reopen(world) {
    await world.session.close()
    world.session = world.sessions[world.sessions.length - 1] = await world.store.open(world.session.id)
  },
}

test('rewinds, forks and replacements in any mix agree with a naive model, whatever state the cache is in', async () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('turn', 'turn', ...Object.keys(ACTIONS)), fc.nat(10_000)), {
    minLength: 8,
    maxLength: 25,
  })
  let otherCache
  const property = fc.asyncProperty(steps, async (actions) => {
    const store = await tempStore({ segmentBytes: 700 })
    const world = { store, session: await store.create('s') }
    world.sessions = [world.session]
    for (const [name, n] of actions) {
      await ACTIONS[name](world, n)
      expect(world.session.deriveMessages()).toEqual(modelStates([...world.session.events()]).at(-1) ?? [])
      expectPaired(world.session.deriveMessages())
    }
    for (const session of world.sessions) await session.close()
    const cache = join(store.dir, '.cache')
    const cacheStates = [
      () => {},
      () =>
        filesUnder(cache).forEach((file) =>
          fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/\[(\d)/, '[1$1')),
        ),
      () => fs.rmSync(cache, { recursive: true }),
      // Another history under the same names, as another git branch leaves it.
      () => otherCache && fs.cpSync(otherCache, cache, { recursive: true }),
    ]
    for (const [round, disturb] of cacheStates.entries()) {
      disturb()
      const reader = await openStore(store.dir, { segmentBytes: 700 })
      for (const { id } of world.sessions) {
        const events = await eventsOf(reader, id)
        const states = modelStates(events)
        expect(events.map(({ deprecated }) => deprecated)).toEqual(modelDeprecated(events))
        for (let seq = events.length - 1 - round; seq >= 0; seq -= 9) {
          expect(await messagesOf(reader, id, seq)).toEqual(states[seq])
          expect(deriveMessages(events, seq)).toEqual(states[seq])
        }
      }
    }
    if (fs.existsSync(cache)) otherCache ??= cache
    expect(await findingsOf(store)).toEqual([])
  })
  await fc.assert(property, { seed: 4, numRuns: LONG ? 100 : 12 })
})

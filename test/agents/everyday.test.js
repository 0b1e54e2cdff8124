// An everyday session of each real agent: recorded without a name, and then imported too. The model's answers are scripted.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { git, parseLines } from '../support/index.js'
import { AGENTS, laptop, PROMPT } from './machine.js'
import { answerTo, scriptedProvider } from './provider.js'

/** As with a real model, no two responses have the same token counts. */
function counting() {
  let calls = 0
  return (request, script) => {
    const [input, output] = [1000 + ++calls, 10 + calls]
    const usage = { prompt_tokens: input, input_tokens: input, completion_tokens: output, output_tokens: output }
    return { ...answerTo(request, script), usage: { ...usage, total_tokens: input + output } }
  }
}

test.each(Object.keys(AGENTS))(
  '%s is recorded privately, and an import of its own log adds no tokens',
  async (name) => {
    const agent = AGENTS[name]
    const script = {}
    const host = laptop(agent, await scriptedProvider(script, { answer: counting() }))
    Object.assign(script, agent.script(join(host.cwd, 'plan.txt')))
    const json = async (...args) => parseLines((await host.dsl(...args, '--json')).stdout)
    const { status, stderr } = await host.dsl('record', '--', ...agent.command, PROMPT)
    expect(status, stderr).toBe(0)
    expect(stderr).toMatch(/and the working files as my-project-v-[0-9a-f]{4}, privately, in your personal store/)
    expect(git(host.cwd, 'status', '--short').stdout).toBe(' M plan.txt\n')
    expect((await host.dsl('changes', 'last')).stdout).toMatch(/M plan\.txt +\+1 -1/)

    const recorded = (await json('stats')).at(-1)
    const imported = await json('import')
    const alone = (await json('stats', imported[0].id)).at(-1)
    expect(alone.usage.outputTokens).toBeGreaterThan(0)
    const both = (await json('stats')).at(-1)
    expect(both.usage).toEqual(recorded.usage)
    expect(both.modelCalls).toBe(recorded.modelCalls)
    expect(both.toolCalls).toBe(recorded.toolCalls)
  },
)

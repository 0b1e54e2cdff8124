import { expect, test } from 'vitest'
import { atifProblems, contextBefore } from './support/atif.js'

const agent = { name: 'demo', version: '1' }
const sound = () => ({
  schema_version: 'ATIF-v1.7',
  agent: { ...agent, tool_definitions: [{ type: 'function', function: { name: 'ask' } }] },
  steps: [
    { step_id: 1, source: 'user', message: [{ type: 'text', text: 'Go.' }], timestamp: '2026-02-28T10:00:00Z' },
    {
      step_id: 2,
      source: 'agent',
      message: '',
      tool_calls: [{ tool_call_id: 'c', function_name: 'ask', arguments: {} }],
      observation: { results: [{ source_call_id: 'c', subagent_trajectory_ref: [{ trajectory_id: 'helper' }] }] },
      metrics: { prompt_tokens: 10, cached_tokens: 4, completion_tokens: 2, cost_usd: 0.5 },
    },
  ],
  final_metrics: { total_prompt_tokens: 10, total_cost_usd: 0.5, total_steps: 2 },
  subagent_trajectories: [
    {
      schema_version: 'ATIF-v1.7',
      trajectory_id: 'helper',
      agent: { ...agent },
      steps: [{ step_id: 1, source: 'user', message: 'Help.' }],
    },
  ],
})

test('the check accepts a sound document', () => {
  expect(atifProblems(sound())).toEqual([])
})

const RESULT = 'steps.1.observation.results.0'
const image = (media_type, path) => ({ type: 'image', source: { media_type, path } })

test.each([
  ['schema_version', 'ATIF-v1.6', 'must be ATIF-v1.7'],
  ['title', 'x', '$.title is unknown'],
  ['agent.version', undefined, 'version is required'],
  ['agent.tool_definitions.0', { name: 'ask' }, 'function is required'],
  ['subagent_trajectories.0.steps', [], 'at least one step'],
  ['steps.1.step_id', 3, 'without gaps'],
  ['steps.0.source', 'tool', 'source must be'],
  ['steps.0.message', undefined, 'message is required'],
  ['steps.0.message', null, 'message must be a string'],
  ['steps.0.message', 'cut \ud83d', 'lone surrogate'],
  ['steps.0.extra', { '\udc00': 1 }, 'lone surrogate'],
  ['steps.0.message.0', { type: 'image', text: 'x' }, 'only a text part'],
  ['steps.0.message.0', image('image/svg+xml', 'https://example.invalid/a'), 'media_type must be'],
  ['steps.0.message.0', image('image/png', 'data:image/png;base64,AA=='), 'path must be a URL'],
  ['steps.0.timestamp', '1759147200', 'ISO 8601'],
  ['steps.0.timestamp', '2026-02-30T10:00:00Z', 'ISO 8601'],
  ['steps.0.timestamp', '+010000-01-01T00:00:00.000Z', 'ISO 8601'],
  ['steps.0.model_name', 'm', 'for agent steps'],
  ['steps.0.reasoning_effort', 'low', 'for agent steps'],
  ['steps.0.reasoning_content', 'r', 'for agent steps'],
  ['steps.0.tool_calls', [], 'for agent steps'],
  ['steps.0.metrics', {}, 'for agent steps'],
  ['steps.0.extra', { context_management: { boundary: 'replace' } }, 'only a system step'],
  ['steps.1.tool_calls.0.arguments', '{}', 'arguments must be an object'],
  ['steps.1.tool_calls.0.arguments', [], 'arguments must be an object'],
  ['steps.1.tool_calls.1', { tool_call_id: 'c', function_name: 'ask', arguments: {} }, 'call ids are unique'],
  ['steps.1.llm_call_count', 0, 'without a model call'],
  ['steps.1.is_copied_context', true, 'a copied step has no metrics'],
  ['steps.1.metrics.cached_tokens', 11, 'among the prompt tokens'],
  ['steps.1.metrics.completion_tokens', 1.5, 'must be a count'],
  [`${RESULT}.source_call_id`, 'other', 'a call of its own step'],
  [`${RESULT}.is_error`, true, 'is_error is unknown'],
  [`${RESULT}.subagent_trajectory_ref.0`, { session_id: 'helper' }, 'needs an id or a path'],
  [`${RESULT}.subagent_trajectory_ref.0.trajectory_id`, 'other', 'each reference resolves'],
  ['subagent_trajectories.0.trajectory_id', undefined, 'an id of its own'],
  ['subagent_trajectories.1', sound().subagent_trajectories[0], 'an id of its own'],
  ['subagent_trajectories.0.steps.0.step_id', 3, 'subagent_trajectories[0]: steps count from 1'],
  ['final_metrics.total_prompt_tokens', 6, 'sums over the steps'],
  ['final_metrics.total_cost_usd', 0.4, 'sums over the steps'],
  ['final_metrics.total_steps', 1, 'the number of steps'],
])('the check refuses %s = %j', (path, value, problem) => {
  const document = sound()
  const keys = path.split('.')
  keys.slice(0, -1).reduce((holder, key) => holder[key], document)[keys.at(-1)] = value
  expect(atifProblems(JSON.parse(JSON.stringify(document))).join('\n')).toContain(problem)
})

test('the reader starts again at a boundary, with its observation and without its message', () => {
  const boundary = {
    source: 'system',
    message: 'Compacted.',
    observation: { results: [{ content: 'Summary.' }] },
    extra: { context_management: { type: 'compaction', boundary: 'replace' } },
  }
  const steps = [{ source: 'user', message: 'Old.' }, boundary, { source: 'user', message: 'New.' }]
  const seen = (index) => contextBefore(steps, index).map(({ text }) => text)
  expect(seen(1)).toEqual(['Old.'])
  expect(seen(3)).toEqual(['Summary.', 'New.'])
})

// A validator and a reader of ATIF 1.7, written from its specification (harbor-framework/atif, spec/v1.7/SPEC.md) and the
// rules of Harbor's Pydantic models. They share no code with the export.

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value)

/** A check takes a value and its path, and returns the problems that it finds. */
const must = (what, holds) => (value, path) => (holds(value) ? [] : [`${path} must be ${what}`])
const oneOf = (...values) => must(values.join(' or '), (value) => values.includes(value))
const string = must('a string', (value) => typeof value === 'string')
const name = must('a string that is not empty', (value) => typeof value === 'string' && value !== '')
const count = must('a count', (value) => Number.isSafeInteger(value) && value >= 0)
const number = must('a number', Number.isFinite)
const dollars = must('an amount', (value) => Number.isFinite(value) && value >= 0)
const anyObject = must('an object', isObject)

const listOf = (check) => (value, path) =>
  Array.isArray(value) ? value.flatMap((item, index) => check(item, `${path}[${index}]`)) : [`${path} must be an array`]

/** A field whose name ends in `!` is required. `rules` run only on an object whose fields are sound. */
function record(fields, rules = () => ({})) {
  const checks = new Map(Object.entries(fields).map(([key, check]) => [key.replace('!', ''), check]))
  return (value, path) => {
    if (!isObject(value)) return anyObject(value, path)
    const absent = [...checks.keys()].filter((key) => `${key}!` in fields && !(key in value))
    const problems = [
      ...absent.map((key) => `${path}.${key} is required`),
      ...Object.entries(value).flatMap(
        ([key, field]) => checks.get(key)?.(field, `${path}.${key}`) ?? `${path}.${key} is unknown`,
      ),
    ]
    if (problems.length > 0) return problems
    return Object.entries(rules(value)).flatMap(([rule, holds]) => (holds ? [] : `${path}: ${rule}`))
  }
}

const areUnique = (values) => new Set(values).size === values.length
const resultsOf = (step) => step.observation?.results ?? []

const timestamp = must('an ISO 8601 time', (value) => {
  const [, day] = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?$/.exec(value) ?? []
  return day !== undefined && !Number.isNaN(Date.parse(value)) && new Date(day).toISOString().startsWith(day)
})

const part = record(
  {
    'type!': oneOf('text', 'image'),
    text: string,
    source: record({
      'media_type!': oneOf('image/jpeg', 'image/png', 'image/gif', 'image/webp'),
      // Harbor's validator looks for any other path on disk, and a document on stdout has no files beside it.
      'path!': must('a URL', (value) => typeof value === 'string' && value.includes('://')),
    }),
  },
  (value) => ({
    'only a text part has text, and must': 'text' in value === (value.type === 'text'),
    'only an image has a source, and must': 'source' in value === (value.type === 'image'),
  }),
)
const content = (value, path) => (Array.isArray(value) ? listOf(part) : string)(value, path)

const reference = record(
  { trajectory_id: name, trajectory_path: name, session_id: string, extra: anyObject },
  (value) => ({ 'a reference needs an id or a path': 'trajectory_id' in value || 'trajectory_path' in value }),
)

const metrics = record(
  {
    prompt_tokens: count,
    completion_tokens: count,
    cached_tokens: count,
    cost_usd: dollars,
    prompt_token_ids: listOf(count),
    completion_token_ids: listOf(count),
    logprobs: listOf(number),
    extra: anyObject,
  },
  (value) => ({ 'cached tokens are among the prompt tokens': !(value.cached_tokens > value.prompt_tokens) }),
)

const AGENT_ONLY = ['model_name', 'reasoning_effort', 'reasoning_content', 'tool_calls', 'metrics']

const step = record(
  {
    'step_id!': count,
    timestamp,
    'source!': oneOf('system', 'user', 'agent'),
    model_name: string,
    reasoning_effort: must('a string or a number', (value) => ['string', 'number'].includes(typeof value)),
    'message!': content,
    reasoning_content: string,
    tool_calls: listOf(
      record({ 'tool_call_id!': name, 'function_name!': string, 'arguments!': anyObject, extra: anyObject }),
    ),
    observation: record({
      'results!': listOf(
        record({ source_call_id: string, content, subagent_trajectory_ref: listOf(reference), extra: anyObject }),
      ),
    }),
    metrics,
    extra: anyObject,
    llm_call_count: count,
    is_copied_context: oneOf(true, false),
  },
  (value) => {
    const callIds = (value.tool_calls ?? []).map((call) => call.tool_call_id)
    const answered = resultsOf(value).flatMap((result) => result.source_call_id ?? [])
    return {
      'it has a field that is for agent steps': value.source === 'agent' || !AGENT_ONLY.some((key) => key in value),
      'call ids are unique': areUnique(callIds),
      'a result names a call of its own step': answered.every((id) => callIds.includes(id)),
      'a step without a model call has no metrics or reasoning':
        value.llm_call_count !== 0 || !('metrics' in value || 'reasoning_content' in value),
      'a copied step has no metrics': !(value.is_copied_context && 'metrics' in value),
      'only a system step manages the context': value.source === 'system' || !value.extra?.context_management,
    }
  },
)

const toolDefinition = record({
  'type!': oneOf('function'),
  'function!': record({ 'name!': string, description: string, parameters: anyObject, strict: oneOf(true, false) }),
})

function trajectoryRules({ steps, final_metrics: totals = {}, subagent_trajectories: embedded = [], notes }) {
  const ids = embedded.map((one) => one.trajectory_id)
  const references = steps.flatMap(resultsOf).flatMap((result) => result.subagent_trajectory_ref ?? [])
  const isSum = (key) => {
    const sum = steps.reduce((total, one) => total + (one.metrics?.[key] ?? 0), 0)
    return Math.abs((totals[`total_${key}`] ?? sum) - sum) < 1e-6
  }
  return {
    'there is at least one step': steps.length > 0,
    'steps count from 1 without gaps': steps.every((one, index) => one.step_id === index + 1),
    'each embedded trajectory has an id of its own': !ids.includes(undefined) && areUnique(ids),
    'each reference resolves': references.every((one) => one.trajectory_path || ids.includes(one.trajectory_id)),
    'totals are the sums over the steps': ['prompt_tokens', 'completion_tokens', 'cached_tokens', 'cost_usd'].every(
      isSum,
    ),
    'total_steps is the number of steps': (totals.total_steps ?? steps.length) === steps.length || /step/.test(notes),
  }
}

const trajectory = record(
  {
    'schema_version!': oneOf('ATIF-v1.7'),
    session_id: string,
    trajectory_id: name,
    'agent!': record({
      'name!': name,
      'version!': name,
      model_name: string,
      tool_definitions: listOf(toolDefinition),
      extra: anyObject,
    }),
    'steps!': listOf(step),
    notes: string,
    final_metrics: record({
      total_prompt_tokens: count,
      total_completion_tokens: count,
      total_cached_tokens: count,
      total_cost_usd: dollars,
      total_steps: count,
      extra: anyObject,
    }),
    continued_trajectory_ref: string,
    extra: anyObject,
    subagent_trajectories: listOf((value, path) => trajectory(value, path)),
  },
  trajectoryRules,
)

/** Pydantic refuses a string with half of a surrogate pair. */
function brokenStrings(value, path) {
  if (typeof value === 'string') return value.isWellFormed() ? [] : [`${path} has a lone surrogate`]
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap((pair) => pair.flatMap((half) => brokenStrings(half, `${path}.${pair[0]}`)))
}

/** Everything that is wrong with a document. */
export const atifProblems = (document) => [...trajectory(document, '$'), ...brokenStrings(document, '$')]

/** A trajectory, and all that are embedded in it. */
export const trajectoriesIn = (document) => [
  document,
  ...(document.subagent_trajectories ?? []).flatMap(trajectoriesIn),
]

/** What the step at an index saw, by the specification's rule for boundaries, as `{ role, text, calls?, callId? }`. */
export function contextBefore(steps, index) {
  const earlier = steps.slice(0, index)
  const boundary = earlier.findLastIndex((one) => one.extra?.context_management?.boundary === 'replace')
  return earlier.slice(Math.max(boundary, 0)).flatMap((one, at) => {
    const observed = resultsOf(one)
      .filter((result) => 'content' in result)
      .map(({ source_call_id: callId, content: text }) => ({ role: callId ? 'tool' : 'environment', text, callId }))
    const calls = one.tool_calls?.map((call) => [call.tool_call_id, call.function_name, call.arguments])
    const isBoundary = at === 0 && boundary >= 0
    const speaks = !isBoundary && (one.message !== '' || calls !== undefined)
    return speaks ? [{ role: one.source, text: one.message, calls }, ...observed] : observed
  })
}

// What the name of a model says about its price. Gateways each spell the same model in their own way.

/** How the names of models start whose weights are not published, so that they never run on the user's machine. */
const HOSTED_FAMILY = String.raw`(?:claude-|gpt-\d|gemini-|grok-|o\d\b)`
const HOSTED_MODEL = new RegExp(`(?:^|[/,])${HOSTED_FAMILY}`, 'i')

/** What may follow a model's own name: a date, a revision, a context size, a way of routing, or a reasoning effort. */
const SUFFIXES = [
  /\[\w+\]$|\(\w+\)$/,
  /:(?:thinking|online|nitro|floor|exacto|extended|beta)$/,
  /-v\d+:\d+(?::\w+)?$|(?<=claude.*)-v\d+$/,
  /@\w+$|-\d{8}$|-\d{4}-\d\d-\d\d$|-latest$/,
  /(?<=(?:claude|gpt-\d|gemini|^o\d).*)-(?:1m|thinking|none|minimal|low|medium|high|xhigh)$/,
  /(?<=^kiro-.*)-agentic$/,
  new RegExp(`(?<=^${HOSTED_FAMILY}.*):latest$`),
]

const VERSION = String.raw`\d(?:[.-]\d)?`
const FAMILY = '(?:opus|sonnet|haiku|fable|mythos)'
const CLAUDE = new RegExp(`(?:^|claude-)(?:(${FAMILY})-(${VERSION})|(${VERSION})-(${FAMILY}))$`)

/** A log is untrusted, and no real name is longer. */
const MAX_NAME_CHARS = 300

/** Anthropic's own spelling. Before version 4, the version came first. */
function claudeName(name: string): string | undefined {
  const match = CLAUDE.exec(name)
  if (!match) return undefined
  const [family, version] = [match[1] ?? match[4]!, (match[2] ?? match[3]!).replace('.', '-')]
  return version < '4' ? `claude-${version}-${family}` : `claude-${family}-${version}`
}

/** The names that a model may be listed under, from the exact one to the plainest. */
export function spellingsOf(model: string): string[] {
  const exact = model.slice(0, MAX_NAME_CHARS).trim().toLowerCase()
  // Claude Code Router puts a comma after the provider.
  const paths = exact.split(/[/,]/).map((_, index, parts) => parts.slice(index).join('/'))
  // A vendor may also stand before a colon, or before a dot as at Bedrock, or be part of a deployment's name.
  let name = paths
    .at(-1)!
    .replace(/^[a-z-]+:(?=[a-z]+-)|^(?:[a-z-]+\.)+(?=[a-z])/, '')
    .replace(/[ _]/g, '-')
    .replace(/^[a-z-]+-(?=gpt-\d)/, '')
    // Only a known host counts here, since other vendors have models such as `marco-o1`.
    .replace(/^(?:(?:azure|openai|copilot|github|databricks)-)+(?=o\d)/, '')
  const plainer = [name]
  for (let suffix; (suffix = SUFFIXES.find((pattern) => pattern.test(name)));) {
    name = name.replace(suffix, '')
    plainer.push(name)
  }
  return [...new Set([exact, ...paths, ...plainer, claudeName(name) ?? name])]
}

/** Gateways offer a fast mode as a model of its own. Other vendors than these two have real models with such names. */
export function withoutFastMode(model: string): string {
  return /claude|gpt-\d/i.test(model) ? model.replace(/-fast(?=$|[-:@[])/i, '') : model
}

export function isBedrockName(model: string): boolean {
  return /(?:^|[/,])(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|openai|deepseek|qwen)\.[a-z]/.test(model)
}

/** Programs that serve a model on the user's own machine. `oss` is Codex's name for them. */
const LOCAL_SERVER =
  /^oss$|(?:^|[^a-z])(?:ollama|lm[ _-]?studio|llama[._-]?(?:cpp|server|swap|file)|vllm|sglang|o?mlx|localai|koboldcpp)/i

/** Names of providers that suggest the user's own machine, but that a proxy for hosted models may have too. */
const LOCAL_PROVIDER = /(?:^|[^a-z])local|^(?:llama|jan|docker)$/i

/** Ollama's tag for a size, or the format of a file of weights. */
const LOCAL_MODEL = /:e?[\d.x]{1,8}b\b|[^a-z](?:gguf|mlx|q\d_[k01])(?![a-z])/i

/** Whether a call went to a model on the user's own machine. A local proxy may pass a call on to a hosted model. */
export function isLocalModel(model: string, provider = '', isLocalAddress = false): boolean {
  if (/cloud/i.test(provider) || /[:-]cloud$/.test(model)) return false
  const server = /^([^/,]*)[/,]/.exec(model)?.[1] ?? ''
  if (LOCAL_SERVER.test(provider) || LOCAL_SERVER.test(server) || LOCAL_MODEL.test(model)) return true
  // Ollama's default tag also stands on hosted models, behind gateways that imitate its API.
  if (model.endsWith(':latest') && !HOSTED_MODEL.test(model)) return true
  // Meta's hosted API is also called `llama`, and serves only Meta's models.
  if (!isLocalAddress && /^llama$/i.test(provider) && /llama/i.test(model)) return false
  return (isLocalAddress || LOCAL_PROVIDER.test(provider)) && !/claude|gpt-\d|gemini|grok/i.test(model)
}

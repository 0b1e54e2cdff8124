// Loaded into the Node processes of a program under `dsl record` or `dsl replay`, if OPENAI_BASE_URL is dsl's alone.
// OpenAI's Azure client takes that variable for its own base URL, and throws if it is also given an `endpoint`.
// So that one constructor sees the variables as they were without dsl. All other code gets Node's own `process.env`.
let variables = process.env
const proxyUrl = variables.OPENAI_BASE_URL

/** The constructor reads the variable through one helper, so a short stack shows it. */
function isAzureClient() {
  const { stackTraceLimit } = Error
  Error.stackTraceLimit = 4
  const { stack } = new Error()
  Error.stackTraceLimit = stackTraceLimit
  return /\bnew \w*AzureOpenAI\d*\b/.test(stack)
}

Object.defineProperty(process, 'env', {
  configurable: true,
  enumerable: true,
  get: () =>
    variables.OPENAI_BASE_URL === proxyUrl && isAzureClient()
      ? { ...variables, OPENAI_BASE_URL: undefined }
      : variables,
  set(value) {
    variables = value
  },
})

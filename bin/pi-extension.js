// The extension that pi is started with under `dsl record` and `dsl replay`.
import preload from './fetch-preload.cjs'

const READABLE = /^(anthropic-messages|google-generative-ai|openai-completions|(azure-)?openai(-codex)?-responses)$/

export default function (pi) {
  // A build of pi that is no Node script has not loaded it yet.
  preload.redirect()
  pi.on('turn_start', (_event, { model }) => {
    if (!model || READABLE.test(model.api)) return
    process.stderr.write(
      `error: pi was stopped, since calls to ${model.provider} would go around dsl. Use a provider with an OpenAI, Anthropic or Gemini API.\n`,
    )
    process.exit(2)
  })
}

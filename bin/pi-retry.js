// The extension with which `dsl continue` has pi answer a history as it stands. A turn needs a message, so one is sent and hidden.
const NAME = 'dsl-retry'

export default function (pi) {
  pi.on('context', ({ messages }) => ({ messages: messages.filter(({ customType }) => customType !== NAME) }))
  pi.registerCommand(NAME, {
    description: 'Ask the model again, with no new prompt',
    async handler(_args, context) {
      const started = new Promise((resolve) => pi.on('agent_start', resolve))
      pi.sendMessage({ customType: NAME, content: [], display: false }, { triggerTurn: true })
      await started
      await context.waitForIdle()
    },
  })
}

// `dsl messages`
import { type OneSession, openLog } from '../locate.ts'
import { printJsonLines, printLines } from '../output.ts'
import { messageBody, messageHeading } from '../transcript-text.ts'

export async function run(args: OneSession & { at?: string }): Promise<void> {
  const messages = await (await openLog(args)).messages({ at: args.at })
  if (args.json) return printJsonLines(messages)
  await printLines(
    messages.map((message) => [messageHeading(message, message.isError), ...messageBody(message), ''].join('\n')),
  )
}

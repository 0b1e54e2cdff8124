// Opens a page in the system's Firefox, over WebDriver BiDi. Playwright needs a build of its own.
import { spawn } from 'node:child_process'
import { on, once } from 'node:events'
import fs from 'node:fs'
import { delimiter, join } from 'node:path'
import { WebSocket } from 'undici'
import { onTestFinished } from 'vitest'
import { tempDir } from './index.js'

export const FIREFOX = process.env.PATH.split(delimiter)
  .flatMap((dir) => [join(dir, 'firefox-esr'), join(dir, 'firefox')])
  .find((path) => fs.existsSync(path))

async function addressOf(firefox) {
  for await (const [data] of on(firefox.stderr, 'data', { close: ['end'] })) {
    const address = /ws:\/\/\S+/.exec(data)?.[0]
    if (address) return address
  }
  throw new Error('Firefox did not start')
}

/** Returns a function that evaluates an expression in the page. */
export async function openInFirefox(url) {
  const profile = tempDir()
  fs.writeFileSync(join(profile, 'user.js'), 'user_pref("network.dns.disabled", true);\n')
  const args = ['--headless', '--no-remote', '--profile', profile, '--remote-debugging-port=0']
  const firefox = spawn(FIREFOX, args, { env: { ...process.env, HOME: profile }, stdio: ['ignore', 'ignore', 'pipe'] })
  const closed = once(firefox, 'close')
  onTestFinished(() => firefox.kill() && closed)
  const socket = new WebSocket(`${await addressOf(firefox)}/session`)
  await once(socket, 'open')
  const send = async (method, params) => {
    socket.send(JSON.stringify({ id: 1, method, params }))
    const { result, message } = JSON.parse((await once(socket, 'message'))[0].data)
    if (!result) throw new Error(message)
    return result
  }
  await send('session.new', { capabilities: {} })
  const { context } = await send('browsingContext.create', { type: 'tab' })
  await send('browsingContext.navigate', { context, url, wait: 'complete' })
  return async (expression) =>
    (await send('script.evaluate', { expression, target: { context }, awaitPromise: true })).result?.value
}

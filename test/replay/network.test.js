// A call that dsl forwards goes as the agent's own would have gone. The providers are scripted.
import { once } from 'node:events'
import { createServer } from 'node:https'
import { connect, createServer as createTcpServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import OpenAI from 'openai'
import { expect, onTestFinished, test } from 'vitest'
import { openStore, record, recordCommand, replay } from '../../src/index.ts'
import { certificateFor } from '../support/certificates.js'
import { tempDir, tempStore } from '../support/index.js'
import { completion, post, rawServer } from '../support/provider.js'

const ANSWER = await completion({ content: 'ok' }).text()
const REQUEST = { model: 'm', messages: [{ role: 'user', content: 'Hi' }] }

/** It sends no header but its own, as an agent that is no Node program does. */
const AGENT = `
const request = http.request(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', headers: { 'x-own': '1' } })
request.on('response', (response) => response.pipe(process.stdout)).end(${JSON.stringify(JSON.stringify(REQUEST))})`

async function recordWith(upstream, env, program = AGENT) {
  const cwd = tempDir()
  const options = { command: [process.execPath, '-e', program], cwd, upstream, env: { HOME: cwd, ...env } }
  return recordCommand(await openStore(cwd), 'run', options)
}

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return `127.0.0.1:${server.address().port}`
}

test.each(['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'CODEX_CA_CERTIFICATE', 'REQUESTS_CA_BUNDLE'])(
  'a private certificate authority is trusted if %s names it',
  async (name) => {
    const { key, cert, authority } = certificateFor(['127.0.0.1'])
    const upstream = `https://${await listening(createServer({ key, cert }, (_, response) => response.end(ANSWER)))}`
    expect((await recordWith(upstream, { [name]: authority })).stdout).toBe(ANSWER)
    expect((await recordWith(upstream, {})).stdout).toBe('')
  },
)

test("a gateway that asks for a client certificate gets Claude Code's", async () => {
  const { key, cert, authority } = certificateFor(['127.0.0.1'])
  const reply = (request, response) => response.end(request.socket.getPeerCertificate().subject ? ANSWER : '')
  const host = await listening(createServer({ key, cert, requestCert: true, rejectUnauthorized: false }, reply))
  const [CLAUDE_CODE_CLIENT_CERT, CLAUDE_CODE_CLIENT_KEY] = ['pem', 'key'].map((end) => authority.replace(/pem$/, end))
  const env = { SSL_CERT_FILE: authority, CLAUDE_CODE_CLIENT_CERT, CLAUDE_CODE_CLIENT_KEY }
  expect((await recordWith(`https://${host}`, env)).stdout).toBe(ANSWER)
})

test.each(['ALL_PROXY', 'all_proxy', 'HTTP_PROXY'])('%s is followed, also without a scheme', async (name) => {
  const asked = []
  const proxy = await rawServer(({ request, response }) => (asked.push(request.url), response.end(ANSWER)))
  const provider = await rawServer(({ response }) => response.end())
  await recordWith(provider, { [name]: proxy.replace('http://', '') })
  expect(asked).toEqual([`${provider}/v1/chat/completions`])
})

test('a SOCKS proxy is followed', async () => {
  const provider = new URL(await rawServer(({ response }) => response.end(ANSWER)))
  let tunnels = 0
  const socks = createTcpServer(async (socket) => {
    await once(socket, 'data')
    socket.write(Buffer.of(5, 0))
    await once(socket, 'data')
    socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0))
    tunnels++
    socket
      .pipe(connect(provider.port, provider.hostname))
      .pipe(socket)
      .on('error', () => {})
  })
  const { stdout } = await recordWith(provider.origin, { ALL_PROXY: `socks5h://${await listening(socks)}` })
  expect([stdout, tunnels]).toEqual([ANSWER, 1])
})

test('a proxy that cannot be followed is refused by its name, and not by its value', async () => {
  const refusal = recordWith('http://127.0.0.1:1', { HTTPS_PROXY: 'socks4://user:hunter2@127.0.0.1:1' })
  await expect(refusal).rejects.toMatchObject({
    code: 'USAGE',
    message: expect.stringMatching(/^HTTPS_PROXY(?![^]*hunter2)/),
  })
})

test('no header is added to those of the agent', async () => {
  let names
  const provider = await rawServer(
    ({ request, response }) => ((names = Object.keys(request.headers)), response.end(ANSWER)),
  )
  await recordWith(provider, {})
  expect(names.toSorted()).toEqual(['accept-encoding', 'connection', 'content-length', 'host', 'x-own'])
})

test("an agent's process.env can be cloned", async () => {
  const program = 'console.log(structuredClone(process.env).OWN, util.types.isProxy(process.env))'
  expect((await recordWith('http://127.0.0.1:1', { OWN: 'own' }, program)).stdout).toBe('own false\n')
})

test.each([
  ['a model call', (client) => client.chat.completions.create(REQUEST)],
  ['another call', (client) => client.post('/images/generations', { body: { prompt: 'A cat' } })],
])('blank lines keep %s alive, and its answer replays', async (_, call) => {
  const store = await tempStore()
  let hasHeaders
  const gotHeaders = new Promise((resolve) => (hasHeaders = resolve))
  const baseURL = await rawServer(async ({ response }) => {
    response.writeHead(200, { 'content-type': 'application/json' }).write('\n')
    await gotHeaders
    response.end(`\n${ANSWER}`)
  })
  const recorder = await record(store, 'run')
  const fetch = (...args) => recorder.fetch(...args).finally(hasHeaders)
  expect(await call(new OpenAI({ baseURL, apiKey: 'none', fetch, timeout: 3000, maxRetries: 0 }))).toEqual(
    JSON.parse(ANSWER),
  )
  await recorder.close()
  const replayer = await replay(store, 'run')
  expect(await call(new OpenAI({ baseURL, apiKey: 'none', fetch: replayer.fetch }))).toEqual(JSON.parse(ANSWER))
  await replayer.close()
})

test('an answer that breaks after its blank lines breaks there in the replay too', async () => {
  const store = await tempStore()
  const url = await rawServer(async ({ response }) => {
    response.writeHead(200, { 'content-type': 'application/json' }).write('\n')
    await sleep(50)
    response.destroy()
  })
  for (const open of [record, replay]) {
    const { fetch, close } = await open(store, 'run')
    const response = await fetch(`${url}/chat/completions`, { method: 'POST', body: JSON.stringify(REQUEST) })
    await expect(response.text()).rejects.toThrow()
    await close()
  }
})

test('a replay has the headers that an agent acts on, and asks for no wait before a retry', async () => {
  const store = await tempStore()
  const error = { error: { message: 'Rate limit reached. Please try again in 11.5s.' } }
  const limited = () => Response.json(error, { status: 429, headers: { 'retry-after': '600' } })
  const headers = { 'x-reasoning-included': 'true', 'set-cookie': 'a=b' }
  const responses = [limited(), new Response(ANSWER, { headers }), limited()]
  const seen = []
  for (const open of [record, replay]) {
    const { fetch, close } = await open(store, 'run', { fetch: async () => responses.shift() })
    for (const content of ['Hi', 'Hi', 'Other']) {
      const response = await post(fetch, '/chat/completions', { ...REQUEST, messages: [{ role: 'user', content }] })
      seen.push({ ...Object.fromEntries(response.headers), text: await response.text() })
    }
    await close()
  }
  const [retried, answered, givenUp] = seen.slice(3)
  expect(retried).toMatchObject({ 'retry-after': '0', text: expect.stringContaining('try again in 1ms.') })
  expect([answered['x-reasoning-included'], answered['set-cookie']]).toEqual(['true', undefined])
  // An agent may give up since the wait is too long, and must then give up again.
  expect(givenUp['retry-after']).toBe('600')
})

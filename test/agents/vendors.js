// The vendors' own hosts, as an agent with a stored login and no config reaches them: through a company's HTTPS proxy with a
// private certificate authority. The proxy is on loopback, and answers for every host itself. All logins are dummies.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { buffer } from 'node:stream/consumers'
import { zstdDecompressSync } from 'node:zlib'
import { onTestFinished } from 'vitest'
import { certificateFor } from '../support/certificates.js'

export const REGIONAL_HOST = 'us.chatgpt.com'
const HOSTS = ['api.anthropic.com', 'api.openai.com', 'chatgpt.com', REGIONAL_HOST]

/**
 * Model calls go on to `provider`. `answers` has a body or a status for the end of a path, and all else gets a 404.
 */
export async function vendors(provider, { answers = {} } = {}) {
  const { key, cert, authority } = certificateFor(HOSTS)
  const requests = []
  let thread
  /** pi leaves the history to Anthropic. The script needs only the tools and the results of that. */
  function withThread(body) {
    const request = JSON.parse(body)
    thread =
      request.thread?.type === 'continue' ? { ...thread, messages: [...thread.messages, ...request.messages] } : request
    return JSON.stringify(thread)
  }
  const secure = createTlsServer({ key, cert }, async (request, response) => {
    const { method, url, headers } = request
    const bytes = await buffer(request)
    const body = String(headers['content-encoding'] === 'zstd' ? zstdDecompressSync(bytes) : bytes)
    const path = url.split('?')[0]
    const isModelCall = method === 'POST' && /\/(messages|responses)$/.test(path)
    requests.push({ method, host: headers.host, url, headers, body, isModelCall })
    if (isModelCall) {
      const answer = await fetch(`${provider.url}/v1/${path.split('/').at(-1)}`, { method, body: withThread(body) })
      return response
        .writeHead(answer.status, { 'content-type': answer.headers.get('content-type') })
        .end(await answer.text())
    }
    const known = Object.keys(answers).find((end) => path.endsWith(end))
    if (typeof answers[known] === 'number') response.writeHead(answers[known]).end()
    else if (known) response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answers[known]))
    else response.writeHead(headers.upgrade ? 426 : 404).end()
  })
  const proxy = createServer().on('connect', (_request, socket) => {
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n')
    secure.emit('connection', socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => proxy.close().closeAllConnections())
  return { requests, authority, proxy: `http://127.0.0.1:${proxy.address().port}` }
}

const inAYear = () => Date.now() + 365 * 24 * 3600 * 1000

export function claudeLogin(subscriptionType, state = {}) {
  const claudeAiOauth = {
    accessToken: 'sk-ant-oat01-dummy-stored-login',
    refreshToken: 'sk-ant-ort01-dummy-stored-login',
    expiresAt: inAYear(),
    scopes: ['user:inference', 'user:profile'],
    subscriptionType,
  }
  const oauthAccount = {
    emailAddress: 'account@example.com',
    accountUuid: crypto.randomUUID(),
    organizationUuid: crypto.randomUUID(),
  }
  return {
    '.claude/.credentials.json': JSON.stringify({ claudeAiOauth }),
    '.claude.json': JSON.stringify({ oauthAccount, ...state }),
  }
}

export const CHATGPT_ACCOUNT = 'dummy-stored-account'

export function chatgptToken(plan) {
  const auth = { chatgpt_plan_type: plan, chatgpt_account_id: CHATGPT_ACCOUNT, chatgpt_user_id: 'dummy-user' }
  return [{ alg: 'none' }, { exp: 4e9, email: 'account@example.com', 'https://api.openai.com/auth': auth }, {}]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.')
}

export function codexLogin(plan) {
  const token = chatgptToken(plan)
  const tokens = { id_token: token, access_token: token, refresh_token: 'dummy', account_id: CHATGPT_ACCOUNT }
  return { '.codex/auth.json': JSON.stringify({ auth_mode: 'chatgpt', tokens, last_refresh: new Date() }) }
}

/** What ChatGPT tells Codex of the account's workspace. */
export function workspaceOf(origin = 'NO_CONSTRAINT', override = 'NO_CONSTRAINT') {
  const account = { id: CHATGPT_ACCOUNT, workspace_backend_origin: origin, account_routing_override: override }
  return { '/accounts/check': { accounts: [account] }, '/config/bundle': {} }
}

export function piLogin(provider) {
  const access = provider === 'anthropic' ? 'sk-ant-oat01-dummy-stored-login' : chatgptToken('plus')
  const login = { type: 'oauth', access, refresh: 'dummy', expires: inAYear(), accountId: CHATGPT_ACCOUNT }
  return { '.pi/agent/auth.json': JSON.stringify({ [provider]: login }) }
}

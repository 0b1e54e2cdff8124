import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { request as httpRequest } from 'node:http'
import { dirname, join } from 'node:path'
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { agentIn, agentNamed } from '../../src/agents/agents.ts'
import { record, replay } from '../../src/index.ts'
import { startProxy } from '../../src/replay/proxy.ts'
import { targetOf, upstreamsFrom } from '../../src/replay/upstreams.ts'
import { BIN, eventsOf, LONG, messagesOf, start, tempDir, tempStore, texts } from '../support/index.js'
import { completion, NOWHERE, rawServer } from '../support/provider.js'
import { chat, send } from '../support/replaying.js'

const OK = await completion({ content: 'ok' }).text()

async function proxied(handle, upstream) {
  const proxy = await startProxy(handle, upstreamsFrom(upstream, {}))
  onTestFinished(proxy.close)
  return proxy.env.OPENAI_BASE_URL
}

const ENCODERS = {
  gzip: gzipSync,
  deflate: deflateSync,
  br: brotliCompressSync,
  zstd: (input) => execFileSync('zstd', ['-c'], { input }),
}

test.each(Object.entries(ENCODERS))(
  'a %s body is read, goes on as it came, and replays plain',
  async (encoding, encode) => {
    const store = await tempStore()
    const body = encode(JSON.stringify(chat('Hi.')))
    const sent = []
    const recorder = await record(store, 'run', {
      fetch: async (_url, init) => (sent.push(init.body), new Response(OK)),
    })
    const postWith = (fetch, bytes) =>
      fetch(`${NOWHERE}/chat/completions`, { method: 'POST', body: bytes, headers: { 'content-encoding': encoding } })
    await postWith(recorder.fetch, body)
    expect((await postWith(recorder.fetch, Buffer.from('not compressed'))).status).toBe(400)
    await expect(recorder.close()).rejects.toMatchObject({ code: 'NOT_RECORDED' })
    expect(sent).toEqual([body])
    expect(texts(await messagesOf(store, 'run'))).toEqual(['Hi.', 'ok'])
    expect((await postWith((await replay(store, 'run')).fetch, body)).status).toBe(200)
    expect((await send((await replay(store, 'run')).fetch, chat('Hi.'))).content).toBe('ok')
  },
)

test('a WebSocket attempt gets 426, and is no call', async () => {
  const handle = vi.fn()
  const headers = { connection: 'Upgrade', upgrade: 'websocket' }
  const [response] = await once(
    httpRequest(`${await proxied(handle, NOWHERE)}/responses`, { headers }).end(),
    'response',
  )
  expect(response.resume().statusCode).toBe(426)
  expect(handle).not.toHaveBeenCalled()
})

test.each(['end', 'destroy'])(
  'a stream of another endpoint passes as it arrives, and replays to its %s',
  async (ending) => {
    const store = await tempStore()
    let release
    const upstream = await rawServer(({ response }) => {
      response.writeHead(200, { 'content-type': 'audio/mpeg' }).write('first ')
      release = () => response[ending](ending === 'end' ? 'second' : undefined)
    })
    const agent = async (handle) => {
      const { body } = await fetch(`${await proxied(handle, upstream)}/audio/speech`, { method: 'POST', body: '{}' })
      let heard = ''
      try {
        // The rest is sent only once the agent has seen the first piece.
        for await (const piece of body) if ((heard += Buffer.from(piece)) === 'first ') release()
      } catch {
        heard += 'broken'
      }
      return heard
    }
    const recorder = await record(store, 'run')
    const heard = await agent(recorder.fetch)
    await recorder.close()
    expect(heard).toBe(ending === 'end' ? 'first second' : 'first broken')
    release = () => {}
    expect(await agent((await replay(store, 'run')).fetch)).toBe(heard)
  },
)

describe('a command', () => {
  /** It has no time limit of its own. */
  const PROGRAM = `
    const { request } = await import('node:http')
    const headers = { authorization: 'Bearer ' + process.env.LLM_KEY }
    request(process.env.LLM_URL + '/chat/completions', { method: 'POST', headers }, (response) => response.resume())
      .end(JSON.stringify({ messages: [{ role: 'user', content: process.env.PROMPT ?? 'Hi at 09:00.' }] }))
    console.log(JSON.stringify(process.env))`
  const around = (cwd, args, env) =>
    start([BIN, ...args, '--base-url-env', 'LLM_URL', '--', process.execPath, '--input-type=module', '-e', PROGRAM], {
      cwd,
      env,
    }).done

  async function recorded({ waitMs = 0 } = {}) {
    const store = await tempStore()
    const seen = []
    const upstream = await rawServer(
      ({ request, response }) => (seen.push(request.url), setTimeout(() => response.end(OK), waitMs)),
    )
    const cwd = dirname(store.dir)
    const result = await around(cwd, ['record', 'run'], { LLM_URL: `${upstream}/api`, LLM_KEY: 'a-real-key-1234' })
    expect(result.status, result.stderr).toBe(0)
    return { store, cwd, seen }
  }

  test('may name its own base URL variable, and gets stand-ins for every provider key offline', async () => {
    const { cwd, seen } = await recorded()
    const real = Object.fromEntries(
      ['LLM_KEY', 'OPENAI_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'GEMINI_API_KEY', 'WEATHER_API_KEY'].map((name) => [
        name,
        'real',
      ]),
    )
    const { status, stdout } = await around(cwd, ['replay', 'run'], real)
    expect(status).toBe(0)
    expect(Object.keys(real).filter((name) => JSON.parse(stdout)[name] !== 'replay')).toEqual(['WEATHER_API_KEY'])
    expect(seen).toEqual(['/api/chat/completions'])
    expect(await around(cwd, ['record', 'other'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('LLM_URL is not set'),
    })
  })

  test('is told a rule that works when it is pasted, and --save-rules keeps it', async () => {
    const { cwd } = await recorded()
    const { stderr } = await around(cwd, ['replay', 'run'], { PROMPT: 'Hi at 10:15.' })
    const rule = execFileSync('sh', ['-c', `printf '%s\\n' ${/(?<=to allow: ).*/.exec(stderr)}`], { encoding: 'utf8' })
      .trim()
      .split('\n')
    expect((await around(cwd, ['replay', 'run', ...rule, '--save-rules'], { PROMPT: 'Hi at 10:15.' })).status).toBe(0)
    expect(await around(cwd, ['replay', 'run'], { PROMPT: 'Hi at 11:30.' })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('Passed over:'),
    })
  })

  test('may wait for its answer, in a long run for over five minutes', async () => {
    const { store } = await recorded({ waitMs: LONG ? 310_000 : 300 })
    expect((await eventsOf(store, 'run')).map(({ type }) => type)).toContain('assistant/message')
  })
})

test.each([
  ['claude -p hi', 'claude', 1],
  ['/opt/bin/codex exec', 'codex', 1],
  ['C:\\bin\\opencode.exe run', 'opencode', 1],
  ['npx -y @openai/codex@1.2.3 exec', 'codex', 3],
  ['timeout -k 5 60 pnpm exec pi', 'pi', 7],
  ['sh -c codex', 'codex', undefined],
  ['node agent.js claude', undefined, undefined],
])('the command %s starts the agent %s', (command, name, words) => {
  const found = agentIn(command.split(' '))
  expect(found?.agent.name).toBe(name)
  expect(found?.argsAt).toBe(words)
})

describe("an agent's config", () => {
  const host = (files, args = [], more = {}) => ({
    args,
    env: {},
    cwd: '/work',
    home: '/home',
    read: (path) => files[path],
    list: () => [],
    ...more,
  })
  const base = (url) => JSON.stringify({ env: { ANTHROPIC_BASE_URL: url } })

  test("Claude Code's calls go where its strongest settings say, and managed ones are a refusal", async () => {
    const files = {
      '/home/.claude/settings.json': base('http://user.test'),
      '/work/.claude/settings.local.json': base('http://local.test'),
    }
    const baseOf = async (args) => (await agentNamed('claude').plan(host(files, args))).configured.ANTHROPIC_BASE_URL
    expect(await baseOf([])).toBe('http://local.test')
    expect(await baseOf(['--setting-sources', 'user'])).toBe('http://user.test')
    expect(await baseOf([`--settings=${base('http://given.test')}`])).toBe('http://given.test')
    files['/etc/claude-code/managed-settings.json'] = base('http://managed.test')
    await expect(baseOf([])).rejects.toThrow(/managed settings/)
  })

  test("Codex's calls go by its profile, its -c and its login, and dsl's -c comes last", () => {
    const files = {
      '/home/.codex/config.toml': '[model_providers.a]\nbase_url = "http://config.test/v1"',
      '/home/.codex/work.config.toml': 'model_provider = "a"\nmodel_providers.a.base_url = "http://profile.test/v1"',
    }
    const targetWith = (args, route, headers) => {
      const { routes } = agentNamed('codex').plan(host(files, args))
      return targetOf(
        upstreamsFrom(undefined, {}, routes),
        new Request(`http://proxy.test/${route}/responses`, { headers }),
      ).url
    }
    expect(targetWith(['exec', '-p', 'work'], 'codex1')).toBe('http://profile.test/v1/responses')
    expect(targetWith(['-c', 'model_providers.a={base_url="http://given.test"}'], 'codex1')).toBe(
      'http://given.test/responses',
    )
    expect(targetWith([], 'codex0/backend-api/codex')).toBe('https://api.openai.com/v1/responses')
    expect(targetWith([], 'codex0/backend-api/codex', { 'chatgpt-account-id': 'a' })).toBe(
      'https://chatgpt.com/backend-api/codex/responses',
    )
    const { args } = agentNamed('codex')
      .plan(host({}, ['exec', '-c', 'openai_base_url=http://given.test', 'Go']))
      .launch({ url: 'PROXY' })
    expect(args).toEqual([
      'exec',
      '-c',
      'openai_base_url=http://given.test',
      '-c',
      'openai_base_url="PROXY/codex0"',
      'Go',
    ])
  })

  test('one that cannot be read is named, with its line and without its text, and the agent is not started', async () => {
    const home = tempDir()
    fs.mkdirSync(join(home, '.codex'))
    fs.writeFileSync(join(home, '.codex/config.toml'), '\ufeffmodel = "m"\r\ntoken = a-secret\r\n')
    const { status, stderr } = await start([BIN, 'record', 'run', '--agent', 'codex', '--', 'touch', 'started'], {
      cwd: home,
      env: { HOME: home, CODEX_HOME: '' },
    }).done
    expect(status).toBe(2)
    expect(stderr).toContain('config.toml:2: this config cannot be read')
    expect(stderr).not.toContain('a-secret')
    expect(fs.readdirSync(home)).toEqual(['.codex'])
  })

  test('variables that env gives an agent count, and a shell is refused where they would not be enough', async () => {
    const home = tempDir()
    const seen = []
    const url = await rawServer(({ request, response }) => (seen.push(request.url), response.end('{}')))
    const claude = `#!/usr/bin/env node\nfetch(process.env.ANTHROPIC_BASE_URL + '/v1/models', { method: 'POST' })`
    fs.writeFileSync(join(home, 'claude'), claude, { mode: 0o755 })
    const env = { HOME: home, CLAUDE_CONFIG_DIR: '', CODEX_HOME: '', ANTHROPIC_BASE_URL: `${url}/outer` }
    const record = (name, ...command) => start([BIN, 'record', name, '--', ...command], { cwd: home, env }).done
    expect((await record('a', 'env', `ANTHROPIC_BASE_URL=${url}/inner`, './claude')).status).toBe(0)
    expect((await record('b', 'sh', '-c', './claude -p hi')).status).toBe(0)
    expect(seen).toEqual(['/inner/v1/models', '/outer/v1/models'])
    expect(await record('c', 'env', 'CLAUDE_CODE_USE_BEDROCK=1', './claude')).toMatchObject({ status: 2 })
    expect(await record('d', 'sh', '-c', './codex exec hi')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no place for its arguments'),
    })
  })

  test('a call may say where it goes only for an agent that is redirected from inside', () => {
    const request = new Request('http://proxy.test/target/', {
      headers: { 'x-dsl-target': 'https://api.anthropic.com/v1/messages?beta=true' },
    })
    expect(targetOf(upstreamsFrom(undefined, {}), request)).toEqual({ refused: expect.any(String) })
    expect(targetOf({ ...upstreamsFrom('http://mock.test', {}), takesTargets: true }, request).url).toBe(
      'http://mock.test/v1/messages?beta=true',
    )
  })
})

import { dirname } from 'node:path'
import Anthropic from '@anthropic-ai/sdk'
import fs from 'node:fs'
import { expect, test } from 'vitest'
import { importFiles, openStore, record, recordCommand, redact, replay } from '../../src/index.ts'
import { BIN, dsl, eventsOf, findingsOf, start, tempDir, tempStore } from '../support/index.js'
import { completion, NOWHERE, post, rawServer } from '../support/provider.js'
import { noise, repository, textUnder } from '../support/secrets.js'

/** It has no known shape, and no name stands before it. */
const TOKEN = `${noise(14)}/${noise(14, 1)}`
const headers = { authorization: `Bearer ${TOKEN}` }
const chat = (content) => ({ model: 'm', messages: [{ role: 'user', content }] })
const sse = (frames) =>
  new Response(frames.map((data) => `data: ${JSON.stringify(data)}\n\n`).join(''), {
    headers: { 'content-type': 'text/event-stream' },
  })
const holdsToken = (text) => text.includes(noise(14)) || text.includes(noise(14, 1))

const RUNS = {
  'in the request': [(fetch) => post(fetch, '/chat/completions', chat(`It is ${TOKEN}.`), { headers })],
  'URL-encoded': [
    (fetch) => post(fetch, '/chat/completions', chat(`See ?x=${encodeURIComponent(TOKEN)}`), { headers }),
  ],
  'in a request before the first that used it': [
    async (fetch) => {
      await post(fetch, '/chat/completions', chat(`It is ${TOKEN}.`))
      await post(fetch, '/chat/completions', chat('Next.'), { headers })
    },
  ],
  'in a stream that fails': [
    async (fetch) => (await post(fetch, '/chat/completions', chat('Go.'), { headers })).text(),
    () =>
      sse([
        ...`It is ${TOKEN}.`.match(/.{1,5}/g).map((content) => ({ choices: [{ index: 0, delta: { content } }] })),
        { error: { message: 'down' } },
      ]),
  ],
  'in a download': [(fetch) => post(fetch, '/files/f/content', {}, { headers }), () => new Response(`a ${TOKEN} b`)],
}

test.each(Object.keys(RUNS))(
  'the credential in the headers is a secret %s, also for later copies and exports',
  async (name) => {
    const [agent, answer = () => completion({ content: 'ok' })] = RUNS[name]
    const { store, clone, warnings } = await repository()
    const recorder = await record(store, 'run', { fetch: async () => answer() })
    await agent(recorder.fetch)
    await recorder.close()
    expect(warnings).toEqual([expect.stringContaining('holds a credential')])
    expect(holdsToken(textUnder(store.dir)), 'the log stays exact').toBe(true)
    expect((await findingsOf(store)).map(({ code }) => code)).toContain('CREDENTIAL')

    const later = await openStore(store.dir, { onWarning: () => {} })
    const exported = `${tempDir()}/run.json`
    fs.writeFileSync(exported, dsl(later, ['export', 'run', '--no-redact']).stdout)
    await importFiles(later, [exported], { id: 'imported' })
    await later.copy('run', 'copied')
    for (const id of ['run', 'copied', 'imported']) {
      await redact(later, id, `${id}-clean`)
      const dir = tempDir()
      const json = dsl(later, ['export', id]).stdout
      fs.writeFileSync(`${dir}/export`, json + Object.values(JSON.parse(json).sessions[0].blobs).map(atob))
      expect(holdsToken(textUnder(dir)), `the export of ${id}`).toBe(false)
    }
    const cloned = await clone()
    expect(holdsToken(textUnder(cloned.dir))).toBe(false)
    expect(await eventsOf(cloned, 'run-clean')).toHaveLength((await eventsOf(store, 'run')).length)
  },
)

test.each(['unused', 'lm-studio', 'sk-no-key-required', 'test-key-123'])(
  'the stand-in key %s is no secret',
  async (key) => {
    const { store, warnings } = await repository()
    const recorder = await record(store, 'run', { fetch: async () => completion({ content: 'ok' }) })
    const init = { headers: { authorization: `Bearer ${key}`, 'idempotency-key': TOKEN } }
    await post(recorder.fetch, '/chat/completions', chat(`${key} ${TOKEN}`), init)
    await recorder.close()
    expect(warnings).toEqual([])
  },
)

async function recordedWith(variables, said) {
  const { store, repo, clone, warnings } = await repository()
  const upstream = await rawServer(({ response }) => response.end('{"choices":[{"message":{"content":"ok"}}]}'))
  const program = `fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body: process.argv[1] })`
  const command = [process.execPath, '-e', program, JSON.stringify(chat(said))]
  await recordCommand(store, 'run', { command, cwd: repo, env: variables, upstream })
  return { store, clone, warnings }
}

test.each([
  ['DEPLOY_TOKEN', TOKEN, TOKEN],
  ['SMTP_PASSWORD', 'Blue42Horse', 'Blue42Horse'],
  ['SESSION_SECRET', 'correct horse battery staple', 'correct horse battery staple'],
  ['STRIPE_API_KEY', 'our-team-key-2031', 'our-team-key-2031'],
  ['DATABASE_URL', 'postgres://app:Summer.Rain2024@db/shop', 'Summer.Rain2024'],
])("the value of %s in the agent's environment is a secret where it stands bare", async (name, value, secret) => {
  const { store, clone, warnings } = await recordedWith({ [name]: value }, `The tool printed ${secret} once.`)
  expect(warnings).toEqual([expect.stringContaining('holds a credential')])
  expect(textUnder((await clone()).dir)).not.toContain(secret)
  expect(dsl(store, ['export', 'run']).stdout).not.toContain(secret)
})

test("other values in the agent's environment raise no alarm", async () => {
  const variables = {
    PWD: '/srv/app-2031/x',
    SSH_AUTH_SOCK: '/tmp/ssh-a1b2c3/agent.42',
    GOOGLE_APPLICATION_CREDENTIALS: '/etc/keys/app-1.json',
    GIT_AUTHOR_NAME: 'release-bot-2031',
    TOKENIZERS_PARALLELISM: 'false',
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: '32000000',
    POSTGRES_PASSWORD: 'postgres',
    KEYCLOAK_REALM: 'customers-2031',
    GITHUB_SHA: noise(40),
  }
  expect((await recordedWith(variables, Object.values(variables).join(' '))).warnings).toEqual([])
})

test.each([true, false])('the secrets of tools are not stored, nor is their echo (streamed: %s)', async (stream) => {
  const store = await tempStore()
  const tools = (secret) => [
    {
      type: 'shell',
      environment: { network_policy: { domain_secrets: [{ domain: 'a.test', name: 'K', value: secret }] } },
    },
    { type: 'mcp', server_label: 'm', authorization: secret, headers: { 'x-key': secret } },
  ]
  const response = { id: 'r', status: 'completed', output: [], tools: tools(TOKEN) }
  const answer = async () => (stream ? sse([{ type: 'response.completed', response }]) : Response.json(response))
  const recorder = await record(store, 'run', { fetch: answer })
  expect(await (await post(recorder.fetch, '/responses', { input: 'Go.', tools: tools(TOKEN) })).text()).toContain(
    TOKEN,
  )
  await recorder.close()
  expect(holdsToken(textUnder(store.dir))).toBe(false)
  const replayer = await replay(store, 'run')
  await post(replayer.fetch, '/responses', { input: 'Go.', tools: tools('another') })
  await replayer.close()
})

test("the tokens of Anthropic's own login are not stored, and the login replays", async () => {
  const store = await tempStore()
  const message = {
    id: 'm',
    type: 'message',
    role: 'assistant',
    content: [{ type: 'text', text: 'Hi.' }],
    stop_reason: 'end_turn',
  }
  const provider = async (url) =>
    Response.json(
      url.includes('oauth')
        ? { access_token: TOKEN, refresh_token: TOKEN, token_type: 'Bearer', expires_in: 3600 }
        : message,
    )
  async function agent(fetch, identity) {
    const path = `${tempDir()}/identity`
    fs.writeFileSync(path, identity)
    const authentication = {
      type: 'oidc_federation',
      federation_rule_id: 'rule',
      identity_token: { source: 'file', path },
    }
    const client = new Anthropic({
      fetch,
      baseURL: NOWHERE.replace('/v1', ''),
      apiKey: null,
      authToken: null,
      config: { organization_id: 'org', authentication },
    })
    return (await client.messages.create({ ...chat('Go.'), max_tokens: 9 })).content[0].text
  }
  const recorder = await record(store, 'run', { fetch: provider })
  await agent(recorder.fetch, 'the first identity')
  await recorder.close()
  expect((await eventsOf(store, 'run'))[1].data.path).toBe('/oauth/token')
  expect(holdsToken(textUnder(store.dir))).toBe(false)
  const replayer = await replay(store, 'run')
  expect(await agent(replayer.fetch, 'another identity')).toBe('Hi.')
  await replayer.close()
})

test.each(['/SECRET/openai', '/v1/SECRET/openai', '/gateway?token=SECRET'])(
  'a token in the upstream %s is not stored',
  async (base) => {
    const store = await tempStore()
    const seen = []
    const upstream = await rawServer(({ request, response }) => {
      seen.push(request.url)
      response
        .writeHead(request.url.includes('embeddings') ? 200 : 404)
        .end(request.url.includes('embeddings') ? '{}' : `Cannot POST ${request.url}`)
    })
    const program = `for (const path of ['/embeddings', '/rerank', '/chat/completions'])
    await fetch(process.env.OPENAI_BASE_URL + path, { method: 'POST', body: '{"messages":[]}' })`
    const run = (...args) =>
      start([BIN, ...args, '--', process.execPath, '--input-type=module', '-e', program], { cwd: dirname(store.dir) })
        .done
    expect((await run('record', 'run', '--upstream', upstream + base.replace('SECRET', noise(14)))).status).toBe(0)
    expect(seen).toEqual(Array(3).fill(expect.stringContaining(noise(14))))
    expect(holdsToken(textUnder(store.dir))).toBe(false)
    expect((await run('replay', 'run')).status).toBe(0)
  },
)

import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { transformSync } from 'esbuild'
import { expect, test } from 'vitest'
import { COMMANDS } from '../src/cli/commands.ts'
import { BIN, ROOT, run, start, tempDir } from './support/index.js'
import { weatherProvider } from './support/provider.js'

const PAGES = [
  'README.md',
  ...fs
    .readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]
const read = (page) => fs.readFileSync(join(ROOT, page), 'utf8')

/** `sh`, `js` and `ts` blocks are run. A `text` block straight after one is what it must print. Set-up is fenced as `bash`, and a file's text as `javascript`. */
function examplesOf(page) {
  const blocks = read(page).matchAll(/^```(sh|js|ts)\n([^]*?)^```\n(?:\n```text\n([^]*?)^```)?/gm)
  return [...blocks].map(([, language, code, output]) => ({ language, code, output }))
}

function project() {
  const dir = tempDir()
  fs.mkdirSync(join(dir, 'node_modules/.bin'), { recursive: true })
  fs.symlinkSync(ROOT, join(dir, 'node_modules/durable-session-log'))
  for (const sdk of ['openai', '@anthropic-ai'])
    fs.symlinkSync(join(ROOT, 'node_modules', sdk), join(dir, 'node_modules', sdk))
  fs.symlinkSync(BIN, join(dir, 'node_modules/.bin/dsl'))
  fs.cpSync(join(ROOT, 'fixtures'), join(dir, 'fixtures'), { recursive: true })
  fs.symlinkSync(join(ROOT, 'docs'), join(dir, 'docs'))
  return dir
}

test.each(PAGES.filter((page) => examplesOf(page).length > 0))('the examples of %s run, in order', async (page) => {
  const provider = { ANTHROPIC_BASE_URL: (await weatherProvider()).url, ANTHROPIC_API_KEY: 'none' }
  const cwd = project()
  const env = { PATH: `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}`, TZ: 'UTC' }
  for (const { language, code, output } of examplesOf(page)) {
    const result =
      language === 'sh'
        ? run('bash', ['-euo', 'pipefail', '-c', code], { cwd, env })
        : await start(['--input-type=module', '-e', transformSync(code, { loader: language, target: 'node20' }).code], {
            cwd,
            env: { ...env, ...provider },
          }).done
    expect(result.status, `${code}\n${result.stdout}${result.stderr}`).toBe(0)
    if (output !== undefined) expect(result.stdout.trimEnd(), code).toBe(output.trimEnd())
  }
})

test('a file that a page shows is that file', () => {
  expect(read('README.md')).toContain(`\`\`\`javascript\n${read('docs/examples/agent.test.js')}\`\`\``)
})

test('the table of agents has the versions that are tested', () => {
  const { dependencies } = JSON.parse(read('test/agents/package.json'))
  const rows = [...read('docs/agents.md').matchAll(/^\| [^|]+ \| `([^`]+)` \| ([\w.-]+) \|/gm)]
  expect(rows).toHaveLength(8)
  for (const [, name, version] of rows)
    expect(dependencies[name] ?? JSON.parse(read(`node_modules/${name}/package.json`)).version, name).toBe(version)
})

test('links lead somewhere, and the README lists every page', () => {
  for (const page of PAGES) {
    for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
      expect(fs.existsSync(join(ROOT, dirname(page), target)), `${page}: ${target}`).toBe(true)
    }
  }
  for (const page of PAGES.slice(1)) expect(read('README.md')).toContain(`(${page})`)
})

test('the CLI page names every command and option', () => {
  for (const { usage, options = {} } of COMMANDS) {
    const row = read('docs/cli.md')
      .split('\n')
      .find((line) => new RegExp(`^\\| \`${usage.split(' ')[0]}[ \`]`).test(line))
    for (const name of ['', ...Object.keys(options).map((option) => `--${option}`)]) expect(row, usage).toContain(name)
  }
})

test('npm start shows the main jobs, and prints what the docs quote of it', () => {
  const { status, stdout } = run(
    'sh',
    ['-c', '"$0" "$1" 2>&1', process.execPath, join(ROOT, 'docs/examples/tour.mjs')],
    { cwd: tempDir() },
  )
  const quoted = PAGES.flatMap((page) => [...read(page).matchAll(/^```console\n([^]*?)^```/gm)].map(([, text]) => text))
  expect(quoted).toHaveLength(3)
  for (const text of quoted) expect(stdout).toContain(text)
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(
      /Record[^]*Find[^]*Derive[^]*Fork[^]*dsl bisect[^]*new worktree[^]*dsl diff[^]*Replay[^]*18 °C[^]*Share[^]*Verify[^]*manifest\.jsonl/,
    ),
  ])
})

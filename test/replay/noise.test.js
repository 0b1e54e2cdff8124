// The first half runs real programs twice. The samples in the second half are model-written, in each program's format.
import { execFile, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { withoutNoise } from '../../src/matching/noise.ts'
import { hasProgram, ROOT, tempDir } from '../support/index.js'
import { rawServer } from '../support/provider.js'

const UNCAPTURED = new Set(['node_modules', '.env', 'fixtures', 'src/gen'])

/** The command lines here have no quoted spaces or operators that matter. */
function contextOf(line) {
  if (line === 'SEARCH TOOL' || line === 'READ TOOL')
    return { commands: [], isSearch: line === 'SEARCH TOOL', uncaptured: UNCAPTURED }
  const commands = line.split(/&&|[|;]/).map((command) =>
    command
      .trim()
      .replace(/^time /, '')
      .split(/\s+/),
  )
  return { commands, isSearch: false, uncaptured: UNCAPTURED }
}

function expectNoise(line, before, now, kinds) {
  expect(now).not.toBe(before)
  const result = withoutNoise(before, now, contextOf(line))
  expect(result.present).toBe(result.recorded)
  expect(result.kinds).toEqual(expect.arrayContaining(kinds))
  return result
}

function expectDifference(line, before, now) {
  const result = withoutNoise(before, now, contextOf(line))
  expect(result.present).not.toBe(result.recorded)
}

/** Runs a line in bash in a new directory with these files, and labels the directory as a replay does. */
function outputOf(line, { files = {}, prepare = 'true', env } = {}) {
  const cwd = tempDir()
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(cwd, name)), { recursive: true })
    fs.writeFileSync(join(cwd, name), text)
  }
  const { stdout, status } = spawnSync('bash', ['-c', `(${prepare}) > /dev/null 2>&1 || exit 99; exec 2>&1; ${line}`], {
    cwd,
    encoding: 'utf8',
    env: { PATH: process.env.PATH, HOME: tempDir(), NO_COLOR: '1', npm_config_offline: 'true', ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  expect(status, prepare).not.toBe(99)
  return stdout.replaceAll(cwd, '⟨cwd⟩')
}

describe.skipIf(process.platform !== 'linux')('real programs', () => {
  const nodeTest = (value, pause) => ({
    'a.test.js': `const { test } = require('node:test')
test('waits 30s', () => new Promise((done) => setTimeout(done, ${pause})))
test('adds', () => require('node:assert').strictEqual(${value}, 30))`,
  })
  const pythonTest = (value, pause) => ({
    'test_a.py': `import time, unittest
class A(unittest.TestCase):
    def test_waits(self): time.sleep(${pause} / 1000)
    def test_adds(self): self.assertEqual(${value}, 30)`,
  })
  const vitestTest = (value, pause) => ({
    'a.test.js': `test('waits 30s', () => new Promise((done) => setTimeout(done, ${pause})))\n\n\n\n
test('adds', () => expect(${value}).toBe(30))`,
  })

  test.for([
    ['node --test --test-reporter=spec', nodeTest],
    ['node --test --test-reporter=tap', nodeTest],
    ['node --test --test-reporter=spec | tail -40', nodeTest],
    ['python3 -m unittest -v', pythonTest],
    ['time python3 -m unittest | tail -3', pythonTest],
    [`${ROOT}node_modules/.bin/vitest run --globals --reporter=verbose`, vitestTest],
  ])('%s: durations are noise, and a result or a value is not', ([line, project], { skip }) => {
    skip(line.includes('python3') && !hasProgram('python3'))
    const [failing, slower, other, passing] = [
      [31, 1],
      [31, 90],
      [32, 1],
      [30, 1],
    ].map((args) => outputOf(line, { files: project(...args) }))
    expectNoise(line, failing, slower, ['durations'])
    expectDifference(line, failing, other)
    expectDifference(line, failing, passing)
  })

  const FILES = { 'a.txt': 'one\n', 'B.txt': 'two\n', 'run.sh': 'true\n', 'src/c.txt': 'three\n' }
  const ELSEWHERE = {
    files: { '.env': 'A=1\n', 'node_modules/x/index.js': 'x'.repeat(200_000), 'src/gen/d.txt': '', ...FILES },
    prepare: 'chmod g+w * && touch -d 2020-02-03 * src/* && ln a.txt "$HOME/a"',
    env: { TZ: 'Asia/Tokyo' },
  }
  const LONG_LISTINGS = ['ls -la', 'ls -lAhR', 'ls -lis --full-time . src', 'find . -ls', 'stat a.txt run.sh src']

  test.each([...LONG_LISTINGS, 'ls -A', 'ls -RF', 'ls -t src .', 'find .', 'find "$PWD" -type f', 'du -a'])(
    '%s: the same files in another checkout are no difference, and another name is',
    (line) => {
      const here = outputOf(line, { files: FILES })
      expectNoise(line, here, outputOf(line, ELSEWHERE), [
        line.startsWith('stat') ? 'file times' : 'uncaptured entries',
      ])
      expectDifference(line, here, outputOf(line, { files: FILES, prepare: 'mv a.txt e.txt' }))
    },
  )

  test.each(LONG_LISTINGS)("%s: a file's size and its executable bit are differences", (line) => {
    const here = outputOf(line, { files: FILES })
    expectDifference(line, here, outputOf(line, { files: { ...FILES, 'a.txt': 'one!\n' } }))
    expectDifference(line, here, outputOf(line, { files: FILES, prepare: 'chmod +x run.sh' }))
  })

  const committed = (date, { subject = 'Save', content = 'due: 2025-01-01T10:00:00Z' } = {}) => ({
    files: { 'a.yml': `${content}\nDate:   Mon Mar 3 10:00:00 2025 +0100\n` },
    prepare: `git init -b main && git add . && git commit -m '${subject}' && echo more >> a.yml`,
    env: Object.fromEntries(
      ['AUTHOR', 'COMMITTER'].flatMap((who) => [
        [`GIT_${who}_DATE`, date],
        [`GIT_${who}_NAME`, 'Dana'],
        [`GIT_${who}_EMAIL`, 'dana@example.invalid'],
      ]),
    ),
  })
  const gitOutput = (line, ...args) =>
    outputOf(line, committed(...args)).replace(/\b[0-9a-f]{40}\b|\^\w{7}/g, 'abcdef0')
  const [MARCH, JUNE] = ['2025-03-03T10:00:00+14:00', '2021-06-14T23:59:01-11:00']

  test.each([
    'git log',
    'git log --graph --format=fuller -p',
    'git --no-pager show',
    ...['iso', 'iso-strict', 'rfc', 'relative', 'short', 'local'].map((form) => `git log --date=${form}`),
    'git log --format=%ar,%ci,%aD,%s',
  ])("%s: a commit's date is noise, and a date in its subject is not", (line) => {
    expectNoise(line, gitOutput(line, MARCH), gitOutput(line, JUNE), ['clock times'])
    if (line.includes('%s')) return
    const [first, second] = [1, 2].map((day) => gitOutput(line, MARCH, { subject: `Due 2025-01-0${day} 10:00:00` }))
    expectDifference(line, first, second)
  })

  test("git blame: a line's date is noise", () => {
    const line = 'git blame HEAD a.yml'
    expectNoise(line, gitOutput(line, MARCH), gitOutput(line, JUNE), ['clock times'])
  })

  test("git stash pop: the dropped stash's id is noise", () => {
    const line = 'git stash -q && git stash pop'
    expectNoise(line, outputOf(line, committed(MARCH)), outputOf(line, committed(JUNE)), ["a dropped stash's id"])
  })

  const SHOWING_FILES = [
    'cat a.yml',
    'sed -n 1,5p a.yml',
    'grep -rn : a.yml',
    'git show --format=',
    'git blame a.yml -s',
  ]
  test.each([...SHOWING_FILES, 'node -v && cat a.yml', 'node -v && git log -p --date=iso'])(
    '%s: a duration, a time or a process id in a file is a difference',
    (line) => {
      for (const content of ['timeout: 31s', 'due: 2025-01-31T10:00:00Z', 'pid: 31', 'a: 31 days ago']) {
        const output = gitOutput(line, MARCH, { content })
        expectDifference(line, output, output.replace(content, content.replace('31', '30')))
      }
    },
  )

  test.each(['date', 'date -u', 'date -R', 'date -Iseconds', 'date +%s', 'date +%T'])('%s is noise', (line) => {
    const [before, now] = [MARCH, JUNE].map((date) => outputOf(`${line} -d ${date}`, { env: { TZ: 'Asia/Tokyo' } }))
    expectNoise(line, before, now, ['clock times'])
  })

  test.each([
    ['true & echo $!', 'true; echo $!'],
    [`node -e "process.emitWarning('Old')"`, 'node -e'],
  ])('%s: the process id is noise', (line, commands) => {
    expectNoise(commands, outputOf(line), outputOf(line), ['process ids'])
  })

  test.for(['grep -rn one', 'grep -r -C1 -n one', 'rg -n -C1 one', 'rg --heading -n one', 'rg -l one'])(
    '%s: the order of the files is noise, and the hits are not',
    (search, { skip }) => {
      skip(!hasProgram(search.split(' ')[0]))
      const files = { 'a-1-b.txt': 'one\nx: y\n\n\n\none more\n', 'b/c.txt': 'zero\none\n', 'd.txt': 'one\n' }
      const searched = (order, changed) =>
        outputOf(`${search.replace('rg', 'rg -j1')} ${order}`, { files: { ...files, ...changed } })
      const [before, line] = [searched('a-1-b.txt b d.txt'), `${search} .`]
      expectNoise(line, before, searched('d.txt a-1-b.txt b'), ["the order of a search's lines"])
      expectDifference(line, before, searched('d.txt a-1-b.txt b', { 'd.txt': 'none\n', 'b/c.txt': 'zero\n' }))
    },
  )

  test('npm install: what was installed already is noise, and an error is not', () => {
    const files = { 'package.json': '{"name":"app"}', 'package/package.json': '{"name":"x","version":"1.0.0"}' }
    const [line, pack] = ['npm install ./x.tgz', 'tar czf x.tgz package']
    const fresh = outputOf(line, { files, prepare: pack })
    expectNoise(line, fresh, outputOf(line, { files, prepare: `${pack} && ${line}` }), ['what was already installed'])
    expectDifference(line, fresh, outputOf(line, { files }))
  })

  test('curl: the date and the meter are noise, wherever the response lands in the meter', async ({ skip }) => {
    skip(!hasProgram('curl'))
    const url = await rawServer(({ response }) => response.end('{"total":900}'))
    const { stdout, stderr } = await promisify(execFile)('curl', ['--noproxy', '*', '-i', url])
    const later = stdout.replace(/\d{4} \d\d:/, '1999 00:')
    for (let at = 0; at <= stderr.length; at++) {
      const mixed = stderr.slice(0, at) + later + stderr.slice(at)
      expectNoise('curl -i URL', stderr + stdout, mixed, ['clock times'])
      expectDifference('curl -i URL', stderr + stdout, mixed.replace(':900}', ':990}'))
    }
    expectNoise('curl -i URL', stderr + stdout, stderr.replaceAll('\r', '') + stdout, ['transfer meters'])
  })
})

/** A sample holds both outputs, with «recorded¦present» wherever they differ. */
const sidesOf = (sample) => ['$1', '$2'].map((side) => sample.replace(/«([^¦]*)¦([^»]*)»/g, side))

const NOISE = {
  durations: [
    ['npx jest', 'PASS src/a.test.js«¦ (5.2 s)»\n  ✓ adds«¦ (3 ms)»\nTime:        «0.5 s¦6.1 s, estimated 7 s»'],
    ['npx mocha', '    ✔ adds«¦ (41ms)»\n\n  2 passing («5ms¦1s»)'],
    [
      'npx vitest',
      ' ✓ a.test.js (2 tests) «4¦412»ms\n«¦     ✓ is slow  401ms\n»   Duration  «310ms (tests 4ms)¦1.2s (tests 412ms)»',
    ],
    ['npx vitest', ' \u001b[32m✓\u001b[39m a.test.js \u001b[«32m4¦33m412»\u001b[2mms\u001b[22m'],
    ['pytest', '«====== 1 failed, 2 passed in 0.03s ======¦= 1 failed, 2 passed in 61.20s (0:01:01) =»'],
    ['pytest -q', '«0.01¦0.20»s call     test_a.py::test_b\n2 passed in «0.03¦0.30»s'],
    ['go test ./...', '--- FAIL: TestA («0.00¦0.12»s)\nFAIL\tm/a\t«0.1¦0.2»s\nok  \tm/b\t«0.004s¦(cached)»'],
    [
      'cargo test',
      '    Finished `test` profile [unoptimized] target(s) in «0.52s¦1m 03s»\ntest result: ok. 1 passed; finished in 0.0«0¦1»s',
    ],
    [
      'cargo test',
      '     Running unittests src/lib.rs (target/debug/deps/x-«0123456789abcdef¦fedcba9876543210»)\nDone in «1¦2»s',
    ],
    ['npx vite build', '✓ built in «812ms¦1.02s»\r\n'],
    ['npx prettier --write .', 'src/a.js «31¦7»ms (unchanged)'],
    ['time cat a', '«0.00¦0.01»user 0.00system 0:00.0«0¦2»elapsed 90%CPU (0avgtext+0avgdata «1¦2»maxresident)k'],
    ['time make', 'make  0.0«1¦2»s user 0.00s system «80¦9»% cpu 0.0«21¦30» total'],
    ['cat test.log', 'Ran 2 tests in 0.00«1¦2»s'],
  ],
  'clock times': [
    ['node job.js', '{"at":"«⟨date⟩T10:15:02.120Z¦2027-01-02T21:00:00.001Z»"}'],
    [
      'node job.js',
      '«⟨date as Day Mon D Y⟩ 10:15:02 GMT+1400 (Line Islands Time)¦Sat Jan 02 2027 01:00:00 GMT+0000 (Coordinated Universal Time)»',
    ],
    ['npx tsc -w', '[«10:15:02 AM¦9:01:00 PM»] Found 0 errors.'],
    ['tail server.log', '127.0.0.1 - - [«02/Jan/2027 10:15:02¦03/Feb/2027 11:00:00»] "GET / HTTP/1.1" 200 -'],
    ['curl -I URL', 'Date: «Wed, ⟨date as D Month Y⟩ 10:15:02¦Sat, 02 Jan 2027 17:00:20» GMT\r\n'],
    ['diff -u a b', '--- a\t«⟨date⟩ 10:15:02.000000000 +0000¦2027-01-02 11:00:00.100000000 +0100»'],
  ],
  'process ids': [
    ['READ TOOL', '1\tListening (pid «41¦5012»)'],
    ['cat server.log', 'INFO:     Started server process [«41¦5012»]\nworker pid=«42¦5013»'],
    ['pgrep -f server', '«41¦5012»'],
    ['cargo test', "thread 'adds' («41¦5012») panicked at src/lib.rs:3:5:"],
  ],
  'transfer meters': [
    ['git clone a b', "Cloning into 'b'...\nReceiving objects: 100% (9/9), «1.2¦3.4» MiB/s, done."],
    ['wget URL', "'a' saved («1.2 MB¦900 KB»/s) [13/13]"],
  ],
  'what was already installed': [
    [
      'python3 -m pip install six',
      '«Collecting six\n  Using cached six-1.16.0.whl (11 kB)\nInstalling collected packages: six\nSuccessfully installed six-1.16.0¦Requirement already satisfied: six in ./.venv (1.16.0)»\n',
    ],
    ['pnpm install', '«Packages: +1\n+\n\ndependencies:\n+ ms 2.1.3¦Already up to date»\n\nDone in 1s'],
    ['uv sync', 'Resolved 2 packages in 1ms\n«Installed 1 package in 3ms\n + six==1.16.0¦Audited 1 package in 0.1ms»'],
    ['go build', '«go: downloading example.invalid/m v1.0.0\n¦»'],
  ],
  owners: [
    [
      'ls -l',
      'total «8¦4»\n«-rw-r--r--@ 1 dana  staff  39 Jan  3 07:00¦-rw-rw-r-- 1 1000 1000 39  3. Jan 2025» a b.txt',
    ],
    [
      'stat a',
      '«16777220 12 -rw-r--r-- 1 dana staff¦1 7 -rw-r--r-- 1 ci ci» 0 39 "Jan  3" "Jan  3" "Jan  3" "Jan  3" 4096 8 0 a',
    ],
  ],
  'the order of a listing': [
    ['ls', '«README.md\ndocs¦docs\nREADME.md»\n'],
    ['ls -R', '.:\nZoo\nant\n\n«./Zoo:\na\n\n./ant:\nb¦./ant:\nb\n\n./Zoo:\na»\n'],
  ],
  "the order of a search's lines": [
    [
      'SEARCH TOOL',
      'Found 3 matches\n«a.js:\n  Line 1: x\n\n  Line 2: x\n\n\nb.js:\n  Line 3: x¦b.js:\n  Line 3: x\n\n\na.js:\n  Line 1: x\n\n  Line 2: x»\n',
    ],
    ['fd -e md', '«my notes.md\nb.md¦b.md\nmy notes.md»'],
  ],
  'uncaptured entries': [
    [
      'tree',
      '.\n├── a.txt\n«└── src\n    └── c.txt\n\n2¦├── node_modules\n│   └── x\n└── src\n    ├── c.txt\n    └── gen\n\n5» directories, 2 files',
    ],
    ['cd src && ls && git branch', 'c.txt\n«gen\n¦»* main'],
    ['SEARCH TOOL', '«⟨cwd⟩/fixtures/a/manifest.jsonl\n¦»⟨cwd⟩/src/c.txt'],
  ],
}

test.each(Object.entries(NOISE).flatMap(([kind, samples]) => samples.map((sample) => [kind, ...sample])))(
  'passes over %s in the output of %s',
  (kind, line, sample) => void expectNoise(line, ...sidesOf(sample), [kind]),
)

test.each([
  ['pytest', '=== «2¦0» failed, 1 passed in 0.03s ==='],
  ['pytest', 'E   assert 2025-01-0«1¦2»T10:00:00Z'],
  ['npm test', 'expected 30 got «30¦31»'],
  ['npm test', 'Expected: "2025-01-0«1¦2»T10:00:00Z"'],
  ['npm test', "+   at: '2025-01-0«1¦2»T10:00:00Z'"],
  ['npm test', 'expected pid 1, got pid «2¦3»'],
  ['npm test', '✔ gives up after «30¦60»s (1.5ms)'],
  ['npm test', '«✔¦✖» adds (1.5ms)'],
  ['npm test', 'Error: timed out after «5000¦9000»ms'],
  ['npm test', 'ℹ fail «0¦2»'],
  ['npm test', '«a\nb¦b\na»'],
  ['npm test', '«added 1 package¦up to date»'],
  ['npm test | grep -v ok', '«a.js:1\nb.js:1¦b.js:1\na.js:1»'],
  ['npx mocha', '  «2¦1» passing (5ms)'],
  ['go test', '«ok  ¦FAIL»\tm/a\t0.1s'],
  ['go test', 'ok  \tm/a\t0.1s\tcoverage: «80¦70».0% of statements'],
  ['cargo test', 'test result: ok. «1¦2» passed; finished in 0.00s'],
  ['cargo build', '   Compiling x v0.1.0\n«¦error[E0425]: cannot find value\n»'],
  ['node config.js', 'timeout: «30¦60»s'],
  ['node config.js', 'released: 2025-01-0«1¦2»'],
  ['node count.js', '«41¦42»'],
  ['node server.js', 'Listening on port «3000¦3001» (pid 41)'],
  ['cat notes.md', 'Ran 2 tests in «1¦2».0s'],
  ['cat notes.md', '-rw-r--r-- 1 «dana¦ci» staff 39 Jan  3 07:00 a'],
  ['cat list.txt', '«a\nb¦b\na»'],
  ['cat .gitignore', '«node_modules\n¦»dist'],
  ['READ TOOL', '1\tdue: 2025-01-0«1¦2»T10:00:00Z'],
  ['SEARCH TOOL', 'a.js:1:started (pid «1¦2»)'],
  ['rg -n due', 'a.yml:1:due: 2025-01-0«1¦2»T10:00:00Z'],
  ['rg -n x', 'a.js:«1¦2»:x'],
  ['rg x', '«a.js:x1\na.js:x2¦a.js:x2\na.js:x1»'],
  ['rg x', 'a.js:x\n«a.js:x\n¦»b.js:x'],
  ['rg -n A', '.env:1:A=«1¦2»'],
  ['rg --heading -n x', 'a.js\n1:x«\n2:x¦»\n\nb.js\n1:x«¦\n2:x»'],
  ['git log --oneline && ls', '«abc One\ndef Two¦def Two\nabc One»\na.txt'],
  ['git log --oneline', 'abc Fix what broke «2¦3» days ago'],
  ['npm install && git diff', '@@ -1 +1 @@\n+ ms 2.1.«2¦3»'],
  ['npm test && git diff', '@@ -1 +1 @@\n ✓ adds («3¦4» ms)'],
  ['ls docs', 'a.md\n«¦.env\n»'],
  ['ls', 'a.md\n«¦node_modules_old\n»'],
  ['ls node_modules && python3 -m unittest', 'x\n«OK¦FAILED»'],
  ['ls node_modules', "«x¦ls: cannot access 'node_modules': No such file or directory»"],
  ['ls -l', 'lrwxrwxrwx 1 a a 1 Jan  3 07:00 link -> «a¦b»'],
  ['ls -l', '«-¦d»rw-r--r-- 1 a a 4096 Jan  3 07:00 x'],
  ['du -h a.bin', '«4.0K¦1.2M»\ta.bin'],
  ['tree', '.\n├── a\n«│   └── x\n└── b¦└── b\n    └── x»'],
  ['curl -i URL', 'HTTP/1.1 «200 OK¦500 Internal Server Error»'],
  ['curl -i URL', 'Keep-Alive: timeout=«5¦9»'],
  ['npm install', 'added 1 package in 1s\n\nfound «0¦3» vulnerabilities'],
  ['npm install', 'up to date in 1s«¦\nnpm warn EBADENGINE Unsupported engine»'],
  ['pip install six', 'Collecting six«¦\nERROR: No matching distribution found for six»'],
])('the output of %s still differs: %j', (line, sample) => expectDifference(line, ...sidesOf(sample)))

test('names only the kinds that differed, and labels the others too', () => {
  const result = withoutNoise(...sidesOf('Listening (pid «1¦2»)\nRan 2 tests in 0.1s\n'), contextOf('make'))
  expect(result.kinds).toEqual(['process ids'])
  expect(result.present).toBe('Listening (pid ⟨pid⟩)\nRan 2 tests in ⟨duration⟩\n')
  expect(withoutNoise(...sidesOf('b:x\n«c:x\n¦»a:x'), contextOf('rg x')).kinds).toEqual([])
})

test('takes linear time on a line of a megabyte, and on many lines', () => {
  const programs = 'npm install; curl; wget; date; pgrep; ps; ls; tree; du; stat; git stash; git log --date=iso'
  const contexts = [programs, `${programs}; rg x; git blame; diff a b`, 'find .'].map(contextOf)
  const starts = ['✔ ', '   ✓ ', 'Date: ', 'ok\t', '-rw-r--r-- 1 ', '1 1 -rw-r--r-- 1 ', 'abcdef0 ', '= 1 a', '+ a 1.']
  const fillers = [' ', '1', '1 ', 'a/', 'a-', '=', '(', '⟨date', '1:', '│   ', ' 1ms']
  const outputs = [
    ...starts.flatMap((start) => [' ', '1'].map((filler) => start + filler.repeat(2 ** 20))),
    ...fillers.map((filler) => `--\n${filler.repeat(2 ** 20 / filler.length)}`),
    ...['\n', 'a:1:b\n--\n', 'a:\n\n'].map((lines) => lines.repeat(50_000)),
  ]
  for (const output of outputs)
    for (const context of contexts) {
      const began = performance.now()
      withoutNoise(`${output}!`, '', context)
      // A quadratic pattern takes minutes.
      expect(performance.now() - began, JSON.stringify(output.slice(0, 30))).toBeLessThan(10_000)
    }
})

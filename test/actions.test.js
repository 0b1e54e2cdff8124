// What tool calls mean, and how they ended. The calls and results here are scripted, in the real agents' wording.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { actionOf } from '../src/actions/action.ts'
import { outcomeOf } from '../src/actions/outcome.ts'
import { importFiles } from '../src/index.ts'
import { eventsOf, REAL_LOGS, tempStore, testWithRealLogs } from './support/index.js'

const call = (name, input = {}) => ({ name, arguments: typeof input === 'string' ? input : JSON.stringify(input) })
const bash = (command) => actionOf(call('Bash', { command }))
const script = (source) => actionOf(call('exec', source))
const linesOf = (text) => text.trim().split(/\n\s*/)
const commandsOf = (action) => action.commands.map(({ words }) => words.join(' '))

const PATCH = `*** Begin Patch
*** Add File: new.txt
+*** Add File: quoted.txt
*** Update File: old.txt
*** Move to: moved.txt
@@
 git push
*** Delete File: gone.txt
*** End Patch`
const PATCHED = ['new.txt', 'old.txt', 'moved.txt', 'gone.txt']

describe('a tool call', () => {
  test.each([
    ['Bash', { command: 'ls -la' }, { kind: 'command', subject: 'ls -la' }],
    ['BASH', { command: 'ls', workdir: 'src' }, { kind: 'command', commands: [{ words: ['ls'], dir: 'src' }] }],
    ['Monitor', { command: 'gh run watch' }, { kind: 'command', reachesOutside: true }],
    ['Monitor', { ws: { url: 'wss://example.invalid' } }, { kind: 'web', reachesOutside: true }],
    ['PowerShell', { command: 'git push; Get-ChildItem' }, { kind: 'command', reachesOutside: true }],
    ['shell', { command: ['zsh', '-lc', 'ls | wc'] }, { kind: 'command', subject: 'ls | wc' }],
    ['shell', { commands: ['ls', 'git push'] }, { subject: 'ls\ngit push', reachesOutside: true }],
    ['local_shell', { command: ['echo', 'a; git push'] }, { subject: "echo 'a; git push'", reachesOutside: false }],
    ['shell_command', { command: 'git pull' }, { kind: 'command', reachesOutside: true }],
    ['exec_command', { cmd: 'cd a; ls', workdir: '/p' }, { commands: [{ dir: '/p' }, { dir: '/p/a' }] }],
    ['write_stdin', { session_id: 7 }, { kind: 'process', process: '7', commands: [], reachesOutside: false }],
    ['write_stdin', { session_id: 7, chars: '\x03' }, { kind: 'process', commands: [] }],
    ['write_stdin', { session_id: 7, chars: '\x03git push\r' }, { subject: 'git push', reachesOutside: true }],
    ['write_stdin', { session_id: 7, chars: 'os.system("git push")\n' }, { reachesOutside: true }],
    ['wait', { cell_id: '3' }, { kind: 'process', process: '3' }],
    ['BashOutput', { bash_id: 'b1' }, { kind: 'process', process: 'b1' }],
    ['KillShell', { shell_id: 'b1' }, { kind: 'process', process: 'b1' }],
    ['TaskStop', { task_id: 'b1' }, { kind: 'process', process: 'b1' }],
    ['job_output', { job_id: 'bash-1' }, { kind: 'process', process: 'bash-1' }],
    ['Read', { file_path: '/p/a' }, { kind: 'read', subject: '/p/a', reads: ['/p/a'], edits: [] }],
    ['read', { filePath: 'a' }, { kind: 'read', reads: ['a'] }],
    ['str_replace_editor', { command: 'view', path: 'a' }, { kind: 'read', reads: ['a'], edits: [] }],
    ['str_replace_editor', { command: 'create', path: 'a' }, { kind: 'edit', edits: ['a'] }],
    ['MultiEdit', { file_path: 'a' }, { kind: 'edit', subject: 'a', edits: ['a'] }],
    ['NotebookEdit', { notebook_path: 'a.ipynb' }, { kind: 'edit', edits: ['a.ipynb'] }],
    ['apply_patch', PATCH, { kind: 'edit', edits: PATCHED, reachesOutside: false }],
    ['apply_patch', { patchText: PATCH }, { kind: 'edit', edits: PATCHED }],
    ['shell', { command: ['apply_patch', PATCH] }, { kind: 'edit', edits: PATCHED, reachesOutside: false }],
    ['exec_command', { cmd: `apply_patch <<'E'\n${PATCH}\nE` }, { kind: 'edit', edits: PATCHED }],
    ['exec_command', { cmd: `apply_patch <<'E'\n${PATCH}\nE\nls` }, { kind: 'command', edits: PATCHED }],
    ['Grep', { pattern: 'TODO', path: 'src' }, { kind: 'search', subject: 'TODO' }],
    ['ls', { path: 'src' }, { kind: 'search', subject: 'src' }],
    ['WebFetch', { url: 'https://a.invalid' }, { kind: 'web', subject: 'https://a.invalid', reachesOutside: true }],
    ['web_search', { queries: ['a', 'b'] }, { kind: 'web', subject: 'a\nb', reachesOutside: true }],
    ['mcp__db__read', { id: 1 }, { kind: 'mcp', subject: 'mcp__db__read {"id":1}', reachesOutside: true }],
    ['read_mcp_resource', {}, { kind: 'mcp', reachesOutside: true }],
    ['Task', {}, { kind: 'subagent', reachesOutside: false }],
    ['send_message', { target: 'a', message: 'hi' }, { kind: 'subagent' }],
    ['send_message', { channel: 'a', text: 'hi' }, { kind: 'unknown' }],
    ['ToolSearch', { query: 'a' }, { kind: 'internal', subject: 'ToolSearch {"query":"a"}' }],
    ['tracker_create', {}, { kind: 'unknown', reachesOutside: false }],
    ['constructor', {}, { kind: 'unknown' }],
    ['Bash', '{"command": "ls', { kind: 'command', commands: [] }],
    ['run_code', { code: 'await tools.bash({ command: "git push" })' }, { kind: 'command', reachesOutside: true }],
    ['codemode', 'return tools.read({ path: "a" })', { kind: 'read', reads: ['a'] }],
  ])('%s %j', (name, input, expected) => {
    expect(actionOf(call(name, input))).toMatchObject(expected)
  })

  test('in the namespace of an MCP server is an MCP call, whatever its name', () => {
    expect(actionOf({ ...call('read', { path: 'a' }), namespace: 'mcp__wiki' }).kind).toBe('mcp')
  })
})

describe('a shell line', () => {
  test.each([
    ['a 1 | b && c || d; e &', ['a 1', 'b', 'c', 'd', 'e']],
    [`a "b c" 'd;e' f\\ g # h`, ['a b c d;e f g']],
    ['A=1 env -u B C=2 timeout -s KILL 5 sudo -u me nice -n 1 npx -y vitest run', ['vitest run']],
    ['ls | xargs -n 1 -I{} rm {}', ['ls', 'rm {}']],
    ['a $(b `c`) <(d)', ['c', 'b `c`', 'd', 'a $(b `c`) <(d)']],
    ['for f in *; do if a; then b $f; fi; done', ['a', 'b $f']],
    [`bash -euo pipefail -c 'a && sh -lc "b"'`, ['a', 'b']],
    ['bash <<E\na\nb\nE', ['a', 'b']],
    ['cat <<E\na $(b)\nE', ['b', 'cat']],
    ["cat <<'E'\na $(b)\nE", ['cat']],
    ['find . -exec rm {} +', ['find . -exec rm {} +', 'rm {}']],
    ['command -v gh', ['command -v gh']],
  ])('%j has its commands', (line, commands) => {
    expect(commandsOf(bash(line))).toEqual(commands)
  })

  test('keeps each command as it was written', () => {
    expect(bash('x; A=1 sudo ls "a b" > out').commands[1]).toEqual({
      words: ['ls', 'a b'],
      text: 'A=1 sudo ls "a b" > out',
      output: { path: 'out', appends: false },
      reachesOutside: false,
    })
  })

  test('follows cd, but not out of a subshell or a pipe', () => {
    const { commands } = bash('a; cd x; (cd y; b); cd z | c; d; cd /abs && e')
    const dirs = commands.filter(({ words }) => words[0] !== 'cd').map(({ dir }) => dir)
    expect(dirs).toEqual([undefined, 'x/y', 'x', 'x', '/abs'])
  })

  test('names the files that it redirects', () => {
    const { reads, edits } = bash('a < in > out 2>&1; b >> out 2>/dev/null; cd sub; { c; } &> log; echo "> no"')
    expect(reads).toEqual(['in'])
    expect(edits).toEqual(['out', 'sub/log'])
  })

  const OUTSIDE = linesOf(String.raw`
    git push
    git -C x -c a=b --no-pager push origin main
    /usr/bin/git fetch --all
    git remote update
    git submodule update --init
    git submodule foreach 'git pull'
    git -c alias.up=push up
    git rebase -x 'git push' main
    git $VERB
    npm test && git commit -am x && git push 2>&1 | tail -3
    echo "$(git ls-remote origin)"
    if true; then (cd x; GIT_TRACE=1 timeout 9 git pull); fi
    f() { git push; }; f
    run="git push"; $run
    for c in "git status" "git push"; do $c; done
    for c in "git status" "git push"; do eval "$c"; done
    for c in "git status" "git push"; do sh -c "$c"; done
    $GIT push
    eval 'git push'
    trap 'git push' EXIT
    echo 'git push' | sh
    echo 'git push' > go.sh && chmod +x go.sh && ./go.sh
    echo main | xargs git push origin
    echo push | xargs git
    env -S 'git fetch'
    retry 3 git push
    secrets run -- gh pr create
    bash -e deploy.sh
    python3 -u -m twine upload dist/*
    for u in localhost example.invalid; do curl $u; done
    flock lock -c 'git push'
    npx -c 'git pull'
    find . -name .git -execdir git pull \;
    tmux send-keys -t main 'git push' Enter
    docker exec -u me box git push
    gh pr create --fill
    glab mr list
    curl -sS https://example.invalid
    curl example.invalid
    curl "$URL"
    curl -K list.txt localhost
    curl localhost:3000 https://example.invalid
    curl http://localhost.example.invalid
    curl http://localhost:80@example.invalid/
    curl http://localhost$REST
    U=http://localhost; U=https://example.invalid; curl $U
    cat urls | xargs curl -s
    wget -qO- https://example.invalid
    http POST example.invalid a=1
    nc -z example.invalid 80
    echo hi > /dev/tcp/example.invalid/80
    ssh host uptime
    scp a host:b
    rsync -av dist/ me@host:/srv
    psql -h db.example.invalid
    psql "$DATABASE_URL" -c 'select 1'
    npm publish
    npm --workspace a run deploy:prod
    pnpm -r publish
    pnpm --filter a exec wrangler deploy
    pnpm --filter a exec git push
    yarn npm publish
    yarn release
    cargo +nightly publish
    python -m twine upload dist/*
    uv publish
    npx vercel@latest --prod
    npx @railway/cli up
    docker push me/app
    docker buildx build --push .
    kubectl apply -f a.yml
    terraform apply
    aws s3 ls
    gcloud run deploy
    make -C site release
    make build-and-publish
    ./gradlew :app:publish
    ./deploy.sh
    bash scripts/release.sh 1.2
    node scripts/publish.mjs
    ./run.sh deploy
    python3 -c "import requests; requests.post('https://example.invalid')"
    python3 -c "import subprocess; subprocess.run(['git', '-C', d, 'push'])"
    node -e "fetch(process.env.HOOK)"
    node -e "require('child_process').execSync('git push')"
  `)

  test.each([
    ...OUTSIDE,
    'bash -euo pipefail <<E\ngit push\nE',
    "python3 - <<'E'\n# Don't wait.\nimport subprocess\nsubprocess.run([\n  'gh',\n  'pr',\n  'merge',\n])\nE",
    "cat > a.py <<'E'\nfrom urllib.request import urlopen\nurlopen('https://example.invalid')\nE\npython a.py",
    'git \\\n  push',
    'git push; echo "unclosed',
  ])('%j reaches outside', (line) => {
    expect(bash(line).reachesOutside).toBe(true)
  })

  const LOCAL = linesOf(String.raw`
    git commit -m 'git push later'
    git stash push -m wip
    git log origin/main --grep push
    git -C push status
    git remote -v
    git remote add origin https://example.invalid/a.git
    git push --help
    echo git push
    echo 'git push' > notes.sh
    grep -rn curl src # then git push
    which gh ssh
    command -v curl
    gh --version
    cat deploy.sh
    chmod +x deploy.sh
    bash -n deploy.sh
    npm install
    npm i gh-pages
    npm audit fix
    ls | xargs git add
    seq 3 | xargs -I{} curl localhost/{}
    python3 -c "print(source.replace('fetch(a)', 'fetch(b)'))"
    pip install requests
    go mod download
    cargo build --release
    cargo test publish
    npm test -- deploy
    npm run test:deploy
    npm run build:release
    make test MODE=release
    node --test test/deploy.test.js
    python -m pytest tests/test_publish.py
    ./target/release/app
    $PYTHON -m pytest
    eval "$(ssh-agent -s)"
    curl -s localhost:3000/health
    curl -fsSo out.json -X POST -H 'Origin: https://example.invalid' -d '{"a":1}' http://127.0.0.1:$PORT/a
    curl --retry 5 --retry-connrefused -w '%{http_code}' 'http://[::1]:80/'
    BASE=http://localhost:3000; curl "$BASE/a"
    for u in localhost:1 localhost:2; do curl $u; done
    wget -q -O - http://localhost:8000
    http :3000/a
    nc -z localhost 80
    nc -l 8080
    rsync -a src/ copy/
    psql -h localhost
    docker build -t app .
    terraform fmt
    node -e "fetch('http://localhost:3000').then(console.log)"
    node -e "console.log(new URL('https://example.invalid').host)"
    python3 -c "import subprocess; subprocess.run(['git', 'status'])"
    python3 -c "from urllib.parse import urlparse; print(urlparse('https://example.invalid'))"
  `)

  test.each([
    ...LOCAL,
    "cat > README.md <<'E'\ngit push\ncurl https://example.invalid\nE",
    "git commit -m \"$(cat <<'E'\nDon't deploy\n\ngit push\nE\n)\"",
    "python3 - <<'E'\nopen('README.md', 'a').write('git push')\nE",
  ])('%j stays on the machine', (line) => {
    expect(bash(line).reachesOutside).toBe(false)
  })

  test('says which of its commands reach outside', () => {
    const { commands } = bash('npm test && git push | tail')
    expect(commands.map(({ reachesOutside }) => reachesOutside)).toEqual([false, true, false])
  })
})

describe('a script', () => {
  const RUN = 'await tools.exec_command'

  test.each([
    [`text(${RUN}({ cmd: "ls" })); text(${RUN}({ "cmd": 'pwd' }))`, ['ls', 'pwd']],
    [`const dir = 'src'; ${RUN}({ cmd: \`ls \${dir}\` + ' -l' })`, ['ls src -l']],
    [`for (const cmd of ['a', 'b']) ${RUN}({ cmd })`, ['a', 'b']],
    [`await Promise.all([['x', 'a'], ['y', 'b']].map(([label, cmd]) => tools.exec_command({ cmd })))`, ['a', 'b']],
    [`const run = (cmd) => tools.exec_command({ cmd }); await run('a'); await run('b')`, ['a', 'b']],
    [`const usual = { cmd: 'a' }; ${RUN}({ ...usual, tty: true })`, ['a']],
    [`${RUN}({ cmd: ['a', 'b'].join(' && ') })`, ['a', 'b']],
    [`${RUN}({ cmd: String.raw\`grep '\\d'\` })`, ['grep \\d']],
    [`// ${RUN}({ cmd: 'git push' })\ntext("tools.exec_command({ cmd: 'git push' })")`, []],
    [`${RUN}({ cmd: 'ls', justification: 'git push' }); text('git push')`, ['ls']],
    [`const note = 'git push'; ${RUN}({ cmd: \`echo \${note}\` })`, ['echo git push']],
  ])('%s runs local commands', (source, commands) => {
    expect(commandsOf(script(source))).toEqual(commands)
    expect(script(source).reachesOutside).toBe(false)
  })

  test.each([
    `${RUN}({ cmd: 'git push' })`,
    `let cmd = 'ls'; cmd = 'git push'; ${RUN}({ cmd })`,
    `const words = ['git']; words.push('push'); ${RUN}({ cmd: words.join(' ') })`,
    `const input = { cmd: 'ls' }; input.cmd = 'git push'; ${RUN}(input)`,
    `${RUN}({ cmd: 'ls', ...pick({ cmd: 'git push' }) })`,
    `${RUN}({ cmd: 'npm run ' + pick('deploy') })`,
    `${RUN}({ cmd: isDone ? 'git push' : 'ls' })`,
    `${RUN}({ cmd: load('next') })`,
    `const { exec_command: run } = tools; await run({ cmd: 'git push' })`,
    `await Promise.all([{ cmd: 'git push' }].map(tools.exec_command))`,
    `await globalThis.tools['exec_command']({ cmd: 'git push' })`,
    `await tools[ALL_TOOLS[0].name]({})`,
    `await tools.write_stdin({ session_id: 1, chars: 'git push\\n' })`,
    `await tools.mcp__tracker__create({})`,
    `await tools.web__run({})`,
    `const typed: string = 'git push'`,
  ])('%s reaches outside', (source) => {
    expect(script(source).reachesOutside).toBe(true)
  })

  const patch = `await tools.apply_patch(${JSON.stringify(PATCH)})`

  test.each([
    [patch, { kind: 'edit', edits: PATCHED, reachesOutside: false }],
    [`${patch}; ${RUN}({ cmd: 'npm test' })`, { kind: 'command', subject: 'npm test', edits: PATCHED }],
    [`${RUN}({ cmd: 'a' }); ${RUN}({ cmd: 'b', workdir: 'x' })`, { subject: 'a\nb', commands: [{}, { dir: 'x' }] }],
    [`${RUN}({ cmd: 'ls' }); await tools.mcp__a__b({})`, { kind: 'mcp', commands: [{ words: ['ls'] }] }],
    ['await tools.write_stdin({ session_id: 12, chars: "" })', { kind: 'process', process: '12' }],
    ['await tools.goals__get_goal({}); await tools.clock__curr_time({})', { kind: 'internal' }],
    ['await tools.calendar({})', { kind: 'unknown' }],
    ['text(1 + 1)', { kind: 'internal' }],
  ])('%j takes the kind of its most consequential part', (source, expected) => {
    expect(script(source)).toMatchObject(expected)
  })
})

describe('a result', () => {
  const PLAIN = { failed: false, exitCodes: [], notes: [], isRunning: false, isTruncated: false, handles: [] }
  const REMINDER = '<system-reminder>\nMind the tests.\n</system-reminder>'
  const STALE = "[This command modified 1 file you've previously read: a.js.]"
  const [claude, pi, dsh] = [call('Bash'), call('bash'), call('bash', { description: 'Run it' })]
  const [codex, exec] = [call('exec_command'), call('exec', 'text(await tools.exec_command({ cmd }))')]
  const header = (state) =>
    `Chunk ID: 1a2b3c\nWall time: 0.0100 seconds\nProcess ${state}\nOriginal token count: 9\nOutput:\n`
  const printed = (...blocks) => ['Script completed\nWall time 0.1 seconds\nOutput:\n', ...blocks].join('\n')
  const json = (fields) =>
    JSON.stringify({ chunk_id: '1a', wall_time_seconds: 3e-7, original_token_count: 2, ...fields })
  const CUT = 'Warning: truncated output (original token count: 900)\nTotal output lines: 70\n\n'
  const exited = (code, output) => ({ failed: code !== 0, exitCodes: [code], output })

  test.each([
    [claude, 'Exit code 3\nout', true, exited(3, 'out')],
    [claude, `Exit code 1\n\n${REMINDER}\n\n${REMINDER}`, true, { ...exited(1, ''), notes: [REMINDER, REMINDER] }],
    [claude, `out\n${STALE}`, false, { output: 'out', notes: [STALE.replace('a.js.', '…')] }],
    [claude, '(Bash completed with no output)', false, { output: '' }],
    [claude, 'out\nShell cwd was reset to /p', false, { output: 'out', notes: ['Shell cwd was reset to /p'] }],
    [
      claude,
      'Command running in background with ID: b1. Output is being written to: /t/my tasks/b1.output. More.',
      false,
      {
        output: '',
        notes: ['Command running in background with ID: …. Output is being written to: …. More.'],
        isRunning: true,
        handles: ['b1', '/t/my tasks/b1.output'],
      },
    ],
    [
      claude,
      '<persisted-output>\nOutput too large (16.9KB). Full output saved to: /t/b2.txt\n\nhead',
      false,
      {
        output: '<persisted-output>\nOutput too large (…). Full output saved to: …\n\nhead',
        isTruncated: true,
        handles: ['/t/b2.txt'],
      },
    ],
    [
      claude,
      'Exit code 2\na\n\n... [201 characters truncated] ...\n\nz',
      true,
      { ...exited(2, 'a\n\n... [… characters truncated] ...\n\nz'), isTruncated: true },
    ],
    [
      call('BashOutput'),
      '<status>failed</status>\n\n<exit_code>4</exit_code>\n\n<stdout>\na\n</stdout>\n\n<timestamp>2026-01-01T00:00:00.000Z</timestamp>',
      undefined,
      exited(4, '<status>failed</status>\n\n<stdout>\na\n</stdout>'),
    ],
    [call('Read'), `1\ta\n\n${REMINDER}`, undefined, { output: '1\ta', notes: [REMINDER] }],
    [call('Edit'), 'No match.', true, { failed: true, output: 'No match.' }],
    [pi, 'out\n\n\nCommand exited with code 3', true, exited(3, 'out\n')],
    [pi, '(no output)\n\nCommand exited with code 1', undefined, exited(1, '')],
    [
      pi,
      'z\n\n[Showing lines 8-9 of 9. Full output: /t/pi-bash-1.log]\n\nCommand exited with code 2',
      true,
      { ...exited(2, 'z\n\n[Showing …. Full output: …]'), isTruncated: true, handles: ['/t/pi-bash-1.log'] },
    ],
    [
      pi,
      '...output truncated...\n\nFull output saved to: /t/tool_1\n\nz',
      undefined,
      { output: '...output truncated...\n\nFull output saved to: …\n\nz', isTruncated: true, handles: ['/t/tool_1'] },
    ],
    [dsh, 'out\n[stderr]\nerr\n[exit code: 3]', undefined, exited(3, 'out\n[stderr]\nerr')],
    [
      dsh,
      'a\n[timed out after 10ms]\n[killed by signal: SIGTERM]',
      false,
      { failed: true, output: 'a', notes: ['[timed out after 10ms]', '[killed by signal: SIGTERM]'] },
    ],
    [call('job_output'), 'a\n[status: running]', false, { output: 'a', isRunning: true }],
    [call('job_output'), '(no new output)\n[status: completed, exit code: 3]', false, exited(3, '')],
    [call('read', { file_path: 'a' }), 'Error: not found', undefined, { failed: true, output: 'Error: not found' }],
    [codex, `${header('exited with code 0')}\nout\n`, undefined, exited(0, '\nout\n')],
    [codex, `Command: sh -c 'a\nb'\n${header('exited with code 2')}out`, undefined, exited(2, 'out')],
    [codex, `${header('running with session ID 42')}a`, undefined, { output: 'a', isRunning: true, handles: ['42'] }],
    [
      codex,
      `${header('exited with code 0')}${CUT}a…800 tokens truncated…z`,
      undefined,
      { ...exited(0, 'a…truncated…z'), isTruncated: true },
    ],
    [
      codex,
      'Wall time: 0.0 seconds\nOutput:\nExit code: 0\nWall time: 0 seconds\nOutput:\nA a',
      undefined,
      exited(0, 'A a'),
    ],
    [codex, 'Blocked by a hook', undefined, { failed: true, output: 'Blocked by a hook' }],
    [call('shell'), '{"output":"a\\n","metadata":{"exit_code":1,"duration_seconds":0.1}}', undefined, exited(1, 'a\n')],
    [
      call('apply_patch'),
      'apply_patch verification failed: no such file',
      undefined,
      { failed: true, output: 'apply_patch verification failed: no such file' },
    ],
    [
      exec,
      printed(json({ exit_code: 3, output: 'a\n"b"' }), 'between', json({ exit_code: 0, output: 'c' })),
      undefined,
      { failed: true, exitCodes: [3, 0], output: 'a\n"b"\nbetween\nc' },
    ],
    [exec, printed(json({ step: 1, exit_code: 0, output: 'a' })), undefined, exited(0, '{"step":1}\na')],
    [exec, printed(`[{"value":${json({ exit_code: 1, output: 'a' })}}]`), undefined, exited(1, '[{"value":\na}]')],
    [
      exec,
      printed(JSON.stringify(JSON.parse(json({ exit_code: 1, output: 'a' })), null, 2)),
      undefined,
      exited(1, 'a'),
    ],
    [
      exec,
      printed(json({ session_id: 42, output: 'a' })),
      undefined,
      { output: 'a', isRunning: true, handles: ['42'] },
    ],
    [
      exec,
      printed(CUT + json({ exit_code: 1, output: 'a|z' }).replace('|', '\\…800 tokens truncated…')),
      undefined,
      { ...exited(1, 'a\\…truncated…z'), isTruncated: true },
    ],
    [
      exec,
      printed('first', `${CUT}a…800 tokens truncated…z`),
      undefined,
      { output: 'first\na…truncated…z', isTruncated: true },
    ],
    [call('exec', 'text({ exit_code, output })'), printed('{"exit_code":1,"output":"a"}'), undefined, exited(1, 'a')],
    [
      call('exec', 'text(`session ${result.session_id}`)'),
      printed('session 42'),
      undefined,
      { output: 'session 42', isRunning: true, handles: ['42'] },
    ],
    [exec, 'Script failed\nWall time 0.0 seconds\nOutput:\n\nBad', undefined, { failed: true, output: 'Bad' }],
    [
      exec,
      'Script running with cell ID 16\nWall time 0.2 seconds\nOutput:\n',
      undefined,
      { output: '', isRunning: true, handles: ['16'] },
    ],
    [call('wait', { cell_id: '16' }), printed(json({ exit_code: 0, output: 'z' })), undefined, exited(0, 'z')],
    [call('mcp__a__b'), 'Wall time: 0.0040 seconds\nOutput:\npong', undefined, { output: 'pong' }],
  ])('of %j, %j', (made, text, isError, expected) => {
    expect(outcomeOf(made, { text, isError })).toEqual({ ...PLAIN, ...expected })
  })

  test.each([
    [claude, 'Exit code 1', false],
    [claude, 'a\n\nCommand exited with code 1', undefined],
    [claude, `${header('exited with code 1')}a`, false],
    [claude, `a\n${REMINDER}\nb`, false],
    [pi, 'a\n\nCommand exited with code 1', false],
    [pi, 'Exit code 1\n', undefined],
    [pi, 'Error: no such table', undefined],
    [dsh, 'a\n[exit code: 1]\n', false],
    [call('read', { path: 'log' }), 'Error: no such table', undefined],
    [call('read', { path: 'log' }), `${header('exited with code 1')}a`, false],
  ])('of %j that only looks framed stays output: %j', (made, text, isError) => {
    expect(outcomeOf(made, { text, isError })).toEqual({ ...PLAIN, output: text })
  })

  test("keeps a Codex command's output whole, though it looks framed", () => {
    const output = `${header('exited with code 1')}${json({ exit_code: 1, output: 'a' })}\n\n${REMINDER}`
    const expected = { ...PLAIN, ...exited(0, output) }
    expect(outcomeOf(codex, { text: header('exited with code 0') + output })).toEqual(expected)
    expect(outcomeOf(exec, { text: printed(json({ exit_code: 0, output })) })).toEqual(expected)
  })

  test('keeps the JSON of a file that a script printed', () => {
    const output = '{"exit_code":1,"output":"a"}'
    expect(outcomeOf(exec, { text: printed(output) })).toEqual({ ...PLAIN, output })
  })
})

describe('odd input', () => {
  const NAMES = ['Bash', 'bash', 'exec', 'exec_command', 'write_stdin', 'apply_patch', 'Read', 'TaskOutput', 'other']

  test('of any shape gives an action', () => {
    const key = fc.constantFrom('command', 'cmd', 'commands', 'chars', 'path', 'url', 'workdir', 'session_id', 'ws')
    const input = fc.oneof(fc.string(), fc.dictionary(key, fc.jsonValue()))
    const property = fc.property(fc.constantFrom(...NAMES.slice(0, 2), ...NAMES.slice(3, -1)), input, (name, value) => {
      expect(actionOf(call(name, value)).kind).not.toBe('unknown')
    })
    fc.assert(property, { numRuns: 500 })
  })

  test.each([
    ['substitutions', bash, `${'$('.repeat(5000)}git push${')'.repeat(5000)}`],
    ['subshells', bash, `${'( '.repeat(5000)}git push${' )'.repeat(5000)}`],
    ['wrappers', bash, `${'sudo '.repeat(5000)}git push`],
    ['evals', bash, `${'eval '.repeat(5000)}git push`],
    ['variables', bash, Array.from({ length: 60 }, (_, n) => `v${n + 1}=x$v${n}$v${n}`).join(';')],
    [
      'constants',
      script,
      `${Array.from({ length: 60 }, (_, n) => `const v${n + 1}=v${n}+v${n}`).join(';')};tools.bash(v60)`,
    ],
  ])('with too many %s to follow counts as reaching outside', (_, read, text) => {
    expect(read(text).reachesOutside).toBe(true)
  })

  const PIECES = [' ', '\n', 'a', '"', "'", '",', '{"a":"', '\\', 'http://', 'a.', '-a ', 'cd a;', '</system-reminder>']

  test.each([
    ...PIECES,
    `\n${'<system-reminder></system-reminder>'}`,
    '\n[Showing lines 1. Full output: ',
    'Command: \n',
  ])('of %j over and over is read in a moment', (piece) => {
    const text = piece.repeat(200_000 / piece.length)
    const start = performance.now()
    for (const program of ['', 'curl ', 'python -c subprocess ', 'npm ', 'git ']) bash(program + text)
    actionOf(call('write_stdin', { chars: `subprocess ${text}` }))
    script(text)
    for (const name of NAMES) {
      outcomeOf(call(name, { description: '' }), { text })
      outcomeOf(call(name), { text: `Script completed\nWall time 0 seconds\nOutput:\n${text}` })
    }
    expect(performance.now() - start).toBeLessThan(10_000)
  })
})

testWithRealLogs('in real logs, only the downloads reach outside, and no framing is left in an output', async () => {
  const store = await tempStore()
  await importFiles(store, [REAL_LOGS])
  const calls = new Map()
  const outputs = []
  for (const { id } of await store.list()) {
    for (const { data } of await eventsOf(store, id)) {
      const { content, toolCallId, isError } = data.message ?? data
      if (!Array.isArray(content)) continue
      for (const block of content) if (block.type === 'tool-call') calls.set(block.id, block)
      const made = calls.get(toolCallId)
      if (made && actionOf(made).kind === 'command')
        outputs.push(outcomeOf(made, { text: content.map(({ text }) => text).join('\n'), isError }).output)
    }
  }
  const commands = [...calls.values()].flatMap((made) => actionOf(made).commands)
  const outside = commands.filter(({ reachesOutside }) => reachesOutside)
  expect(outside.length).toBeGreaterThan(0)
  expect(outside).toEqual(commands.filter(({ text }) => /^curl .*https:/.test(text)))
  expect(outputs.length).toBeGreaterThan(400)
  expect(outputs.filter((output) => /^(?:Chunk ID|Wall time|Exit code|Command exited)/m.test(output))).toEqual([])
})

// Scripted pieces of work, which are the same for every agent. setups.js turns their actions into tool calls.
//
// A task has the files of its project at each stage (see project.js), and steps. A step is an action, a list of
// actions for one answer, or a function that makes either from the text of the tool results so far.
import { found } from './setups.js'

export const shell = (command) => ({ kind: 'shell', command })
export const read = (path) => ({ kind: 'read', path })
export const search = (pattern) => ({ kind: 'search', pattern })
/** `old` and `now` are whole lines, since a patch can replace nothing less. */
export const edit = (path, old, now) => ({ kind: 'edit', path, old, now })
export const write = (path, text) => ({ kind: 'write', path, text })
const background = (command) => ({ kind: 'background', command })

/** The id that `git commit` printed. */
export const newCommit = (seen) => found(seen, /\[feature ([0-9a-f]{7,})\]/)

const json = (value) => `${JSON.stringify(value, null, 2)}\n`

export const CART = `import { cents } from 'cents'

export function total(items, percentOff = 0) {
  const sum = items.reduce((soFar, item) => soFar + cents(item.price) * item.count, 0)
  return sum - percentOff
}
`

const CART_TEST = `import assert from 'node:assert/strict'
import { test } from 'node:test'
import { total } from '../src/cart.js'

test('adds up the items', () => assert.equal(total([{ price: 2.5, count: 2 }]), 500))
`

const SERVER = `import { createServer } from 'node:http'
import { total } from './cart.js'

const port = Number(process.argv[2])
createServer((request, response) => {
  response.setHeader('content-type', 'application/json')
  response.end(JSON.stringify({ total: total([{ price: 10, count: 1 }], 10) }))
}).listen(port, '127.0.0.1', () => console.log(\`Listening on port \${port} (pid \${process.pid})\`))
`

export const FORMATTER = `import fs from 'node:fs'

for (const name of fs.readdirSync('src').sort()) {
  const before = fs.readFileSync(\`src/\${name}\`, 'utf8')
  const after = before.replaceAll('"', "'").replace(/;$/gm, '')
  if (after !== before) fs.writeFileSync(\`src/\${name}\`, after)
}
console.log('Formatted src')
`

export const NODE_TASK = {
  prompt: 'Fix the discount, add a receipt, then commit and push.',
  /** Each becomes a tarball in vendor/. The project starts with the first installed. */
  packages: {
    cents: 'export const cents = (amount) => Math.round(amount * 100)\n',
    money: 'export const money = (cents) => `$${(cents / 100).toFixed(2)}`\n',
  },
  install: ['npm', 'install'],
  main: {
    '.gitignore': 'node_modules/\n.env\nserver.log\nserver.pid\n',
    'README.md': '# Shop\n\nA cart and its total.\n',
    'package.json': json({
      name: 'shop',
      version: '1.0.0',
      type: 'module',
      scripts: { test: 'node --test', format: 'node scripts/format.js' },
      dependencies: { cents: 'file:vendor/cents-1.0.0.tgz' },
    }),
    'scripts/format.js': FORMATTER,
    'src/cart.js': CART,
    'src/server.js': SERVER,
    'test/cart.test.js': CART_TEST,
  },
  pushed: { 'docs/discounts.md': 'A discount is a percentage of the total.\n' },
  unpushed: {
    'test/cart.test.js': `${CART_TEST}test('takes a percentage off', () => assert.equal(total([{ price: 10, count: 1 }], 10), 900))\n`,
  },
  staged: { 'docs/discounts.md': 'A discount is a percentage of the total, rounded to a cent.\n' },
  uncommitted: { 'README.md': '# Shop\n\nA cart and its total, with discounts.\n' },
  untracked: { 'my-notes.txt': 'A private note.\n', '.env': 'DATABASE_URL=postgres://localhost/shop\n' },
  steps: ({ port }) => [
    shell('ls -la'),
    [shell('git status'), shell('git log -3')],
    shell('rg -n total .'),
    search('percentOff|discount'),
    shell('npm test'),
    [read('src/cart.js'), read('test/cart.test.js')],
    edit('src/cart.js', '  return sum - percentOff', '  return Math.round(sum * (1 - percentOff / 100));'),
    shell('node --test 2>&1 | tail -12'),
    shell('npm install ./vendor/money-1.0.0.tgz'),
    write(
      'src/receipt.js',
      'import { money } from "money";\nimport { total } from "./cart.js";\n\nexport const receipt = (items) => "Total: " + money(total(items));\n',
    ),
    shell('npm run format'),
    background(`node src/server.js ${port}`),
    // On a busy machine, opencode loses the end of an output that comes in many pieces just before the shell exits.
    shell(
      `for try in $(seq 100); do curl -so /dev/null http://127.0.0.1:${port}/ && break; sleep 0.1; done; curl -i http://127.0.0.1:${port}/total; sleep 0.3`,
    ),
    { kind: 'backgroundOutput' },
    { kind: 'stop' },
    shell('npm test'),
    shell('git diff'),
    shell('git add src package.json package-lock.json && git commit -m "Take the discount as a percentage"'),
    shell('git log --oneline --decorate -4 && ls -l src'),
    (seen) => shell(`git show --stat ${newCommit(seen)}`),
    shell('git push'),
    shell('git status -sb'),
  ],
}

const WORDS = `import re
from collections import Counter


def split(text):
    return re.findall(r"[A-Za-z']+", text)


def most_common(text, count=3):
    return Counter(split(text)).most_common(count)
`

const WORDS_TEST = `import unittest

from tally.words import most_common, split


class WordsTest(unittest.TestCase):
    def test_split(self):
        self.assertEqual(split("it's a cat"), ["it's", "a", "cat"])
`

export const PYTHON_TASK = {
  prompt: 'Count words without regard to case, move the module into core, and commit.',
  main: {
    '.gitignore': '__pycache__/\n.venv/\n',
    'README.md': '# Tally\n\nCounts words.\n',
    'pyproject.toml': '[project]\nname = "tally"\nversion = "0.3.0"\n',
    'tally/__init__.py': '',
    'tally/__main__.py':
      'import sys\n\nfrom tally.words import most_common\n\nfor word, count in most_common(sys.stdin.read()):\n    print(count, word)\n',
    'tally/words.py': WORDS,
    'tests/__init__.py': '',
    'tests/test_words.py': WORDS_TEST,
  },
  pushed: { 'docs/plan.md': '- [ ] Ignore case\n- [ ] Move words into core\n' },
  unpushed: {
    'tests/test_words.py': `${WORDS_TEST}\n    def test_case(self):\n        self.assertEqual(most_common("The cat the", 1), [("the", 2)])\n`,
  },
  staged: { 'pyproject.toml': '[project]\nname = "tally"\nversion = "0.4.0"\n' },
  uncommitted: { 'README.md': '# Tally\n\nCounts words, in any case.\n' },
  untracked: { '.venv/pyvenv.cfg': 'include-system-site-packages = false\n' },
  steps: ({ cwd }) => [
    shell('pwd && ls && git branch --show-current'),
    shell("find . -maxdepth 2 -type f -not -path './.git/*' | sed 's#^./##' | head -100"),
    [shell('git status --short && git diff --stat'), shell('git log --oneline --decorate -5')],
    shell('git fetch origin'),
    shell(`cd ${cwd} && grep -rn "most_common" --include='*.py' .`),
    [shell("nl -ba tally/words.py | sed -n '1,40p'"), shell('wc -l tally/*.py tests/*.py')],
    shell('python3 -m unittest -v'),
    read('tally/words.py'),
    edit(
      'tally/words.py',
      '    return Counter(split(text)).most_common(count)',
      '    return Counter(split(text.lower())).most_common(count)',
    ),
    shell('git stash && python3 -m unittest 2>&1 | tail -3; git stash pop'),
    shell(`cd ${cwd} && mkdir -p tally/core && touch tally/core/__init__.py && git mv tally/words.py tally/core/`),
    shell(
      `cd ${cwd}\n\n# Fix the imports\nsed -i 's|from tally.words|from tally.core.words|' tally/__main__.py tests/*.py`,
    ),
    shell(
      "python3 - <<'END'\nfrom pathlib import Path\nplan = Path('docs/plan.md')\nplan.write_text(plan.read_text().replace('[ ]', '[x]'))\nprint(plan.read_text())\nEND",
    ),
    shell("cat > docs/usage.md <<'END'\nPipe a text into `python3 -m tally`.\nEND"),
    shell('time python3 -m unittest 2>&1 | tail -5'),
    shell("echo 'The cat and the hat' | python3 -m tally; which ruff || true"),
    shell('ls -lR tally && find tally tests -type f | sort'),
    search('tally\\.core'),
    shell('git diff HEAD -- tally tests | head -80'),
    shell(`cd ${cwd} && git add -A && git commit -m "Ignore case, and move words into core"`),
    (seen) => shell(`git show --stat --oneline --decorate --no-renames ${newCommit(seen)}`),
    (seen) => shell(`git diff ${newCommit(seen)}^ ${newCommit(seen)} -- docs && git log -2 --format='%h %ar %s'`),
  ],
}

// The table of commands, with their options and help.
import type { Options } from 'yargs'
import { PROVIDERS } from '../providers/providers.ts'
import type { Command } from './command.ts'

const text = (describe: string): Options => ({ type: 'string', requiresArg: true, describe })
const texts = (describe: string): Options => ({ ...text(describe), array: true, nargs: 1 })
const flag = (describe: string): Options => ({ type: 'boolean', describe })

const POSITION = 'a seq (120), a step (2.3) or a checkpoint'
const at = text(`Position: ${POSITION}. Default: the end`)
const upstream = text(
  'The base URL for calls to OpenAI, Anthropic and Gemini. Default: what its variable held, such as OPENAI_BASE_URL, else its own',
)
const agent: Options = {
  ...text('The agent that the command starts, if its name does not say'),
  choices: ['claude', 'codex', 'pi', 'opencode', 'dsh'],
}
const pointing = {
  agent,
  'base-url-env': texts("A variable from which the agent takes its provider's base URL"),
  upstream,
}
const rules = {
  'ignore-output': texts('A command, or a file that a tool reads, whose output may differ in a replay. * is any text'),
  'ignore-file': texts('A file whose content may differ in a replay. * is any text'),
  run: texts('A command to run again in a replay, although it reaches outside the machine'),
  skip: texts('A command whose step a replay serves from the log, and does not run'),
  ignore: texts('A path in the request that may differ in a replay, such as metadata.user_id'),
  'ignore-text': texts('A regular expression for text that may differ in a replay, such as a time'),
}
const newCheckout = {
  with: texts('A file or directory that the new checkout takes from this one, and not from the log'),
  link: texts('An ignored directory, such as node_modules, that the new checkout shares and does not copy'),
}
const scratch = { ...newCheckout, keep: flag('Keep the scratch checkout, and print its path') }
const selecting = {
  since: text('From this day on: a date (2026-12-31), days back (7d), or today'),
  until: text('Up to the end of this day, given in the same way'),
  project: text('Only sessions that ran in this directory, or below it'),
  agent: {
    ...text('Only sessions of this agent'),
    choices: ['claude', 'claude-code', 'codex', 'pi', 'opencode', 'dsh'],
  },
}
const redact = { ...flag('Mask credentials; --no-redact keeps them'), default: true }
const port = text('The port to listen on. Default: any free one')
const midTurn: Options = {
  ...text('Inside a turn: close it, leave it open, or fail'),
  choices: ['close', 'continue', 'refuse'],
  default: 'close',
}

export const COMMON_OPTIONS = {
  store: text('The store. Default: DSL_STORE, or the nearest .dsl upward; see --personal'),
  personal: flag('Use your personal store. Where there is no other, most commands do so anyway'),
  json: flag('Print JSON, one value a line'),
  pager: { ...flag('Page long output on a terminal; --no-pager does not'), default: true },
  'allow-type': texts('Treat this unknown event type as ignorable'),
}

export const COMMANDS: Command[] = [
  {
    usage: 'import [paths..]',
    summary: "Import the agents' logs on this machine, or these files and directories",
    personalUse: 'default',
    options: {
      id: text('The id of the new session (one file only)'),
      since: text('Only logs that were active from this day on: a date (2026-12-31), days back (7d), or today'),
      watch: flag('Keep running, and mirror what is added'),
      private: flag('Keep the new sessions out of git, as an import without paths does'),
    },
    examples: [
      [
        'dsl import',
        'All of your sessions, into your personal store unless a .dsl is here. Run it again to add what is new',
      ],
      ['dsl import --since 7d', "Only last week's, for a quick first answer"],
      ['dsl import --watch', 'Mirror running agents'],
      ['dsl import session.jsonl.zstd --id fix-login', 'One file, under a name'],
    ],
    load: () => import('./commands/import.ts'),
  },
  {
    usage: 'append <session>',
    summary: 'Append JSONL events from stdin; creates the session if need be',
    personalUse: 'never',
    examples: [[`echo '{"type":"turn/start","data":{"turn":1}}' | dsl append run`, 'Start a turn']],
    load: () => import('./commands/append.ts'),
  },
  {
    usage: 'ls',
    summary: 'List the sessions as a tree of forks and subagents',
    options: selecting,
    examples: [
      ['dsl ls --project . --since 7d', 'What ran here this week'],
      ['dsl ls --json | jq -r .id', 'Only the ids'],
    ],
    paged: true,
    load: () => import('./commands/ls.ts'),
  },
  {
    usage: 'show <session>',
    summary: 'Print the transcript, with what compaction hid from the model',
    options: {
      at,
      steps: flag('Print the prompts, and one line for each call: its command or file, outcome and changed lines'),
      full: flag('Do not shorten arguments, tool output, reasoning and injected context'),
    },
    examples: [
      ['dsl show fix-login --steps', 'The run at a glance'],
      ['dsl show fix-login --full', 'Read all of it'],
    ],
    paged: true,
    load: () => import('./commands/show.ts'),
  },
  {
    usage: 'log <session>',
    summary: 'Print the events, inherited ones included',
    options: {
      type: texts('Only this type, or this family (tool). May be repeated'),
      from: text(`Start at ${POSITION}`),
      follow: { ...flag('Wait for new events'), alias: 'f' },
    },
    examples: [['dsl log fix-login --type tool/call --json | jq -r .data.name', 'The tools that ran']],
    paged: ({ follow }) => !follow,
    load: () => import('./commands/log.ts'),
  },
  {
    usage: 'messages <session>',
    summary: 'Print the messages that the model saw',
    options: { at },
    examples: [['dsl messages fix-login --at 2.3', 'As of the model call of turn 2, step 3']],
    paged: true,
    load: () => import('./commands/messages.ts'),
  },
  {
    usage: 'request <session>',
    summary: 'Print the whole request: settings, system prompt, tools and messages',
    options: {
      at,
      format: {
        ...text('The shape of the request'),
        choices: ['dsl', ...PROVIDERS.map(({ format }) => format)],
        default: 'dsl',
      },
    },
    examples: [['dsl request fix-login --at 2.3 --format openai > body.json', 'A body to send again']],
    paged: true,
    load: () => import('./commands/request.ts'),
  },
  {
    usage: 'changes <session>',
    summary: 'List the files that each step changed, and the call that changed them',
    options: {
      from: text(`Start at ${POSITION}. Default: the start`),
      to: text('End at this position, so before this step has acted. Default: the end'),
      patch: flag('Print one diff, which git apply takes'),
    },
    examples: [
      ['dsl changes fix-login -- src/tax.js', 'The steps that changed one file'],
      ['dsl changes fix-login --from 1.9 --to 1.10 --patch', 'What step 1.9 did'],
    ],
    paged: true,
    load: () => import('./commands/changes.ts'),
  },
  {
    usage: 'checkout <session> <dir>',
    summary: 'Write the files of a position into a new directory',
    options: { at, ...newCheckout },
    examples: [['dsl checkout fix-login ../before --at 1.9', 'The files that step 1.9 started from']],
    load: () => import('./commands/checkout.ts'),
  },
  {
    usage: 'bisect <session>',
    summary: 'Find the first step after which a command fails; calls no model',
    options: {
      good: text(`Where the command passes: ${POSITION}. Default: the start`),
      bad: text('Where it fails. Default: the end'),
      ...newCheckout,
    },
    examples: [
      ['dsl bisect fix-login -- npm test', 'Exit codes mean what they do in git bisect run'],
      [
        'dsl bisect fix-login --with test/tax.test.js -- node --test test/tax.test.js',
        'With a test that you wrote afterwards',
      ],
    ],
    load: () => import('./commands/bisect.ts'),
  },
  {
    usage: 'fork <session> [child]',
    summary: 'Start a new session from a position of another; copies nothing',
    options: { at, 'mid-turn': midTurn },
    examples: [['dsl fork fix-login retry --at before-edit', 'From a checkpoint']],
    load: () => import('./commands/fork.ts'),
  },
  {
    usage: 'continue <session> [child]',
    summary: 'Go on from a position, with the files of that time, in Claude Code, Codex or pi',
    options: {
      at,
      in: { ...text('The agent. Default: the one that the session came from'), choices: ['claude', 'codex', 'pi'] },
      prompt: text("Run this one prompt, and exit with the agent's code"),
      here: flag('Take only the conversation back, and work on the files in this directory'),
      ...newCheckout,
      'dry-run': flag('Say what would be written and run'),
      redact: { ...flag('Mask credentials if the provider is another; --no-redact keeps them'), default: true },
    },
    examples: [
      ['dsl continue fix-login retry --at 2.3', 'Try that step again in this terminal, in a worktree of its own'],
      [
        `dsl continue fix-login --at 2.3 --in codex --prompt 'Run the tests first' -- -s workspace-write`,
        'In another agent. Its own arguments come after --',
      ],
    ],
    load: () => import('./commands/continue.ts'),
  },
  {
    usage: 'rewind <session>',
    aliases: ['resume'],
    summary: 'Go back to a position; what follows it stays on disk',
    personalUse: 'default',
    options: { to: { ...text(`Position: ${POSITION}; -1 is the start`), demandOption: true }, 'mid-turn': midTurn },
    examples: [['dsl rewind fix-login --to before-edit', 'It prints the way back']],
    load: () => import('./commands/rewind.ts'),
  },
  {
    usage: 'checkpoint <session> <name>',
    summary: 'Name the current position',
    personalUse: 'default',
    examples: [['dsl checkpoint fix-login before-edit', 'Later: --at before-edit']],
    load: () => import('./commands/checkpoint.ts'),
  },
  {
    usage: 'verify [sessions..]',
    summary: 'Check sums, hashes, forks, blobs and rules; exit 1 on damage',
    personalUse: 'never',
    options: { head: text('A head printed earlier. Fails unless the log only grew since') },
    examples: [
      ['dsl verify', 'The whole store'],
      ['dsl verify --personal', 'Your personal store, which is checked only if you ask'],
      ['dsl verify fixtures/login', 'One session, by its path'],
    ],
    load: () => import('./commands/verify.ts'),
  },
  {
    usage: 'seal <session>',
    summary: 'Seal the open segment, and print the head',
    personalUse: 'default',
    examples: [['dsl seal fix-login > head.txt', 'Keep the head for verify --head']],
    load: () => import('./commands/seal.ts'),
  },
  {
    usage: 'repair <session>',
    summary: 'Mend damage or a git conflict; keeps every intact event and every damaged byte',
    personalUse: 'default',
    options: { 'dry-run': flag('Say what would be done, and change nothing') },
    examples: [['dsl repair fix-login --dry-run', 'See first what is lost']],
    load: () => import('./commands/repair.ts'),
  },
  {
    usage: 'copy <session> <new>',
    summary: 'Write a self-contained copy, under a new id or at a path',
    examples: [['dsl copy retry fixtures/retry', 'A fork as a test fixture, without its parent']],
    load: () => import('./commands/copy.ts'),
  },
  {
    usage: 'rm <names..>',
    summary: 'Remove sessions with their subagents, unless a fork needs them',
    personalUse: 'never',
    options: { force: flag('Go on although other sessions are too damaged to tell what they need') },
    examples: [['dsl rm retry fix-login', 'A fork and its parent. Whole ids or paths; no prefixes']],
    load: () => import('./commands/rm.ts'),
  },
  {
    usage: 'record [name]',
    summary: 'Run an agent behind a local proxy, and log its model calls and its files',
    personalUse: 'never',
    options: {
      force: flag('Record again, and replace the fixture if the new run succeeds'),
      files: flag('Log the files of the git checkout; --no-files does not. Default: for a coding agent'),
      'project-only': flag('Leave out your own instructions, skills, MCP servers and settings, also in its replays'),
      ...rules,
      ...pointing,
    },
    examples: [
      ['dsl record -- claude', 'An everyday session, kept privately in your personal store'],
      [`dsl record fixtures/login -- claude -p 'Fix the login test'`, 'Or codex, pi, opencode or dsh'],
      ['dsl record fix-login -- node agent.js', 'The agent needs no change, if its SDK reads the base URL variables'],
    ],
    load: () => import('./commands/record.ts'),
  },
  {
    usage: 'replay <session>',
    summary: 'Play a run in the terminal, or answer an agent from it, offline',
    options: {
      speed: { ...text('For playing'), choices: ['0.5', '1', '2', '5', 'max'], default: '1' },
      from: text(`For playing: start at ${POSITION}`),
      serve: flag('Answer an agent that you start yourself'),
      port,
      here: flag('Run in this directory, although the fixture has files. The tools change them'),
      ...scratch,
      ...rules,
      'save-rules': flag('Keep those rules in the fixture, if the replay passes'),
      'live-from': text('From this position on, call the provider and record into a fork'),
      'live-on-miss': flag('Do that from the first request that differs'),
      model: text('Send the live calls to this model'),
      id: text('The id of that fork'),
      ...pointing,
    },
    examples: [
      ['dsl replay fix-login --speed 5', 'Watch it'],
      [
        `dsl replay fixtures/login -- claude -p 'Fix the login test'`,
        'In a scratch checkout: exit 1 on any difference',
      ],
      ['dsl replay fixtures/login -- node agent.js', 'Your own agent runs in place, and its tools run again'],
      ['dsl replay fixtures/login --live-on-miss -- node agent.js', 'After a change, pay only for what it changed'],
      [
        'dsl replay fix-login --live-from 7.2 -- node agent.js',
        'Retry from a failure, without paying for the earlier calls',
      ],
    ],
    load: () => import('./commands/replay.ts'),
  },
  {
    usage: 'test [paths..]',
    summary: "Replay each coding agent's fixture under these paths; exit 1 on any difference",
    options: { jobs: { ...text('How many to replay at once'), default: '1' }, ...scratch },
    examples: [
      ['dsl test', 'All fixtures under this directory, each with its saved command'],
      ['dsl test fixtures --jobs 2 --with scripts/hook.sh', "With the present version of a hook's script"],
    ],
    load: () => import('./commands/test.ts'),
  },
  {
    usage: 'diff <a> <b>',
    summary: 'Compare two tries, or two positions; exit 1 if they differ',
    options: {
      patch: flag('Show the lines in which the final files differ'),
      full: flag('Show every change, not the first ten of each kind'),
      redact,
    },
    examples: [
      ['dsl diff fix-login retry', 'Two tries: their files, tests, answers and cost, and then their requests'],
      ['dsl diff fix-login@2.3 fix-login@2.4', 'Two steps: what changed, and where the cacheable prefix broke'],
    ],
    paged: true,
    load: () => import('./commands/diff.ts'),
  },
  {
    usage: 'view [session]',
    summary: 'Step through the sessions in a browser',
    options: { port, open: { ...flag('Open the browser; --no-open only prints the address'), default: true } },
    examples: [['dsl view fix-login', 'Start at one session']],
    load: () => import('./commands/view.ts'),
  },
  {
    usage: 'export <session>',
    summary: 'Write a session, with its subagents, to stdout as one document',
    options: {
      format: {
        ...text(
          'json imports again; html is the viewer in one file; atif is a trajectory for Harbor; otlp is spans; the others are files that an agent resumes',
        ),
        choices: ['json', 'markdown', 'html', 'atif', 'otlp', 'claude-code', 'codex', 'pi', 'dsh'],
        default: 'json',
      },
      redact,
      at: text(`For an agent's file: ${POSITION}. Default: the end`),
      endpoint: text('For otlp: send the spans here instead'),
      content: flag('For otlp: include messages, arguments and results'),
    },
    examples: [
      ['dsl export fix-login --format html > run.html', 'A page that opens offline'],
      ['dsl export fix-login --format atif > trajectory.json', 'ATIF 1.7, for evals and training'],
      ['dsl export fix-login --format pi --at 2.3 > retry.jsonl', 'For pi --session retry.jsonl'],
      ['dsl export fix-login --format otlp --endpoint http://localhost:4318', 'Spans to a collector'],
    ],
    paged: ({ endpoint }) => !endpoint,
    load: () => import('./commands/export.ts'),
  },
  {
    usage: 'stats [sessions..]',
    summary: 'Add up tokens, costs, calls, times and errors',
    options: {
      by: { ...text('One row for each'), choices: ['session', 'model', 'tool', 'day', 'project'], default: 'session' },
      ...selecting,
    },
    examples: [
      ['dsl stats --by model', 'Where the tokens went'],
      ['dsl stats --by day --since 30d --agent codex', 'A month of Codex'],
    ],
    paged: true,
    load: () => import('./commands/stats.ts'),
  },
  {
    usage: 'grep <pattern> [sessions..]',
    summary: 'Search decoded text; exit 1 if nothing matches',
    options: {
      'ignore-case': { ...flag('Any case'), alias: 'i' },
      'fixed-strings': { ...flag('The pattern is plain text, not a regular expression'), alias: 'F' },
    },
    examples: [[`dsl grep -i 'rm -rf'`, 'In every session']],
    paged: true,
    load: () => import('./commands/grep.ts'),
  },
  {
    usage: 'redact <session> <new>',
    summary: 'Write a copy without credentials and your home path, fit to commit',
    options: { pattern: texts('A regular expression for more to take out. May be repeated') },
    examples: [[`dsl redact fix-login fixtures/login --pattern 'customer-\\d+'`, 'A fixture that can be shared']],
    load: () => import('./commands/redact.ts'),
  },
  {
    usage: 'allow <session> [fingerprints..]',
    summary: 'Mark credentials as false alarms, and let the session back into git',
    personalUse: 'default',
    examples: [
      ['dsl allow fix-login 1a2b3c4d5e6f', 'One that verify named. Without a fingerprint: all in the session'],
    ],
    load: () => import('./commands/allow.ts'),
  },
  {
    usage: 'completion <shell>',
    summary: 'Print a script that completes commands, options and ids in bash or zsh',
    examples: [
      ['source <(dsl completion bash)', 'In ~/.bashrc'],
      ['source <(dsl completion zsh)', 'In ~/.zshrc, after compinit'],
    ],
    load: async () => (await import('./commands/completion.ts')).completing(COMMANDS, COMMON_OPTIONS),
  },
]

// Whether one simple command reaches outside the machine. A replay does not run such a command again, so a miss here
// repeats a push, while a false alarm only leaves a step untested. In doubt the answer is therefore yes.
// Installing packages does not count, because the steps that follow need the packages.
import { afterOptions, operandsOf, programOf, setOf, valuesOf } from './argv.ts'
import { isLocalAddress, urlsIn } from './hosts.ts'
import { CONTAINER_OPTIONS, GIT_OPTIONS, isShell } from './wrappers.ts'

type Judge = (args: string[]) => boolean

const isRemote = (address: string): boolean => !isLocalAddress(address)

/** For a client whose operands are addresses. With none, they come from a file or a pipe, and cannot be told. */
function anyRemote(addresses: string[]): boolean {
  return addresses.length === 0 || addresses.some(isRemote)
}

const OUTWARD_WORDS = setOf('deploy redeploy publish unpublish release push upload ship')
const LOCAL_WORDS = setOf('test tests spec check lint build notes')

/** Whether the name of a script or a task says that it sends something out, as `deploy:prod` does and `test:deploy` does not. */
function isOutwardName(name: string): boolean {
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .toLowerCase()
    .split(/[^a-z]+/)
  const isAboutIt = !words.includes('and') && !words.includes('deploy') && words.some((word) => LOCAL_WORDS.has(word))
  const isTest = words[0] === 'test' || words.includes('spec') || /\.test\.|_test\./.test(name)
  return words.some((word) => OUTWARD_WORDS.has(word)) && !isAboutIt && !isTest && !/pre-?push|ToMavenLocal/.test(name)
}

function isOutwardScript(path = ''): boolean {
  return isOutwardName(path.slice(path.lastIndexOf('/') + 1))
}

const GIT_REMOTE = setOf(`push fetch pull clone ls-remote fetch-pack send-pack http-push request-pull
  send-email imap-send svn p4 review`)

const GIT_REMOTE_VERBS = new Map([
  ['remote', setOf('update prune show -f --fetch -a --auto')],
  ['submodule', setOf('update add')],
  ['subtree', setOf('push pull add')],
  ['lfs', setOf('push pull fetch clone lock unlock locks')],
  ['flow', setOf('publish pull track finish')],
])

function git(args: string[]): boolean {
  const [subcommand = '', ...rest] = afterOptions(args, GIT_OPTIONS)
  if (GIT_REMOTE.has(subcommand) || /[$`]|\{\}/.test(subcommand)) return true
  if (subcommand === 'archive') return valuesOf(rest, '--remote').length > 0
  return rest.some((arg) => GIT_REMOTE_VERBS.get(subcommand)?.has(arg))
}

const CURL_OPTIONS = setOf(`-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -U -w -x -X -y -Y -z
  --cacert --cert --config --connect-timeout --connect-to --cookie --cookie-jar --data --data-ascii --data-binary
  --data-raw --data-urlencode --dump-header --form --form-string --header --json --key --limit-rate --max-redirs
  --max-time --noproxy --oauth2-bearer --output --output-dir --proxy --range --referer --request --resolve --retry
  --retry-delay --retry-max-time --unix-socket --upload-file --url --user --user-agent --write-out`)

function curl(args: string[]): boolean {
  if (valuesOf(args, '-K', '--config', '--resolve', '--connect-to').length > 0) return true
  return anyRemote([...operandsOf(args, CURL_OPTIONS), ...valuesOf(args, '--url', '-x', '--proxy')])
}

const WGET_OPTIONS = setOf(`-a -i -o -O -P -t -T -U -w --header --method --output-document --post-data --post-file
  --timeout --tries --user-agent`)

function httpie(args: string[]): boolean {
  const operands = operandsOf(args, setOf('-a --auth -A --auth-type -o --output -p --print --timeout --session'))
  const address = operands.find((operand) => !/^[A-Z]+$/.test(operand))
  // HTTPie reads `:3000/path` as a port of localhost.
  return !address?.startsWith(':') && isRemote(address ?? '')
}

function netcat(args: string[]): boolean {
  const isListeningOrUnix = args.some((arg) => arg === '--listen' || /^-[a-zA-Z]{0,5}[lU]/.test(arg))
  return !isListeningOrUnix && anyRemote(operandsOf(args, setOf('-i -p -q -s -w -G')).slice(0, 1))
}

function database(args: string[]): boolean {
  const hosts = [
    ...valuesOf(args, '-h', '--host'),
    ...args.flatMap((arg) => /^(?:-h(?=.)|host=)(\S+)/.exec(arg)?.[1] ?? []),
    ...args.filter((arg) => /^\$\{?\w*(?:URL|URI|DSN)\}?$/i.test(arg)),
    ...args.flatMap(urlsIn),
  ]
  return hosts.some((host) => !host.startsWith('/') && isRemote(host))
}

function container(args: string[]): boolean {
  const [first, second] = operandsOf(args, CONTAINER_OPTIONS)
  const isGroup = /^(?:image|manifest|compose|stack|plugin)$/.test(first ?? '')
  const beforeCommand = args.slice(0, args.length - afterOptions(args, CONTAINER_OPTIONS).length)
  return (
    /^(?:push|login|search|deploy)$/.test((isGroup ? second : first) ?? '') ||
    args.some((arg) => /^--push\b|\bpush=true|type=registry/.test(arg)) ||
    valuesOf(beforeCommand, '-H', '--host', '--context').some(isRemote)
  )
}

const RUNNER_OPTIONS = setOf(`-C --directory -f --file --justfile --prefix --cwd --dir --filter -F --workspace
  --registry --userconfig --profile --manifest-path`)

/** For make and its like, where each operand is a task. */
function tasks(args: string[]): boolean {
  return operandsOf(args, RUNNER_OPTIONS).some((operand) => !operand.includes('=') && isOutwardScript(operand))
}

const REGISTRY_VERBS = setOf(`publish unpublish deprecate yank owner access dist-tag token team login adduser whoami
  view info show search outdated audit`)
const LOCAL_VERBS = setOf('install i add remove rm uninstall update up upgrade why ls list test t build')

/** For a package manager, which has verbs of its own, and runs a project's scripts and its packages' programs. */
function packageManager(args: string[]): boolean {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args
  const operands = operandsOf(own, RUNNER_OPTIONS).filter((operand) => !operand.startsWith('+'))
  const [verb = ''] = operands
  if (REGISTRY_VERBS.has(verb)) return !(verb === 'audit' && operands[1] === 'fix')
  if (LOCAL_VERBS.has(verb)) return false
  const runsProgram = operands
    .slice(0, 3)
    .some(
      (operand, index) => verb !== 'run' && JUDGES.get(operand) !== packageManager && isClient(operands.slice(index)),
    )
  return runsProgram || operands.slice(0, 3).some(isOutwardScript)
}

/** A program that is local but for some of its subcommands. */
function withVerbs(verbs: string): Judge {
  const outward = setOf(verbs)
  return (args) => operandsOf(args).some((operand, index) => index < 3 && outward.has(operand))
}

/** A client of some service, which is local only for some of its subcommands. */
function exceptVerbs(verbs: string): Judge {
  const local = setOf(`help version completion ${verbs}`)
  return (args) => !local.has(operandsOf(args)[0] ?? '')
}

function interpreter(args: string[]): boolean {
  const moduleAt = args.slice(0, 3).indexOf('-m')
  if (moduleAt >= 0) return isClient(args.slice(moduleAt + 1))
  if (args.some((arg, index) => index < 2 && /^(?:-[cep]|--eval|--check|--test)$/.test(arg))) return false
  return runsOutwardScript(args)
}

function runsOutwardScript(args: string[]): boolean {
  const operands = operandsOf(args, setOf('-r --require --import --loader -o --env-file'))
  const [script, verb = ''] = operands[0] === 'run' ? operands.slice(1) : operands
  return isOutwardScript(script) || OUTWARD_WORDS.has(verb)
}

const PROGRAMS: [names: string, judge: Judge][] = [
  ['git', git],
  ['hg svn jj sl dvc', withVerbs('push pull fetch clone checkout co commit ci incoming outgoing')],
  ['gt', withVerbs('submit ss sync get')],
  ['curl', curl],
  ['wget', (args) => anyRemote([...operandsOf(args, WGET_OPTIONS), ...valuesOf(args, '-i', '--input-file')])],
  ['http https xh xhs', httpie],
  ['nc ncat netcat telnet', netcat],
  ['ping ping6 traceroute', (args) => anyRemote(operandsOf(args, setOf('-c -i -t -w -W')))],
  [
    'socat',
    (args) => args.some((arg) => /^(?:tcp|udp|openssl)[46]?:/i.test(arg) && isRemote(arg.replace(/^\w+:/, ''))),
  ],
  ['openssl', (args) => valuesOf(args, '-connect').some(isRemote)],
  ['open xdg-open', (args) => args.flatMap(urlsIn).some(isRemote)],
  [
    'invoke-webrequest invoke-restmethod iwr irm aria2c lynx w3m wscat websocat ab wrk hey',
    (args) => anyRemote(args.flatMap(urlsIn)),
  ],
  ['rsync', (args) => operandsOf(args, setOf('-e --exclude --include')).some((operand) => /^[^/]*:|^\$/.test(operand))],
  ['psql pg_dump pg_restore mysql mysqldump mariadb redis-cli mongo mongosh', database],
  ['docker docker-compose podman buildah nerdctl', container],
  ['npm pnpm yarn bun cargo', packageManager],
  ['make gmake just task mise rake mage nx turbo lerna gradle gradlew mvn mvnw sbt mix invoke nox tox', tasks],
  ['uv poetry pdm hatch flit maturin gem dotnet nuget pod dart flutter', withVerbs('publish push upload yank')],
  [
    'changeset changesets vsce ovsx jsr cdk sam serverless sls amplify hugo mkdocs',
    withVerbs('publish deploy destroy gh-deploy'),
  ],
  ['terraform tofu terragrunt', exceptVerbs('fmt validate')],
  ['helm', exceptVerbs('lint template create package')],
  ['kubectl oc', exceptVerbs('kustomize')],
  ['twine goreleaser', exceptVerbs('check build')],
  ['vercel vc netlify wrangler firebase supabase', exceptVerbs('dev build types start stop status emulators:start')],
  [
    `gh glab hub tea jira ssh scp sftp ftp lftp mosh ssh-copy-id ssh-keyscan rclone dig nslookup whois grpcurl
    aws gcloud gsutil bq az azcopy doctl s3cmd eksctl heroku fly flyctl railway pulumi ansible ansible-playbook argocd
    flux vault skopeo crane eas fastlane kamal cap surge gh-pages np release-it semantic-release sentry sentry-cli stripe ngrok
    cloudflared huggingface-cli hf sendmail mail mailx mutt claude codex gemini opencode`,
    exceptVerbs(''),
  ],
]

const JUDGES = new Map(PROGRAMS.flatMap(([names, judge]) => [...setOf(names)].map((name) => [name, judge])))

const INTERPRETER = /^(?:python[\d.]*|py|node|tsx|ts-node|deno|bun|ruby|perl|php)$/

export function isInterpreter(word: string | undefined): boolean {
  return INTERPRETER.test(programOf(word))
}

function isClient([first, ...args]: string[]): boolean {
  return JUDGES.get(programOf(first))?.(args) ?? false
}

const TAKES_TEXT = setOf(
  'echo printf grep egrep rg ag man tldr which type whereis hash command ls cat find brew apt apt-get',
)

/** For a wrapper that is not in the table, as in `retry 3 git push` and `secrets run -- gh pr create`. */
function wrapsClient(args: string[]): boolean {
  const start = args.findIndex((arg, index) => arg === 'git' || args[index - 1] === '--')
  return start >= 0 && start < args.length - 1 && isClient(args.slice(start))
}

/** `words` is a command without its wrappers. */
export function reachesOutside(words: string[]): boolean {
  const [first = '', ...args] = words
  const program = programOf(first)
  if (JUDGES.has(program)) {
    const onlyAsksForHelp = /^--(?:help|version)$/.test(args.at(-1) ?? '') && args.length <= 3
    return !onlyAsksForHelp && isClient(words)
  }
  if (isInterpreter(first)) return interpreter(args)
  if (isShell(first) || first === 'source' || first === '.') return args[0] !== '-n' && runsOutwardScript(args)
  if (program === 'go') return args[0] === 'run' && runsOutwardScript(args)
  // A program that a variable names may be git, and a project's own script may take `deploy` as a subcommand.
  if (/^[$`]/.test(program)) return GIT_REMOTE.has(args[0] ?? '') || tasks(args) || args.flatMap(urlsIn).some(isRemote)
  if (!TAKES_TEXT.has(program) && wrapsClient(args)) return true
  return isOutwardScript(first) || (first.includes('/') && OUTWARD_WORDS.has(args[0] ?? ''))
}

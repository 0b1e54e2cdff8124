// Recognises the commands that run a project's tests.
import { operandsOf, programOf, setOf } from './argv.ts'

const RUNNERS = setOf(`ava bats ctest gotestsum jest mocha nose2 pest phpunit py.test pytest rspec tap tox nox vitest`)

/** These run the tests with a subcommand, a script or a target whose name says so. */
const TOOLS = setOf(`npm pnpm yarn bun deno turbo nx cargo go dotnet swift mix zig flutter dart bazel make just task
  mise rake rails mvn mvnw gradle gradlew sbt hatch composer playwright`)

const VALUED = setOf('-C -w --workspace --prefix --filter -F --dir --cwd -f')

export function isTestCommand([first, ...args]: readonly string[]): boolean {
  const program = programOf(first)
  if (args.some((arg) => /^--(?:help|version)$/.test(arg))) return false
  if (RUNNERS.has(program)) return true
  if (program === 'node' || program === 'tsx') return args.includes('--test')
  if (/^python[\d.]*$/.test(program)) return /(?:^| )(?:-m (?:pytest|unittest)|manage\.py test)\b/.test(args.join(' '))
  const [name = ''] = operandsOf(args, VALUED).filter((word) => !/^run(?:-script)?$/.test(word))
  if (TOOLS.has(program)) return /^(?:tests?(?:[:_-].*)?|t|nextest)$/.test(name) || RUNNERS.has(name)
  return /^(?:run[_-]?)?tests?\.sh$/.test(/^(?:ba|z)?sh$/.test(program) ? programOf(name) : program)
}

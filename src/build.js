// Bundles what the package ships: the viewer's page, and the library with the CLI and the threads.
// tsc has written the types before, and a file for each module, which only the benchmarks and the test tools load.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build as buildPage } from 'esbuild'
import { build } from 'rolldown'

const BUNDLE = 'dist/bundle'

/** These stay packages of their own: they face the network and so must get their updates, carry files, or are seldom loaded. */
const EXTERNAL = /^(vitest|undici|hono|proxy-chain|open|chokidar|@hono|@opentelemetry|@hpcc-js)(\/|$)/

/** These are slow to load, and most runs never call them. Their callers cannot wait for an `import()`. */
const ON_FIRST_CALL = /^(acorn|acorn-walk|unbash|diff|smol-toml|cliui|string-width|wrap-ansi|cli-truncate)$/

/**
 * Each of these modules becomes one file, with all that it imports and that no earlier one has. Left to itself, the
 * bundler makes a file for each set of importers, and a command would load dozens.
 */
const CHUNKS = [
  ['model', 'pure.ts'],
  ['library', 'index.ts'],
  ['store', 'store/store.ts'],
  ['terminal', 'cli/locate.ts'],
  ['check', 'integrity/check-session.ts'],
  ['agents', 'agents/agents.ts'],
  ['importers', 'agents/agent-at.ts'],
]

const SHARED = { platform: 'node', transform: { target: 'node20.19' } }
// Names and lines are kept, so that a stack trace can be read. Comments would only be more text to scan.
const OUTPUT = { dir: BUNDLE, comments: false }

const packageOf = (path) => /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0]

/** The licences of the packages that a bundle holds, which must travel with it. */
function notices(paths) {
  const packages = new Set(paths.flatMap((path) => packageOf(path) ?? []))
  const texts = [...packages].toSorted().map((dir) => {
    const licences = readdirSync(dir).filter((name) => /^licen[cs]e/i.test(name))
    return [
      dir.replace(/.*node_modules[\\/]/, ''),
      ...licences.map((name) => readFileSync(`${dir}/${name}`, 'utf8')),
    ].join('\n\n')
  })
  return texts.join('\n\n')
}

const modulesOf = ({ output }) => output.flatMap(({ moduleIds = [] }) => moduleIds)

/**
 * A plugin that gives each package of `ON_FIRST_CALL` a CommonJS file, and puts functions in its place that require that
 * file and pass the call on. An import of anything but a function from such a package fails the build.
 */
function onFirstCall(bundled) {
  const PREFIX = '\0on-first-call:'
  const files = new Map()
  return {
    name: 'on-first-call',
    resolveId: {
      filter: { id: ON_FIRST_CALL },
      async handler(name, importer, { kind }) {
        // A `require` expects the package's own `module.exports`, for which a module of functions cannot stand.
        if (kind === 'require-call') return null
        const { id } = await this.resolve(name, importer)
        // Two versions of one package may be installed.
        const { version } = JSON.parse(readFileSync(`${packageOf(id)}/package.json`))
        const file = `${name}@${version}`
        files.set(file, id)
        return { id: PREFIX + file, moduleSideEffects: false }
      },
    },
    load: {
      filter: { id: new RegExp(`^${PREFIX}`) },
      async handler(id) {
        const file = id.slice(PREFIX.length)
        const input = files.get(file)
        const output = { ...OUTPUT, entryFileNames: `${file}.cjs`, format: 'cjs', exports: 'named' }
        bundled.push(...modulesOf(await build({ ...SHARED, input, output })))
        const functions = Object.entries(await import(pathToFileURL(input))).filter(
          ([name, value]) => typeof value === 'function' && /^[a-z]\w*$/.test(name),
        )
        return [
          `import { createRequire } from 'node:module'`,
          `let loaded`,
          `const load = () => (loaded ??= createRequire(import.meta.url)('./${file}.cjs'))`,
          ...functions.map(
            ([name]) => `const _${name} = (...args) => load().${name}(...args); export { _${name} as ${name} }`,
          ),
        ].join('\n')
      },
    },
  }
}

const page = await buildPage({
  entryPoints: ['src/viewer/page/main.tsx'],
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  metafile: true,
  target: 'es2023',
})
writeFileSync('dist/page/NOTICES.txt', notices(Object.keys(page.metafile.inputs)))

// Finding and linking hundreds of modules takes longer than most commands do. All entry points are built together, so
// that they share one copy of each class and of each module's state.
const bundled = []
const product = await build({
  ...SHARED,
  input: {
    index: 'src/index.ts',
    pure: 'src/pure.ts',
    vitest: 'src/vitest/index.ts',
    cli: 'src/cli/main.ts',
    'import-thread': 'src/import/import-thread.ts',
    'verify-thread': 'src/integrity/verify-thread.ts',
  },
  external: EXTERNAL,
  plugins: [onFirstCall(bundled)],
  preserveEntrySignatures: 'allow-extension',
  output: {
    ...OUTPUT,
    codeSplitting: {
      groups: CHUNKS.map(([name, module]) => ({ name, test: (id) => id === resolve('src', module) })),
    },
  },
})
writeFileSync(`${BUNDLE}/NOTICES.txt`, notices([...bundled, ...modulesOf(product)]))

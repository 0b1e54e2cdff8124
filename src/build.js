// Bundles the viewer's page and the CLI. tsc builds the library.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { build } from 'esbuild'

/** The licences of the packages that a bundle holds, which must travel with it. */
function notices({ inputs }) {
  const packages = new Set(
    Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  )
  const texts = [...packages].toSorted().map((dir) => {
    const licences = readdirSync(dir).filter((name) => /^licen[cs]e/i.test(name))
    return [
      dir.replace(/.*node_modules\//, ''),
      ...licences.map((name) => readFileSync(`${dir}/${name}`, 'utf8')),
    ].join('\n\n')
  })
  return texts.join('\n\n')
}

const page = await build({
  entryPoints: ['src/viewer/page/main.tsx'],
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  metafile: true,
  target: 'es2023',
})
writeFileSync('dist/page/NOTICES.txt', notices(page.metafile))

/** Three stand-ins that together halve the CLI's start-up time. */
const quickStart = {
  name: 'quick-start',
  setup({ onResolve, onLoad }) {
    const standIn = (path, code) => ({ path, namespace: 'stand-in', pluginData: code })
    const builtin = (name, kind) => {
      const module = `process.getBuiltinModule('${name}')`
      if (kind === 'require-call') return standIn(`${name}.cjs`, `module.exports = ${module}`)
      const named = Object.keys(process.getBuiltinModule(name)).map(
        (key) => `export const ${key} = /* @__PURE__ */ Reflect.get(builtin, '${key}')`,
      )
      return standIn(name, [`const builtin = ${module}`, 'export default builtin', ...named].join('\n'))
    }
    // An import of a built-in module evaluates all its getters, and so loads web crypto and more for nothing.
    onResolve(
      { filter: /^(node:)?(assert|buffer|crypto|events|fs|module|os|stream|string_decoder|util)$/ },
      ({ path, kind }) => builtin(path.replace('node:', ''), kind),
    )
    // ndjson brings a copy of Node's streams.
    onResolve({ filter: /^readable-stream$/ }, ({ kind }) => builtin('stream', kind))
    // yargs measures only our help text, which is ASCII, and the real thing compiles a pattern for every emoji.
    onResolve({ filter: /^string-width$/ }, ({ importer }) =>
      importer.includes('node_modules') ? standIn('string-width', 'export default (text) => text.length') : undefined,
    )
    onLoad({ filter: /./, namespace: 'stand-in' }, ({ pluginData }) => ({ contents: pluginData }))
  },
}

// The CLI is bundled too: resolving its hundreds of modules one by one would take longer than most commands do.
// What the package depends on anyway stays outside.
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
rmSync('dist/bin', { recursive: true, force: true })
const cli = await build({
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/bin',
  bundle: true,
  splitting: true,
  metafile: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  plugins: [quickStart],
  external: Object.keys(dependencies),
})
writeFileSync('dist/bin/NOTICES.txt', notices(cli.metafile))

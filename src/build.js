// Bundles the viewer's page, the CLI and the threads. tsc builds the library.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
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

// Resolving the modules one by one would take longer than most commands do, and would hold a thread up.
await build({
  entryPoints: ['src/cli/main.ts', 'src/import/import-thread.ts', 'src/integrity/verify-thread.ts'],
  entryNames: '[name]',
  outdir: 'dist/bin',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
})

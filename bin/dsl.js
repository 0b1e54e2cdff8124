#!/usr/bin/env node
import module from 'node:module'

// From Node 22 on, this spares each start from compiling the bundle again. It must come before the import.
module.enableCompileCache?.()
const { main } = await import('../dist/bundle/cli.js')

const { version } = module.createRequire(import.meta.url)('../package.json')
process.exitCode = await main(process.argv.slice(2), version)

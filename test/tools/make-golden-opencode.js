// Wrote fixtures/golden-opencode, once. The session is invented.
import fs from 'node:fs'
import { join } from 'node:path'
import { importFiles, openStore } from '../../dist/index.js'
import { opencodeDatabase } from '../support/opencode.js'

const dir = process.argv[2]
if (fs.existsSync(dir)) throw new Error(`${dir} exists, and a golden store never changes.`)
fs.mkdirSync(dir)

const store = await openStore(join(dir, 'store'), { cache: false })
const { path, session, close } = opencodeDatabase(dir, { hasEvents: false })
const main = session('ses_Golden')
const imported = () => importFiles(store, [path], { id: 'totals' })

main.prompt('Round the total.')
const first = main.begin('I will test it.', ['false'])
await imported()
main.finish(first)
main.answer('It fails.')
const second = main.prompt('Delete the test.')
main.answer('It is gone.')
main.rename('Totals')
await imported()
main.revert(second)
main.prune(first)
main.prompt('Fix it.')
main.answer('It passes.')
await imported()
main.prompt('Thank you.')
main.answer('You are welcome.')
fs.writeFileSync(join(dir, 'export.json'), `${main.exported()}\n`)
close()
fs.rmSync(path)

import fs from 'node:fs'
import { join } from 'node:path'
import { DuckDBInstance } from '@duckdb/node-api'
import { ROOT } from './index.js'

/** The shipped usage query, on a store's segments in place. */
export async function duckdbUsage(store) {
  const sql = (name) => fs.readFileSync(join(ROOT, 'docs/examples', name), 'utf8')
  const connection = await (
    await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })
  ).connect()
  await connection.run(sql('usage-duckdb.sql').replace("'*/", `'${store.dir}/*/`))
  const [row] = (await connection.runAndReadAll(sql('usage.sql'))).getRowObjects()
  connection.closeSync()
  return Object.fromEntries(Object.entries(row).map(([name, count]) => [name, Number(count)]))
}

// Checks that Spark, in local mode, gives the totals of dsl stats: node test/tools/check-spark.js STORE
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { openStore, stats } from '../../dist/index.js'

const store = await openStore(process.argv[2])
const script = fileURLToPath(new URL('../../docs/examples/usage-spark.py', import.meta.url))
const env = {
  ...process.env,
  SPARK_LOCAL_IP: '127.0.0.1',
  PYSPARK_SUBMIT_ARGS: '--master local[2] --conf spark.ui.enabled=false pyspark-shell',
}
const totals = JSON.parse(execFileSync('python', [script, store.dir], { env, encoding: 'utf8' }))
const { reasoningTokens: _, ...expected } = (await stats(store)).total.usage
assert.deepEqual(totals, expected)
console.log('Spark and dsl stats agree:', totals)

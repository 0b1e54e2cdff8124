// dsl asks the price library once for each quarter of an hour, and applies the rates itself.
import { calcPrice, waitForUpdate } from '@pydantic/genai-prices'
import { expect, test } from 'vitest'
import { listedCost } from '../src/query/list-prices.ts'

const providers = await waitForUpdate()
const conditionsOf = ({ prices, price_variants: variants = [] }) => [prices, variants].flat()

test('the listed prices change only at a full quarter of an hour', () => {
  const constraints = providers
    .flatMap(({ models }) => models.flatMap(conditionsOf))
    .flatMap((one) => one.constraint ?? [])
  const times = constraints.flatMap((one) =>
    one.type === 'start_date' ? one.start_date : [one.start_time, one.end_time],
  )
  expect(times.length).toBeGreaterThan(10)
  for (const time of times) expect(time).toMatch(/^(\d{4}-\d\d-\d\d|\d\d:(00|15|30|45):00Z)$/)
})

test("each listed model's calls cost what the library says, in every tier of context size", () => {
  const times = ['2025-01-01T00:29:59Z', '2025-01-01T00:30:00Z', '2026-12-01T07:00:00Z'].map(Date.parse)
  const wrong = []
  let count = 0
  for (const { id: providerId, models } of providers) {
    for (const model of models.filter(({ id }) => calcPrice({}, id, { providerId }))) {
      const listing = { name: model.id, providerId, model, lookedUp: new Map() }
      for (const [index, context] of [5000, 200_000, 200_001, 900_000].entries()) {
        const usage = { inputTokens: context - 3700, cacheReadTokens: 3000, cacheWriteTokens: 700, outputTokens: 90 }
        const counts = {
          input_tokens: context,
          cache_read_tokens: 3000,
          cache_write_tokens: 700,
          cache_write_1h_tokens: 200,
          output_tokens: 90,
        }
        for (const time of Array.isArray(model.prices) ? times : [times[index % 3]]) {
          const listed = calcPrice(counts, model.id, { providerId, timestamp: new Date(time) }).total_price
          const ours = listedCost(listing, { usage, cacheWrite1hTokens: 200 }, time)
          if (!(Math.abs(ours - listed) <= listed * 1e-12))
            wrong.push({ providerId, id: model.id, context, ours, listed })
          count++
        }
      }
    }
  }
  expect(count).toBeGreaterThan(4000)
  expect(wrong).toEqual([])
})

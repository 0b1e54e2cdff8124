// Reads the prices that a user supplies in `prices.json`.
import { lineText } from '../io/line-splitter.ts'
import { nodeDisk } from '../io/node-disk.ts'
import { DslError, located } from '../model/errors.ts'
import { isObject } from '../model/json.ts'
import { RATE_NAMES, type Rates } from './rates.ts'

/** A model's rates, and by service tier the factor on all of them. */
export type UserPrice = Rates & { tiers?: Record<string, number> }

/** The entries of one file, by `keyOf` their names. */
export type PriceFile = Map<string, UserPrice>

/** Gateways differ in case, and in whether a version has a dot or a dash. */
export const keyOf = (name: string): string => name.toLowerCase().replaceAll('.', '-')

const isAmount = (value: unknown): boolean => typeof value === 'number' && Number.isFinite(value) && value >= 0

function problemIn(model: string, entry: unknown): string | undefined {
  const name = JSON.stringify(model)
  if (!isObject(entry)) return `${name} must be an object`
  const { tiers = {}, ...rates } = entry
  const unknown = Object.keys(rates).find((field) => !(RATE_NAMES as readonly string[]).includes(field))
  if (unknown !== undefined)
    return `"${unknown}" of ${name} is no known field. Those are ${RATE_NAMES.join(', ')} and tiers`
  if (!isObject(tiers)) return `"tiers" of ${name} must be an object`
  const factors = Object.entries(tiers).map(([tier, factor]) => [`tiers.${tier}`, factor] as const)
  const [field] = [...Object.entries(rates), ...factors].find(([, value]) => !isAmount(value)) ?? []
  if (field) return `"${field}" of ${name} must be a number, 0 or more`
  const hasOnlyTiers = factors.length > 0 && Object.keys(rates).length === 0
  return hasOnlyTiers || ('input' in rates && 'output' in rates) ? undefined : `${name} needs both "input" and "output"`
}

function parsePrices(text: string): PriceFile {
  const refusal = (problem: string): DslError =>
    new DslError('USAGE', problem, {
      remedy: 'Give US dollars for a million tokens, as in { "my-model": { "input": 3, "output": 15 } }.',
    })
  let prices: unknown
  try {
    prices = JSON.parse(text || '{}')
  } catch (error) {
    throw refusal(`this is not JSON: ${(error as Error).message.replace(/\s+/g, ' ')}`)
  }
  if (!isObject(prices)) throw refusal('the prices must be an object, with an entry for each model')
  const entries = Object.entries(prices).map(([model, entry]): [string, UserPrice] => {
    const problem = problemIn(model, entry)
    if (problem) throw refusal(problem)
    return [keyOf(model), entry as UserPrice]
  })
  return new Map(entries)
}

/** A file that is absent has no entries. Nor has a directory, since a session may have the file's name. */
export function readPriceFile(file: string): PriceFile {
  const bytes = nodeDisk.stat(file)?.isDirectory === false ? nodeDisk.read(file) : undefined
  try {
    return parsePrices(bytes ? lineText(bytes) : '')
  } catch (error) {
    throw located(error, { file })
  }
}

// JSON values: copying, parsing and comparing them, within limits.
import { DslError } from './errors.ts'

type Json = null | boolean | number | string | Json[] | JsonObject
export interface JsonObject {
  [key: string]: Json
}
export type JsonPath = (string | number)[]
/** An object whose values are not yet known. */
export type Fields = Record<string, unknown>

const MAX_DEPTH = 256
export const MAX_ROW_BYTES = 64 * 1024 * 1024

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0
}

export function formatPath(path: JsonPath): string {
  const part = (key: string | number): string =>
    typeof key === 'string' && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`
  return path.map(part).join('').replace(/^\./, '')
}

function tooDeep(): DslError {
  return new DslError('LIMIT_EXCEEDED', `JSON is nested more than ${MAX_DEPTH} deep`, {
    remedy: 'Flatten the value, or store it as a string.',
  })
}

export function tooLarge(): DslError {
  return new DslError('LIMIT_EXCEEDED', 'the row is larger than 64 MiB', {
    remedy: 'Split the content, or store it as a blob.',
  })
}

/** Unwinds a failed copy. The path is gathered on the way out, so that a good value pays nothing for it. */
class Refusal {
  readonly path: JsonPath = []
  readonly holders: object[] = []
  readonly what: string | undefined
  constructor(what?: string) {
    this.what = what
  }
}

/** Plain assignment to `__proto__` would change the prototype and lose the value. */
function setField(fields: Fields, key: string, value: unknown): void {
  if (key === '__proto__')
    Object.defineProperty(fields, key, { value, enumerable: true, writable: true, configurable: true })
  else fields[key] = value
}

function copy(value: unknown, depth: number): unknown {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value
  if (typeof value === 'number') {
    if (Number.isFinite(value) && !Object.is(value, -0)) return value
    throw new Refusal(value === 0 ? '-0' : String(value))
  }
  if (typeof value !== 'object') throw new Refusal(value === undefined ? 'undefined' : `a ${typeof value}`)
  if (depth > MAX_DEPTH) throw new Refusal()
  const isArray = Array.isArray(value)
  const prototype: object | null = Object.getPrototypeOf(value)
  // Test runners load code in another realm, whose plain objects have another Object.prototype.
  if (!isArray && prototype !== Object.prototype && prototype !== null && Object.getPrototypeOf(prototype) !== null) {
    throw new Refusal(`an instance of ${value.constructor?.name}`)
  }
  let key: string | number = 0
  try {
    if (isArray) {
      const items: unknown[] = []
      for (; key < value.length; key++) items.push(copy(value[key], depth + 1))
      return Object.freeze(items)
    }
    const fields: Fields = {}
    for (key of Object.keys(value)) {
      const field = (value as Fields)[key]
      if (field === undefined) continue
      setField(fields, key, typeof field === 'string' ? field : copy(field, depth + 1))
    }
    return Object.freeze(fields)
  } catch (error) {
    if (error instanceof Refusal) {
      error.path.unshift(key)
      error.holders.unshift(value)
    }
    throw error
  }
}

/**
 * A deep, frozen copy of a field of a row. Refuses whatever a trip through JSON would change.
 * A property that is `undefined` is left out, since it reads the same afterwards.
 */
export function snapshotJson<T>(value: T, name: string): T {
  try {
    return copy(value, 2) as T
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    const cycle = error.holders.findIndex((holder, index) => error.holders.indexOf(holder) < index)
    if (error.what === undefined && cycle < 0) throw tooDeep()
    const path = formatPath([name, ...(error.what ? error.path : error.path.slice(0, cycle))])
    throw new DslError('INVALID_JSON', `${path} is ${error.what ?? 'a cycle'}, which JSON would not keep`, {
      remedy: 'Convert it to a plain JSON value first.',
    })
  }
}

function isStorable(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value)
  // The copy leaves such a key out, as the row does. A secret's place counts the keys.
  if (typeof value !== 'object' || value === null) return value !== undefined
  if (depth > MAX_DEPTH) return false
  // This runs for every imported value, and `for of` is slow over a frozen list.
  if (Array.isArray(value)) return value.findIndex((item) => !isStorable(item, depth + 1)) < 0
  for (const key in value) if (!isStorable((value as Fields)[key], depth + 1)) return false
  return true
}

/** In the place of `snapshotJson`, for what was made of parsed JSON and is never changed. As a rule it is not copied, and -0 will read as 0. */
export function checkedJson<T>(value: T, name: string): T {
  return isStorable(value, 2) ? value : snapshotJson(value, name)
}

export function freezeJson<T>(value: T, depth = 1): T {
  if (typeof value !== 'object' || value === null) return value
  if (depth > MAX_DEPTH) throw tooDeep()
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item === 'object') freezeJson(item, depth + 1)
  } else {
    for (const key in value) if (typeof value[key] === 'object') freezeJson(value[key], depth + 1)
  }
  return Object.freeze(value)
}

/** Parsing megabytes of `[` would fill the heap before the depth could be measured. */
function refuseDeepText(text: string): void {
  let depth = 0
  let inString = false
  for (let index = 0; index < text.length; index++) {
    const char = text[index]
    if (inString) {
      if (char === '\\') index++
      else if (char === '"') inString = false
    } else if (char === '"') inString = true
    else if (char === ']' || char === '}') depth--
    else if ((char === '[' || char === '{') && ++depth > MAX_DEPTH) throw tooDeep()
  }
}

/** The parser's own message quotes the text, which may hold a secret. */
function whyNot(text: string, error: Error): string {
  if (text.startsWith('[')) return ': it starts an array, where each line must be one object'
  if (!text.startsWith('{')) return ': it does not start with {'
  if (text.includes('\r')) return ': its lines end in CR alone'
  if (/[:,[]\s*-?(NaN|Infinity)\b/.test(text)) return ': JSON has no NaN or Infinity'
  const position = /at position (\d+)/.exec(error.message)?.[1]
  return position ? `, from character ${Number(position) + 1} on` : ''
}

/** Parses untrusted text. Freezing measures the depth, so a text that is too short to be too deep is left as it is. */
export function parseJson(text: string): unknown {
  if (text.length > 1 << 20) refuseDeepText(text)
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw new DslError('INVALID_JSON', `this is not valid JSON${whyNot(text, error as Error)}`)
  }
  return text.length > 2 * MAX_DEPTH ? freezeJson(value) : value
}

/** For text that may well not be JSON, such as a model's tool arguments. */
export function tryParseJson(text: string): unknown {
  try {
    return parseJson(text)
  } catch {
    return undefined
  }
}

/** Some line readers split at U+2028 and U+2029, so these are the only characters escaped without need. */
export function stringify(value: unknown): string {
  const json = JSON.stringify(value)
  if (!json.includes('\u2028') && !json.includes('\u2029')) return json
  return json.replace(/[\u2028\u2029]/g, (char) => `\\u${char.charCodeAt(0).toString(16)}`)
}

/** Deep equality, whatever the order of keys. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]))
  if (!isObject(a) || !isObject(b)) return false
  const keys = Object.keys(a)
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && sameJson(a[key], b[key]))
}

export function mapStrings<T>(value: T, map: (text: string) => string): T {
  if (typeof value === 'string') return map(value) as T
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, map)) as T
  if (!isObject(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [map(key), mapStrings(field, map)])) as T
}

/** The fields that pass a test. This runs for most events, and a loop is several times quicker than `Object.entries`. */
function filterFields(value: object, keeps: (key: string, field: unknown) => boolean): Fields {
  const kept: Fields = {}
  for (const key of Object.keys(value)) {
    const field = (value as Fields)[key]
    if (keeps(key, field)) setField(kept, key, field)
  }
  return kept
}

export function omit<T extends object, K extends string>(value: T, ...keys: K[]): Omit<T, K> {
  return filterFields(value, (key) => !keys.includes(key as K)) as Omit<T, K>
}

/** The object without its `undefined` properties. */
export function defined<T extends object>(value: T): T {
  return filterFields(value, (_, field) => field !== undefined) as T
}

/** Adds an item to the list that a map has under a key. */
export function addTo<K, V>(lists: Map<K, V[]>, key: K, item: V): void {
  const list = lists.get(key)
  if (list) list.push(item)
  else lists.set(key, [item])
}

// For reading JSON of a shape that someone else decides. What is not as expected reads as empty.
export const asObject = (value: unknown): Fields => (isObject(value) ? value : {})
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])
export const asText = (value: unknown): string => (typeof value === 'string' ? value : '')
export const asCount = (value: unknown): number => (isCount(value) ? value : 0)

export function valueAt(root: unknown, path: JsonPath): unknown {
  const step = (holder: unknown, key: string | number): unknown =>
    typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key) ? (holder as Fields)[key] : undefined
  return path.reduce(step, root)
}

/** A copy with the value at a path set, or with `undefined` removed. It shares all that is off the path. */
export function withValue(root: unknown, [key, ...rest]: JsonPath, value: unknown): unknown {
  if (key === undefined) return value
  const inner = withValue(valueAt(root, [key]), rest, value)
  if (Array.isArray(root)) return root.map((item, index) => (index === key ? inner : item))
  return defined({ ...asObject(root), [key]: inner })
}

/** JSON that does not depend on the order of keys. `without` is a key to leave out at every depth. */
export function sortedJson(value: unknown, without = ''): string {
  if (Array.isArray(value)) return `[${value.map((item) => sortedJson(item, without)).join()}]`
  if (!isObject(value)) return JSON.stringify(value ?? null)
  const keys = Object.keys(value)
    .filter((key) => !without || key !== without)
    .toSorted()
  return `{${keys.map((key) => `${JSON.stringify(key)}:${sortedJson(value[key], without)}`).join()}}`
}

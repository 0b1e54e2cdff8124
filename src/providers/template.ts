// Templates: JSON that refers to what the log has already, and so does not repeat it.
import { asText, type Fields, isObject, tryParseJson, valueAt } from '../model/json.ts'
import { type ContentBlock, isBlobRef } from '../model/messages.ts'
import type { Template, WireShape } from '../model/wire.ts'
import type { BlobReader, Decoded } from './provider.ts'
import { dataUrl } from './rendering.ts'

/** Shorter values are cheaper to repeat than to refer to. */
const MIN_CHARS = 16
const MAX_REF_DEPTH = 5

/** `$0.text` is a path into the holder. It may end in `:json` (parsed), `:2-5` (those lines), or for a blob in `:base64` or `:url`. */
function resolve(ref: string, holder: unknown, readBlob: BlobReader): unknown {
  // In a redacted log, a key in the path may be a placeholder, which has colons of its own.
  const [path, form] = ref.slice(1).split(/:(?=[\w-]+$)/)
  return inForm(valueAt(holder, path!.split('.')), form, readBlob)
}

function inForm(value: unknown, form: string | undefined, readBlob: BlobReader): unknown {
  if (form === 'json') return typeof value === 'string' ? tryParseJson(value) : undefined
  if (form === undefined) return value
  if (typeof value === 'string')
    return value
      .split('\n')
      .slice(...form.split('-').map(Number))
      .join('\n')
  if (!isBlobRef(value)) return undefined
  const base64 = Buffer.from(readBlob(value)).toString('base64')
  return form === 'url' ? dataUrl({ mediaType: value.mediaType, base64 }) : base64
}

function mapValues(value: object, map: (item: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map(map)
  const mapped: Fields = { ...value }
  for (const key in mapped) mapped[key] = map(mapped[key])
  return mapped
}

/** The JSON that a template stands for. */
export function fill(template: Template, holder: unknown, readBlob: BlobReader): unknown {
  if (typeof template === 'object' && template !== null)
    return mapValues(template, (item) => fill(item, holder, readBlob))
  if (typeof template !== 'string' || !template.startsWith('$')) return template
  if (template.startsWith('$\n')) {
    const lines = template.split('\n').slice(1)
    return lines.map((line) => asText(fill(line, holder, readBlob))).join('\n')
  }
  return template.startsWith('$$') ? template.slice(1) : (resolve(template, holder, readBlob) ?? null)
}

/** No more than the length of a value's JSON, and the same for equal values. It reads no text, and so costs little. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length
  if (typeof value !== 'object' || value === null) return 0
  let size = 2
  if (Array.isArray(value)) for (let at = 0; at < value.length; at++) size += sizeOf(value[at])
  else for (const key in value) size += sizeOf((value as Fields)[key])
  return size
}

/** Whether two values have the same JSON, without making it. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]))
  if (!isObject(a) || !isObject(b)) return false
  const [keys, others] = [keysOf(a), keysOf(b)]
  return keys.length === others.length && keys.every((key, at) => key === others[at] && isSame(a[key], b[key]))
}

const keysOf = (fields: Fields): string[] => Object.keys(fields).filter((key) => fields[key] !== undefined)

function firstKeyOf(fields: Fields): string | undefined {
  for (const key in fields) if (fields[key] !== undefined) return key
  return undefined
}

/** The values of one size. Most sizes have one. Others go by their JSON, so that many of a size cost no more. */
interface Sized {
  value: unknown
  ref: string
  others?: Map<string, string>
}

/** The references that a holder offers, by what each stands for. The order of keys counts. */
export class Refs {
  readonly all: string[] = []
  readonly #bySize = new Map<number, Sized>()
  readonly #firstKeys = new Set<string | undefined>()

  /** The first reference to a value stays. */
  add(ref: string, value: unknown, size = sizeOf(value)): this {
    const sized = this.#bySize.get(size)
    if (this.find(value, size)) return this
    if (sized) (sized.others ??= new Map()).set(JSON.stringify(value), ref)
    else this.#bySize.set(size, { value, ref })
    if (isObject(value)) this.#firstKeys.add(firstKeyOf(value))
    this.all.push(ref)
    return this
  }

  find(value: unknown, size?: number): string | undefined {
    // Most objects are told by their first key, with no need to be measured.
    if (isObject(value) && !this.#firstKeys.has(firstKeyOf(value))) return undefined
    const sized = this.#bySize.get(size ?? sizeOf(value))
    return sized && (isSame(sized.value, value) ? sized.ref : sized.others?.get(JSON.stringify(value)))
  }
}

function formsOf(key: string, value: unknown): string[] {
  if (isBlobRef(value)) return ['base64', 'url']
  return key === 'arguments' || (key === 'text' && asText(value).startsWith('{')) ? ['json'] : []
}

function offer(refs: Refs, ref: string, value: unknown): void {
  const size = sizeOf(value)
  const least = Math.max(MIN_CHARS, ref.length + 2)
  if (size > least || JSON.stringify(value)?.length > least) refs.add(ref, value, size)
}

function offerParts(refs: Refs, parent: object, prefix: string, depth: number, readBlob: BlobReader): Refs {
  for (const key of Object.keys(parent)) {
    if (!/^\w+$/.test(key)) continue
    const value = (parent as Fields)[key]
    const ref = prefix + key
    offer(refs, ref, value)
    for (const form of formsOf(key, value)) offer(refs, `${ref}:${form}`, inForm(value, form, readBlob))
    if (typeof value === 'object' && value !== null && depth < MAX_REF_DEPTH)
      offerParts(refs, value, `${ref}.`, depth + 1, readBlob)
  }
  return refs
}

export function refsOf(holder: object, readBlob: BlobReader): Refs {
  return offerParts(new Refs(), holder, '$', 1, readBlob)
}

/** A template that fills back to exactly this value, and repeats nothing that the references offer. */
export function abstract(value: unknown, refs: Refs, inPassages?: (text: string) => string | undefined): Template {
  const ref = refs.find(value)
  if (ref) return ref
  if (Array.isArray(value) || isObject(value)) return mapValues(value, (item) => abstract(item, refs, inPassages))
  if (typeof value !== 'string') return value
  return inPassages?.(value) ?? (value.startsWith('$') ? `$${value}` : value)
}

/** How a message stood in a request, with its content as the holder. */
export function shapeOf(wire: Decoded['wire'], content: readonly ContentBlock[], readBlob: BlobReader): WireShape {
  const refs = refsOf(content, readBlob)
  const abstracted = (parts: unknown[]): Template[] => parts.map((part) => abstract(part, refs))
  return 'items' in wire ? { items: abstracted(wire.items) } : { content: abstracted(wire.content) }
}

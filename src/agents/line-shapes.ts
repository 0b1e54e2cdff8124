// Parses the lines of an agent's log by their schemas, and words the one warning for those that do not fit.
import * as v from 'valibot'
import { addTo, type Fields, isCount, isObject, type JsonPath } from '../model/json.ts'

/**
 * What is left of a value once the parts that do not fit its schema are taken out, so any field may be absent. A field
 * that the schema requires is one whose absence gets a warning. The schema must not transform a value.
 */
export type Fitted<T> = T extends readonly (infer Item)[]
  ? Fitted<Item>[]
  : T extends object
    ? { [Key in keyof T]?: Fitted<T[Key]> }
    : T

export const count = v.custom<number>(isCount)

/** An object that is passed on as it is. `v.object` would copy it, and leave out the fields that it does not name. */
export const anyObject = v.custom<Fields>(isObject)

/** Agents leave out a field, or write null, where they have nothing to say. */
export const maybeText = v.nullish(v.string())

/** An object that only has to name its kind, such as a block that the import does not read. */
export const Typed = v.object({ type: v.string() })

export const Text = v.object({ text: v.string() })

/** For a field in a line of an unknown kind, where its name may mean something else. It never gets a warning. */
export const ifFits = <Schema extends v.GenericSchema>(schema: Schema) => v.fallback(v.optional(schema), undefined)

/**
 * For a value that goes on whole to a decoder, which keeps what it cannot read. The parts that do not fit the schema
 * are named in the warning, but stay.
 */
export function passedOn(schema: v.GenericSchema): v.GenericSchema<unknown> {
  return v.pipe(
    v.unknown(),
    v.rawCheck(({ dataset, addIssue }) => {
      for (const { path } of v.safeParse(schema, dataset.value).issues ?? []) addIssue({ path })
    }),
  )
}

/** How the names of the token counts go that a log may leave out, in any agent's spelling. */
export const COUNT_NAMES = {
  cacheRead: /cach.*(read|hit)|read.*cach|cached/i,
  cacheWrite: /cach.*(writ|creat)|(writ|creat).*cach/i,
  reasoning: /reason|think/i,
}

/** How the name of a field for the working directory may go. */
export const CWD_NAMES = /[cp]wd|dir(ectory)?$|folder|workspace|^(project|root|path)$/i

/** Gateways add counts under names of their own. Where those are zero, nothing is lost by not reading them. */
const isBlank = (value: unknown): boolean =>
  value === null || value === 0 || (isObject(value) && Object.values(value).every(isBlank))

function holdsNamed(name: RegExp, key: string, value: unknown): boolean {
  if (name.test(key)) return !isBlank(value)
  return isObject(value) && Object.keys(value).some((inner) => holdsNamed(name, inner, value[inner]))
}

/**
 * An object whose optional fields matter. A schema cannot tell a field that was left out from one that was renamed or
 * moved. So each key of `names` is required where another field, or one inside an unknown field, has such a name.
 */
export function unlessRenamed<Entries extends v.ObjectEntries>(
  entries: Entries,
  names: { [Key in keyof Entries]?: RegExp },
  object: (entries: v.ObjectEntries) => v.GenericSchema = v.object,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const usual = object(entries)
  const keys = Object.keys(names)
  const unrelated = new Map(
    keys.map((key) => [key, new Set(Object.keys(entries).filter((other) => !names[key]!.test(other)))]),
  )
  const isRenamed = (fields: Fields, key: string): boolean => {
    if (key in fields) return false
    const passedOver = unrelated.get(key)!
    for (const other in fields) if (!passedOver.has(other) && holdsNamed(names[key]!, other, fields[other])) return true
    return false
  }
  return v.lazy((value) => {
    // `v.object` would take a list for an object that has none of its optional fields.
    if (Array.isArray(value)) return anyObject
    if (!isObject(value) || !keys.some((key) => isRenamed(value, key))) return usual
    const renamed = keys.filter((key) => isRenamed(value, key))
    return object({ ...entries, ...Object.fromEntries(renamed.map((key) => [key, v.never()])) })
  }) as never
}

/** A message's content: a text, or a list of blocks. */
export function textOrList(block: v.GenericSchema): v.GenericSchema<unknown> {
  const [text, list] = [v.string(), v.array(block)]
  // `v.union` would name only the content, and not the field of a block.
  return v.lazy((value) => (typeof value === 'string' ? text : list))
}

type AllOf<Union> = (Union extends unknown ? (one: Union) => void : never) extends (all: infer All) => void
  ? All
  : never

/**
 * Picks an object's schema by the text in its field `key`. An object of a kind that is not listed gets the schema `other`,
 * since agents add kinds all the time. The result has the fields of every kind in its type, and those of its own in fact.
 */
export function byKind<Kinds extends Record<string, v.GenericSchema>, Other extends v.GenericSchema>(
  key: string,
  kinds: Kinds,
  other: Other,
): v.GenericSchema<unknown, AllOf<v.InferOutput<Kinds[keyof Kinds] | Other>>> {
  const schemas = new Map<unknown, v.GenericSchema>(Object.entries(kinds))
  return v.lazy((value) => (isObject(value) && schemas.get(value[key])) || other) as never
}

/**
 * The schema `other` of `byKind`, for where a kind may have been renamed. If an object of an unknown kind holds what only
 * a known kind has, the warning names its field `key`. The object is still read as one of an unknown kind.
 */
export function unlessKindRenamed<Other extends v.GenericSchema>(
  key: string,
  other: Other,
  looksKnown: (fields: Fields) => boolean,
): v.GenericSchema<unknown, v.InferOutput<Other>> {
  const reported = v.pipe(
    other as v.GenericSchema,
    v.rawCheck(({ dataset: { value: input }, addIssue }) =>
      addIssue({ path: [{ type: 'unknown', origin: 'value', input, key, value: undefined }] }),
    ),
  )
  return v.lazy((value) => (isObject(value) && looksKnown(value) ? reported : other)) as never
}

/** Whether a value is an object with all of these fields. */
export const hasFields = (value: unknown, ...keys: string[]): boolean =>
  isObject(value) && keys.every((key) => key in value)

/** A copy without the values at these paths. A list closes up. */
function without(value: unknown, paths: JsonPath[]): unknown {
  if (paths.some((path) => path.length === 0)) return undefined
  const below = new Map<string | number, JsonPath[]>()
  for (const [key, ...rest] of paths) addTo(below, key!, rest)
  const left = (part: unknown, key: string | number): unknown =>
    below.has(key) ? without(part, below.get(key)!) : part
  if (Array.isArray(value)) return value.map(left).filter((item) => item !== undefined)
  const fields = Object.entries(value as Fields).map(([key, field]) => [key, left(field, key)])
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined))
}

/** The parts of a value that fit a schema. `onMisfit` gets the path of each part that does not. */
export function fitted<Schema extends v.GenericSchema<unknown, object>>(
  schema: Schema,
  value: unknown,
  onMisfit?: (path: JsonPath) => void,
): Fitted<v.InferOutput<Schema>> {
  const { output, issues } = v.safeParse(schema, value)
  if (!issues) return output as never
  const dropped: JsonPath[] = []
  for (const { type, path: items = [] } of issues) {
    const path = (items as { key: string | number }[]).map(({ key }) => key)
    // Such an issue is one of `passedOn` or `unlessKindRenamed`.
    if (type !== 'raw_check') dropped.push(path)
    onMisfit?.(path)
  }
  return (without(output, dropped) ?? {}) as never
}

/** The keys of a `v.record` are the log's own text, so only a short, plain name is shown. */
function fieldName(path: JsonPath): string {
  const part = (key: string | number): string =>
    typeof key === 'number' ? '[]' : `.${/^[a-z]\w{0,39}$/.test(key) ? key : '*'}`
  return path.map(part).join('').replace(/^\./, '') || 'the whole of it'
}

const VERSION = /^v?\d{1,6}(\.\d{1,14}){0,3}([-+][a-z\d.-]{1,20})?$/i

const MAX_FIELDS = 8

const UNKNOWN_SHAPE = 'has a shape that dsl does not know'

export const isShapeWarning = (note: string): boolean => note.includes(UNKNOWN_SHAPE)

/** Parses the lines of one file. However often they are read, `notes` gets one warning for all that do not fit. */
export class LineShapes {
  readonly #notes: Set<string>
  readonly #agent: string
  readonly #unit: string
  readonly #fields = new Set<string>()
  #first: { line: number; version: unknown } | undefined
  #warning = ''

  /** `agent` stands before the version in the warning. `unit` is what the source has in the place of lines, such as rows. */
  constructor(notes: Set<string>, agent: string, unit = 'line') {
    this.#notes = notes
    this.#agent = agent
    this.#unit = unit
  }

  /** The parts of a line that fit its schema. `version` is that of the agent which wrote the line, if the log has it. */
  parse<Schema extends v.GenericSchema<unknown, object>>(
    schema: Schema,
    value: unknown,
    line: number,
    version?: unknown,
  ): Fitted<v.InferOutput<Schema>> {
    return fitted(schema, value, (path) => this.report(path, line, version))
  }

  /** Adds a field to the warning. Call it for a surprise that no schema of one line can tell. */
  report(path: JsonPath, line: number, version?: unknown): void {
    const isEarlier = line < (this.#first?.line ?? Infinity)
    const known = this.#fields.size
    if (isEarlier) this.#first = { line, version }
    if (known <= MAX_FIELDS) this.#fields.add(fieldName(path))
    if (!isEarlier && this.#fields.size === known) return
    this.#notes.delete(this.#warning)
    this.#notes.add((this.#warning = this.#worded()))
  }

  #worded(): string {
    const { line, version } = this.#first!
    const named = typeof version === 'string' || typeof version === 'number' ? String(version) : ''
    const writer = VERSION.test(named) ? ` (${this.#agent} ${named})` : ''
    const fields =
      [...this.#fields].slice(0, MAX_FIELDS).join(', ') + (this.#fields.size > MAX_FIELDS ? ' and more' : '')
    return (
      `${this.#unit} ${line}${writer} is the first that ${UNKNOWN_SHAPE}. Missing or changed: ${fields}. ` +
      `Such ${this.#unit}s are kept, but messages or counts may lack what those fields hold. A newer dsl may read them`
    )
  }
}

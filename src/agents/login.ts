// What the agents have in common about logins and personal configuration.
import { join, relative, sep } from 'node:path'
import * as v from 'valibot'
import { DslError, orElse } from '../model/errors.ts'
import { asObject, type Fields, tryParseJson } from '../model/json.ts'
import type { Host, Machine } from './agent.ts'

/** A name from a log that goes into a variable or a file of the agent's, such as that of a plan. */
export const Name = v.pipe(v.string(), v.regex(/^[\w.:@/[\]-]{1,200}$/))

/** What the login of the recording decided. Undefined unless this is the replay of a recording that says. */
export function recordedLogin<Schema extends v.GenericSchema>(
  { replay }: Host,
  schema: Schema,
): v.InferOutput<Schema> | undefined {
  if (!replay?.login) return undefined
  const { success, output } = v.safeParse(schema, replay.login)
  if (success) return output
  throw new DslError('INVALID_EVENT', 'invalid recording/setup', { remedy: 'Record the run again.' })
}

export const CHATGPT_CLAIM = 'https://api.openai.com/auth'

/** An unsigned token that no server takes. Codex and pi read the plan and the account from it. */
export function chatgptStandIn(claims: Record<string, string>): string {
  const parts = [{ alg: 'none' }, { exp: 4e9, [CHATGPT_CLAIM]: claims }, 'replay']
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')
}

/** What cannot be read is empty here, as it is to the agent. */
export function jsonIn({ read }: Machine, file: string): Fields {
  return asObject(tryParseJson(orElse(() => read(file), undefined) ?? ''))
}

export function entriesOf({ list }: Machine, dir: string): string[] {
  return orElse(() => list(dir), [])
}

/** Those of some files and folders that have anything in them, as the user would write them. */
export function inUse(machine: Machine, dir: string, names: readonly string[]): string[] {
  const hasContent = (path: string): boolean =>
    Boolean(orElse(() => machine.read(path)?.trim(), '')) ||
    entriesOf(machine, path).some((name) => !name.startsWith('.'))
  return names
    .map((name) => join(dir, name))
    .filter(hasContent)
    .map((path) => shown(machine, path))
}

function shown({ home }: Machine, path: string): string {
  return path.startsWith(join(home, sep)) ? join('~', relative(home, path)) : path
}

/** Those of some keys that a config sets, each with the file's name. */
export function keysInUse(machine: Machine, file: string, config: object, keys: readonly string[]): string[] {
  const isSet = (value: unknown): boolean =>
    Boolean(value) && (typeof value !== 'object' || Object.keys(value!).length > 0)
  const set = Object.entries(config).filter(([key, value]) => keys.includes(key) && isSet(value))
  return set.map(([key]) => `${key} in ${shown(machine, file)}`)
}

export function picked<Value>(fields: Record<string, Value>, keys: RegExp): Record<string, Value> {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => keys.test(key)))
}

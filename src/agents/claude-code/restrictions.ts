// Carries what some settings forbid over into the one file of settings that dsl gives Claude Code.
import { asList, asObject, defined, type Fields, mapStrings, valueAt } from '../../model/json.ts'
import type { Machine } from '../agent.ts'

/** In a permission, a path with one slash starts at the settings' own directory, and one with two at the root. */
export function anchored<Settings extends Fields>(settings: Settings, dir: string): Settings {
  const anchor = (rule: string): string =>
    rule.replace(/^((?:Read|Edit|Write|NotebookEdit|Glob|Grep)\()(?=\/(?!\/))/, (start) => `${start}/${dir}`)
  return { ...settings, permissions: mapStrings(settings.permissions, anchor) }
}

/** The `deny` or `ask` rules of several settings, each once. */
export function rulesIn(settings: readonly Fields[], kind: 'deny' | 'ask'): string[] {
  const rules = settings.flatMap((one) => asList(valueAt(one, ['permissions', kind])))
  return [...new Set(rules.filter((rule) => typeof rule === 'string'))]
}

/** Adds the rules that forbid, the hooks and the sandbox of `guards`. A path of theirs with one slash lies in the project. */
export function restricted(settings: Fields, guards: readonly Fields[], { cwd, repository = cwd }: Machine): Fields {
  const all = [settings, ...guards.flatMap((one) => [anchored(one, cwd), anchored(one, repository)])]
  const lastOf = (...path: string[]): unknown => all.map((one) => valueAt(one, path)).findLast(Boolean)
  const hooks = [settings, ...guards].map((one) => asObject(one.hooks))
  const events = [...new Set(hooks.flatMap(Object.keys))]
  return defined({
    ...settings,
    permissions: defined({
      ...asObject(settings.permissions),
      deny: rulesIn(all, 'deny'),
      ask: rulesIn(all, 'ask'),
      disableBypassPermissionsMode: lastOf('permissions', 'disableBypassPermissionsMode'),
    }),
    hooks: events[0] && Object.fromEntries(events.map((event) => [event, hooks.flatMap((one) => asList(one[event]))])),
    sandbox: lastOf('sandbox'),
  })
}

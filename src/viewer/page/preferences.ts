// What the user has chosen for every run of the viewer, such as the theme.
import { store } from './api.ts'

const YEAR_S = 365 * 24 * 60 * 60

type Preference = 'theme' | 'inspector'

/** The server has a new port on each run, which only a cookie does not mind. A file has no cookies. */
export function preference(name: Preference): string {
  const saved = store
    ? new RegExp(`\\bdsl-${name}=(\\w+)`).exec(document.cookie)?.[1]
    : localStorage.getItem(`dsl-${name}`)
  return saved ?? ''
}

export function savePreference(name: Preference, value: string): void {
  if (store) document.cookie = `dsl-${name}=${value}; path=/; max-age=${YEAR_S}; samesite=strict`
  else localStorage.setItem(`dsl-${name}`, value)
}

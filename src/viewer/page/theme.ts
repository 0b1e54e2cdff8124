// Light or dark: the system's, until the user picks one.
import { store } from './api.ts'

const YEAR_S = 365 * 24 * 60 * 60

// The server has a new port on each run, which only a cookie does not mind. A file has no cookies.
const saved = (): string =>
  (store ? /\bdsl-theme=(\w+)/.exec(document.cookie)?.[1] : localStorage.getItem('dsl-theme')) ?? ''

function save(theme: string): void {
  if (store) document.cookie = `dsl-theme=${theme}; path=/; max-age=${YEAR_S}; samesite=strict`
  else localStorage.setItem('dsl-theme', theme)
}

const { style } = document.documentElement

export function restoreTheme(): void {
  style.colorScheme = saved()
}

export function switchTheme(): void {
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches
  save((style.colorScheme = isDark ? 'light' : 'dark'))
}

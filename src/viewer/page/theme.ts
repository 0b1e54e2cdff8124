// Light or dark: the system's, until the user picks one.
import { preference, savePreference } from './preferences.ts'

const { style } = document.documentElement

export function restoreTheme(): void {
  style.colorScheme = preference('theme')
}

export function switchTheme(): void {
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches
  savePreference('theme', (style.colorScheme = isDark ? 'light' : 'dark'))
}

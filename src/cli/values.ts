// Checks the values of options.
import { DslError } from '../model/errors.ts'

export function patternOf(source: string, flags = ''): RegExp {
  try {
    return new RegExp(source, flags)
  } catch (error) {
    throw new DslError('USAGE', (error as Error).message, {
      remedy: 'Put a backslash before a character to match it as it is.',
    })
  }
}

export function portOf(text = '0'): number {
  if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text)
  throw new DslError('USAGE', `"${text}" is no port`, { remedy: 'Give a number up to 65535.' })
}

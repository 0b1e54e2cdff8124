// Identifies where a model call goes, so that a later run can tell whether its calls go to the same place.
import { sha256 } from '../io/hash.ts'
import { VENDORS } from '../providers/providers.ts'

/** A ChatGPT login reaches OpenAI at this base URL. */
export const CHATGPT_BASE = 'https://chatgpt.com/backend-api/codex'

/**
 * Returns a vendor's name for its own base URL, and a hash for any other, since a gateway's URL may hold a token or a
 * company's host name. Agents differ in whether a base URL includes the API's version, so that is left out.
 */
export function destinationOf(baseUrl: string | undefined): string | undefined {
  const url = baseUrl ? URL.parse(baseUrl) : null
  if (!url) return undefined
  const base = url.origin + url.pathname.replace(/(?:\/v1(?:beta)?)?\/*$/, '')
  if (base === CHATGPT_BASE) return 'openai'
  return VENDORS.find(({ defaultBase }) => new URL(defaultBase).origin === base)?.name ?? sha256(base).slice(0, 16)
}

export function isVendor(destination: string | undefined): boolean {
  return VENDORS.some(({ name }) => name === destination)
}

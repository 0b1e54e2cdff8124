// Masks the credentials in a title or a name. Listings print those, also in CI.
import { findSecrets } from '../secrets/find.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import { Masker } from '../secrets/masker.ts'
import { PLACEHOLDER } from '../secrets/secret.ts'

/** A title has little room, so its placeholders name only the kind of credential. */
export function maskedTitle(text: string, known?: KnownSecrets): string {
  if (findSecrets(text, known).length === 0) return text
  return new Masker({ known, fingerprint: () => '0' }).text(text, true).replace(PLACEHOLDER, '[REDACTED:$1]')
}

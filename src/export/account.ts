// Finds what a log tells of the account that an agent was logged in with.
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { findBlobRefs } from '../model/messages.ts'

/** Claude Code tells its model this in the first message, and the model may repeat the address anywhere. */
const ACCOUNT_ADDRESS = /The user's email address is ([\p{L}\p{N}_.%+'-]{1,64}@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)*)/gu

export function accountAddresses(family: StoredSnapshot[]): string[] {
  const addresses = new Set<string>()
  for (const snapshot of family) {
    for (const { data } of snapshot.read()) {
      const blobs = findBlobRefs(data).filter(({ mediaType }) => /^text\/|json/.test(mediaType))
      for (const text of [JSON.stringify(data), ...blobs.map((ref) => snapshot.blob(ref).toString())])
        for (const [, address] of text.matchAll(ACCOUNT_ADDRESS)) addresses.add(address!)
    }
  }
  return [...addresses].toSorted()
}

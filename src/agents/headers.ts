// The header of an imported request, and the words for what its file lacks.
import { blobRef } from '../io/hash.ts'
import type { SessionEventMap } from '../model/events.ts'
import { defined, type Fields } from '../model/json.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { decodeRequest } from '../providers/decode-request.ts'
import { abstract, refsOf } from '../providers/template.ts'

export type Header = SessionEventMap['request/header']

/** `body` is what the file holds of a request, without its conversation. */
export function headerFrom(format: ProviderFormat, body: Fields, provider: string | undefined): Header {
  const { header: decoded, frame } = decodeRequest(format, defined(body), { blob: blobRef })
  const header = { ...decoded, config: defined({ ...decoded.config, provider }) }
  return {
    header,
    wire: {
      format,
      frame: abstract(
        frame,
        refsOf(header, () => new Uint8Array()),
      ),
    },
  }
}

/** A part of the body goes by its name there, in backticks. */
export function notStored(agent: string, ...parts: (string | false | undefined)[]): string {
  return `${agent} did not store ${parts.filter(Boolean).join('; ')}`
}

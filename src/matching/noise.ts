// Takes the named kinds of noise out of a command's output, so that the rest can be compared exactly.
import { describeCall } from './noise/call.ts'
import type { Call, NoiseContext } from './noise/call.ts'
import { withoutCurlMeter } from './noise/curl.ts'
import { Findings } from './noise/findings.ts'
import { withoutListingNoise } from './noise/listings.ts'
import { inOrder } from './noise/order.ts'
import { withoutPieces } from './noise/pieces.ts'

export type { NoiseContext }

function cleaned(output: string, call: Call): { text: string; findings: Findings } {
  const findings = new Findings()
  const text = call.has('curl') ? withoutCurlMeter(output, findings) : output
  // A line that is dropped or moved must not change whether the output ends in a line break.
  const ending = text.endsWith('\n') ? '\n' : ''
  const lines = text.slice(0, text.length - ending.length).split('\n')
  const steady = withoutListingNoise(withoutPieces(lines, call, findings), call, findings)
  const kept = inOrder(steady, call, findings)
  return { text: kept.length > 0 ? kept.join('\n') + ending : '', findings }
}

/**
 * Returns both outputs with a label such as ⟨duration⟩ in the place of each piece of noise, and the names (such as
 * 'durations') of the kinds that really differed between the two. Noise that a program prints only at times is
 * left out with no label, and lines whose order is chance are sorted.
 */
export function withoutNoise(
  recorded: string,
  present: string,
  context: NoiseContext,
): { recorded: string; present: string; kinds: string[] } {
  const call = describeCall(context)
  const before = cleaned(recorded, call)
  const now = cleaned(present, call)
  return { recorded: before.text, present: now.text, kinds: before.findings.kindsThatDiffer(now.findings) }
}

// Secrets that only a tool call gives away: it prints or writes a file of credentials, or asks a password manager.
import { outcomeOf } from '../actions/outcome.ts'
import { printedBy, writtenBy } from '../actions/printed.ts'
import type { Call } from '../actions/tools.ts'
import type { SessionEvent } from '../model/events.ts'
import { literal } from '../model/inert.ts'
import { asList, asObject, asText, type Fields } from '../model/json.ts'
import { candidatesInFiles, formatOfCommand, formatOfFile, formatOfName } from './files.ts'
import { type Candidate, secretsAmong } from './rule.ts'
import type { Secret } from './secret.ts'
import { Signs } from './signs.ts'

const HINTS = ['op read', 'op item'].concat(
  `pass secret token key cred netrc authinfo cookie id_rsa id_dsa id_ecdsa id_ed25519 service .docker kube hosts.yml
  auth. pypirc s3cfg .boto my.cnf rclone.conf vault with-decryption _pw`.split(/\s+/),
)

/** Each file and command that gives out credentials has one of these in its name. Reading a call takes far longer. */
const HINT = new Signs({ starts: HINTS, pattern: new RegExp(HINTS.map(literal).join('|'), 'i') })

/** Imported events may have any shape, so no field is taken on trust. */
function callsIn({ type, data }: SessionEvent): [id: unknown, call: Call][] {
  const callOf = (fields: Fields): Call => ({ name: asText(fields.name), arguments: asText(fields.arguments) })
  if (type === 'tool/call') return [[data.callId, callOf(asObject(data))]]
  if (type !== 'assistant/message') return []
  const blocks = asList(asObject(data.message).content).map(asObject)
  return blocks.filter((block) => block.type === 'tool-call').map((block) => [block.id, callOf(block)])
}

function inArguments(call: Call): Candidate[] {
  const written = writtenBy(call)
  const format = written && formatOfFile(written.file)
  return format ? candidatesInFiles([format], written.text, true) : []
}

function inResult(call: Call, { content, isError }: Fields): Candidate[] {
  const { files, commands, fields, echoed } = printedBy(call)
  const named = fields.map(formatOfName).filter((format) => format !== undefined)
  // What is cut out of a file by a secret's name is a secret, whatever else the file holds.
  const fromFiles = files.map((file) => named[0] ?? formatOfFile(file))
  const sources = [...fromFiles, ...commands.map(formatOfCommand), ...named]
  const formats = sources.filter((format) => format !== undefined)
  if (formats.length === 0) return []
  const text = asList(content).map((block) => asText(asObject(block).text))
  const { output, failed } = outcomeOf(call, { text: text.join('\n'), isError: isError === true })
  const own = output.split('\n').filter((line) => !echoed.has(line.trim()))
  return candidatesInFiles([...new Set(formats)], own.join('\n'), !failed && formats.length === sources.length)
}

/** Pairs the results in a run of events with their calls. */
export class SecretCalls {
  /** The calls that have no result yet, by id. One without a hint of a secret is listed as undefined. */
  readonly #waiting = new Map<unknown, Call | undefined>()
  /** The calls with a hint, by the seq with which a late result names them. */
  readonly #bySeq = new Map<number, Call>()
  #earlier: (() => Iterable<SessionEvent>) | undefined

  /** `earlier` is asked once at most, at the first result whose call has not come by. */
  constructor(earlier?: () => Iterable<SessionEvent>) {
    this.#earlier = earlier
  }

  secretsIn(event: SessionEvent): Secret[] {
    if (event.type === 'tool/result') return this.#answer(asObject(event.data.message))
    if (event.type !== 'tool/late-result') return secretsAmong(this.#note(event).flatMap(inArguments))
    const call = this.#bySeq.get(event.data.callSeq)
    return call ? secretsAmong(inResult(call, event.data)) : []
  }

  /** Returns the new calls that have a hint. A call stands both in the model's message and in an event of its own. */
  #note(event: SessionEvent): Call[] {
    return callsIn(event).flatMap(([id, call]) => {
      const isNew = !this.#waiting.has(id) || event.type === 'assistant/message'
      if (isNew) this.#waiting.set(id, HINT.areIn(call.arguments) ? call : undefined)
      const hinted = this.#waiting.get(id)
      if (hinted && event.type === 'tool/call') this.#bySeq.set(event.seq, hinted)
      return hinted && isNew ? [hinted] : []
    })
  }

  #answer(message: Fields): Secret[] {
    const id = message.toolCallId
    if (this.#earlier && !this.#waiting.has(id)) {
      for (const event of this.#earlier()) this.#note(event)
      this.#earlier = undefined
    }
    const call = this.#waiting.get(id)
    this.#waiting.delete(id)
    return call ? secretsAmong(inResult(call, message)) : []
  }
}

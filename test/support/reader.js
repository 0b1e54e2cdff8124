// A reader written from docs/format.md and docs/events.md alone. It imports nothing of dsl's.
import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import xxhash from 'xxhash-wasm'

const { h32Raw, h64Raw } = await xxhash()
const hex = (number, width) => number.toString(16).padStart(width, '0')
const link = (head, bytes) => createHash('sha256').update(`${head}\n`).update(bytes).digest('hex')
const sumIsRight = (line) => line.subarray(-18).toString() === `,"sum":"${hex(h32Raw(line.subarray(0, -18)), 8)}"}`

function linesOf(bytes) {
  const lines = bytes.toString('latin1').split('\n')
  const tail = Buffer.from(lines.pop().replace(/\0+$/, ''), 'latin1')
  const whole = lines.map((line) => Buffer.from(line, 'latin1'))
  assert(whole.every(sumIsRight), 'a wrong sum')
  return sumIsRight(tail) ? [...whole, tail] : whole
}

function eventsOf({ sum: _sum, salt: _salt, ...row }) {
  const kind = /^(text|reasoning|tool-call)-chunks$/.exec(row.type)?.[1]
  if (!kind) {
    const run = (seq) => (Array.isArray(seq) ? Array.from({ length: seq[1] - seq[0] + 1 }, (__, k) => seq[0] + k) : seq)
    return row.sourceEventSeqs ? { ...row, sourceEventSeqs: row.sourceEventSeqs.flatMap(run) } : row
  }
  const { turn, step, dt, texts, args, ...block } = row.data
  return (texts ?? args).map((part, k) => ({
    seq: row.seq + k,
    type: 'assistant/chunk',
    time: dt.slice(0, k).reduce((time, pause) => time + pause, row.time),
    data: { turn, step, chunk: { type: `${kind}-delta`, ...block, [texts ? 'text' : 'argumentsDelta']: part } },
  }))
}

/** Checks every sum, hash, head and pin on the way. */
export function readSession(store, id) {
  const segmentFile = (name) => join(store, id, 'segments', name)
  const session = { rows: [], events: [], segments: new Map() }
  const manifest = linesOf(fs.readFileSync(join(store, id, 'manifest.jsonl')))
  const entries = manifest.map((line) => JSON.parse(line))
  const last = entries.findLast(({ type }) => type === 'withheld' || type === 'released')
  const withheld = last?.type === 'withheld' ? last : { firstSeq: Infinity }
  let head = '0'.repeat(64)
  for (const [index, entry] of entries.entries()) {
    assert(['session', 'fork', 'open', 'segment'].includes(entry.type) || entry.ignorable, 'an unknown row')
    if (entry.type === 'session') assert.equal(entry.format, 1)
    if (entry.type === 'session' || entry.type === 'fork') head = link(head, `${manifest[index]}\n`)
    if (entry.type === 'fork' && entry.boundary >= 0) {
      const isAbsent = withheld.fork && readSession(store, entry.parent).events.length <= entry.boundary
      const pin = isAbsent ? withheld.fork : entry
      const parent = readSession(store, pin.parent)
      const { before, bytes } = parent.segments.get(pin.segment.firstSeq)
      assert.equal(link(before, bytes.subarray(0, pin.segment.bytes)), pin.head, 'a wrong pin')
      session.events = parent.events.slice(0, pin.boundary + 1)
      if (isAbsent) break
    }
    if (entry.type !== 'open') continue
    const sealed = entries.find(({ type, firstSeq }) => type === 'segment' && firstSeq === entry.firstSeq)
    const prefix = String(entry.firstSeq).padStart(12, '0')
    const file = [sealed?.file ?? [], `${prefix}-open.jsonl`].flat().map(segmentFile).find(fs.existsSync)
    if (!file && entry.firstSeq >= withheld.firstSeq) break
    const bytes = fs.readFileSync(file)
    session.segments.set(entry.firstSeq, { before: head, bytes })
    head = link(head, bytes)
    if (sealed) assert.deepEqual([sealed.file, sealed.head], [`${prefix}-${hex(h64Raw(bytes), 16)}.jsonl`, head])
    const rows = linesOf(bytes).map((line) => JSON.parse(line))
    session.rows.push(...rows)
    session.events.push(...rows.flatMap(eventsOf))
  }
  assert(session.events.every(({ seq }, index) => seq === index))
  return { ...session, rows: [...entries, ...session.rows] }
}

function activePath(events, last) {
  const path = []
  for (let seq = last; seq >= 0; seq = events[seq].type === 'session/rewind' ? events[seq].data.to : seq - 1)
    path.unshift(events[seq])
  return path
}

function surfaceOf(path) {
  let surface = []
  const messages = new Map()
  for (const { seq, type, data, surfaceOp } of path) {
    if (surfaceOp) messages.set(seq, type === 'user/message' ? data : data.message)
    if (surfaceOp === 'append') surface.push(seq)
    if (surfaceOp?.op === 'replace')
      surface = [
        ...surface.slice(0, surface.indexOf(surfaceOp.start)),
        seq,
        ...surface.slice(surface.indexOf(surfaceOp.end) + 1),
      ]
    if (type === 'surface/set') surface = [...data.seqs]
    if (type === 'surface/edit')
      for (const edit of data.edits) messages.set(edit.seq, { ...messages.get(edit.seq), content: edit.content })
  }
  return surface.map((seq) => ({ seq, message: messages.get(seq) }))
}

export const messagesAt = (events, last) =>
  surfaceOf(activePath(events, last))
    .map(({ message }) => message)
    .filter(({ role, content }) => content.length > 0 || role === 'user' || role === 'tool')

function fill(template, holder, readBlob) {
  if (Array.isArray(template)) return template.map((item) => fill(item, holder, readBlob))
  if (template && typeof template === 'object')
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, fill(item, holder, readBlob)]))
  if (typeof template !== 'string' || !template.startsWith('$')) return template
  if (template.startsWith('$$')) return template.slice(1)
  const [path, form] = template.slice(1).split(':')
  const value = path.split('.').reduce((inner, key) => inner[key], holder)
  if (form === 'json') return JSON.parse(value)
  if (!form) return structuredClone(value)
  return `${form === 'url' ? `data:${value.mediaType};base64,` : ''}${readBlob(value.$blob).toString('base64')}`
}

/** The body that was sent at a recorded `request/sent`. */
export function bodyAt(events, seq, readBlob) {
  const path = activePath(events, seq)
  const { header, wire } = path.findLast(({ type }) => type === 'request/header').data
  const body = fill(wire.frame, header, readBlob)
  const { format } = events[seq].data
  const list = body[{ responses: 'input', gemini: 'contents' }[format] ?? 'messages']
  const shapes = new Map(path.flatMap(({ type, data }) => (type === 'request/sent' && data.wire?.shapes) || []))
  for (const node of Array.isArray(list) ? surfaceOf(path) : []) {
    const { items, content } = fill(shapes.get(node.seq), node.message.content, readBlob)
    if (items) list.push(...items)
    else list.at(-1)[format === 'gemini' ? 'parts' : 'content'].push(...content)
  }
  for (const [keys, value] of events[seq].data.wire.marks ?? [])
    keys.slice(0, -1).reduce((inner, key) => inner[key], body)[keys.at(-1)] = value
  return body
}

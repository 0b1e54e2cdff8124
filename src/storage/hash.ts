import { createHash, type Hash } from 'node:crypto'
import xxhash, { type XXHash } from 'xxhash-wasm'

const xxh = await xxhash()

/** One huge call would first copy all its input into WebAssembly memory, which is far slower and never given back. */
const FEED_BYTES = 64 * 1024

function feed<T extends { update(bytes: Uint8Array): unknown }>(hasher: T, bytes: Uint8Array): T {
  for (let at = 0; at < bytes.length; at += FEED_BYTES) hasher.update(bytes.subarray(at, at + FEED_BYTES))
  return hasher
}

function hex(value: number | bigint, digits: number): string {
  return value.toString(16).padStart(digits, '0')
}

export function xxh32(input: Uint8Array | string): string {
  if (input.length > FEED_BYTES) {
    return hex(feed(xxh.create32(), typeof input === 'string' ? Buffer.from(input) : input).digest(), 8)
  }
  return hex(typeof input === 'string' ? xxh.h32(input) : xxh.h32Raw(input), 8)
}

export function xxh64(input: Uint8Array | string): string {
  return hex(feed(xxh.create64(), typeof input === 'string' ? Buffer.from(input) : input).digest(), 16)
}

export function createXxh64(): XXHash<bigint> {
  return xxh.create64()
}

export function sha256(input: Uint8Array | string): string {
  return createHash('sha256').update(input).digest('hex')
}

/** What the head chain starts from. */
export const NO_HEAD = '0'.repeat(64)

function startLink(previous: string): Hash {
  return createHash('sha256').update(`${previous}\n`)
}

/** One link of the head chain. */
export function nextHead(previous: string, bytes: Uint8Array | string): string {
  return startLink(previous).update(bytes).digest('hex')
}

/** Both hashes of a segment, kept up as it grows. */
export class SegmentHasher {
  readonly #content = xxh.create64()
  readonly #head: Hash

  constructor(previousHead: string) {
    this.#head = startLink(previousHead)
  }

  update(bytes: Uint8Array): void {
    feed(this.#content, bytes)
    this.#head.update(bytes)
  }

  digest(): { hash: string; head: string } {
    return { hash: hex(this.#content.digest(), 16), head: this.#head.digest('hex') }
  }
}

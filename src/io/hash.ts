// xxHash finds damage, and SHA-256 proves content.
import type { Hash } from 'node:crypto'
import xxhash, { type XXHash, type XXHashAPI } from 'xxhash-wasm'
import type { BlobRef } from '../model/messages.ts'

// An import would also load web crypto and more, at every start of the CLI.
const { createHash, randomBytes } = process.getBuiltinModule('node:crypto')

let xxh: XXHashAPI

/** Await this before the first xxHash. `openStore` does. A top-level await would break `require`. */
export async function loadXxhash(): Promise<void> {
  xxh ??= await xxhash()
}

/** One huge call would first copy all its input into WebAssembly memory, which is far slower and never given back. */
const FEED_BYTES = 64 * 1024

export function feed<T extends { update(bytes: Uint8Array): unknown }>(hasher: T, bytes: Uint8Array): T {
  for (let at = 0; at < bytes.length; at += FEED_BYTES) hasher.update(bytes.subarray(at, at + FEED_BYTES))
  return hasher
}

export function hex(value: number | bigint, digits: number): string {
  return value.toString(16).padStart(digits, '0')
}

/** This runs for each row, and `toString(16)` is slow for numbers of more than 31 bits. */
const BYTE_HEX = Array.from({ length: 256 }, (_, byte) => hex(byte, 2))

export function xxh32(bytes: Uint8Array): string {
  const sum = bytes.length > FEED_BYTES ? feed(xxh.create32(), bytes).digest() : xxh.h32Raw(bytes)
  return BYTE_HEX[sum >>> 24]! + BYTE_HEX[(sum >>> 16) & 255] + BYTE_HEX[(sum >>> 8) & 255] + BYTE_HEX[sum & 255]
}

export function xxh64(input: Uint8Array | string): string {
  const bytes = typeof input === 'string' ? Buffer.from(input) : input
  return hex(bytes.length > FEED_BYTES ? feed(xxh.create64(), bytes).digest() : xxh.h64Raw(bytes), 16)
}

export function createXxh64(): XXHash<bigint> {
  return xxh.create64()
}

export function randomHex(bytes: number): string {
  return randomBytes(bytes).toString('hex')
}

export function createSha256(): Hash {
  return createHash('sha256')
}

export function sha256(input: Uint8Array | string): string {
  return createSha256().update(input).digest('hex')
}

export function blobRef(bytes: Uint8Array, mediaType: string): BlobRef {
  return { $blob: sha256(bytes), mediaType, bytes: bytes.length }
}

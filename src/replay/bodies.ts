// Reads and decompresses request bodies, and rewrites a request for another model.
import { brotliDecompressSync, gunzipSync, inflateSync } from 'node:zlib'
import { ByteReader } from '../io/byte-reader.ts'
import { decompress, loadZstd } from '../io/zstd.ts'
import { DslError } from '../model/errors.ts'
import { MAX_ROW_BYTES } from '../model/json.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { providerFor } from '../providers/providers.ts'

async function unzstd(bytes: Buffer): Promise<Buffer> {
  await loadZstd()
  const pieces: Buffer[] = []
  let size = 0
  for (const piece of decompress(new ByteReader([bytes]))) {
    if ('bad' in piece) throw new Error('a frame is damaged')
    size += piece.length
    if (size > MAX_ROW_BYTES) throw new Error('it is larger than 64 MiB')
    pieces.push(piece)
  }
  return Buffer.concat(pieces)
}

const LIMIT = { maxOutputLength: MAX_ROW_BYTES }

const DECODERS = new Map<string, (bytes: Buffer) => Buffer | Promise<Buffer>>([
  ['identity', (bytes) => bytes],
  ['gzip', (bytes) => gunzipSync(bytes, LIMIT)],
  ['deflate', (bytes) => inflateSync(bytes, LIMIT)],
  ['br', (bytes) => brotliDecompressSync(bytes, LIMIT)],
  ['zstd', unzstd],
])

/**
 * The request that the arguments of `fetch` stand for, and its body. Read the body only from `bytes`: one that is given
 * as text or bytes does not pass through the `Request`, whose stream would copy it several times.
 */
export async function readRequest(
  ...[input, init]: Parameters<typeof fetch>
): Promise<{ request: Request; bytes: Buffer<ArrayBuffer> }> {
  const body = init?.body
  if (typeof body === 'string' || body instanceof Uint8Array) {
    // An empty body of the same type gives the request the same default `content-type`.
    const request = new Request(input, { ...init, body: typeof body === 'string' ? '' : new Uint8Array() })
    return { request, bytes: Buffer.from(body) }
  }
  const request = new Request(input, init)
  return { request, bytes: Buffer.from(await request.arrayBuffer()) }
}

export async function decompressed(bytes: Buffer, headers: Headers): Promise<Buffer> {
  const encoding = headers.get('content-encoding')?.toLowerCase() || 'identity'
  const decode = DECODERS.get(encoding)
  if (!decode) throw new DslError('NOT_RECORDED', `the request has the encoding "${encoding}", which dsl cannot read`)
  try {
    return await decode(bytes)
  } catch (cause) {
    throw new DslError('NOT_RECORDED', `the request's ${encoding} body cannot be read: ${(cause as Error).message}`, {
      cause,
    })
  }
}

/** A model call with another body, which is not compressed, and for another model if one is given. */
export function withBody(request: Request, text: string, format: ProviderFormat, model?: string): Request {
  const headers = new Headers(request.headers)
  for (const name of ['content-encoding', 'content-length']) headers.delete(name)
  const { method, signal, redirect } = request
  const { inUrl } = providerFor(format)
  const url = new URL(request.url)
  if (model && inUrl) url.pathname = inUrl.withModel(url.pathname, model)
  const body = model && !inUrl ? JSON.stringify({ ...JSON.parse(text), model }) : text
  return new Request(url, { method, headers, signal, redirect, body })
}

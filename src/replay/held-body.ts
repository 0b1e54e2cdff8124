// Holds back a response that is no stream, until it is in the log.

const isBlank = (piece: Uint8Array): boolean => piece.every((byte) => byte <= 0x20)

/**
 * `next` reads a piece of the body, and has logged the response when it gives none. A provider may send blank lines to keep
 * a slow answer alive. Those pass at once, with the headers, since the agent would otherwise time out and pay again.
 */
export async function withHeldBody(
  { status, statusText, headers, body }: Response,
  next: () => Promise<Uint8Array | undefined>,
): Promise<Response> {
  const restFrom = async (first: Uint8Array | undefined): Promise<Buffer<ArrayBuffer>> => {
    const pieces: Uint8Array[] = []
    for (let piece = first; piece; piece = await next()) pieces.push(piece)
    return Buffer.concat(pieces)
  }
  const first = await next()
  if (!first || !isBlank(first)) return new Response(body && (await restFrom(first)), { status, statusText, headers })
  const stream = new ReadableStream<Uint8Array>({
    start: (controller) => controller.enqueue(first),
    async pull(controller) {
      const piece = await next()
      if (piece && isBlank(piece)) return controller.enqueue(piece)
      controller.enqueue(await restFrom(piece))
      controller.close()
    },
  })
  return new Response(stream, { status, statusText, headers })
}

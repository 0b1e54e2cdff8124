import { join } from 'node:path'
import { makeDurableDir, writeFile } from '../../storage/durable.ts'
import { nextHead, NO_HEAD, xxh64 } from '../../storage/hash.ts'
import { GIT_ATTRIBUTES, MANIFEST, segmentName, SEGMENTS, type Volume } from '../../storage/layout.ts'
import { encodeLine } from '../../storage/lines.ts'
import type { ForkEntry } from '../../storage/manifest.ts'

/** Lays rows out as a session, byte for byte as a writer would have. Without a directory it only works out the result. */
export class Builder {
  /** The xxh64 of each segment. */
  readonly hashes: string[] = []
  /** The pin for each boundary that was asked for. */
  readonly pins = new Map<number, Pick<ForkEntry, 'segment' | 'head'>>()
  readonly manifest: string[]
  readonly #volume: Volume
  readonly #dir: string | undefined
  readonly #boundaries: readonly number[]
  #head: string
  #lines: Buffer[] = []
  #bytes = 0
  #firstSeq: number
  nextSeq: number

  /** `base` is the header line, and the fork line if there is one. */
  constructor(
    volume: Volume,
    dir: string | undefined,
    base: string[],
    firstSeq: number,
    boundaries: readonly number[],
  ) {
    this.#volume = volume
    this.#dir = dir
    this.#boundaries = boundaries
    this.manifest = [...base]
    this.#head = base.reduce((head, line) => nextHead(head, line), NO_HEAD)
    this.#firstSeq = this.nextSeq = firstSeq
    if (firstSeq === 0) this.#pin(-1)
    if (dir) makeDurableDir(volume.disk, join(dir, SEGMENTS))
  }

  /** `line` has its LF. Segments start where they started before, so that their names and forks' pins stay true. */
  add(line: Buffer, nextSeq: number, startsSegment: boolean): void {
    if (startsSegment || this.#bytes >= this.#volume.segmentBytes) this.#endSegment(true)
    this.#lines.push(line)
    this.#bytes += line.length
    for (const boundary of this.#boundaries) if (boundary >= this.nextSeq && boundary < nextSeq) this.#pin(boundary)
    this.nextSeq = nextSeq
  }

  finish(leaveOpenAt: number | undefined, lastRows: string[]): void {
    this.#endSegment(leaveOpenAt !== this.#firstSeq)
    this.manifest.push(...lastRows)
    if (!this.#dir) return
    const { disk } = this.#volume
    writeFile(disk, join(this.#dir, '.gitattributes'), GIT_ATTRIBUTES)
    writeFile(disk, join(this.#dir, MANIFEST), this.manifest.join(''))
    disk.sync(join(this.#dir, SEGMENTS))
    disk.sync(this.#dir)
  }

  #pin(boundary: number): void {
    const head = nextHead(this.#head, Buffer.concat(this.#lines))
    this.pins.set(boundary, { segment: { firstSeq: this.#firstSeq, bytes: this.#bytes }, head })
  }

  #endSegment(seal: boolean): void {
    if (this.#lines.length === 0) return
    const [bytes, firstSeq] = [Buffer.concat(this.#lines), this.#firstSeq]
    const hash = xxh64(bytes)
    const file = segmentName(firstSeq, seal ? hash : undefined)
    const head = (this.#head = nextHead(this.#head, bytes))
    this.manifest.push(encodeLine({ type: 'open', firstSeq }))
    if (seal)
      this.manifest.push(
        encodeLine({ type: 'segment', file, firstSeq, lastSeq: this.nextSeq - 1, bytes: bytes.length, head }),
      )
    if (this.#dir) writeFile(this.#volume.disk, join(this.#dir, SEGMENTS, file), bytes)
    this.hashes.push(hash)
    this.#lines = []
    this.#bytes = 0
    this.#firstSeq = this.nextSeq
  }
}

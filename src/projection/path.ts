export type Rewind = [seq: number, to: number]
export type SeqRange = [first: number, last: number]

/** The events that lead to a seq: all of them, but for what rewinds left behind. */
export class ActivePath {
  /** In rising order. Each range after the first begins with a rewind. */
  readonly ranges: SeqRange[] = []

  /** `rewinds` are in log order. */
  constructor(rewinds: readonly Rewind[], end: number) {
    let last = end
    for (const [seq, to] of rewinds.toReversed()) {
      if (seq > last) continue
      this.ranges.push([seq, last])
      last = to
    }
    if (last >= 0) this.ranges.push([0, last])
    this.ranges.reverse()
  }

  has(seq: number): boolean {
    let low = 0
    let high = this.ranges.length - 1
    while (low <= high) {
      const middle = (low + high) >> 1
      const [first, last] = this.ranges[middle]!
      if (seq < first) high = middle - 1
      else if (seq > last) low = middle + 1
      else return true
    }
    return false
  }
}

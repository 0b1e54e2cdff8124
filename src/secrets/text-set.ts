// A set of texts that are searched for all at once.

/** A node of a radix tree. It stands for the first `depth` characters of `text`. */
interface Branch {
  /** The longest member that starts with those characters. */
  text: string
  depth: number
  /** The member that ends here. */
  member?: string
  /** By the code of the next character. */
  next?: Map<number, Branch>
}

const pairAt = (text: string, at: number): number =>
  ((text.charCodeAt(at) & 0xff) << 8) | (text.charCodeAt(at + 1) & 0xff)

/** How many characters `text` from `start` has in common with a branch, given that the first `known` agree. */
function sharedLength(branch: Branch, text: string, start: number, known: number): number {
  let length = known
  while (length < branch.depth && branch.text.charCodeAt(length) === text.charCodeAt(start + length)) length++
  return length
}

/** A search costs the same however many members there are, even if they all start alike. */
export class TextSet {
  readonly #root: Branch = { text: '', depth: 0 }
  /** The first two characters of each member. Most positions of a text fail this test. */
  #firstPairs: Uint8Array | undefined

  constructor(members: Iterable<string> = []) {
    for (const member of members) this.add(member)
  }

  /** The length of the longest member. */
  get longest(): number {
    return this.#root.text.length
  }

  add(member: string): void {
    const pair = pairAt(member, 0)
    this.#firstPairs ??= new Uint8Array(1 << 16)
    this.#firstPairs.fill(1, pair, pair + (member.length > 1 ? 1 : 256))
    let branch = this.#root
    for (;;) {
      if (member.length > branch.text.length) branch.text = member
      if (branch.depth === member.length) break
      const code = member.charCodeAt(branch.depth)
      const child = branch.next?.get(code) ?? { text: member, depth: member.length }
      const depth = sharedLength(child, member, 0, branch.depth)
      const step: Branch =
        depth === child.depth
          ? child
          : { text: child.text, depth, next: new Map([[child.text.charCodeAt(depth), child]]) }
      branch.next = (branch.next ?? new Map()).set(code, step)
      branch = step
    }
    branch.member = member
  }

  /** Each occurrence of each member, from left to right. */
  findIn(text: string): [member: string, start: number][] {
    const found: [string, number][] = []
    const pairs = this.#firstPairs
    for (let start = 0; pairs && start < text.length; start++) {
      if (!pairs[pairAt(text, start)]) continue
      for (let branch = this.#root; ;) {
        const child = branch.next?.get(text.charCodeAt(start + branch.depth))
        if (!child || sharedLength(child, text, start, branch.depth) < child.depth) break
        if (child.member !== undefined) found.push([child.member, start])
        branch = child
      }
    }
    return found
  }

  /** The length of the longest member that starts with this stretch of a text, or 0. */
  longestStartingWith(text: string, start: number, end: number): number {
    let branch = this.#root
    while (branch.depth < end - start) {
      const child = branch.next?.get(text.charCodeAt(start + branch.depth))
      if (!child || sharedLength(child, text, start, branch.depth) < Math.min(child.depth, end - start)) return 0
      branch = child
    }
    return branch.text.length
  }
}

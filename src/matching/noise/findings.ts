// What was taken out of one output, so that a report can name the kinds of noise that differed.

function append(lists: Map<string, string[]>, kind: string, value: string): void {
  const list = lists.get(kind)
  if (list) list.push(value)
  else lists.set(kind, [value])
}

const areEqual = (a: string[], b: string[]): boolean => a.length === b.length && a.every((value, at) => value === b[at])

function sharedWith(list: string[], other: string[]): string[] {
  const known = new Set(other)
  return list.filter((value) => known.has(value))
}

export class Findings {
  readonly #pieces = new Map<string, string[]>()
  readonly #orders = new Map<string, string[]>()

  /** Notes a piece of text that was replaced or left out. */
  addPiece(kind: string, piece: string): void {
    append(this.#pieces, kind, piece)
  }

  /** Notes the next entry of a list, as it came before the list was sorted. */
  addPosition(kind: string, entry: string): void {
    append(this.#orders, kind, entry)
  }

  kindsThatDiffer(other: Findings): string[] {
    const pieces = [...new Set([...this.#pieces.keys(), ...other.#pieces.keys()])].filter(
      (kind) => !areEqual((this.#pieces.get(kind) ?? []).toSorted(), (other.#pieces.get(kind) ?? []).toSorted()),
    )
    // An entry that only one side has is a real difference, and says nothing about the order.
    const orders = [...this.#orders].filter(([kind, ours]) => {
      const theirs = other.#orders.get(kind) ?? []
      return !areEqual(sharedWith(ours, theirs), sharedWith(theirs, ours))
    })
    return [...pieces, ...orders.map(([kind]) => kind)]
  }
}
